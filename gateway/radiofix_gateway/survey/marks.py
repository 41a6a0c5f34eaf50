"""Marks: where a device is for a while, as its user says."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Double, delete, insert, literal_column, select, update

from radiofix_edge.frame import Frame, Truth
from radiofix_gateway.survey.database import Database
from radiofix_gateway.survey.rows import device_key
from radiofix_gateway.survey.schema import marks
from radiofix_gateway.survey.sending import sent_at

_KEPT_SECONDS = 3600  # after its end, for frames that arrived in time and still wait to be stored


class Mark(NamedTuple):
    id: int
    device: str  # spelled by `device_key`
    truth: Truth
    starts: float  # as `time.time()` in this process would give it
    ends: float


def marked(frame: Frame, arrived: float, recent: Iterable[Mark]) -> Frame:
    """The frame with the place of the mark that held when it was sent, which overrules a GPS."""
    sent = sent_at(frame, arrived)
    for mark in recent:
        if mark.starts <= sent < mark.ends and frame.device and device_key(frame.device) == mark.device:
            return msgspec.structs.replace(frame, truth=mark.truth)
    return frame


class Marks:
    """They run on the database's clock, as the laptop that marks and the gateway may not agree."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._clock: ColumnElement[float] = literal_column(database.backend.clock, Double)

    def start(self, device: str, truth: Truth, seconds: float) -> int:
        """The id of a new mark, which ends any other of the device."""
        key = device_key(device)
        with self._database.changing() as connection:
            now = connection.execute(select(self._clock)).scalar_one()
            self.forget_ended(connection, _KEPT_SECONDS)
            connection.execute(
                update(marks).where(marks.c.device == key, marks.c.ends > now).values(ends=now)
            )
            place = msgspec.json.encode(truth).decode()
            new = insert(marks).values(device=key, truth=place, starts=now, ends=now + seconds)
            return int(connection.execute(new.returning(marks.c.id)).scalar_one())

    def end(self, mark_id: int) -> None:
        with self._database.changing() as connection:
            running = update(marks).where(marks.c.id == mark_id, marks.c.ends > self._clock)
            connection.execute(running.values(ends=self._clock))

    def recent(self) -> list[Mark]:
        """Those that hold now or did in the last hour."""
        with self._database.connect() as connection:
            rows = connection.execute(select(marks).where(marks.c.ends > self._clock - _KEPT_SECONDS)).all()
            ahead = connection.execute(select(self._clock)).scalar_one() - time.time()
        return [
            Mark(number, device, msgspec.json.decode(place, type=Truth), starts - ahead, ends - ahead)
            for number, device, place, starts, ends in rows
        ]

    def forget_ended(self, connection: Connection, seconds_ago: float = 0) -> None:
        connection.execute(delete(marks).where(marks.c.ends <= self._clock - seconds_ago))
