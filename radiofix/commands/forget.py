"""`radiofix forget`: all that is kept of one device goes."""

import time
from contextlib import closing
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

    The service may be running. A device that sends again starts afresh.
    """
    from radiofix_edge.messages.fields import checked_name
    from radiofix_gateway.history.store import FILE_NAME, HistoryStore
    from radiofix_gateway.service.forgetting import ask_to_forget
    from radiofix_gateway.service.state import StateFolder, StateInUseError, check_is_state

    check_is_state(state)
    if not (device := checked_name(device)):
        raise SettingsError("give the device's id, as its topics have it")
    if db:
        from radiofix_gateway.survey.store import Selection, SurveyStore

        with SurveyStore(db) as survey:
            click.echo(f"Survey frames deleted: {survey.delete(Selection(devices=(device,))):,}")
            survey.scrub()
    request = ask_to_forget(state, device)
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
        click.echo("Forgotten.")
        return
    with closing(folder):
        if (state / FILE_NAME).exists():
            with closing(HistoryStore(state / FILE_NAME)) as history:
                history.forget(device)
    click.echo("Its history is deleted. The service is not running, and forgets the rest when it starts.")
