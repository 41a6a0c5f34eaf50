"""What a comparison found, as a terminal table and as CSV."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from radiofix_edge.site import Floats
from radiofix_training.distances import error_statistics, metres
from radiofix_training.recipe import DEFAULT, MEMBERS, Recipe

CENTRE = "centre"
CENTROID = "weighted centroid"
_SECONDS = {"network": (10, 60), DEFAULT: (20, 120)}  # on two cores, from a small survey to a large one
_QUICK_SHARE = 0.25


@dataclass(frozen=True)
class Result:
    recipe: Recipe  # a peer has its name as the method
    errors: Floats  # metres for each test frame, without tracking; NaN for no fix
    size: int | None = None  # bytes
    training: float | None = None  # seconds
    latency: float | None = None  # seconds
    float_mean: float | None = None
    tracked_mean: float | None = None
    coverage68: float | None = None  # with tracking
    coverage95: float | None = None

    @property
    def mean(self) -> float:
        return float(np.nanmean(self.errors))


def labels(recipes: Sequence[Recipe]) -> list[str]:
    """Each method's name, with its receivers and the settings in which its runs differ."""

    def label(recipe: Recipe) -> str:
        runs = [set(other.settings()) for other in recipes if other.method == recipe.method]
        common = {pair for pair in set.intersection(*runs) if pair[0] not in ("networks", "receivers")}
        return " ".join(
            [recipe.method, *("=".join(pair) for pair in recipe.settings() if pair not in common)]
        )

    return list(map(label, recipes))


def describe_cost(recipes: Sequence[Recipe], quick: bool) -> str:
    networks = sum(len(MEMBERS.get(recipe.method, ())) for recipe in recipes)
    defaults = sum(recipe.method == DEFAULT for recipe in recipes)
    least, most = (
        max(round((networks * network + defaults * default) * (_QUICK_SHARE if quick else 1) / 60), 1)
        for network, default in zip(*_SECONDS.values(), strict=True)
    )
    span = f"{least} to {most} minutes" if most > least else "a minute"
    advice = "" if quick else " --quick gives a rough answer sooner."
    return f"Models to train: {len(recipes)}, in about {span}. Ctrl-C keeps the finished ones.{advice}"


def ranked(results: Sequence[Result]) -> list[tuple[str, Result]]:
    """With their labels, the best first."""
    named = zip(labels([result.recipe for result in results]), results, strict=True)
    return sorted(named, key=lambda pair: pair[1].mean)


def as_table(results: Sequence[Result]) -> str:
    rows = [["method", "mean", "median", "75%", "95%", "tracked", "fixes", "size", "training", "latency"]]
    for label, result in ranked(results):
        errors = error_statistics(result.errors)
        distances = errors.mean, errors.median, errors.p75, errors.p95, result.tracked_mean
        rows.append(
            [
                label,
                *("" if distance is None else metres(distance) for distance in distances),
                f"{errors.frames / len(result.errors):.1%}",
                f"{result.size / 1e3:,.0f} kB" if result.size else "",
                f"{result.training:,.1f} s" if result.training else "",
                f"{result.latency * 1e3:.2f} ms" if result.latency else "",
            ]
        )
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    first, *widths = (max(map(len, column)) for column in columns)
    lines = (
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
        for label, *cells in zip(*columns, strict=True)
    )
    return "\n".join(map(str.rstrip, lines))


def as_csv(results: Sequence[Result]) -> str:
    rows = [_csv_row(result) for _, result in ranked(results)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _csv_row(result: Result) -> dict[str, object]:
    errors = error_statistics(result.errors)
    figures = {
        "frames": len(result.errors),
        "fixes": errors.frames,
        **{name: getattr(errors, name) for name in ("mean", "median", "p75", "p95")},
        **{
            name: getattr(result, name) for name in ("float_mean", "tracked_mean", "coverage68", "coverage95")
        },
        "size_bytes": result.size,
        "training_seconds": result.training,
        "latency_ms": result.latency and result.latency * 1e3,
    }
    return {
        **{field.name: getattr(result.recipe, field.name) for field in fields(Recipe)},
        "networks": ",".join(result.recipe.networks or ()),
        **{name: figure and round(figure, 3) for name, figure in figures.items()},
    }
