"""A bounded sample of frames without truth or device, from which a site's first model is made."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, delete, func, insert, select

from radiofix_edge.frame import Frame
from radiofix_edge.locator.centroid import is_placeable
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_edge.names import name_key
from radiofix_gateway.survey import rows
from radiofix_gateway.survey.database import Database
from radiofix_gateway.survey.schema import traffic

MAX_FRAMES = 5000  # the newest are kept
HOUR = 3600
_FIRST_FRAMES = 2000  # after a start these are all taken, so that a new site soon has a model
_FRAMES_AN_HOUR, _OF_ONE_DEVICE = 200, 20  # later on
_FIRST_WAIT, _WAIT = 1.0, 600.0  # seconds that frames are gathered for one write, to spare an SD card


class Sampler:
    """Chooses the frames. Only those whose receivers have places are of use."""

    def __init__(self) -> None:
        self.placed: Collection[str] = ()  # receivers that the user has put on the map, by `name_key`
        self._waiting: list[tuple[Frame, float]] = []
        self._taken, self._hour, self._room = 0, -math.inf, 0
        self._this_hour: Counter[str | None] = Counter()

    @property
    def wait(self) -> float | None:
        """Seconds that what is in hand may wait. None if there is nothing."""
        if not self._waiting:
            return None
        return _FIRST_WAIT if self._taken - len(self._waiting) < _FIRST_FRAMES else _WAIT

    def add(self, arrivals: Iterable[tuple[Frame, float]]) -> None:
        for frame, arrived in arrivals:
            if (hour := arrived // HOUR * HOUR) != self._hour:
                self._hour, self._this_hour, self._room = hour, Counter(), _FRAMES_AN_HOUR
            is_first = self._taken < _FIRST_FRAMES
            has_room = is_first or (self._room and self._this_hour[frame.device] < _OF_ONE_DEVICE)
            if has_room and frame.truth is None and self._has_places(frame):
                self._taken, self._room = self._taken + 1, self._room - (not is_first)
                self._this_hour[frame.device] += not is_first
                nameless = Frame(
                    frame.readings, spreading_factor=frame.spreading_factor, adr=frame.adr, power=frame.power
                )
                self._waiting.append((nameless, min(frame.time or hour, hour) // HOUR * HOUR))
        del self._waiting[:-MAX_FRAMES]

    def _has_places(self, frame: Frame) -> bool:
        return is_placeable(frame) or (
            bool(self.placed) and any(name_key(each.receiver) in self.placed for each in frame.readings)
        )

    def take(self) -> list[tuple[Frame, float]]:
        waiting, self._waiting = self._waiting, []
        return waiting


class TrafficSample:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, frames: Sequence[tuple[Frame, float]]) -> None:
        values = [{"time": hour, "frame": encode_frame(frame).decode()} for frame, hour in frames]
        with self._database.changing() as connection:
            connection.execute(insert(traffic), values)
            newest = connection.execute(select(func.max(traffic.c.id))).scalar_one()
            connection.execute(delete(traffic).where(traffic.c.id <= newest - MAX_FRAMES))

    def frames(self) -> list[Frame]:
        """In the order of their arrival."""
        with self._database.connect() as connection:
            found = connection.execute(select(traffic.c.time, traffic.c.frame).order_by(traffic.c.id))
            return [rows.from_row(hour, text) for hour, text in found]

    def forget(self, connection: Connection, since: float | None = None, before: float | None = None) -> None:
        """All that may be of that period, since nothing says whose a frame is."""
        period = [traffic.c.time > since - HOUR] if since is not None else []
        period += [traffic.c.time < before] if before is not None else []
        connection.execute(delete(traffic).where(*period))
