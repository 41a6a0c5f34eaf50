"""`radiofix evaluate`: a model's errors on frames with known positions."""

import functools
from pathlib import Path
from typing import Any

import click

from radiofix.flags.locating import locating_options
from radiofix.flags.reading import reading_options
from radiofix.flags.zoning import Zoning, zoning_options
from radiofix_edge.errors import SettingsError, needs_extra
from radiofix_edge.files.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("survey")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option("--report", type=Path, metavar="FILE.html", help="Also write a page with charts and a map.")
@zoning_options
@locating_options
@reading_options
def evaluate(
    model_path: Path,
    survey: str,
    as_json: bool,
    report: Path | None,
    zoning: Zoning,
    reading: ReadOptions,
    **locating: Any,
) -> None:
    """Measure a model's errors, through the code the gateway runs.

    Give frames that the model was not trained on, or the errors will be too small.
    """
    import msgspec

    from radiofix.reading import read_surveys
    from radiofix_edge.atomic import atomic_write
    from radiofix_edge.locator import Locator
    from radiofix_edge.locator.self_test import load_tested
    from radiofix_training.evaluation.figures import describe_evaluation, score_stream, summarise
    from radiofix_training.evaluation.zones import ZoneScorer

    note = functools.partial(click.echo, err=True)
    model = load_tested(model_path)
    watch = zoning.watch(model, note)
    zones = ZoneScorer(model.manifest.site, watch) if watch else None
    frames = read_surveys([survey], reading, note)
    if report:
        _check_report_path(report)
        with needs_extra("train", "--report"):
            from radiofix_training.evaluation.report.page import Report
        page = Report(model, model_path.name, survey, watch.zones if watch else None, locating)
        frames = page.sample.passing(frames)

    scores = score_stream(Locator(model, **locating), frames, zones)
    evaluation = summarise(model, scores, zones)
    click.echo(msgspec.json.encode(evaluation) if as_json else "\n".join(describe_evaluation(evaluation)))
    if report:
        with atomic_write(report) as file:
            file.write(page.render(evaluation, scores).encode(errors="replace"))
        note(f"{report}: report written")


def _check_report_path(report: Path) -> None:
    if report.exists() and report.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"{report}: --report would replace it; give a name that ends in .html")
    if not report.parent.is_dir():
        raise SettingsError(f"{report}: there is no folder {report.parent}; make it first")
