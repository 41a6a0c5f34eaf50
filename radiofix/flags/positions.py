"""The flags of the commands that print or delete positions."""

from pathlib import Path

import click

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv", "geojson", "gpx"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="What to print.",
)
state_option = click.option(
    "--state",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="The service's folder.",
)
