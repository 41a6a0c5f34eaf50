"""`radiofix survey`: the survey database."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from radiofix.flags.periods import period_options
from radiofix.flags.ranges import NumberRange
from radiofix.flags.reading import reading_options
from radiofix_edge.errors import SettingsError
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.limits import MAX_MARK_SECONDS

if TYPE_CHECKING:
    from radiofix_gateway.survey.store import Selection, SurveyStore

_note = functools.partial(click.echo, err=True)
_database = click.option("--db", required=True, metavar="DB", help="A SQLite file or a postgresql:// URL.")


def _open(db: str, create: bool = False, only_reading: bool = False) -> "SurveyStore":
    from radiofix_gateway.survey.store import SurveyStore

    return click.get_current_context().with_resource(
        SurveyStore(db, create=create, only_reading=only_reading)
    )


def _selection(since: str | None, before: str | None, devices: tuple[str, ...] = ()) -> "Selection":
    from radiofix.reading import Period
    from radiofix_gateway.survey.store import Selection

    return Selection(devices, *Period.of(since, before))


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
@period_options
def export(db: str, output: Path, since: str | None, before: str | None) -> None:
    """Write the frames, in the order in which they were stored."""
    from radiofix_gateway.survey.files import export_file, write_lines
    from radiofix_gateway.wording import counted

    selection, store = _selection(since, before), _open(db, only_reading=True)
    if str(output) == "-":
        write_lines(store, sys.stdout.buffer, selection)
        sys.stdout.buffer.flush()
    else:
        _note(f"{output}: {counted(export_file(store, output, selection), 'frame')}")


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

    summary = summarise(_open(db, only_reading=True).frames(), cell)
    click.echo(msgspec.json.encode(summary) if as_json else describe(summary))


@survey.command()
@_database
@click.option("--device", "devices", multiple=True, help="Only this device's frames. Repeatable.")
@period_options
@click.option("--at", metavar="X,Y", help="A circle's centre or a box's corner, in metres.")
@click.option("--degrees", metavar="LAT,LON", help="The same in degrees, in place of --at.")
@click.option(
    "--radius", type=NumberRange(0, 1e7, min_open=True), metavar="METRES", help="Only frames in this circle."
)
@click.option("--to", metavar="CORNER", help="Only frames in the box that has this opposite corner.")
@click.option("--zones", type=Path, metavar="FILE.geojson", help="The file that has --zone.")
@click.option("--zone", metavar="NAME", help="Only frames in this zone.")
@click.option("--floor", help="Only frames on this floor.")
@click.option("--all", "everything", is_flag=True, help="Every frame.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(
    db: str,
    devices: tuple[str, ...],
    since: str | None,
    before: str | None,
    everything: bool,
    yes: bool,
    **where: Any,
) -> None:
    """Delete frames for good, by device, time and the area in which they were surveyed."""
    from radiofix_gateway.survey.areas import Area, Places
    from radiofix_gateway.survey.store import Selection
    from radiofix_gateway.wording import counted

    selection = _selection(since, before, devices)
    area = Area(**where) if any(value is not None for value in where.values()) else None
    if everything == (selection != Selection() or area is not None):
        raise SettingsError("choose frames by --device, time or area, or else give --all alone")
    store = _open(db)
    ids = area.ids_in(Places.of(store.truths(selection))) if area else None
    if not yes:
        selection = selection._replace(up_to=store.newest())  # later frames were not agreed to
        if count := store.count(selection) if ids is None else len(ids):
            share = f"{count:,} of {counted(store.count(Selection()), 'frame')}"
            if not sys.stdin.isatty():
                raise SettingsError(f"this would delete {share} for good; add --yes to do so")
            click.confirm(f"Delete {share} for good?", abort=True, err=True)
    deleted = store.delete(selection) if ids is None else store.delete_ids(ids)
    click.echo(f"{counted(deleted, 'frame')} deleted")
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
    type=NumberRange(0, MAX_MARK_SECONDS, min_open=True),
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
