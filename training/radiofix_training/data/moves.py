"""Finds when receivers were moved, by the places that they report."""

from collections import defaultdict
from collections.abc import Sequence

from radiofix_edge.frame import Frame
from radiofix_edge.locator.health.places import REPORTS, Degrees, ReportedPlace, middle_of
from radiofix_edge.names import name_key


def in_time_order(frames: Sequence[Frame]) -> list[int]:
    """Their rows. Those without a time come first, as they were given."""
    return sorted(range(len(frames)), key=lambda row: frames[row].time or 0)


def reported_places(frames: Sequence[Frame]) -> dict[str, Degrees]:
    """The last of each receiver, by `name_key`."""
    return {name: _last_place(reports) for name, reports in _reports(frames).items()}


def frames_before_moves(frames: Sequence[Frame]) -> dict[str, list[int]]:
    """For each receiver that has moved, by `name_key`, the rows from before it came to its last place."""
    moves, order = {}, in_time_order(frames)
    for name, reports in _reports(frames).items():
        going_back = ReportedPlace(_last_place(reports))
        for number in reversed(range(len(reports))):
            if going_back.add(reports[number][1]):
                first = next((row for row, report in reports[number:] if going_back.is_home(report)), None)
                moves[name] = order if first is None else order[: order.index(first)]
                break
    return moves


def _reports(frames: Sequence[Frame]) -> dict[str, list[tuple[int, Degrees]]]:
    reports = defaultdict(list)
    for row in in_time_order(frames):
        for reading in frames[row].readings:
            if reading.latitude is not None and reading.longitude is not None:
                reports[name_key(reading.receiver)].append((row, (reading.latitude, reading.longitude)))
    return reports


def _last_place(reports: list[tuple[int, Degrees]]) -> Degrees:
    return middle_of([report for _, report in reports[-REPORTS:]])
