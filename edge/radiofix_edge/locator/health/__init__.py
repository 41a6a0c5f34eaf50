"""Notices receivers that have moved, shifted or gone since the survey. It never looks at a frame's truth."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from radiofix_edge.frame import Frame
from radiofix_edge.locator.health.coarse_map import CoarseMap
from radiofix_edge.locator.health.levels import LevelWatch
from radiofix_edge.locator.health.places import LEAST_MOVE, ReportedPlace
from radiofix_edge.locator.health.roll_call import RollCall
from radiofix_edge.model import Model
from radiofix_edge.model.features import Array, Features, Links

_MAX_NAMED, _MAX_MAIN = 20, 50  # receivers
_REVIEW = 32  # frames
_CALM_REVIEWS = 4  # only one in so many is made while nothing is suspect
_FIRST_REVIEWS = 32  # all of these are made
_STALE, _STALE_ALONE = 0.2, 0.08  # shares of the strong links: of all that have changed, and of one
_FIT_AGAIN = 0.75  # of those
_OUTAGE = 6 * 3600.0  # seconds; a shorter silence is a power cut or a restart, which no new model mends
_UNTIMED_GAP = 10.0  # seconds that are taken to lie between frames without a time
_STRONG, _OFTEN = 8, 0.3  # a place's strongest receivers, among those with that chance to hear it


class Change(NamedTuple):
    kind: Literal["moved", "shifted", "silent"]
    text: str
    lost: float  # its share of the survey's strong links; 0 while it may be a passing outage


class ReceiverHealth(msgspec.Struct, frozen=True):
    """The most important receivers come first."""

    main: list[str] = []  # those worth watching one by one, changed or not
    changes: dict[str, Change] = {}
    silent: list[str] = []  # also those that no device has come near
    unknown: list[str] = []
    stale: str | None = None  # why the model no longer fits

    @property
    def moved(self) -> list[str]:
        return [name for name, change in self.changes.items() if change.kind != "silent"][:_MAX_NAMED]


class ReceiverWatch:
    """Its verdicts do not depend on how the frames are divided between calls."""

    def __init__(self, model: Model, features: Features) -> None:
        self._features, self._receivers = features, features.inputs.receivers
        self.map = CoarseMap(model, features)
        self._roll_call, self._levels = RollCall(features), LevelWatch(self.map)
        self._places = [ReportedPlace(each.reported) for each in self._receivers]
        validation = model.manifest.validation
        self._least_move = max(LEAST_MOVE, validation.errors.median / 2 if validation else 0)
        self._waiting: list[Links] = []
        self._times: list[float] = []
        self._frames, self._now = 0, 0.0  # the latter by the frames' times
        self._last_heard = np.full(len(self._receivers), -np.inf)
        self._weights = _strong_shares(self.map)
        self._order = np.lexsort((-self._roll_call.shares, -self._weights))
        self._lost, self._is_stale = (
            0 * self._weights,
            False,
        )  # the former has the weights that are lost for good
        self._is_due = False  # `map` has yet to follow the verdict
        self.discounted, self._is_moved = np.zeros((2, len(self._receivers)), bool)

    def take(self, frames: Sequence[Frame], links: Links) -> int:
        """Looks at the frames until its verdict changes, and says how many it took.

        Until the next call, `map` believes the receivers that count for those frames.
        """
        start = 0
        while start < len(frames):
            back = self._take_back(links, start)
            if self._is_due:
                if start:
                    break
                self._apply()
            end = min(start + _REVIEW - self._frames % _REVIEW, back)
            moved_at = self._first_move(frames, start, end)
            end = end if moved_at is None else moved_at + 1
            self._waiting.append(links.between(start, end))
            for frame in frames[start:end]:
                self._now = self._now + _UNTIMED_GAP if frame.time is None else frame.time
                self._times.append(self._now)
            self._frames, start = self._frames + end - start, end
            if self._frames % _REVIEW == 0:
                self._review()
                self._conclude()
            if moved_at is not None:
                self._is_moved = np.array([each.moved > 0 for each in self._places])
                self._conclude()
        self._roll_call.add(frames[:start], links.between(0, start))
        return start

    def report(self) -> ReceiverHealth:
        changes = {}
        for column in self._order[self.discounted[self._order]]:
            lost = float(self._lost[column])
            if moved := self._places[column].moved:
                change = Change("moved", f"moved {moved:,.0f} m, by the place that it reports", lost)
            elif self._levels.is_gone[column]:
                change = Change("silent", "no longer heard", lost)
            else:
                change = Change("shifted", "levels unlike the survey's, as if moved or damaged", lost)
            changes[self._receivers[column].name] = change
        main = [self._receivers[column].name for column in self._order[:_MAX_MAIN]]
        is_silent = self._roll_call.silent() | self._levels.is_gone
        silent = [self._receivers[column].name for column in self._order[is_silent[self._order]][:_MAX_NAMED]]
        return ReceiverHealth(
            main, changes, silent, self._roll_call.unknown(_MAX_NAMED), self._staleness(changes)
        )

    def _staleness(self, changes: dict[str, Change]) -> str | None:
        if not self._is_stale:
            return None
        worst = self._receivers[self._lost.argmax()].name
        others = f" and {count} more" if (count := np.count_nonzero(self._lost) - 1) else ""
        share = f"{self._lost.sum():.0%} of the strong links have changed"
        return f"{share}, those of receiver {worst} ({changes[worst].text}){others}"

    def _take_back(self, links: Links, row: int) -> int:
        """A silent receiver counts again from the frame that it hears. Gives the next such row."""
        if not self._levels.is_gone.any():
            return links.frames
        is_back = self._levels.is_gone[links.receiver]
        if (now := is_back & (links.frame == row)).any():
            self._levels.heard(links.receiver[now])
            self._conclude()
        return int(links.frame[is_back & (links.frame > row)].min(initial=links.frames))

    def _first_move(self, frames: Sequence[Frame], start: int, end: int) -> int | None:
        for row in range(start, end):
            has_moved = False
            for reading in frames[row].readings:
                if reading.latitude is None or reading.longitude is None:
                    continue
                if (column := self._features.column(reading.receiver)) is not None:
                    report = reading.latitude, reading.longitude
                    has_moved |= self._places[column].add(report, self._least_move)
            if has_moved:
                return row
        return None

    def _review(self) -> None:
        links, number = Links.joined(self._waiting), self._frames // _REVIEW
        if number <= _FIRST_REVIEWS or number % _CALM_REVIEWS == 0 or not self._levels.is_calm:
            self._levels.review(links)
        self._levels.heard(links.receiver)
        self._last_heard[links.receiver] = np.array(self._times)[links.frame]
        self._waiting, self._times = [], []

    def _conclude(self) -> None:
        self.discounted = self._is_moved | self._levels.is_shifted | self._levels.is_gone
        is_outage = self._levels.is_gone & (abs(self._now - self._last_heard) < _OUTAGE) & ~self._is_moved
        lost = self._lost = self._weights * (self.discounted & ~is_outage)
        self._is_stale = max(float(lost.sum()) / _STALE, float(lost.max()) / _STALE_ALONE) >= (
            _FIT_AGAIN if self._is_stale else 1
        )
        self._is_due = bool((self.discounted == self.map.is_believed).any())

    def _apply(self) -> None:
        if ((self._is_moved | self._levels.is_shifted) & self.map.is_believed).any():
            self._levels.start_again(~self.discounted)
        self.map.disbelieve(self.discounted)
        self._is_due = False


def _strong_shares(coarse: CoarseMap) -> Array:
    """Each receiver's share of the survey's strong links."""
    levels = np.where(coarse.chances > _OFTEN, coarse.levels, -np.inf)
    bar = np.sort(levels, axis=0)[-min(_STRONG, len(levels))]
    counts = (coarse.chances * (coarse.levels >= bar)).sum(axis=1) + 1e-6
    return np.asarray(counts / counts.sum())
