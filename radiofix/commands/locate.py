"""`radiofix locate`: an answer for each frame of a file."""

import functools
import itertools
import select
import sys
from pathlib import Path
from typing import Any

import click

from radiofix.flags.locating import locating_options
from radiofix.flags.positions import format_option
from radiofix.flags.reading import reading_options
from radiofix.flags.zoning import zoning_options
from radiofix_edge.files.options import ReadKeywords


@click.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("source", metavar="INPUT")
@format_option
@zoning_options
@locating_options
@reading_options
def locate(model_path: Path, source: str, form: str, reading: ReadKeywords, **locating: Any) -> None:
    """Print a position or a no-fix for each frame of a file, or of standard input if INPUT is -."""
    from radiofix.locating import Run
    from radiofix_edge.outputs.writers import WRITERS

    run = Run(model_path, note=functools.partial(click.echo, err=True), **locating, **reading)
    if source == "-" and not sys.stdin.seekable():  # a pipe may be live, so nothing waits for later frames
        coming = run.messages(run.read_as_given(source), _has_run_dry)
    else:
        coming = run.messages(run.read(source))
    first = list(itertools.islice(coming, 1))  # an unreadable file prints no empty document
    with WRITERS[form](sys.stdout.buffer, run.layout) as write:
        for messages in itertools.chain(first, coming):
            write(messages)
            sys.stdout.buffer.flush()


def _has_run_dry() -> bool:
    return sys.platform != "win32" and not select.select([sys.stdin], [], [], 0)[0]
