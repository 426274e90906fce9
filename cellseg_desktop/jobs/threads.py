"""How much of the computer a count uses."""

import os
import sys
from contextlib import suppress

# Each thread holds a tile's maps, and past this many they mostly wait for Python's lock.
_MAX_THREADS = 8


def usual_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)


def stand_back() -> None:
    """Keep this thread, and those that it starts, from taking the core of a frame each time that it wakes."""
    if sys.platform == "linux" and hasattr(os, "sched_setscheduler"):
        with suppress(OSError):  # some sandboxes refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
