"""`radiofix mdot`: an emulator, and fetching the Box's survey file."""

from pathlib import Path
from typing import Any

import click

from radiofix.flags.ranges import NumberRange


@click.group()
def mdot() -> None:
    """Emulate an mDot, or fetch an mDot Box's survey file."""


@mdot.command(context_settings={"show_default": True})
@click.option("--link", type=click.Path(path_type=Path), help="A fixed name to give the port.")
@click.option("--device", default="02cc0000000000ee", metavar="DEVEUI", help="The answer to AT+DI.")
@click.option("--uplink", default=-80.0, metavar="DBM", help="The mean level at the gateway.")
@click.option("--downlink", default=-75.0, metavar="DBM", help="The mean level at the dot.")
@click.option("--fading", default=2.0, metavar="DB", help="The spread of both levels.")
@click.option("--loss", default=0.0, type=NumberRange(0, 1), help="The share of lost exchanges.")
@click.option("--duty-wait", default=0.0, metavar="SECONDS", help="The silence after each transmission.")
@click.option("--ping/--no-ping", "answers_ping", default=True, help="Whether the server answers AT+PING.")
@click.option("--survey-file", type=click.Path(path_type=Path), help="Be an mDot Box that holds this file.")
@click.option("--seed", default=0)
def emulate(link: Path | None, device: str, survey_file: Path | None, **radio: Any) -> None:
    """Be an mDot on a pseudo-terminal, with simulated levels.

    Prints the port's name, then each command and its answer on standard error.
    """
    import re
    import signal
    import time
    from contextlib import suppress

    from radiofix_edge.names import canonical_name
    from radiofix_gateway.sources.mdot_emulator import EmulatedMdot
    from radiofix_gateway.sources.pseudo_terminal import PseudoTerminal

    if not re.fullmatch("[0-9a-f]{16}", canonical_name(device)):
        raise click.BadParameter("a DevEUI is eight hex pairs", param_hint="--device")
    survey = survey_file.read_bytes() if survey_file else None
    dot = EmulatedMdot(canonical_name(device), survey_file=survey, **radio)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with PseudoTerminal(link) as terminal, suppress(KeyboardInterrupt):
        click.echo(terminal.path)
        while True:
            reply, notes = dot.feed(terminal.read(), time.monotonic())
            for note in notes:
                click.echo(note, err=True)
            terminal.write(reply)


@mdot.command()
@click.argument("port")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--baud", default=115_200, show_default=True, type=click.IntRange(50))
def fetch(port: str, output: Path, baud: int) -> None:
    """Copy the survey file from an mDot Box in Configuration mode. The Box keeps its file."""
    from radiofix_edge.atomic import atomic_write
    from radiofix_edge.errors import RadiofixError
    from radiofix_gateway.sources.box_survey import fetch_survey
    from radiofix_gateway.sources.serial_port import port_errors

    if output.exists():
        raise RadiofixError(f"{output} already exists, and may be an earlier survey; name a new file")
    with port_errors(port):
        survey = fetch_survey(port, baud)
    with atomic_write(output, 0o600) as file:
        file.write(survey)
    click.echo(f"{output}: {len(survey.splitlines()) - 1} rows", err=True)
