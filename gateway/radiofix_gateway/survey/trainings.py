"""What `retrain` remembers of each model. It counts in this database's frames, so it is kept with them."""

import msgspec
from sqlalchemy import delete, insert, select

from radiofix_gateway.survey.database import Database
from radiofix_gateway.survey.schema import trainings


class Training(msgspec.Struct, frozen=True):
    """The numbers are values of `SurveyStore.newest`."""

    fitted: int | None = None  # it was fitted to no frame after this one; None if it was made elsewhere
    tried: int = 0  # the frames up to this one have not given a better model
    changes: dict[str, int] = {}  # a receiver's readings count only after this frame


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
