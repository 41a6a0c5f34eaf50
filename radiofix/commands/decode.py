"""`radiofix decode`: what a file becomes."""

import functools
import sys
from pathlib import Path

import click

from radiofix.flags.reading import reading_options
from radiofix_edge.files.options import ReadKeywords, ReadOptions


@click.command()
@click.argument("file", type=Path)
@reading_options
def decode(file: Path, reading: ReadKeywords) -> None:
    """Print the frames in a table, capture, serial log or recording.

    Each frame is one line of JSON. The kind of file is recognised from its content, and - is standard input.
    """
    from radiofix.reading import frames_in
    from radiofix_edge.messages.frame_json import encode_frame

    output, may_be_live = sys.stdout.buffer, not file.is_file()
    for frame in frames_in(file, ReadOptions.of(reading), functools.partial(click.echo, err=True)):
        output.write(encode_frame(frame) + b"\n")
        if may_be_live:
            output.flush()
    output.flush()
