"""`radiofix retrain`: a better model from the survey database, if there is one."""

import functools
import math
import sys
from pathlib import Path
from typing import Any

import click

from radiofix.flags.ranges import NumberRange
from radiofix.flags.surveying import surveying_options
from radiofix_edge.errors import SettingsError, needs_extra


@click.command()
@click.option("--db", metavar="DB", help="The survey database: a SQLite file or a postgresql:// URL.")
@click.option("--dir", "folder", type=click.Path(file_okay=False, path_type=Path), help="The model folder.")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The service's file, for its db, model folder, aliases and speed.",
)
@click.option(
    "--max-size", type=NumberRange(0, min_open=True), metavar="MB", help="The most that a model may take."
)
@surveying_options
def retrain(
    db: str | None,
    folder: Path | None,
    config: Path | None,
    max_size: float | None,
    receiver_positions: Path | None,
    **flags: Any,
) -> None:
    """Train from the survey database, and publish the model if it is clearly better.

    It makes the first model too. The service can keep running. The exit status is 0 whether or not a
    model is published.
    """
    from radiofix.reading import places_in
    from radiofix_gateway.models.folder import ModelFolder
    from radiofix_gateway.settings import URL_ATTEMPT, load_settings
    from radiofix_gateway.survey.store import SurveyStore

    given = {
        "db": db,
        "model": folder and str(folder),
        "aliases": flags.pop("aliases"),
        "speed": flags.pop("speed"),
    }
    settings = load_settings(config, given, first_broker={}, every_broker={}, every_port={})
    if not settings.db:
        raise SettingsError("give --db, or a --config that has db")
    if not settings.model or URL_ATTEMPT.match(settings.model) or Path(settings.model).is_file():
        raise SettingsError("give --dir, or a --config whose model is a model folder")
    with needs_extra("train", "retraining"):
        from radiofix.retraining import Retraining
        from radiofix_training.data.survey import check_origin
        from radiofix_training.job import Job

    check_origin(flags["origin"])
    note = functools.partial(click.echo, err=True)
    job = Job(
        note,
        note,
        places=places_in(receiver_positions, note),
        aliases=settings.aliases,
        speed=settings.speed,
        max_bytes=(max_size or math.inf) * 1e6,
        shows_progress=sys.stderr.isatty(),
        **flags,
    )
    with SurveyStore(settings.db) as store:
        click.echo(Retraining(store, ModelFolder(Path(settings.model)), job).run())
