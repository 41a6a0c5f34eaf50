"""The flags that choose frames by their time."""

from collections.abc import Callable

import click

_since = click.option(
    "--since", metavar="TIME", help="Only frames at or after this time; UTC unless it says."
)
_before = click.option("--before", metavar="TIME", help="Only frames before this time.")


def period_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `since` and `before`, which are the arguments of `Period.of`."""
    return _since(_before(command))
