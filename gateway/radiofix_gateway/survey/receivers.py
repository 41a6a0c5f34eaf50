"""Where the user has put receivers on the map, for training."""

import msgspec
from sqlalchemy import delete, insert, inspect, select

from radiofix_edge.frame import Truth
from radiofix_gateway.survey.database import Database
from radiofix_gateway.survey.rows import device_key
from radiofix_gateway.survey.schema import receivers


class ReceiverPlaces:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Truth]:
        """By `name_key`. A database of format 1 that is only read has none."""
        with self._database.connect() as connection:
            found = (
                connection.execute(select(receivers)) if inspect(connection).has_table(receivers.name) else ()
            )
            return {name: msgspec.json.decode(place, type=Truth) for name, place in found}

    def set(self, receiver: str, place: Truth | None) -> None:
        with self._database.changing() as connection:
            connection.execute(delete(receivers).where(receivers.c.name == device_key(receiver)))
            if place:
                text = msgspec.json.encode(place).decode()
                connection.execute(insert(receivers).values(name=device_key(receiver), place=text))
