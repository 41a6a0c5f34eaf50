import pytest

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator.windows import advance
from radiofix_edge.model.manifest import Window


def windows_at(times, frames=3):
    """Each frame's window, as the numbers of its frames."""
    history, found = (), []
    for number, time in enumerate(times):
        history = advance(Window(frames, 10), history, Frame((Reading("a", -70),), "tag", time, number))
        found.append([frame.counter for frame in history])
    return found


def test_a_window_starts_full_of_the_first_frame_and_slides():
    assert windows_at([0, 10, 10, 15]) == [[0, 0, 0], [0, 0, 1], [0, 1, 2], [1, 2, 3]]


@pytest.mark.parametrize("time", [15.1, 4.9, None], ids=["long gap", "earlier", "no time"])
def test_a_frame_that_does_not_follow_starts_afresh(time):
    assert windows_at([0, 5, time])[-1] == [2, 2, 2]


def test_nothing_follows_a_frame_without_a_time():
    assert windows_at([None, 0, 1]) == [[0, 0, 0], [1, 1, 1], [1, 1, 2]]


def test_a_memory_of_one_holds_the_newest_frame():
    assert windows_at([0, 1, 2], frames=1) == [[0], [1], [2]]
