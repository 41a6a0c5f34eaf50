"""`radiofix train`: a survey becomes one model file."""

import functools
from pathlib import Path
from typing import Any

import click

from radiofix.flags.reading import reading_options
from radiofix.flags.recipes import one_recipe, recipe_options
from radiofix.flags.surveying import check_output, surveying_options
from radiofix_edge.errors import needs_extra
from radiofix_edge.files.options import ReadOptions


@click.command()
@click.argument("surveys", metavar="SURVEY...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="MODEL", type=Path, required=True, help="The model file to write.")
@recipe_options
@surveying_options
@reading_options
def train(
    surveys: tuple[str, ...],
    output: Path,
    seed: int,
    quick: bool,
    aliases: dict[str, str],
    speed: float | None,
    origin: tuple[float, float] | None,
    bearing: float,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Fit, quantise and calibrate a model of a surveyed site.

    A SURVEY is any file that `decode` reads, or a survey database.
    """
    from radiofix.reading import read_surveys
    from radiofix_edge.atomic import atomic_write
    from radiofix_edge.model import Model
    from radiofix_training.data.survey import make_survey
    from radiofix_training.framework import load_tensorflow

    with needs_extra("train", "training"):
        from radiofix_training.methods.choice import dataset_for, method_for
        from radiofix_training.progress import progress_bar
        from radiofix_training.summary import describe_model, describe_survey

    recipe = one_recipe(settings)
    check_output("-o", output, surveys)
    note = functools.partial(click.echo, err=True)
    survey = make_survey(read_surveys(surveys, reading, note), note, origin, bearing)
    dataset = dataset_for(recipe, survey, aliases, seed, quick, note)
    note("\n".join(describe_survey(dataset)))

    load_tensorflow()
    from radiofix_training.pipeline import train_model

    with progress_bar("Training") as progress:
        model = Model(train_model(dataset, method_for(recipe, speed), speed, progress), str(output))
    with atomic_write(output) as file:
        file.write(model.data)
    click.echo(f"{output}: model {model.id}, {len(model.data) / 1e6:.2f} MB")
    if model.manifest.validation:
        click.echo("\n".join(describe_model(dataset, model, model.manifest.validation)))
