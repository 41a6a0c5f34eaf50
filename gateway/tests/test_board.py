"""The map's memory."""

import numpy as np
import pytest

from radiofix_edge.answer import Answer, Belief, NoFix, Position
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.site import Site
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.web.map.board import MAX_DEVICES, MAX_NO_FIXES, MAX_RECEIVERS, TRAIL_POINTS, Board
from radiofix_gateway.web.map.view import view_of

VIEW = view_of(Site(planar=True), has_tiles=False)
BELIEF = Belief(
    np.arange(384.0).reshape(128, 3), np.full(128, 1 / 128, np.float32), np.arange(128) // 96, 2.0
)


def see(board, device, x=0.0, floor=None, readings=()):
    fix = Position(device=device, x=x, y=1.0, floor=floor, radius68=1, radius95=2, receivers=1, model="m")
    board.add([Record(Frame(readings, device), Answer(fix, BELIEF))], VIEW)
    return board.devices[device.casefold()]


def test_the_newest_devices_and_reasons_are_kept():
    board = Board()
    for number in range(MAX_DEVICES + 5):
        see(board, "Busy")
        see(board, f"tag-{number}")
        failed = NoFix(device=f"tag-{number}", reason="why", receivers=0, model="m")
        board.add([Record(Frame(()), Answer(failed))] * 2, VIEW)

    assert len(board.devices) == MAX_DEVICES
    assert next(iter(board.devices)) == "tag-6"
    assert [each.position.device for each in board.since(board.change - 2)] == ["Busy", f"tag-{number}"]
    assert [failure.times for failure in board.no_fixes.values()] == [2] * MAX_NO_FIXES


def test_a_trail_is_bounded_and_ends_at_a_change_of_floor():
    board = Board()
    for x in range(100):
        trail = see(board, "cart", x, floor=0).trail
    assert list(trail[::2]) == list(range(100 - TRAIL_POINTS, 100))
    assert list(see(board, "cart", 7, floor=1).trail) == [7, 1]


def test_the_strongest_receivers_and_the_belief_come_back():
    device = see(Board(), "phone", readings=tuple(Reading(f"ap{n}", n - 100.0) for n in range(50)))
    assert [reading.receiver for reading in device.readings] == [f"ap{49 - n}" for n in range(MAX_RECEIVERS)]
    belief = device.belief.unpack()
    assert belief.weights @ belief.points == pytest.approx(BELIEF.points[:, :2].mean(axis=0), rel=0.01)
    assert belief.weights @ belief.floors == 0.25


def test_a_site_in_metres_lies_on_the_globe_only_for_tiles():
    site = Site(planar=True, origin=(0.0, 10.0), bearing=90)
    assert view_of(site, has_tiles=False).of_metres([[0, 1112]]) == [[0, 1112]]
    assert view_of(site, has_tiles=True).of_metres([[0, 1112]])[0] == pytest.approx([10.01, 0], abs=1e-5)
