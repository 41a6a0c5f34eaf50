"""`radiofix locate`: an answer for each frame of a file."""

import functools
import itertools
import select
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from radiofix.flags.locating import locating_options
from radiofix.flags.reading import reading_options
from radiofix.flags.zoning import zoning_options
from radiofix_edge.files.options import ReadKeywords


@click.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("source", metavar="INPUT")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv", "geojson", "gpx"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="What to print.",
)
@zoning_options
@locating_options
@reading_options
def locate(model_path: Path, source: str, form: str, reading: ReadKeywords, **locating: Any) -> None:
    """Print a position or a no-fix for each frame of a file, or of standard input if INPUT is -."""
    from radiofix.locating import Run
    from radiofix_edge.outputs.writers import WRITERS

    run = Run(model_path, note=functools.partial(click.echo, err=True), **locating, **reading)
    coming = run.messages(run.read(source), _must_wait(source))
    first = list(itertools.islice(coming, 1))  # an unreadable file prints no empty document
    with WRITERS[form](sys.stdout.buffer, run.layout) as write:
        for messages in itertools.chain(first, coming):
            write(messages)
            sys.stdout.buffer.flush()


def _must_wait(source: str) -> Callable[[], bool]:
    """Whether standard input is a pipe that has run dry."""
    if source != "-" or sys.stdin.seekable() or sys.platform == "win32":
        return lambda: False
    return lambda: not select.select([sys.stdin], [], [], 0)[0]
