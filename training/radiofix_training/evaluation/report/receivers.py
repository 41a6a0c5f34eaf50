"""The report's list of receivers: where each is, what it heard, and what may be wrong with it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from radiofix_edge.frame import Truth
from radiofix_edge.locator.health import ReceiverHealth
from radiofix_edge.model import Model
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Site
from radiofix_training.evaluation.report.hearing import Heard, Hearing
from radiofix_training.evaluation.report.places import Places
from radiofix_training.evaluation.report.stations import Stations

# The gravest first.
FAULTS = MOVED, SHIFTED, SILENT, SELDOM, DOUBTED, UNKNOWN = (
    "moved",
    "shifted",
    "silent",
    "seldom heard",
    "place in doubt",
    "unknown to the model",
)
_ENOUGH = 20  # frames that a receiver was likely to hear, before their lack counts against it
_SELDOM = 1 / 3  # of the frames expected
_ENOUGH_LEVELS = 10
_FREQUENT_SHARE, _FREQUENT_COUNT = 0.05, 5  # a rarer unknown one is a passer-by, as for the locator


class Pin(NamedTuple):
    x: float
    y: float
    level: int | None  # an index into `Places.levels`; None if it could be on any
    is_stated: bool  # or else estimated


class Row(NamedTuple):
    name: str
    fault: str | None  # one of FAULTS
    remark: str
    heard: float  # the share of these frames that it is in
    level: int | None  # dBm, the median
    pin: Pin | None
    surveyed: float | None = None  # its share of the survey's frames; None if the model lacks it
    expected: float | None = None  # the share that the survey gives it at these frames' places
    excess: float | None = None  # dB over the survey's levels at those places


class Receivers(NamedTuple):
    rows: list[Row]  # the faulty first, and then the most heard; the map numbers them from 1
    faults: dict[str, int]  # how many have each
    stale: str | None  # why the model no longer fits
    has_dropped: bool  # the rarest unknown ones are left out


def list_receivers(
    model: Model, stations: Stations, hearing: Hearing, health: ReceiverHealth, places: Places
) -> Receivers:
    site, rows = model.manifest.site, []
    for column, receiver in enumerate(model.manifest.inputs.receivers):
        heard, compared = hearing.known[column], hearing.compared[column]
        fault, remark = _fault(hearing, column, health, receiver.distrusted)
        stated = receiver.place if stations.is_stated[column] else None
        # After a move the model's place is out of date. A distrusted place may be the very one it reports.
        reported = None if receiver.distrusted else _reported(heard)
        first, second = (reported, stated) if fault == MOVED else (stated, reported)
        pin = _stated(site, first) or _stated(site, second)
        x, y, z, floor = stations.loudest[column].tolist()
        if pin is None and not np.isnan(x):
            pin = Pin(x, y, int(floor) if site.floors else places.level_at(z), is_stated=False)
        rows.append(
            Row(
                receiver.name,
                fault,
                remark,
                heard.frames / hearing.frames,
                heard.level,
                pin,
                receiver.share,
                hearing.expected[column] / hearing.frames,
                hearing.excess[column] / compared if compared >= _ENOUGH_LEVELS else None,
            )
        )
    frequent = max(_FREQUENT_COUNT, _FREQUENT_SHARE * hearing.frames)
    for heard in hearing.unknown.values():
        fault, remark = (
            (UNKNOWN, "Survey and retrain to use it, or give --alias if it replaced another.")
            if heard.frames >= frequent
            else (None, "Unknown to the model, and in few frames.")
        )
        pin = _stated(site, _reported(heard))
        rows.append(Row(heard.name, fault, remark, heard.frames / hearing.frames, heard.level, pin))
    rows.sort(key=lambda row: ((*FAULTS, None).index(row.fault), -max(row.heard, row.expected or 0)))
    faults = Counter(row.fault for row in rows if row.fault)
    return Receivers(rows, dict(faults), health.stale, hearing.has_dropped)


def _fault(hearing: Hearing, column: int, health: ReceiverHealth, distrusted: bool) -> tuple[str | None, str]:
    """The locator's verdict comes first. Its roll call also names those that no device came near."""
    heard, expected = hearing.known[column], hearing.expected[column]
    if change := health.changes.get(heard.name):
        advice = "Check its power and link." if change.kind == SILENT else "Put it right, or retrain."
        return change.kind, f"{change.text[0].upper()}{change.text[1:]}. {advice}"
    if hearing.missed[column] >= _ENOUGH and (not heard.frames or heard.name in health.silent):
        return SILENT, f"{'No longer' if heard.frames else 'Never'} heard. Check its power and link."
    if hearing.likely[column] >= _ENOUGH and heard.frames < _SELDOM * expected:
        return SELDOM, "Check its antenna, and whether it was down."
    if distrusted:
        return DOUBTED, "Its stated place is far from the frames that it hears best. Check its coordinates."
    return None, "" if heard.frames else "Not heard, but few frames came near it."


def _reported(heard: Heard) -> Truth | None:
    return Truth(*degrees) if (degrees := heard.reported) else None


def _stated(site: Site, place: Truth | None) -> Pin | None:
    """None also for degrees on a site that has none."""
    x, y, *_ = true_points(site, [place])[0].tolist()
    return None if place is None or np.isnan(x) else Pin(x, y, site.floor_number(place.floor), is_stated=True)
