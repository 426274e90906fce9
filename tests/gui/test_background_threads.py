import errno
import os
from unittest.mock import Mock

from cellseg_desktop.gui.background import Background
from tests.support.window import wait_until


def test_work_goes_on_where_the_system_refuses_to_lower_its_rank(qapp, monkeypatch):
    monkeypatch.setattr(os, "sched_setscheduler", Mock(side_effect=OSError(errno.EINVAL, "Invalid")), raising=False)
    background, answers = Background(None, 1), []
    background.run(lambda: 7, answers.append, answers.append)
    wait_until(lambda: answers)
    background.close()
    assert answers == [7]
