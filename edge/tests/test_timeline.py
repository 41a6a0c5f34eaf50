"""New, late, repeated and wrongly dated frames."""

import numpy as np
import pytest

from radiofix_edge import timeline
from radiofix_edge.files.order import TimeOrder
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.timeline import Timeline

NOW = 1_800_000_000
YEAR_2099 = 4_080_000_000 - NOW


def judged(*frames, live=True):
    """Each frame is its time and its arrival, in seconds from NOW, and its counter."""
    line = Timeline()
    return [
        line.judge(
            Frame((Reading("a", -90.0 - number),), "tag", None if time is None else NOW + time, counter),
            NOW + arrival if live else None,
        )
        for number, (time, arrival, counter) in enumerate(frames)
    ]


def orders(*frames, **options):
    return [each.order for each in judged(*frames, **options)]


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("apart", [0.001, 6, 60])
def test_buffered_frames_are_all_late(live, counted, apart):
    fresh = [(n * 60, n * 60, 100 + n) for n in range(3)]
    buffered = [(n * 60 - 7200, 130 + n * apart, n + 2) for n in range(9 if apart == 60 else 15)]
    frames = [
        (time, arrival, counter if counted else None)
        for time, arrival, counter in [*fresh, *buffered, (2000, 2000, 103)]
    ]
    assert orders(*frames, live=live) == ["new"] * 3 + ["late"] * len(buffered) + ["new"]


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("ahead", [1800, YEAR_2099])
def test_a_frame_that_is_dated_ahead_hides_no_other(live, counted, ahead):
    frames = [(60 * n + ahead * (n == 3), 60 * n, n if counted else None) for n in range(7)]
    timings = judged(*frames, live=live)
    assert {each.order for each in timings} == {"new"}
    assert not live or [each.time - NOW for each in timings] == [60 * n for n in range(7)]


def test_a_rising_counter_is_new_whatever_its_time_and_gaps_in_it_are_counted():
    timings = judged((0, 0, 1), (0, 600, 2), (-9000, 1200, 5))
    assert [(each.order, each.time - NOW, each.missed) for each in timings] == [
        ("new", 0, 0),
        ("new", 600, 0),
        ("new", 1200, 2),
    ]


def test_old_frames_from_before_a_rejoin_are_late_though_their_counters_are_high():
    assert orders((0, 0, 900), (600, 600, 0), (660, 660, 1), (300, 661, 901)) == ["new"] * 3 + ["late"]


def test_without_times_the_counter_decides():
    assert orders(*((None, n, counter) for n, counter in enumerate([10, 12, 11, 0, 1]))) == [
        "new",
        "new",
        "late",
        "new",
        "new",
    ]


def test_a_clock_that_stays_set_back_is_followed_after_ten_minutes():
    found = orders((0, 0, None), *((n * 60 - 86_400, n * 60, None) for n in range(1, 14)))
    assert found == ["new"] + ["late"] * 10 + ["new"] * 3


@pytest.mark.parametrize("seed", range(20))
def test_a_devices_clock_never_goes_back(seed):
    rng = np.random.default_rng(seed)
    times = (
        rng.choice([0, 0, 1, 60, -60, 1800, -9000, YEAR_2099], 200) + np.arange(200) * rng.integers(2) * 60
    )
    counters = [None if each < 0 else each for each in rng.integers(-20, 50, 200).tolist()]
    timings = judged(*zip(times.tolist(), range(0, 12_000, 60), counters, strict=True), live=bool(seed % 2))
    assert (np.diff([each.clock for each in timings]) >= 0).all()


def test_invented_names_push_out_each_other(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_DEVICES", 50)
    line = Timeline()
    for time in range(3):
        for number in range(20):
            line.judge(Frame((), f"real {number}", time))
    forgotten = [line.judge(Frame((), f"invented {number}", 5)).forgotten for number in range(500)]
    assert forgotten == [None] * 30 + [f"invented {number}" for number in range(470)]


def test_a_late_frame_is_marked_and_leaves_the_track_alone(yard_model):
    model = Model.load(yard_model)
    names = [each.name for each in model.manifest.inputs.receivers]
    frames = [
        Frame(
            tuple(Reading(name, -85.0 - (3 * n + 7 * m) % 25) for m, name in enumerate(names)),
            "tag",
            NOW + n,
            n,
            name="van",
        )
        for n in range(6)
    ]
    *first, late, last = (
        each.message for each in Locator(model).locate([*frames[1:5], frames[0], frames[5]])
    )
    assert [*first, last] == [each.message for each in Locator(model).locate(frames[1:])]
    assert (late.late, late.name, last.late) == (True, "van", False)


def test_a_frozen_clock_that_is_behind_is_followed_too():
    assert orders((0, 0, None), *((-9000, n * 60, None) for n in range(1, 14)))[-3:] == ["new"] * 3


@pytest.mark.parametrize("back", [3600, NOW - 5])
def test_a_clock_that_was_set_back_dates_no_position_until_it_is_mended(back):
    timings = judged(*((60 * n - back * (2 <= n < 6), 60 * n, n) for n in range(8)))
    assert [(each.order, each.time - NOW) for each in timings] == [("new", 60 * n) for n in range(8)]


def test_without_a_counter_too_a_clock_that_is_followed_dates_no_position():
    timings = judged((0, 0, None), *((n * 300 - 86_400, n * 300, None) for n in range(1, 6)))
    assert [each.time - NOW for each in timings if each.order == "new"] == [0, 900, 1200, 1500]


def test_one_frame_from_1970_makes_no_old_frame_new():
    frames = (0, 0, 100), (5 - NOW, 60, 101), (-7200, 61, 50), (120, 120, 102)
    assert orders(*frames) == ["new", "new", "late", "new"]


def test_one_frame_from_1970_leaves_the_rest_of_a_backlog_its_times():
    timings = judged(*((-NOW if n == 2 else 60 * n - 9000, n / 1000, n) for n in range(6)))
    assert [each.time - NOW for each in timings[4:]] == [240 - 9000, 300 - 9000]


def test_a_leap_of_a_few_minutes_hides_no_frame():
    assert orders(*((n + 240 * (n == 2), n, None) for n in range(6))) == ["new"] * 6


def test_a_clock_that_is_always_a_little_ahead_still_has_late_frames():
    assert orders((100, 0, None), (400, 300, None), (250, 301, None)) == ["new", "new", "late"]


def test_a_large_fleets_file_that_is_newest_first_is_put_in_order():
    frames = [Frame((), f"tag {n % 2500}", NOW + n) for n in range(5000)]
    assert list(TimeOrder(frames[::-1])) == frames


def test_the_time_and_the_counter_outlast_a_restart():
    line = Timeline()
    line.restore("tag", "van", NOW, 100)
    timings = [line.judge(Frame((), "tag", NOW + n, 100 + n), NOW + 200) for n in (-5, 3)]
    assert [(each.order, each.time - NOW, each.missed) for each in timings] == [
        ("late", -5, 0),
        ("new", 3, 2),
    ]
