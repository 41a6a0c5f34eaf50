"""What `retrain` remembers of each model. It counts in this database's frames, so it is kept with them."""

import msgspec
from sqlalchemy import delete, insert, select

from radiofix_gateway.survey.database import Database
from radiofix_gateway.survey.schema import trainings


class Training(msgspec.Struct, frozen=True):
    """The first two are values of `SurveyStore.newest`."""

    known: int  # it was fitted to no frame that was stored later
    tried: int = 0  # the frames up to this one have not given a better model
    changed: dict[str, float] = {}  # the time from which each such receiver's readings count
    gone: list[str] = []  # receivers that it leaves out


class Trainings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, model: str) -> Training | None:
        with self._database.connect() as connection:
            text = connection.scalar(select(trainings.c.record).where(trainings.c.model == model))
        return None if text is None else msgspec.json.decode(text, type=Training)

    def keep(self, model: str, training: Training) -> None:
        with self._database.changing() as connection:
            connection.execute(delete(trainings).where(trainings.c.model == model))
            record = msgspec.json.encode(training).decode()
            connection.execute(insert(trainings).values(model=model, record=record))
