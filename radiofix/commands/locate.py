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
from radiofix.flags.zoning import Zoning, zoning_options
from radiofix_edge.files.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("source", metavar="INPUT", type=Path)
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
def locate(
    model_path: Path, source: Path, form: str, zoning: Zoning, reading: ReadOptions, **locating: Any
) -> None:
    """Print a position or a no-fix for each frame of a file, or of standard input if INPUT is -."""
    from radiofix_edge.files.reader import read_frames
    from radiofix_edge.locator import Locator
    from radiofix_edge.locator.batches import batches
    from radiofix_edge.locator.self_test import load_tested
    from radiofix_edge.outputs.writers import WRITERS, Layout
    from radiofix_edge.outputs.zoned import with_zones

    note = functools.partial(click.echo, err=True)
    model = load_tested(model_path)
    locator, watch = Locator(model, **locating), zoning.watch(model, note)
    coming = batches(read_frames(source, reading, note), _must_wait(source))
    first = list(itertools.islice(coming, 1))  # an unreadable file prints no empty document
    nameless = 0
    with WRITERS[form](sys.stdout.buffer, Layout(model.manifest.site, watch is not None)) as write:
        for frames in itertools.chain(first, coming):
            answers = locator.locate(frames, beliefs=watch is not None)
            messages = [answer.message for answer in answers]
            if watch:
                messages = list(map(with_zones, messages, watch.observe(frames, answers)))
                nameless += sum(frame.device is None for frame in frames)
            write(messages)
            sys.stdout.buffer.flush()
    if nameless:
        note(f"Frames that name no device enter no zone: {nameless:,}. Add a device column or field.")


def _must_wait(source: Path) -> Callable[[], bool]:
    """Whether standard input is a pipe that has run dry."""
    if str(source) != "-" or sys.stdin.seekable() or sys.platform == "win32":
        return lambda: False
    return lambda: not select.select([sys.stdin], [], [], 0)[0]
