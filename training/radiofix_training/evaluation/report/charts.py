"""The report's charts."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from radiofix_training.evaluation.report.canvas import BLUE, GREY, NUMBER, ORANGE, data_url, new_axes
from radiofix_training.evaluation.report.comparison import Comparison
from radiofix_training.evaluation.scores import Scores

_RADIUS_GROUPS, _GROUP_FRAMES = 8, 40
_CHART = 5.2, 3.4  # inches
_LINES = (BLUE, "-", 2.2), (ORANGE, "--", 1.6), (GREY, ":", 1.8)
_WIDEST = 3.0  # times the model's own range, so that a poor baseline cannot squeeze its curve flat


def error_distribution(comparison: Comparison) -> str:
    shares = np.linspace(0, 0.99, 397)
    axes = new_axes(_CHART, "Error (m)", "Fixes within that error")
    for each, (colour, dashes, width) in zip(comparison, _LINES, strict=True):
        axes.plot(np.quantile(each.errors, shares), shares, dashes, color=colour, lw=width, label=each.name)
    own = float(np.quantile(comparison.model.errors, shares[-1]))
    right = max(own, min(comparison.baseline.figures.p95, _WIDEST * own), 0.01)
    axes.set(xlim=(0, 1.03 * right), ylim=(0, 1))
    axes.xaxis.set_major_formatter(NUMBER)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    # Above the axes, as the curves can run anywhere inside them.
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1.02, 1),
        ncols=3,
        frameon=False,
        columnspacing=1,
        handletextpad=0.4,
        fontsize=9,
    )
    return data_url(axes)


def radius_coverage(scores: Scores) -> str:
    """Coverage in groups from the tightest fixes to the widest, as one overall figure can hide both ends."""
    fixed = np.flatnonzero(scores.fixed)
    count = min(max(len(fixed) // _GROUP_FRAMES, 1), _RADIUS_GROUPS)
    groups = np.array_split(fixed[scores.radius68[fixed].argsort(kind="stable")], count)
    axes = new_axes(_CHART, "Equal groups of fixes, by their median radius68 (m)", "Truth within the radius")
    for radii, percent, colour in (scores.radius95, 95, ORANGE), (scores.radius68, 68, BLUE):
        axes.axhline(percent / 100, color=colour, linestyle="--", linewidth=1)
        covered = [np.mean(scores.errors[rows] <= radii[rows]) for rows in groups]
        axes.plot(covered, "o-", color=colour, label=f"radius{percent}", clip_on=False)
    axes.set_xticks(range(count), [_short(float(np.median(scores.radius68[rows]))) for rows in groups])
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", frameon=False, ncols=2)
    return data_url(axes)


def _short(distance: float) -> str:
    return f"{distance:,.0f}" if distance >= 10 else f"{distance:.1f}"
