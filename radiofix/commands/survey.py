"""`radiofix survey`: the survey database."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from radiofix.flags.ranges import NumberRange
from radiofix.flags.reading import reading_options
from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.files.options import ReadKeywords, ReadOptions

if TYPE_CHECKING:
    from radiofix_gateway.survey.store import SurveyStore

_MAX_MARK_SECONDS = 7 * 86_400
_note = functools.partial(click.echo, err=True)
_database = click.option("--db", required=True, metavar="DB", help="A SQLite file or a postgresql:// URL.")


def _open(db: str, create: bool = False) -> "SurveyStore":
    from radiofix_gateway.survey.store import SurveyStore

    return click.get_current_context().with_resource(SurveyStore(db, create=create))


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    from radiofix_edge.times import parse_time

    try:
        return None if text is None else parse_time(text)
    except InputError as error:
        raise SettingsError(f"--{parameter.name}: {error}") from None


@click.group()
def survey() -> None:
    """Keep surveyed frames in a SQLite or PostgreSQL database."""


@survey.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@_database
@reading_options
def import_files(files: tuple[Path, ...], db: str, reading: ReadKeywords) -> None:
    """Add the frames that the database lacks: from every file or, after an error, from none."""
    from radiofix_gateway.survey.files import survey_rows
    from radiofix_gateway.wording import counted

    for path in files:
        if str(path) != "-":
            path.stat()  # a mistyped name is found before a database is made
    read, added = _open(db, create=True).merge(
        survey_rows(path, ReadOptions.of(reading), _note) for path in files
    )
    click.echo(f"{counted(added, 'frame')} added, {read - added:,} already there")


@survey.command()
@_database
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Ends in .jsonl or .csv, and perhaps .gz. With -, JSON lines go to standard output.",
)
def export(db: str, output: Path) -> None:
    """Write every frame, in the order in which they were stored."""
    from radiofix_gateway.survey.files import export_file, write_lines
    from radiofix_gateway.wording import counted

    store = _open(db)
    if str(output) == "-":
        write_lines(store, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        _note(f"{output}: {counted(export_file(store, output), 'frame')}")


@survey.command()
@_database
@click.option(
    "--cell",
    type=NumberRange(0.01, 1e7),
    metavar="METRES",
    help="The side of the grid's cells.  [default: to suit the survey]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every device, receiver and cell.")
def stats(db: str, cell: float | None, as_json: bool) -> None:
    """Show what the survey covers, and where it is thin."""
    import msgspec

    from radiofix_gateway.survey.stats import summarise
    from radiofix_gateway.survey.stats_text import describe

    summary = summarise(_open(db).frames(), cell)
    click.echo(msgspec.json.encode(summary) if as_json else describe(summary))


@survey.command()
@_database
@click.option("--device", "devices", multiple=True, help="Only this device's frames. Repeatable.")
@click.option("--since", metavar="TIME", callback=_time, help="Only frames at or after this time.")
@click.option("--before", metavar="TIME", callback=_time, help="Only frames before this time.")
@click.option("--all", "everything", is_flag=True, help="Every frame.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(
    db: str, devices: tuple[str, ...], since: float | None, before: float | None, everything: bool, yes: bool
) -> None:
    """Delete frames for good, by device and time. A time without a zone is UTC."""
    from radiofix_gateway.survey.store import Selection
    from radiofix_gateway.wording import counted

    selection = Selection(devices, since, before)
    if everything == (selection != Selection()):
        raise SettingsError("choose frames with --device, --since and --before, or else give --all alone")
    if since is not None and before is not None and since >= before:
        raise SettingsError("--since is not earlier than --before; swap them")
    store = _open(db)
    if not yes:
        selection = selection._replace(up_to=store.newest())  # later frames were not agreed to
        if count := store.count(selection):
            share = f"{count:,} of {counted(store.count(Selection()), 'frame')}"
            if not sys.stdin.isatty():
                raise SettingsError(f"this would delete {share} for good; add --yes to do so")
            click.confirm(f"Delete {share} for good?", abort=True, err=True)
    click.echo(f"{counted(store.delete(selection), 'frame')} deleted")
    store.scrub()


@survey.command()
@_database
@click.option("--device", required=True, help="The device, as its frames name it.")
@click.option("--at", metavar="X,Y[,Z]", help="Its place in metres.")
@click.option("--degrees", metavar="LAT,LON", help="Its place in degrees, in place of --at.")
@click.option("--floor", help="A number or a name.")
@click.option(
    "--seconds",
    required=True,
    type=NumberRange(0, _MAX_MARK_SECONDS, min_open=True),
    help="How long it stays there.",
)
def mark(
    db: str, device: str, at: str | None, degrees: str | None, floor: str | None, seconds: float
) -> None:
    """Say where a device is, so that the service stores its frames with that place.

    Ctrl-C ends the mark early and keeps what was collected.
    """
    import math

    from radiofix_gateway.survey.marking import collect, typed_place
    from radiofix_gateway.wording import counted

    if not device.strip():
        raise SettingsError("--device is empty; give the device's name")
    if math.isnan(seconds):
        raise SettingsError("--seconds is not a number; give one such as 60")
    place = typed_place(at, degrees, floor)
    click.echo(f"{counted(collect(_open(db), device, place, seconds), 'frame')} collected")
