"""`radiofix compare`: methods and settings side by side, on one split."""

import functools
from pathlib import Path
from typing import Any

import click

from radiofix.flags.reading import reading_options
from radiofix.flags.recipes import every_recipe, recipe_list_options
from radiofix.flags.surveying import check_output, surveying_options
from radiofix_edge.errors import ModelError, SettingsError, needs_extra
from radiofix_edge.files.options import ReadKeywords, ReadOptions

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("surveys", metavar="SURVEY...", nargs=-1, required=True)
@click.option("--test", metavar="SURVEY", help="The frames to score.  [default: a fifth of the survey]")
@click.option("--csv", "csv_path", metavar="FILE", type=Path, help="Write the table, with more columns.")
@click.option(
    "--plot", metavar="FILE", type=Path, help="Draw the distributions of error: .png, .svg or .pdf."
)
@recipe_list_options
@surveying_options
@reading_options
def compare(
    surveys: tuple[str, ...],
    test: str | None,
    csv_path: Path | None,
    plot: Path | None,
    seed: int,
    quick: bool,
    receiver_positions: Path | None,
    aliases: dict[str, str],
    speed: float | None,
    origin: tuple[float, float] | None,
    bearing: float,
    reading: ReadKeywords,
    **choices: Any,
) -> None:
    """Train every combination of methods and settings, and score each beside kNN and simpler baselines.

    A published method takes from ten seconds to a few minutes, and the default one about a minute.
    """
    from radiofix.reading import frames_in, places_in
    from radiofix_edge.atomic import atomic_write
    from radiofix_training.framework import load_tensorflow

    with needs_extra("train", "comparing"):
        from radiofix_training.data.cleaning import clean_survey
        from radiofix_training.evaluation.compare.plot import draw_errors
        from radiofix_training.evaluation.compare.results import as_csv, as_table, describe_cost, labels
        from radiofix_training.evaluation.compare.split import hold_out, renamed, scorable
        from radiofix_training.progress import progress_bar

    recipes = every_recipe(choices)
    for flag, path in (("--csv", csv_path), ("--plot", plot)):
        if path:
            check_output(flag, path, [*surveys, *filter(None, [test])])
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise SettingsError(f"--plot {plot}: end the name in {', '.join(_PLOT_SUFFIXES)}")

    note = functools.partial(click.echo, err=True)
    places = places_in(receiver_positions, note)
    survey = clean_survey(
        renamed(frames_in(surveys, ReadOptions.of(reading), note), aliases), note, origin, bearing
    )
    if test:
        frames = scorable(survey, renamed(frames_in(test, ReadOptions.of(reading), note), aliases), test)
    else:
        survey, frames, test = hold_out(survey, seed)
    note(f"Training on {len(survey):,} frames, scoring {len(frames):,}: {test}.")

    load_tensorflow()
    from radiofix_training.evaluation.compare.bench import Bench

    bench = Bench(survey, frames, seed, quick, speed, places)
    results = bench.peers(recipes)
    note(describe_cost(recipes, quick))
    try:
        for number, (recipe, label) in enumerate(zip(recipes, labels(recipes), strict=True), 1):
            with progress_bar(f"{number}/{len(recipes)} {label}") as progress:
                try:
                    results.append(bench.train(recipe, progress))
                except (SettingsError, ModelError) as error:
                    note(f"\nLeft out: {error}")
    finally:  # Ctrl-C keeps what is finished
        click.echo(as_table(results))
        if csv_path:
            with atomic_write(csv_path) as file:
                file.write(as_csv(results).encode())
        if plot:
            with atomic_write(plot) as file:
                draw_errors(results, file, plot.suffix[1:].lower())
