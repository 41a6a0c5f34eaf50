"""`radiofix forget`: all that is kept of one device goes."""

import math
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import click

from radiofix.flags.positions import state_option
from radiofix_edge.errors import RadiofixError, SettingsError

_PATIENCE = 30.0  # seconds


@click.command()
@click.argument("device")
@state_option
@click.option("--db", metavar="DB", help="Delete its frames from this survey database too.")
def forget(device: str, state: Path, db: str | None) -> None:
    """Forget a device: its history, last position, zones, waiting messages and retained topics.

    DEVICE is its id or its name. The service may be running. A device that sends again starts afresh.
    """
    from radiofix_edge.messages.fields import checked_name
    from radiofix_gateway.history.store import FILE_NAME
    from radiofix_gateway.service.state import check_is_state
    from radiofix_gateway.survey.store import Selection, SurveyStore

    check_is_state(state)
    if not checked_name(device):
        raise SettingsError("give the device's id, as its topics have it")
    device = _id_of(device, state / FILE_NAME)
    survey = click.get_current_context().with_resource(SurveyStore(db)) if db else None
    try:
        _forget_in_service(device, state, waiting_frames=survey is not None)
    finally:  # afterwards, or frames that waited for the database could still reach it
        if survey:
            click.echo(f"Survey frames deleted: {survey.delete(Selection(devices=(device,))):,}")
            survey.scrub()


def _forget_in_service(device: str, state: Path, waiting_frames: bool) -> None:
    from radiofix_gateway.delivery.database import delete_set_aside
    from radiofix_gateway.history.store import FILE_NAME, HistoryStore
    from radiofix_gateway.service.forgetting import ask_to_forget
    from radiofix_gateway.service.state import StateFolder, StateInUseError

    request = ask_to_forget(state, device, waiting_frames)
    try:
        folder = StateFolder(state)
    except StateInUseError:
        deadline = time.monotonic() + _PATIENCE
        while request.exists():
            if time.monotonic() > deadline:
                raise RadiofixError(
                    "the service has not answered yet; it forgets the device when it does"
                ) from None
            time.sleep(0.1)
        click.echo(f"Forgotten: {device}")
        return
    with closing(folder):
        delete_set_aside(state)
        try:
            if (state / FILE_NAME).exists():
                with closing(HistoryStore(state / FILE_NAME)) as history:
                    history.forget(device)
        except sqlite3.DatabaseError as error:
            raise RadiofixError(
                f"{state / FILE_NAME}: {error}; the service forgets the device when it starts"
            ) from error
    click.echo("Its history is deleted. The service is not running, and forgets the rest when it starts.")


def _id_of(device: str, history: Path) -> str:
    from radiofix_edge.names import canonical_name
    from radiofix_gateway.history.store import HistoryStore

    with suppress(sqlite3.DatabaseError), closing(HistoryStore(history)) as store:
        first, *others = ids = store.ids_of(device)
        if others:
            raise SettingsError(f"{len(ids)} devices have that name; give one's id: {', '.join(ids[:10])}")
        if next(store.positions(first, -math.inf, math.inf, 1), None):
            return first
    click.echo(f"No history has {device!r}, so it is taken for an id. Check it against its topics.", err=True)
    return canonical_name(device)
