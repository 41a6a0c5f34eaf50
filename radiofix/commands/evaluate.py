"""`radiofix evaluate`: a model's errors on frames with known positions."""

import functools
from pathlib import Path
from typing import Any

import click

import radiofix
from radiofix.flags.locating import locating_options
from radiofix.flags.periods import period_options
from radiofix.flags.ranges import NumberRange, share
from radiofix.flags.reading import reading_options
from radiofix.flags.zoning import zoning_options
from radiofix_edge.files.options import ReadKeywords


@click.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("survey")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option(
    "--report", type=Path, metavar="FILE.html", help="Also write a page with charts, a map and the receivers."
)
@click.option("--max-mean", type=NumberRange(0), metavar="METRES", help="Exit 1 if the mean error is larger.")
@click.option(
    "--min-coverage95", type=share, metavar="P", help="Exit 1 if radius95 holds less often, as 0.9 or 90."
)
@click.option(
    "--min-fixes",
    type=share,
    metavar="P",
    help="Exit 1 if fewer of the frames get a fix.  [default: 95%, with either of those]",
)
@period_options
@zoning_options
@locating_options
@reading_options
def evaluate(
    model_path: Path,
    survey: str,
    as_json: bool,
    max_mean: float | None,
    min_coverage95: float | None,
    min_fixes: float | None,
    reading: ReadKeywords,
    **keywords: Any,
) -> None:
    """Measure a model's errors, through the code the gateway runs.

    Give frames that the model was not trained on, or the errors will be too small.
    """
    import msgspec

    from radiofix_training.evaluation.figures import describe_evaluation
    from radiofix_training.evaluation.gate import Gate

    note = functools.partial(click.echo, err=True)
    evaluation = radiofix.evaluate(model_path, survey, note=note, **keywords, **reading)
    click.echo(msgspec.json.encode(evaluation) if as_json else "\n".join(describe_evaluation(evaluation)))
    gate = Gate(max_mean, min_coverage95, min_fixes)
    if faults := gate.faults(evaluation.mean, evaluation.coverage95, evaluation.fixes / evaluation.frames):
        raise click.ClickException(f"model {evaluation.model} does not pass: {'; '.join(faults)}")
