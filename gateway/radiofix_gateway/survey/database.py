"""An open survey database at the current revision, whose failures are one-line errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, insert, inspect, select
from sqlalchemy.exc import DBAPIError

from radiofix_edge.errors import refuse_newer
from radiofix_gateway.survey.backends import backend_for
from radiofix_gateway.survey.errors import SurveyError, SurveyUnavailableError
from radiofix_gateway.survey.schema import REVISION, metadata, revisions

MIGRATIONS = Path(__file__).with_name("migrations")


class Database:
    def __init__(self, location: str, create: bool, patience: float, upgrade: bool = True) -> None:
        """Without `upgrade` it only checks that this release could use the database, and changes nothing."""
        self.backend = backend_for(location, create, patience)
        try:
            with self.connect() as connection:
                self._found = self._revision(connection)
            if upgrade and self._found != REVISION:
                self._bring_up_to_date(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.backend.engine.connect() as connection:
                yield connection
        except (DBAPIError, self.backend.engine.dialect.loaded_dbapi.Error) as error:
            fault = getattr(error, "orig", error)
            kind = SurveyUnavailableError if self.backend.may_pass(fault) else SurveyError
            raise kind(f"{self.backend.name}: {self.backend.cause(fault)}") from None

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. Writers take turns; readers never wait."""
        with self.connect() as connection:
            self.backend.lock(connection)
            yield connection
            connection.commit()

    def check_has_survey(self) -> None:
        if not self._found:
            self.close()
            cure = "check --db, or start one with `radiofix survey import`"
            raise SurveyError(f"{self.backend.name}: holds no survey; {cure}")

    def _bring_up_to_date(self, create: bool) -> None:
        if not create:
            self.check_has_survey()
        with self.connect() as connection:
            self.backend.prepare(connection)
        with self.changing() as connection:
            if self._revision(connection):  # looked at again, in case another process was first
                migrate(connection)
            else:
                metadata.create_all(connection, checkfirst=False)
                connection.execute(insert(revisions).values(version_num=str(REVISION)))

    def _revision(self, connection: Connection) -> int:
        """0 for a database that has no survey yet."""
        name, tables = self.backend.name, inspect(connection).get_table_names()
        if revisions.name not in tables:
            if tables and not self.backend.is_shared:
                raise SurveyError(
                    f"{name}: this is another program's database (it has a table {tables[0]!r}); "
                    "give --db a file of its own"
                )
            return 0
        found = str(connection.scalar(select(revisions)))
        if not found.isdecimal():
            raise SurveyError(f"{name}: {found!r} is no survey format; restore a backup")
        refuse_newer(f"{name}: survey", int(found), REVISION, SurveyError)
        return int(found)


def migrate(connection: Connection) -> None:
    from alembic import command, config  # takes 11 MB for good, so a new database is made without it

    settings = config.Config()
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    settings.attributes["connection"] = connection
    command.upgrade(settings, str(REVISION))
