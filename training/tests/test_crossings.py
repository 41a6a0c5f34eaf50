import pytest

from radiofix_training.evaluation.crossings import ZoneTally
from radiofix_training.evaluation.zones import zone_figures


def figures(truth, reported, pace=2):
    """A character for each frame; # is inside."""
    tally = ZoneTally()
    for number, sides in enumerate(zip(truth, reported, strict=True)):
        tally.add("van", pace and number * pace, *({"yard"} if side == "#" else set() for side in sides))
    return zone_figures(tally.outcomes()["yard"])


@pytest.mark.parametrize(
    ("truth", "reported", "crossings", "missed", "false_events", "delay"),
    [
        ("...######......", ".....######....", 2, 0, 0, 4),
        ("...######......", "...............", 2, 2, 0, None),
        ("...............", "....##.........", 0, 0, 2, None),
        ("....#..........", "...............", 0, 0, 0, None),  # a brief visit may be left out
        ("....#..........", ".....#.........", 0, 0, 0, None),  # or reported
        ("..#############", "...###..#######", 1, 0, 2, 2),
        (".......########", "......#########", 1, 0, 0, 0),  # a little early
        (".......########", ".##############", 1, 1, 1, None),  # too early to be that crossing
        ("###############", "....###########", 1, 0, 0, None),  # first seen inside
    ],
)
def test_events_are_matched_to_crossings(truth, reported, crossings, missed, false_events, delay):
    found = figures(truth, reported)
    assert (found.crossings, found.missed, found.false_events) == (crossings, missed, false_events)
    assert found.median_delay == delay


def test_without_times_the_delay_is_in_frames():
    found = figures(".#...####....", "......####...", pace=None)
    assert (found.crossings, found.missed, found.median_delay, found.median_delay_frames) == (2, 0, None, 1)
