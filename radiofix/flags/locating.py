"""The flags of every command that locates frames."""

from collections.abc import Callable

import click

from radiofix.flags.ranges import NumberRange
from radiofix_edge.errors import SettingsError


def _parse_aliases(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(all(map(str.strip, pair.partition("="))) for pair in pairs):
        raise SettingsError("--alias takes NEW=OLD: the receiver's live name, then its name in the survey")
    return dict(pair.split("=", 1) for pair in pairs)


alias_option = click.option(
    "--alias",
    "aliases",
    multiple=True,
    metavar="NEW=OLD",
    callback=_parse_aliases,
    help="A receiver that has replaced a surveyed one. Repeatable.",
)
speed_option = click.option(
    "--speed",
    type=NumberRange(0, 1000, min_open=True),
    metavar="M/S",
    help="How fast devices move.  [default: worked out from the survey]",
)
_tracking_option = click.option(
    "--tracking/--no-tracking", default=True, help="Use each device's earlier frames.  [default: on]"
)


def locating_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `tracking`, `speed` and `aliases`, which are the arguments of `Locator`."""
    return _tracking_option(speed_option(alias_option(command)))
