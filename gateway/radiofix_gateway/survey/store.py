"""The survey database's interface."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Select, delete, func, select

from radiofix_edge.frame import Frame, Truth
from radiofix_gateway.survey import merging, rows
from radiofix_gateway.survey.database import Database
from radiofix_gateway.survey.errors import SurveyError
from radiofix_gateway.survey.marks import Marks
from radiofix_gateway.survey.receivers import ReceiverPlaces
from radiofix_gateway.survey.schema import frames
from radiofix_gateway.survey.traffic import TrafficSample
from radiofix_gateway.survey.trainings import Trainings

_PATIENCE = 600.0  # seconds; the last step of a large import takes minutes on an SD card
_BATCH = 500  # frames; 10 MB where each hears 400 access points


class Selection(NamedTuple):
    """The frames that meet every condition given. One without a time is in no period."""

    devices: tuple[str, ...] = ()
    since: float | None = None
    before: float | None = None
    after: int | None = None  # stored later than this value of `SurveyStore.newest`
    up_to: int | None = None  # or no later than it

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        if self.devices:
            yield frames.c.device.in_([rows.device_key(device) for device in self.devices])
        if self.since is not None:
            yield frames.c.time >= self.since
        if self.before is not None:
            yield frames.c.time < self.before
        if self.after is not None:
            yield frames.c.id > self.after
        if self.up_to is not None:
            yield frames.c.id <= self.up_to


class SurveyStore(AbstractContextManager["SurveyStore"]):
    """Any thread may call it while other processes use the database. Calls block, and raise `SurveyError`.

    After an error, such as a full disk or a lost server, the same store works again once the cause is gone.
    """

    def __init__(
        self, location: str, *, create: bool = False, only_reading: bool = False, patience: float = _PATIENCE
    ) -> None:
        """`location` is a SQLite path or a URL. A change waits `patience` seconds for another writer.

        `only_reading` leaves an older database as it is, and serves for its frames alone.
        """
        self._database = Database(location, create, patience, upgrade=not only_reading)
        if only_reading:
            self._database.check_has_survey()
        self.name = self._database.backend.name  # fit for a log: it has no password
        self.path = self._database.backend.path  # None for a server
        self.marks = Marks(self._database)
        self.receivers = ReceiverPlaces(self._database)
        self.traffic, self.trainings = TrafficSample(self._database), Trainings(self._database)

    def close(self) -> None:
        self._database.close()

    def __exit__(self, *error: object) -> None:
        self.close()

    def add(self, arrivals: Iterable[tuple[Frame, float]]) -> int:
        """Store live frames, all or none, and say how many were new. They are on disk on return.

        Each comes as it was decoded, with its arrival time, which it gets if it has no time of its own.
        A redelivered frame is known by its own time or by its counter; one with neither is always new.
        """
        values = [_live_values(frame, arrived) for frame, arrived in arrivals]
        if not values:
            return 0
        insert = self._database.backend.insert_new(frames).returning(frames.c.id)
        with self._database.changing() as connection:
            return len(connection.execute(insert, values).all())

    def remove(self, stored: Sequence[Frame]) -> None:
        """Take back frames that were added with their times."""
        identities = [rows.to_row(frame)[0] for frame in stored]
        with self._database.changing() as connection:
            for start in range(0, len(identities), _BATCH):
                connection.execute(
                    delete(frames).where(frames.c.identity.in_(identities[start : start + _BATCH]))
                )

    def merge(self, files: Iterable[Iterable[rows.Row]]) -> tuple[int, int]:
        """Import all or nothing, and say how many frames were read and how many added.

        Afterwards each frame is stored as often as the one file that repeats it most has it.
        """
        return merging.merge(self._database, files)

    def json_lines(self, selection: Selection | None = None) -> Iterator[list[str]]:
        """The frames as frame JSON, in batches."""
        for batch in self._batches(select(frames.c.frame).where(*(selection or Selection()).conditions())):
            yield [row[0] for row in batch]

    def frames(self, selection: Selection | None = None) -> Iterator[Frame]:
        return (frame for _, frame in self.numbered(selection or Selection()))

    def truths(self, selection: Selection) -> Iterator[tuple[int, Truth]]:
        """Each with its frame's id, for `delete_ids`."""
        return ((number, frame.truth) for number, frame in self.numbered(selection) if frame.truth)

    def count(self, selection: Selection) -> int:
        with self._database.connect() as connection:
            query = select(func.count()).select_from(frames).where(*selection.conditions())
            return connection.execute(query).scalar_one()

    def newest(self) -> int:
        """A bookmark for `Selection`."""
        with self._database.connect() as connection:
            return connection.scalar(select(func.max(frames.c.id))) or 0

    def delete(self, selection: Selection) -> int:
        """Ended marks and that period's traffic go too, since they say where a device was.

        Call `scrub` afterwards.
        """
        with self._database.changing() as connection:
            self.marks.forget_ended(connection)
            self.traffic.forget(connection, selection.since, selection.before)
            return connection.execute(delete(frames).where(*selection.conditions())).rowcount

    def delete_ids(self, ids: Sequence[int]) -> int:
        """Like `delete`, for frames that were chosen by where they were surveyed."""
        with self._database.changing() as connection:
            self.marks.forget_ended(connection)
            batches = (ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH))
            return sum(
                connection.execute(delete(frames).where(frames.c.id.in_(each))).rowcount for each in batches
            )

    def scrub(self) -> None:
        """Remove what deleted frames have left in the files."""
        try:
            with self._database.connect() as connection:
                self._database.backend.scrub(connection)
        except SurveyError as error:
            raise SurveyError(
                f"{error}. Traces of deleted frames may remain: run the command again"
            ) from None

    def numbered(self, selection: Selection) -> Iterator[tuple[int, Frame]]:
        query = select(frames.c.id, frames.c.time, frames.c.frame).where(*selection.conditions())
        try:
            for batch in self._batches(query):
                yield from [(number, rows.from_row(time, text)) for number, time, text in batch]
        except msgspec.DecodeError as error:
            raise SurveyError(f"{self.name}: a stored frame is damaged ({error}); restore a backup") from None

    def _batches(self, query: "Select[Any]") -> Iterator[Sequence[Any]]:
        """One statement, so the result is the database at one moment, in the order of storing."""
        with self._database.connect() as connection:
            in_order = query.order_by(frames.c.id).execution_options(yield_per=_BATCH)
            with connection.execute(in_order) as result:
                yield from result.partitions()


def _live_values(frame: Frame, arrived: float) -> dict[str, Any]:
    delivery = None
    if frame.time is None:
        delivery = None if frame.counter is None else rows.identity(frame)
        frame = msgspec.structs.replace(frame, time=arrived)
    return dict(zip(rows.COLUMNS, rows.to_row(frame), strict=True), repeat=0, delivery=delivery)
