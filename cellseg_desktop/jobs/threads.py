"""How much of the computer a count uses."""

import os

# Each thread holds a tile's maps, and past this many they mostly wait for Python's lock.
_MAX_THREADS = 8


def usual_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)
