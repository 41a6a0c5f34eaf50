"""The frames of the surveys that a user names: files, or survey databases."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import Note, read_frames
from radiofix_edge.frame import Frame

_SQLITE_MARK = b"SQLite format 3\0"


def read_surveys(names: Iterable[str], options: ReadOptions, note: Note) -> Iterator[Frame]:
    for name in names:
        yield from _database_frames(name) if _is_database(name) else read_frames(Path(name), options, note)


def _is_database(name: str) -> bool:
    if not Path(name).is_file():
        return "://" in name
    with Path(name).open("rb") as file:
        return file.read(len(_SQLITE_MARK)) == _SQLITE_MARK


def _database_frames(database: str) -> Iterator[Frame]:
    with tempfile.TemporaryDirectory(prefix="radiofix-") as folder:
        export = Path(folder, "survey.jsonl")
        command = [
            sys.executable,
            "-m",
            "radiofix",
            "survey",
            "export",
            f"--db={database}",
            "-o",
            str(export),
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise InputError(result.stderr.strip().removeprefix("Error: "))
        yield from read_frames(export, ReadOptions(), lambda _: None)
