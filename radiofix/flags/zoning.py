"""The flags of the commands that watch zones."""

from collections.abc import Callable
from pathlib import Path

import click

_FLAGS = (
    click.option("--zones", type=Path, metavar="FILE.geojson", help="Zones to enter and leave."),
    click.option(
        "--zone-confidence",
        type=float,
        metavar="P",
        help="The probability from which a frame speaks for a crossing.  [default: 0.52]",
    ),
    click.option(
        "--zone-dwell", type=float, metavar="SECONDS", help="How long a crossing must last.  [default: 0.75]"
    ),
)


def zoning_options(command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command
