"""`radiofix record`: raw traffic into a file, with its timing."""

from pathlib import Path

import click

from radiofix.flags.ranges import NumberRange
from radiofix.flags.sources import SourceFlags, source_options


@click.command()
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE"
)
@source_options
@click.option(
    "--topic", "topics", multiple=True, help="Record this in place of the usual topics. Repeatable."
)
@click.option("--seconds", type=NumberRange(0, min_open=True), help="Stop after this long.")
def record(sources: SourceFlags, output: Path, topics: tuple[str, ...], seconds: float | None) -> None:
    """Record brokers' uplinks and serial ports' bytes until Ctrl-C. It only listens."""
    import asyncio

    from radiofix_gateway.logs import start_logging
    from radiofix_gateway.replay.recorder import Recorder

    start_logging()
    count = asyncio.run(Recorder(sources.settings(topics)).run(output, seconds))
    click.echo(f"{output}: {count} events", err=True)
