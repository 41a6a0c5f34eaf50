"""Files into rows, and the database into a file."""

import gzip
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import Note, read_frames
from radiofix_edge.files.tables.numbered_table import write_numbered_table
from radiofix_edge.frame import Frame
from radiofix_gateway.survey.rows import Row, to_row
from radiofix_gateway.survey.store import Selection, SurveyStore
from radiofix_gateway.wording import counted

_GZIP_LEVEL = 3  # about twice as fast as the usual 6


def survey_rows(path: Path, options: ReadOptions, note: Note) -> Iterator[Row]:
    unplaced = 0
    for number, frame in enumerate(read_frames(path, options, note), 1):
        unplaced += not is_placed(frame)
        try:
            yield to_row(frame)
        except InputError as error:
            raise InputError(f"{path}: frame {number:,}: {error}") from None
    if unplaced:
        note(f"{path}: {counted(unplaced, 'frame')} without a true position, which `train` cannot use")


def is_placed(frame: Frame) -> bool:
    return frame.truth is not None and (frame.truth.x is not None or frame.truth.latitude is not None)


def write_lines(store: SurveyStore, file: BinaryIO, selection: Selection | None = None) -> int:
    count = 0
    for lines in store.json_lines(selection):
        file.write(("\n".join(lines) + "\n").encode())
        count += len(lines)
    return count


def export_file(store: SurveyStore, path: Path, selection: Selection | None = None) -> int:
    """The file is private to the user, like the database, and appears whole or not at all."""
    name = path.name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if store.path and path.exists() and path.samefile(store.path):
        raise SettingsError(f"{path}: this is the database itself; give -o another file")
    if ending not in (".jsonl", ".csv"):
        raise SettingsError(f"{path}: the name does not say the format; end it in .jsonl or .csv, or add .gz")
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(path, 0o600))
        if name.endswith(".gz"):  # without a name or a date, the same frames give the same bytes
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)))
        if ending == ".csv":
            return write_numbered_table(store.frames(selection), file)
        return write_lines(store, file, selection)
