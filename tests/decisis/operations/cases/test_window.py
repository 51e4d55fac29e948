"""A mass change's window, before a simulated pipeline that decides 1,000 cases a second."""

from collections import deque

import pytest

from decisis.operations.cases.sending import Window

CAPACITY = 1000


def run(trip, live_rate=0):
    """The cases a second in the second minute, and the seconds of work that then wait."""
    window, on_their_way, free_at, returned = Window(), deque(), 0.0, 0
    for now in (turn / 2 for turn in range(240)):
        while on_their_way and on_their_way[0][1] <= now:
            window.note(on_their_way.popleft()[0], now)
            returned += now >= 60
        free_at = max(free_at, now) + live_rate / 2 / CAPACITY
        for _ in range(window.size(now) - len(on_their_way)):
            free_at += 1 / CAPACITY
            on_their_way.append((now, free_at + trip))
    return returned / 60, free_at - now


@pytest.mark.parametrize("trip", [0.5, 2, 5])
def test_it_fills_the_pipeline_however_long_a_trip_takes_and_queues_little(trip):
    rate, waiting = run(trip)
    assert rate > 0.95 * CAPACITY
    assert waiting < 4


def test_it_takes_only_what_live_traffic_leaves():
    rate, waiting = run(2, live_rate=700)
    assert rate == pytest.approx(300, rel=0.1)
    assert waiting < 5
