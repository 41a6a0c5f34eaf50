"""`radiofix train`: a survey becomes one model file."""

import functools
from pathlib import Path
from typing import Any

import click

import radiofix
from radiofix.flags.periods import period_options
from radiofix.flags.ranges import NumberRange
from radiofix.flags.reading import reading_options
from radiofix.flags.recipes import recipe_options
from radiofix.flags.surveying import check_output, surveying_options
from radiofix_edge.files.options import ReadKeywords


@click.command()
@click.argument("surveys", metavar="SURVEY...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", type=Path, required=True, help="The model file to write.")
@click.option(
    "--max-size", type=NumberRange(0, min_open=True), metavar="MB", help="The most that the file may take."
)
@click.option("--force", is_flag=True, help="Write a model that is no better than the survey's centre.")
@period_options
@recipe_options
@surveying_options
@reading_options
def train(surveys: tuple[str, ...], output: Path, reading: ReadKeywords, **keywords: Any) -> None:
    """Fit, quantise and calibrate a model of a site.

    A SURVEY is any file that `decode` reads, or a survey database. Where the places of three receivers
    are known, frames without a true position are enough.
    """
    check_output("-o", output, surveys)
    note, summary = functools.partial(click.echo, err=True), list[str]()
    model = radiofix.train(surveys, progress=True, note=note, summary=summary.append, **keywords, **reading)
    model.save(output)
    click.echo("\n".join([f"{output}: model {model.id}, {len(model.data) / 1e6:.2f} MB", *summary]))
