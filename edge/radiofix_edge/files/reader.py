"""The frames in any supported file, recognised by its content."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from radiofix_edge.errors import InputError
from radiofix_edge.files.captures import Capture
from radiofix_edge.files.kinds import HEAD_SIZE, Kind, kind_of
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.pieces import MAX_PIECE, document_pieces, line_pieces
from radiofix_edge.files.tables import wigle
from radiofix_edge.files.tables.receivers import receiver_places
from radiofix_edge.files.tables.survey_table import table_frames
from radiofix_edge.files.tables.table import text_table
from radiofix_edge.frame import Frame, Truth

_GZIP_SIGNATURE = b"\x1f\x8b"

Note = Callable[[str], None]


def read_frames(path: Path, options: ReadOptions, note: Note) -> Iterator[Frame]:
    """The frames of a file in its order; `-` is standard input. `note` is told how the file was read."""
    name = "standard input" if str(path) == "-" else str(path)
    source = "stdin" if str(path) == "-" else Path(path.name.removesuffix(".gz")).stem

    def note_with_name(text: str) -> None:
        note(f"{name}: {text}")

    capture = Capture(source.encode(errors="replace").decode(), options, note_with_name)
    with _errors_named(name), ExitStack() as stack:
        if str(path) == "-" or not path.is_file():
            stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if isinstance(stream, io.BufferedReader) and kind_of(stream.peek()) == Kind.MESSAGE_LINES:
                yield from capture.messages(line_pieces(stream))
                return
            path = _spooled(stream, stack)  # a table is read more than once
        yield from _file_frames(partial(_open, path), capture, options, note_with_name)


def read_receiver_places(path: Path, note: Note) -> dict[str, Truth]:
    """From delimited text or a workbook, by `name_key`."""
    with _errors_named(str(path)), _open(path) as stream:
        if kind_of(stream.read(HEAD_SIZE)) == Kind.WORKBOOK:
            from radiofix_edge.files.tables.workbook import sheet_table

            table = sheet_table(stream, None)
        else:
            table = text_table(partial(_open, path))
        return receiver_places(table, lambda text: note(f"{path}: {text}"))


@contextmanager
def _errors_named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: the text is not UTF-8; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged ({error}); copy the file again") from None


def _spooled(stream: BinaryIO, stack: ExitStack) -> Path:
    copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="radiofix-"))  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.flush()
    return Path(copy.name)


def _open(path: Path) -> BinaryIO:
    with path.open("rb") as file:
        is_gzip = file.read(2) == _GZIP_SIGNATURE
    return cast(BinaryIO, gzip.open(path)) if is_gzip else path.open("rb")


def _file_frames(
    reopen: Callable[[], BinaryIO], capture: Capture, options: ReadOptions, note: Note
) -> Iterator[Frame]:
    with reopen() as stream:
        kind = kind_of(stream.read(HEAD_SIZE))
        stream.seek(0)
        match kind:
            case Kind.EMPTY:
                note("the file is empty")
            case Kind.TABLE:
                yield from table_frames(text_table(reopen), options, note)
            case Kind.WIGLE:  # network names are any bytes, and none is kept
                yield from table_frames(wigle.as_long_table(text_table(reopen, "replace")), options, note)
            case Kind.WORKBOOK:
                from radiofix_edge.files.tables.workbook import sheet_table  # its library takes memory

                yield from table_frames(sheet_table(stream, options.sheet), options, note)
            case Kind.RECORDING:
                yield from capture.recording(stream)
            case Kind.SERIAL_LOG:
                yield from capture.serial_log(stream)
            case Kind.MESSAGE_LINES:
                yield from capture.messages(line_pieces(stream))
            case Kind.JSON:
                yield from capture.messages(document_pieces(stream))
            case Kind.BINARY_MESSAGE:
                yield from capture.messages([(1, None, stream.read(MAX_PIECE))])
