import msgspec
import numpy as np
import pytest

from radiofix_edge import timeline
from radiofix_edge.answer import Answer, Belief, NoFix, Position
from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.frame import Frame
from radiofix_edge.timeline import Timeline
from radiofix_edge.zones.events import event_id
from radiofix_edge.zones.placing import Area
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.state import decode_state, encode_state
from radiofix_edge.zones.watch import ZoneWatch
from radiofix_edge.zones.zones import Zones

IN, OUT = 50, -50  # x; the fence is at 0, and a belief's standard deviation is 1
PACES = [0.45, 5, 600, None]


def zones(**spans):
    return Zones(
        [
            Area(name, None, [np.array([(west, -99), (east, -99), (east, 99), (west, 99)], float)])
            for name, (west, east) in (spans or {"yard": (0, 100)}).items()
        ]
    )


class Watch(ZoneWatch):
    """With the timeline that the service or the locator would keep."""

    def __init__(self, zones, rules, stored=()):
        super().__init__(zones, rules, stored)
        self.timeline = Timeline()
        for state in stored:
            self.timeline.restore(state.device, state.name, state.time, state.counter)


def new_watch(**rules):
    return Watch(zones(), Rules(**rules))


def answer(x, device):
    if x is None:
        return Answer(NoFix(device=device, reason="none", receivers=0, model="m"))
    position = Position(device=device, x=x, y=0, radius68=1.5, radius95=2.5, receivers=3, model="m")
    return Answer(position, Belief(np.array([(x, 0.0)]), np.ones(1, np.float32), np.zeros(1, np.intp), 1.0))


def see(watch, x, time, device="van", counter=None, now=None, redelivered=False):
    frame = Frame((), device, time, counter)
    timing = watch.timeline.judge(frame, now, bool(redelivered))
    return watch.observe([frame], [answer(x, device or "unknown")._replace(timing=timing)], now)[0]


def walk(watch, xs, pace, start=0, **more):
    """Each event with the number of its frame."""
    return [
        (number, event.event)
        for number, x in enumerate(xs, start)
        for event in see(watch, x, pace and number * pace, **more).events
    ]


class Store(dict):
    def save(self, watch):
        changes = watch.take_changes()
        self.update({key: state and encode_state(state) for key, state in changes.items()})
        return len(changes)

    def restart(self, edited=None):
        return Watch(edited or zones(), Rules(), [decode_state(data) for data in self.values() if data])


@pytest.mark.parametrize("pace", PACES)
def test_first_seen_inside_enters_and_a_clear_crossing_takes_two_or_three_frames(pace):
    lag = 2 if pace == 0.45 else 1
    events = walk(new_watch(), [None] + [IN] * 9 + [OUT] * 10 + [IN] * 10, pace)
    assert events == [(1, "enter"), (10 + lag, "leave"), (20 + lag, "enter")]


def test_spellings_share_a_state_and_silence_takes_the_latest():
    watch = new_watch(silence=10)
    watch.silences(0)
    assert see(watch, IN, 0, "Tag", now=0).events
    assert not see(watch, IN, 1, "tag", now=1).events
    assert [(event.device, event.zones) for event in watch.silences(20)] == [("tag", ("yard",))]


def test_the_event_is_the_position_with_the_zone():
    (event,) = see(new_watch(), IN, 0).events
    extra = {"event": "enter", "zone": "yard", "likeliest_zone": "yard", "probability": 1, "id": event.id}
    assert msgspec.to_builtins(event) == msgspec.to_builtins(answer(IN, "van").message) | extra


def test_an_event_has_the_same_id_when_it_is_worked_out_again_and_no_other_has():
    first, again = (see(new_watch(), IN, 0).events[0] for _ in range(2))
    others = {event_id("van", "leave", first.time, "yard"), event_id("bus", "enter", first.time, "yard")}
    assert first.id == again.id == event_id("VAN", "enter", first.time, "yard", first.counter)
    assert len({first.id, event_id("van", "enter", "2027-01-05T10:00:00.000Z", "yard"), *others}) == 4


@pytest.mark.parametrize("pace", PACES)
def test_stray_frames_and_no_fixes_do_not_leave(pace):
    assert walk(new_watch(), [IN, OUT, IN, OUT, IN, *[None] * 20, IN], pace) == [(0, "enter")]


@pytest.mark.parametrize("pace", PACES)
def test_a_device_on_the_fence_settles_and_can_still_leave(pace):
    watch, xs = new_watch(), np.random.default_rng(1).normal(0, 0.4, 2000).tolist()
    events = walk(watch, xs, pace)
    assert len(events) <= np.diff(np.array(xs) > 0).sum() / 100
    walk(watch, [IN] * 3, pace, 2000)
    assert [event for _, event in walk(watch, [OUT] * 3, pace, 2003)] == ["leave"]


def test_dwell_is_kept_even_after_a_long_gap():
    watch = new_watch(dwell=60)
    walk(watch, [IN], 5)
    assert walk(watch, [OUT] * 11 + [IN] * 20, 5, 1000) == []
    assert walk(watch, [OUT] * 20, 5, 2000) == [(2012, "leave")]


def test_a_leave_comes_before_an_enter():
    watch = Watch(zones(a=(-100, 0), b=(0, 100)), Rules())
    assert walk(watch, [IN, OUT, OUT], 60) == [(0, "enter"), (2, "leave"), (2, "enter")]


def test_late_repeated_and_nameless_frames_are_no_evidence():
    watch = new_watch()
    see(watch, IN, 1000, now=1000)
    verdicts = [see(watch, OUT, time, now=1060) for time in [*range(0, 900, 30), 1060, 1060, 1060]]
    verdicts += [see(watch, IN, None, "other", counter=1)]
    verdicts += [see(watch, OUT, None, "other", counter=2) for _ in range(3)]
    assert {verdict.inside for verdict in verdicts} == {("yard",)}
    assert see(watch, IN, 0, device=None).events == ()


@pytest.mark.parametrize("live", [True, False])
def test_a_frame_from_the_future_does_not_block_a_device(live):
    watch = new_watch()
    see(watch, IN, 4e9)
    events = [see(watch, OUT, time, now=time if live else None).events for time in range(0, 400, 30)]
    assert [number for number, each in enumerate(events) if each] == [1]


def test_silence_follows_the_pace_and_is_not_leaving():
    watch = new_watch()
    assert watch.silences(0) == []
    for time in 0, 600, 1200:
        see(watch, IN, time, now=time)
        see(watch, OUT, time / 100, "quick", now=time)
    assert [event.device for event in watch.silences(1600)] == ["quick"]
    (event,) = watch.silences(3700)
    assert (event.event, event.zones, event.last_heard) == ("silent", ("yard",), "1970-01-01T00:20:00.000Z")
    assert watch.silences(9000) == []
    verdict = see(watch, IN, 9001, now=9001)
    assert (verdict.presence[0].event, verdict.events) == ("heard", ())


def test_time_spent_deaf_or_stopped_is_no_silence():
    watch, store = new_watch(silence=100), Store()
    see(watch, IN, 0, now=0)
    watch.silences(0)
    watch.deafened()
    assert watch.silences(500) == []
    store.save(watch)
    watch = store.restart()
    assert watch.silences(1e6) == []
    assert len(watch.silences(1e6 + 4000)) == 1
    store.save(watch)
    watch = store.restart()
    assert watch.silences(2e6) + watch.silences(3e6) == []


@pytest.mark.parametrize("pace", [0.45, 600])
@pytest.mark.parametrize("seed", range(4))
def test_crashes_with_redelivery_repeat_and_miss_no_event(pace, seed):
    rng = np.random.default_rng(seed)
    xs = np.repeat([IN, OUT] * 10, rng.choice([1, 5, 20], 20)).tolist()
    watch, store, events = new_watch(), Store(), []
    for number, x in enumerate(xs):
        if rng.random() < 0.2:
            watch, back = store.restart(), max(number - int(rng.integers(15)), 0)
            events += walk(watch, xs[back:number], pace, back, redelivered=[0])
        events += walk(watch, [x], pace, number)
        store.save(watch)
    expected = walk(new_watch(), xs, pace)
    assert len(expected) > 3
    assert [event for _, event in events] == [event for _, event in expected]


def test_a_settled_device_is_not_stored_again():
    watch, store, writes = new_watch(), Store(), 0
    for number in range(200):
        see(watch, IN, number * 60, now=number * 60)
        writes += store.save(watch)
    assert writes == 2  # on entering, and on learning its pace


def test_zones_edited_while_stopped():
    watch, store = Watch(zones(gone=(0, 100), kept=(0, 100), moved=(0, 100)), Rules()), Store()
    see(watch, IN, 0)
    store.save(watch)
    watch = store.restart(zones(added=(0, 100), moved=(200, 300), kept=(10, 90)))
    events = [(event.event, event.zone) for time in (60, 120, 180) for event in see(watch, IN, time).events]
    assert events == [("leave", "moved"), ("enter", "added")]
    assert watch.state("VAN").inside == ("added", "kept")


def test_the_longest_silent_device_is_forgotten(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_DEVICES", 2)
    watch, store = new_watch(), Store()
    for time, device in enumerate("abAAc"):
        see(watch, IN, time, device)
        store.save(watch)
    assert {key for key, data in store.items() if data} == {"a", "c"}


def test_format_one_opens_and_a_newer_one_is_refused():
    stored = b'{"version":1,"device":"van","placed":true,"zones":{"yard":{"inside":true}},"time":5.0}'
    assert decode_state(stored).inside == ("yard",)
    with pytest.raises(InputError, match="newer"):
        decode_state(b'{"version":2}')
    with pytest.raises(InputError, match="damaged"):
        decode_state(stored[:30])


@pytest.mark.parametrize("rule", [{"confidence": 60}, {"dwell": float("nan")}, {"silence": 0}])
def test_bad_rules_are_refused(rule):
    with pytest.raises(SettingsError, match=next(iter(rule))):
        Rules(**rule)


def test_a_trip_there_and_back_between_two_saves_is_not_repeated_after_a_restart():
    watch, store, trip = new_watch(), Store(), [OUT] * 4 + [IN] * 4
    walk(watch, [IN] * 4, 600)
    store.save(watch)
    assert [event for _, event in walk(watch, trip, 600, 4)] == ["leave", "enter"]
    store.save(watch)
    assert walk(store.restart(), trip, 600, 4, redelivered=True) == []


def silences_in(times):
    """When a device that sends at those times is reported silent, with a look every minute."""
    watch, coming, found = new_watch(), list(times), []
    for now in range(0, int(coming[-1]) + 7 * 86_400, 60):
        while coming and coming[0] <= now:
            see(watch, IN, coming[0], now=coming.pop(0))
        found += [now] * len(watch.silences(now))
    return found


def test_one_long_first_gap_does_not_put_the_alert_off():
    times = [0, *range(600_000, 606_000, 600)]
    assert silences_in(times)[-1] - times[-1] == pytest.approx(4 * 600, abs=60)


def test_a_busy_hour_each_day_makes_no_false_silence():
    times = sorted(
        {
            *range(0, 7 * 86_400, 3600),
            *(day * 86_400 + 8 * 3600 + s for day in range(7) for s in range(0, 3600, 20)),
        }
    )
    assert silences_in(times) == [pytest.approx(times[-1] + 4 * 3600, abs=60)]


def test_a_daily_tag_is_silent_only_before_its_pace_is_known():
    times = list(range(0, 10 * 86_400, 86_400))
    assert len(silences_in(times)) == 2


def test_a_device_that_cannot_be_placed_is_in_no_zone_until_it_can():
    watch = new_watch()
    verdicts = [see(watch, x, 60 * n, now=60 * n) for n, x in enumerate([IN, *[None] * 5, IN])]
    said = [[(event.event, event.zones) for event in verdict.presence] for verdict in verdicts]
    assert said == [[], [], [], [("unplaced", ("yard",))], [], [], [("placed", ("yard",))]]
    assert [bool(verdict.inside) for verdict in verdicts] == [True] * 3 + [False] * 3 + [True]


@pytest.mark.parametrize("time", [5000, None])
def test_a_frozen_clock_or_a_backlog_without_times_still_crosses(time):
    watch = new_watch()
    events = [
        event.event
        for n, x in enumerate([IN] * 4 + [OUT] * 4)
        for event in see(watch, x, time, counter=n, now=9000 + n / 1e3).events
    ]
    assert events == ["enter", "leave"]


def test_the_likeliest_zone_is_named_though_none_is_probable():
    rooms = zones(house=(-9, 9), **{f"room {n}": (n - 0.5, n + 0.5) for n in range(-3, 4)})
    found = [answer(x, "van") for x in (2, 7, 30)]
    verdicts = Watch(rooms, Rules()).observe([Frame((), "van")] * 3, found)
    assert [each.message.likeliest_zone for each in found] == ["room 2", "house", None]
    assert verdicts[0].inside == ("house",)
