import multiprocessing
import os
import subprocess
import sys
import time

import psutil
import pytest

from cellseg_desktop.jobs.spreading import spread


def with_process(share):
    time.sleep(0.02)
    return share, os.getpid()


def crashing_elsewhere(share):
    if multiprocessing.parent_process():
        os._exit(1)
    return with_process(share)[0]


def test_answers_come_in_order_from_several_processes():
    shares, processes = zip(*spread(with_process, range(20), 2), strict=True)
    assert shares == tuple(range(20))
    assert len(set(processes)) == 2


def test_the_share_of_a_process_that_crashes_is_done_again():
    assert list(spread(crashing_elsewhere, range(9), 3)) == list(range(9))


def test_a_failure_is_raised():
    with pytest.raises(ValueError, match="x"):
        list(spread(int, ["1", "x", "3", "4"], 2))


def test_no_process_outlives_the_first():
    code = "import time; from cellseg_desktop.jobs.spreading import spread\n"
    code += "for _ in spread(time.sleep, [0.01, 0.01, 60, 60], 2): print(flush=True)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as first:
        first.stdout.read(2)
        others = psutil.Process(first.pid).children()
        first.kill()
    deadline = time.monotonic() + 20
    while any(map(_is_alive, others)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert others


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
