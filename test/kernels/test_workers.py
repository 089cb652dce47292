import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sav_ros.kernels.workers import Workers


@given(st.integers(1, 5), st.integers(0, 40))
def test_all_work_is_done_once_and_in_order(count, length):
    workers, visits = Workers(count), np.zeros(length)
    workers.split(lambda start, stop: np.add.at(visits, np.arange(start, stop), 1), length)
    assert (visits == 1).all()
    assert workers.each(*(lambda i=i: i for i in range(length))) == list(range(length))


def test_an_error_reaches_the_caller_and_threads_end_with_their_owner():
    before, workers = set(threading.enumerate()), Workers(3)
    started = set(threading.enumerate()) - before
    with pytest.raises(ZeroDivisionError):
        Workers(3).each(lambda: 1, lambda: 1 / 0, lambda: 1)
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(workers.each(*[meeting.wait] * 3)) == [0, 1, 2]
    del workers
    for thread in started:
        thread.join(30)
    assert [thread.is_alive() for thread in started] == [False, False]
