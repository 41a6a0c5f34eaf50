"""`radiofix replay`: a recording to brokers and serial ports."""

from pathlib import Path

import click

from radiofix.flags.ranges import NumberRange
from radiofix.flags.sources import SourceFlags, source_options


@click.command()
@click.argument("recording", type=click.Path(dir_okay=False, path_type=Path))
@source_options
@click.option(
    "--pty", type=click.Path(path_type=Path), help="Make a serial port here, and wait for a reader."
)
@click.option("--speed", default=1.0, type=NumberRange(0), help="Times real speed; 0 for no pauses.")
def replay(sources: SourceFlags, recording: Path, pty: Path | None, speed: float) -> None:
    """Play a recording with its timing.

    One broker gets the messages of every recorded broker. Several take the recorded ones in order of
    first appearance, and so do serial ports.
    """
    from radiofix_edge.files.recording import read_recording
    from radiofix_gateway.replay.player import open_targets, play

    settings = sources.settings(need_source=not pty)
    with recording.open("rb") as file:
        events = read_recording(file, str(recording))
        with open_targets(settings, pty) as (brokers, ports):
            played, skipped = play(events, brokers, ports, speed)
    click.echo(f"{recording}: {played} events played", err=True)
    for flag, count in skipped.items():
        click.echo(f"{count} events left out for want of {flag}", err=True)
