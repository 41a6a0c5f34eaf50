"""The flags of every command that fits a survey."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from radiofix.flags.locating import alias_option, speed_option
from radiofix.flags.ranges import NumberRange
from radiofix_edge.errors import SettingsError


def _parse_origin(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        latitude, longitude = map(float, text.split(","))
    except ValueError:
        raise SettingsError(
            f"--origin {text}: give the latitude and longitude in degrees, as in 51.2194,4.4025"
        ) from None
    return latitude, longitude


_FLAGS = (
    click.option(
        "--seed", type=click.IntRange(0, 2**31), default=0, help="The same seed gives the same model."
    ),
    click.option("--quick", is_flag=True, help="A rough model in seconds."),
    click.option(
        "--receiver-positions",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help="A table of receiver, with latitude and longitude or x and y. It overrules the uplinks.",
    ),
    alias_option,
    speed_option,
    click.option(
        "--origin",
        metavar="LAT,LON",
        callback=_parse_origin,
        help="Where x = y = 0 is, so that a survey in metres gives degrees too.",
    ),
    click.option(
        "--bearing",
        type=NumberRange(-360, 360),
        default=0.0,
        metavar="DEGREES",
        help="Clockwise from north to the y axis, with --origin.  [default: 0]",
    ),
)


def surveying_options(command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def check_output(flag: str, output: Path, surveys: Iterable[str]) -> None:
    """Before the minutes of training, and not after."""
    if output.is_dir() or not output.parent.is_dir():
        raise SettingsError(f"{flag} {output}: give a file name in a folder that exists")
    if output.exists() and any(Path(name).exists() and output.samefile(name) for name in surveys):
        raise SettingsError(f"{flag} {output} is the survey itself; give the new file a name of its own")
