"""The frames in whatever a user has: files, survey databases, DataFrames, or frames made in Python."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, Unpack

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.files.reader import Note, read_frames, read_receiver_places
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.messages.frame_json import checked_frame

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = "str | os.PathLike[str] | Frame | Mapping[str, Any] | pandas.DataFrame | Iterable[Source]"
Places: TypeAlias = "str | os.PathLike[str] | pandas.DataFrame"

_SQLITE_MARK = b"SQLite format 3\0"
_KINDS = "a path, a DataFrame, frames, or a list of those"


def silent(_: str) -> None:
    pass


def read(source: Source, *, note: Note = silent, **reading: Unpack[ReadKeywords]) -> list[Frame]:
    """The frames of a path, a DataFrame, or several. `note=print` says how each was read.

    The other keywords are the flags of `radiofix decode`, such as `x="EAST", y="NORTH"`.
    """
    return list(frames_in(source, ReadOptions.of(reading), note))


def frames_in(source: Source, options: ReadOptions, note: Note) -> Iterator[Frame]:
    """In order, and in flat memory."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        yield from _database_frames(name) if _is_database(name) else read_frames(Path(name), options, note)
    elif isinstance(source, Frame | Mapping):
        yield checked_frame(source)
    elif is_dataframe(source):
        from radiofix.dataframes import dataframe_frames

        yield from dataframe_frames(source, options, note)
    elif isinstance(source, Iterable) and not isinstance(source, bytes):
        items: Iterable[Any] = source
        for index, each in enumerate(items):
            try:
                yield from frames_in(each, options, note)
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


def is_dataframe(source: object) -> TypeGuard["pandas.DataFrame"]:
    """Without importing pandas, which a plain install lacks."""
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _is_database(name: str) -> bool:
    if not Path(name).is_file():
        return "://" in name
    with Path(name).open("rb") as file:
        return file.read(len(_SQLITE_MARK)) == _SQLITE_MARK


def _database_frames(location: str) -> Iterator[Frame]:
    from radiofix_gateway.survey.store import SurveyStore  # SQLAlchemy is slow to load

    with SurveyStore(location) as store:
        yield from store.frames()
