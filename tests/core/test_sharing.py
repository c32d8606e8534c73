"""The rule that shares `--jobs` among files, WADs and maps."""

import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeforge.core.threads import Threads, Turn, share_out


@pytest.mark.parametrize(
    ("jobs", "sizes", "turns"),
    [
        (4, [], []),
        (4, [0], [Turn({0: 4}, 1)]),
        (4, [5, 5], [Turn({0: 2, 1: 2}, 2)]),
        (2, [5, 6, 7], [Turn({2: 1, 1: 1, 0: 1}, 2)]),
        (2, [1, 4, 1], [Turn({1: 1, 0: 1, 2: 1}, 2)]),
        (2, [1, 5, 1], [Turn({1: 2}, 1), Turn({0: 1, 2: 1}, 2)]),
        (8, [8] + [1] * 8, [Turn({0: 4} | dict.fromkeys(range(1, 9), 1), 5)]),
    ],
)
def test_a_giant_goes_alone_and_the_rest_share_by_size(jobs, sizes, turns):
    assert share_out(jobs, sizes) == turns


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 64), st.lists(st.integers(0, 1000)), st.none() | st.integers(1, 8))
def test_each_item_starts_once_largest_first_and_within_the_jobs(jobs, sizes, most):
    turns = share_out(jobs, sizes, most)

    order = [index for turn in turns for index in turn.threads]
    assert sorted(order) == list(range(len(sizes)))
    assert [max(sizes[i], 1) for i in order] == sorted((max(s, 1) for s in sizes), reverse=True)

    for turn in turns:
        busiest = sorted(turn.threads.values(), reverse=True)[: turn.at_once]
        assert 1 <= turn.at_once <= (most or jobs)
        assert min(turn.threads.values()) >= 1 and sum(busiest) <= jobs


def test_a_giant_reports_its_own_progress_and_the_rest_are_counted():
    steps = []

    def work(name, threads):
        threads.run(f"inside {name}", str, [0])
        return threads.jobs

    threads = Threads(2, lambda *step: steps.append(step))
    assert dict(threads.share("maps", work, "abc", [1, 9, 1])) == {0: 1, 1: 2, 2: 1}
    assert steps == [("inside b", 1, 1), ("maps", 1, 2), ("maps", 2, 2)]


def test_results_keep_their_order_though_the_first_ends_last():
    last_has_ended = threading.Event()

    def work(item):
        if item == 0:
            assert last_has_ended.wait(30)
        if item == 3:
            last_has_ended.set()
        return 10 * item

    assert list(Threads(2).each("", work, range(4))) == [0, 10, 20, 30]


def test_an_error_on_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Threads(2).run("", lambda item: 1 / item, [1, 0, 2])


def test_no_item_starts_once_the_caller_has_stopped():
    started = []
    may_go_on = threading.Event()

    def work(item):
        started.append(item)
        if item:
            may_go_on.wait(30)

    before = set(threading.enumerate())
    results = Threads(2).each("", work, range(100))
    next(results)
    results.close()
    may_go_on.set()

    for thread in set(threading.enumerate()) - before:
        thread.join(30)
    assert len(started) <= 3
