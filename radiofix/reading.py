"""The frames in whatever a user has: files, survey databases, DataFrames, or frames made in Python."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeGuard, Unpack

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.files.reader import Note, read_frames, read_receiver_places
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.messages.frame_json import checked_frame
from radiofix_edge.times import format_time, parse_time

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = "str | os.PathLike[str] | Frame | Mapping[str, Any] | pandas.DataFrame | Iterable[Source]"
Places: TypeAlias = "str | os.PathLike[str] | pandas.DataFrame"
Time: TypeAlias = str | float | date

_DATE_IN_DIGITS = re.compile(r"((?:19|20)\d\d)(?:(\d\d)(\d\d))?")
_SQLITE_MARK = b"SQLite format 3\0"
_KINDS = "a path, a DataFrame, frames, or a list of those"


class Period(NamedTuple):
    """In seconds since 1970. A frame without a time is in no period that has a bound."""

    since: float | None = None
    before: float | None = None

    @classmethod
    def of(cls, since: Time | None, before: Time | None) -> Self:
        period = cls(_seconds(since, "--since"), _seconds(before, "--before"))
        if period.since is not None and period.before is not None and period.since >= period.before:
            raise SettingsError("--since is not earlier than --before; swap them")
        return period

    def holds(self, time: float) -> bool:
        return (self.since is None or time >= self.since) and (self.before is None or time < self.before)

    def __str__(self) -> str:
        bounds = self._asdict().items()
        return " and ".join(f"{word} {format_time(time)}" for word, time in bounds if time is not None)


ALWAYS = Period()


def _seconds(time: Time | None, flag: str) -> float | None:
    if isinstance(time, str) and (digits := _DATE_IN_DIGITS.fullmatch(time.strip())):
        if not digits[2]:
            raise SettingsError(f"{flag} {time}: write {time}-01-01 for the year, or {time}.0 for seconds")
        time = "-".join(digits.groups())
    try:
        return None if time is None else parse_time(time if isinstance(time, int | float) else str(time))
    except InputError as error:
        raise SettingsError(f"{flag}: {error}") from None


def silent(_: str) -> None:
    pass


def read(source: Source, *, note: Note = silent, **reading: Unpack[ReadKeywords]) -> list[Frame]:
    """The frames of a path, a DataFrame, or several. `note=print` says how each was read.

    The other keywords are the flags of `radiofix decode`, such as `x="EAST", y="NORTH"`.
    """
    return list(frames_in(source, ReadOptions.of(reading), note))


def frames_in(source: Source, options: ReadOptions, note: Note, period: Period = ALWAYS) -> Iterator[Frame]:
    """In order, and in flat memory."""
    frames = _frames(source, options, note, period)
    return frames if period == ALWAYS else _within(period, frames, note)


def _within(period: Period, frames: Iterable[Frame], note: Note) -> Iterator[Frame]:
    kept = untimed = 0
    for frame in frames:
        if frame.time is None:
            untimed += 1
        elif period.holds(frame.time):
            kept += 1
            yield frame
    left_out = f"; {untimed:,} without a time are left out" if untimed else ""
    if not kept:
        raise InputError(f"no frame has a time {period}{left_out}. Check --since and --before")
    note(f"Frames {period}: {kept:,}{left_out}.")


def _frames(source: Source, options: ReadOptions, note: Note, period: Period) -> Iterator[Frame]:
    """Only a database selects by `period` itself."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        if _is_database(name):
            yield from _database_frames(name, period)
        else:
            yield from read_frames(Path(name), options, note)
    elif isinstance(source, Frame | Mapping):
        yield checked_frame(source)
    elif is_dataframe(source):
        from radiofix.dataframes import dataframe_frames

        yield from dataframe_frames(source, options, note)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        items: Iterable[Any] = source
        for index, each in enumerate(items):
            try:
                yield from _frames(each, options, note, period)
            except InputError as error:
                if isinstance(each, str | os.PathLike):
                    raise
                raise InputError(f"item {index}: {error}") from None
    else:
        raise InputError(f"cannot read frames from {type(source).__name__}; give {_KINDS}")


def places_in(table: "Places | None", note: Note) -> dict[str, Truth]:
    """Where the receivers stand, by `name_key`."""
    if table is None:
        return {}
    if isinstance(table, str | os.PathLike):
        return read_receiver_places(Path(table), note)
    if not is_dataframe(table):
        raise InputError(
            f"cannot read receivers' places from {type(table).__name__}; give a path or a DataFrame"
        )
    from radiofix.dataframes import dataframe_places

    return dataframe_places(table, note)


def places_kept_with(source: Source) -> dict[str, Truth]:
    """Of the receivers that were put on the map, if the source is or lists a survey database."""
    if isinstance(source, list | tuple):
        paths = (each for each in source if isinstance(each, str | os.PathLike))
        return {name: place for path in paths for name, place in places_kept_with(path).items()}
    if not (isinstance(source, str | os.PathLike) and _is_database(os.fspath(source))):
        return {}
    from radiofix_gateway.survey.store import SurveyStore

    with SurveyStore(os.fspath(source), only_reading=True) as store:
        return store.receivers.all()


def is_dataframe(source: object) -> TypeGuard["pandas.DataFrame"]:
    """Without importing pandas, which a plain install lacks."""
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _is_database(name: str) -> bool:
    if not Path(name).is_file():
        return "://" in name
    with Path(name).open("rb") as file:
        return file.read(len(_SQLITE_MARK)) == _SQLITE_MARK


def _database_frames(location: str, period: Period) -> Iterator[Frame]:
    from radiofix_gateway.survey.store import Selection, SurveyStore  # SQLAlchemy is slow to load

    with SurveyStore(location, only_reading=True) as store:
        yield from store.frames(Selection((), *period))
