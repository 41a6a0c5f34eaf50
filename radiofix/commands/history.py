"""`radiofix history`: where devices have been."""

import math
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import click

from radiofix.flags.positions import format_option, state_option
from radiofix_edge.errors import RadiofixError


@click.command()
@state_option
@click.option("--device", help="Its id or its name.  [default: all]")
@click.option("--since", metavar="TIME", help="Such as 2027-01-05 or 2027-01-05T18:00+01:00.")
@click.option("--before", metavar="TIME")
@format_option
def history(state: Path, device: str | None, since: str | None, before: str | None, form: str) -> None:
    """Print the service's stored positions in time order. It may be running."""
    from radiofix_edge.outputs.writers import write_positions
    from radiofix_edge.times import parse_time
    from radiofix_gateway.delivery.database import is_damage
    from radiofix_gateway.history.store import FILE_NAME, HistoryStore
    from radiofix_gateway.service.state import check_is_state

    check_is_state(state)
    if not (path := state / FILE_NAME).exists():
        raise RadiofixError(f"{state}: has no history; run the service without --history 0")
    period = parse_time(since) if since else -math.inf, parse_time(before) if before else math.inf
    try:
        with closing(HistoryStore(path)) as store:
            write_positions(sys.stdout.buffer, form, store.positions(device, *period))
    except sqlite3.DatabaseError as error:
        cure = (
            "the service mends it at a GET of /history.geojson"
            if is_damage(error)
            else "run this as the service's user"
        )
        raise RadiofixError(f"{path}: {error}; {cure}") from error
