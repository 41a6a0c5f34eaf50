"""A model's errors on frames with known positions."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from radiofix.locating import FilePath, LocateKeywords, Run
from radiofix.reading import Period, Source, Time
from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import SettingsError, needs_extra
from radiofix_edge.frame import Frame
from radiofix_edge.model import Model
from radiofix_training.evaluation.figures import Evaluation, score_stream, summarise
from radiofix_training.evaluation.zones import ZoneScorer


def evaluate(
    model: Model | FilePath,
    frames: Source,
    *,
    since: Time | None = None,
    before: Time | None = None,
    report: FilePath | None = None,
    **keywords: Unpack[LocateKeywords],
) -> Evaluation:
    """The figures of `radiofix evaluate --json`, through the code that the gateway runs.

    Give frames that the model was not trained on. `report` names an HTML page to write too.
    """
    run = Run(model, **keywords)
    zones = ZoneScorer(run.model.manifest.site, run.watch) if run.watch else None
    coming: Iterable[Frame] = run.read(frames, Period.of(since, before))
    if report:
        _check_report_path(Path(report))
        with needs_extra("train", "--report"):
            from radiofix_training.evaluation.report.page import Report
        model_name = run.model.id if isinstance(model, Model) else Path(model).name
        source_name = os.fspath(frames) if isinstance(frames, str | os.PathLike) else "frames from Python"
        tracking, aliases = keywords.get("tracking", True), keywords.get("aliases") or {}
        page = Report(
            run.model, model_name, source_name, run.watch.zones if run.watch else None, tracking, aliases
        )
        coming = page.passing(coming)

    scores = score_stream(run.locator, coming, zones)
    evaluation = summarise(run.model, scores, zones)
    if report:
        with atomic_write(Path(report)) as file:
            file.write(
                page.render(evaluation, scores, run.locator.receiver_health()).encode(errors="replace")
            )
        run.note(f"{report}: report written")
    return evaluation


def _check_report_path(report: Path) -> None:
    if report.exists() and report.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"{report}: --report would replace it; give a name that ends in .html")
    if not report.parent.is_dir():
        raise SettingsError(f"{report}: there is no folder {report.parent}; make it first")
