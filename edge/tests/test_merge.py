import math
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.intake import merge
from radiofix_edge.intake.merge import DOT_WAIT, Merged, Merger
from radiofix_edge.messages.uplink import Packet, Uplink

DEVICE, ADDRESS = "0080000000aa0001", "26011f5a"


def copy(gateway, rssi=-90, counter=7, device=DEVICE, time=None, **packet):
    frame = Frame((Reading(gateway, rssi),), device, time, counter)
    return Uplink(frame, False, device == ADDRESS, Packet(**{"address": ADDRESS, "frequency": 1} | packet))


def event(*gateways, counter=7, time=None):
    readings = tuple(Reading(gateway, -90) for gateway in gateways)
    return Uplink(Frame(readings, DEVICE, time, counter), packet=Packet(ADDRESS, 1))


def dot(device=DEVICE, rssi=-70):
    return Uplink(Frame((Reading("downlink", rssi),), device), False, packet=Packet(), from_dot=True)


def run(*arrivals, merger=None):
    merger = merger or Merger(0.5)
    done = [merged for now, uplink in arrivals for merged in merger.add(uplink, now)] + merger.due(math.inf)
    return [merged.frame for merged in done if merged.frame]


def heard(*arrivals):
    return [{each.receiver: each.rssi for each in frame.readings} for frame in run(*arrivals)]


def test_copies_wait_for_the_window_and_leave_as_one():
    merger = Merger(0.5)
    for number, uplink in enumerate([copy("a", -99), copy("b"), copy("a", -95), copy("b")]):
        assert merger.add(uplink, 10 + number / 10, number) == []
    assert (merger.next_deadline, merger.due(10.49)) == (10.5, [])
    frame = Frame((Reading("a", -95), Reading("b", -90)), DEVICE, counter=7)
    assert merger.due(10.5) == [Merged(frame, (0, 1, 2, 3))]
    assert (merger.next_deadline, merger.merged_copies) == (None, 3)


@pytest.mark.parametrize("uplink", [event("a", "b"), Uplink(Frame((), DEVICE)), copy("a", device=None)])
def test_what_cannot_gain_a_copy_does_not_wait(uplink):
    assert Merger(5).add(uplink, 0, "receipt") == [Merged(uplink.frame, ("receipt",))]


def test_stragglers_are_counted_and_give_back_their_receipts():
    merger = Merger(0.5)
    merger.add(copy("a"), 0)
    merger.due(1)
    assert merger.add(copy("b"), 2, "late") == [Merged(None, ("late",))]
    assert merger.add(copy("a"), 3, "again") == [Merged(None, ("again",))]
    assert (merger.late_copies, merger.duplicates) == (1, 1)


@pytest.mark.parametrize(
    ("later", "second"),
    [
        (3, copy("b", frequency=2)),  # a repeat on another channel
        (3, copy("a", -91)),  # on the same channel
        (0.1, copy("a", ticks=3_000_000)),  # in a fast replay
        (0.1, copy("b", address="26000001")),  # after a rejoin
        (0.1, copy("b", content=b"other")),  # after a rejoin that kept the DevAddr
        (0.1, copy("b", device="0080000000aa0002")),  # another device with the same DevAddr
        (0.1, copy("b", counter=8)),
        (40, copy("b")),
    ],
)
def test_another_transmission_is_another_frame(later, second):
    first = copy("a", ticks=0, content=b"first")
    assert run((0, first), (later, second)) == [first.frame, second.frame]


def test_a_repeat_gathers_its_own_copies():
    arrivals = (0, copy("a")), (3, copy("a", -80, frequency=2)), (3.1, copy("b", frequency=2))
    assert heard(*arrivals) == [{"a": -90}, {"a": -80, "b": -90}]


def test_leakage_into_another_channel_and_a_wrapping_timer_are_no_repeat():
    assert heard((0, copy("a", -30, ticks=2**32 - 1)), (0.01, copy("a", -110, frequency=2, ticks=1))) == [
        {"a": -30}
    ]


def test_a_redelivered_event_is_dropped_and_a_new_one_with_its_counter_is_not():
    assert len(run((0, event("a", time=1)), (1, event("a", time=1)), (2, event("a", time=3)))) == 2


def test_gateway_frames_join_the_server_event_across_a_counter_wrap():
    merger = Merger(0.5)
    assert merger.add(copy("c", device=ADDRESS, time=99), 0) == []
    (merged,) = merger.add(event("a", counter=65536 + 7, time=5), 0.2)
    assert merged == Merged(Frame((Reading("a", -90), Reading("c", -90)), DEVICE, 5, 65543), (), False)
    assert run((0.3, copy("a", device=ADDRESS)), merger=merger) == []


def test_a_slow_server_event_is_not_lost_to_its_gateway_frames():
    assert [frame.device for frame in run((0, copy("a", device=ADDRESS)), (2, event("a")))] == [
        ADDRESS,
        DEVICE,
    ]


def test_an_uplink_is_not_lost_to_an_overheard_copy_that_names_the_device():
    overheard = Uplink(copy("a").frame, complete=False, overheard=True, packet=copy("a").packet)
    assert len(run((0, overheard), (2, copy("a")))) == 2


def test_a_duplicate_from_either_antenna_is_no_repeat():
    assert heard((0, copy("a", -99)), (0, copy("a", -95)), (5, copy("a", -99))) == [{"a": -95}]


def test_a_gateways_own_clock_shows_a_repeat_in_a_file():
    assert len(run((0, copy("a", time=100)), (0, copy("a", -93, time=104)))) == 2


def test_copies_of_a_box_payload_share_a_downlink_level_but_no_gateway():
    def from_box(gateway, ticks):
        frame = Frame((Reading(gateway, -90), Reading("downlink", -70)), DEVICE, counter=7)
        return Uplink(frame, complete=False, packet=Packet(ticks=ticks))

    assert heard((0, from_box("a", 0)), (0, from_box("b", 10**9))) == [{"a": -90, "b": -90, "downlink": -70}]


def test_one_wrong_clock_is_outvoted():
    (frame,) = run((0, copy("a", time=9999)), (0, copy("b", time=100)), (0, copy("c", time=100.5)))
    assert frame.time == 100.5


@pytest.mark.parametrize("name", [DEVICE, ADDRESS])
@pytest.mark.parametrize("uplink", [copy("a"), event("a")])
def test_a_dots_level_joins_its_uplink_in_either_order(name, uplink):
    joined = Frame((Reading("a", -90), Reading("downlink", -70)), DEVICE, counter=7)
    assert run((0, dot(name)), (0.2, uplink)) == [joined]
    merger = Merger(0.5)
    merger.expect_dot(name, 0)
    assert merger.add(uplink, 30) + merger.due(31) == []
    assert merger.add(dot(name), 32) == [Merged(joined, ())]


def test_an_uplink_waits_only_so_long_and_only_for_a_dot_that_is_there():
    merger = Merger(0.5)
    run((0, dot()), merger=merger)
    assert merger.add(event("a"), 30) == []
    assert merger.next_deadline == 30 + DOT_WAIT
    merger.due(math.inf)
    assert len(merger.add(event("a", counter=8), 700)) == 1


def test_a_dots_levels_stay_apart():
    assert heard((0, dot()), (0, dot()), (0, dot(rssi=-75))) == [
        {"downlink": level} for level in (-70, -70, -75)
    ]


def test_memory_is_bounded_even_when_the_clock_stands_still(monkeypatch):
    monkeypatch.setattr(merge, "MAX_WAITING", 10)
    monkeypatch.setattr(merge, "MAX_REMEMBERED", 20)

    merger, size = Merger(0.5), 10_000
    tracemalloc.start()
    finished = sum(len(merger.add(copy("a", counter=n, content=bytes(size)), 0)) for n in range(500))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert finished == 490
    assert 30 * size < held < 40 * size


gateways, counters = st.sampled_from("abc"), st.integers(0, 2)
uplinks = st.one_of(
    st.builds(copy, gateways, st.integers(-91, -90), counters, st.sampled_from([DEVICE, ADDRESS, "x", None])),
    st.builds(event, gateways, counter=counters),
    st.builds(dot, st.sampled_from([DEVICE, ADDRESS])),
    st.just(Uplink(Frame((), DEVICE))),
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([0, 0.5, 5]), st.lists(st.tuples(st.sampled_from([0, 0.1, 1, 50]), uplinks), max_size=30)
)
def test_every_receipt_comes_back_once_and_in_time(window, arrivals):
    merger, now, done = Merger(window), 0, []
    for receipt, (pause, uplink) in enumerate(arrivals):
        now += pause
        done += merger.add(uplink, now, receipt)
    done += merger.due(now + max(window, DOT_WAIT))
    assert sorted(receipt for merged in done for receipt in merged.receipts) == list(range(len(arrivals)))
    assert merger.next_deadline is None


@pytest.mark.parametrize("uplink", [copy("a", ticks=2**70), copy("a\udcff")])
def test_a_copy_that_cannot_be_packed_is_remembered_all_the_same(uplink):
    assert len(run((0, uplink), (2, uplink))) == 1


def test_large_finished_frames_are_forgotten_sooner():
    merger = Merger(0.5)
    uplinks = [copy("a", counter=number, content=bytes(500_000)) for number in range(40)]
    assert len(run(*((0, uplink) for uplink in uplinks), merger=merger)) == 40

    assert run((1, uplinks[-1]), merger=merger) == []
    assert len(run((1, uplinks[0]), merger=merger)) == 1
