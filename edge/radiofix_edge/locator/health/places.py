"""Follows where a receiver says that it stands, through the jitter of its GPS."""

import math
import statistics
from collections import deque
from collections.abc import Iterable

from radiofix_edge.site import EARTH_RADIUS

Degrees = tuple[float, float]

LEAST_MOVE = 60.0  # metres; a gateway's GPS under a roof wanders less
REPORTS = 9  # that a place is the median of; a wild fix is repeated until the gateway's next status
_JITTER = 3.0  # times the reports' own scatter, within which nothing is a move


class ReportedPlace:
    __slots__ = ("_reports", "_settled", "home", "moved")

    def __init__(self, home: Degrees | None) -> None:
        """`home` is what it said in the survey. Without that, its first reports stand for it."""
        self.home, self.moved = home, 0.0  # metres from home, or 0
        self._reports = deque([home] * REPORTS if home else (), REPORTS)
        self._settled = home  # what all the reports say, where they agree

    def is_home(self, report: Degrees, least_move: float = LEAST_MOVE) -> bool:
        return self.home is not None and _apart(report, self.home) < least_move

    def add(self, report: Degrees, least_move: float = LEAST_MOVE) -> bool:
        """Says whether it has just moved, or come home."""
        if report == self._settled:
            return False
        self._reports.append(report)
        self._settled = report if self._reports.count(report) == REPORTS else None
        if len(self._reports) < REPORTS or (not self.moved and self.is_home(report, least_move)):
            return False
        place, had_moved = middle_of(self._reports), self.moved > 0
        self.home = self.home or place
        distance = _apart(place, self.home)
        if had_moved:
            self.moved = distance * (distance > least_move / 2)
        else:
            scatter = sorted(_apart(each, place) for each in self._reports)[REPORTS * 3 // 4]
            self.moved = distance * (distance > max(least_move, _JITTER * scatter))
        return had_moved != (self.moved > 0)


def middle_of(reports: Iterable[Degrees]) -> Degrees:
    latitudes, longitudes = zip(*reports, strict=True)
    return statistics.median_low(latitudes), statistics.median_low(longitudes)


def _apart(first: Degrees, second: Degrees) -> float:
    """Metres. It runs for each reading, where `great_circle` would take twenty times as long."""
    east = ((first[1] - second[1] + 180) % 360 - 180) * math.cos(math.radians(first[0]))
    return math.radians(math.hypot(first[0] - second[0], east)) * EARTH_RADIUS
