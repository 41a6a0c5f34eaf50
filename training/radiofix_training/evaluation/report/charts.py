"""The report's pictures, as data URLs. None holds a user's text, which stays in the HTML."""

import base64
import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from radiofix_edge.site import Floats, Site
from radiofix_edge.zones.placing import Area
from radiofix_training.distances import metres
from radiofix_training.evaluation.report.places import Places
from radiofix_training.evaluation.scores import Scores

_BLUE, _ORANGE, _GREY, _INK = "#2166ac", "#c2570c", "#9aa3ad", "#1c2530"
_HEAT = ListedColormap(["#2c7bb6", "#8fc3dd", "#fee090", "#f7934e", "#c51b22"])
_HEAT_STEPS = 0.5, 1, 1.5, 3  # times the mean error
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_RADIUS_GROUPS, _GROUP_FRAMES = 8, 40
_CHART = 5.2, 3.4  # inches
_MAP_WIDTH = 10.4
_NUMBER = FuncFormatter(lambda value, _: f"{value:,.10g}")


def error_distribution(scores: Scores) -> str:
    errors = scores.errors[scores.fixed]
    shares = np.linspace(0, 0.99, 397)
    axes = _axes(_CHART, "Error (m)", "Fixes within that error")
    axes.plot(np.quantile(errors, shares), shares, color=_BLUE, linewidth=2)
    for share in 0.5, 0.9:
        error = float(np.quantile(errors, share))
        axes.plot(error, share, "o", color=_BLUE)
        axes.annotate(f"{share:.0%}: {metres(error)}", (error, share), (8, -12), textcoords="offset points")
    axes.set(xlim=(0, None), ylim=(0, 1))
    axes.xaxis.set_major_formatter(_NUMBER)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _url(axes)


def radius_coverage(scores: Scores) -> str:
    """Coverage in groups from the tightest fixes to the widest, as one overall figure can hide both ends."""
    fixed = np.flatnonzero(scores.fixed)
    count = min(max(len(fixed) // _GROUP_FRAMES, 1), _RADIUS_GROUPS)
    groups = np.array_split(fixed[scores.radius68[fixed].argsort(kind="stable")], count)
    axes = _axes(_CHART, "Equal groups of fixes, by their median radius68 (m)", "Truth within the radius")
    for radii, percent, colour in (scores.radius95, 95, _ORANGE), (scores.radius68, 68, _BLUE):
        axes.axhline(percent / 100, color=colour, linestyle="--", linewidth=1)
        covered = [np.mean(scores.errors[rows] <= radii[rows]) for rows in groups]
        axes.plot(covered, "o-", color=colour, label=f"radius{percent}", clip_on=False)
    axes.set_xticks(range(count), [_short(float(np.median(scores.radius68[rows]))) for rows in groups])
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", frameon=False, ncols=2)
    return _url(axes)


def error_map(places: Places, level: int, site: Site, mean: float, zones: Sequence[Area]) -> str:
    low, high = _view(places)
    width, height = high - low
    size = _MAP_WIDTH, float(np.clip(0.82 * _MAP_WIDTH * height / width + 0.6, 3, 7.5))
    axes = _axes(size, *(("x (m)", "y (m)") if site.planar else ("Metres east", "Metres north")))
    squares = [square for square in places.squares if square.level == level]
    centres = np.array([(square.x, square.y) for square in squares]).reshape(-1, 2)
    errors = np.array([square.error for square in squares])
    steps = [float(f"{step * max(mean, 0.01):.2g}") for step in _HEAT_STEPS]
    tiles = PolyCollection(
        list(centres[:, None] + _CORNERS * places.side),
        array=errors,
        cmap=_HEAT,
        norm=BoundaryNorm(steps, _HEAT.N, extend="both"),
        edgecolors="white",
        linewidths=0.5,
        zorder=1,
    )
    axes.add_collection(tiles)
    x, y = places.surveyed[level].T
    axes.scatter(x, y, s=4, c=_INK, alpha=0.45, linewidths=0, rasterized=True, zorder=2)
    axes.plot(*centres[np.isnan(errors)].T, "x", color=_INK, markersize=5)
    for ring in (ring for area in zones if area.floor in (None, level) for ring in area.rings):
        axes.fill(*ring.T, fill=False, edgecolor="#6a3d9a", linewidth=1.4, zorder=3)
    badge = {"boxstyle": "circle,pad=0.25", "facecolor": _INK, "edgecolor": "white"}
    for number, spot in enumerate(places.spots, 1):
        if spot.square.level == level:
            axes.annotate(
                str(number),
                (spot.square.x, spot.square.y),
                (12, 12),
                textcoords="offset points",
                color="white",
                bbox=badge,
                arrowprops={"arrowstyle": "-", "color": _INK, "shrinkA": 0, "shrinkB": 0},
            )
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(_NUMBER)
    scale = axes.inset_axes((1.02, 0.1, 0.02, 0.8))
    axes.figure.colorbar(tiles, scale, label="Mean error (m)", format=_NUMBER, extendfrac="auto")
    return _url(axes)


def _view(places: Places) -> tuple[Floats, Floats]:
    """The same for every floor. A stray true position far off must not shrink the site to a dot."""
    surveyed = np.concatenate(places.surveyed)
    low, high = surveyed.min(axis=0), surveyed.max(axis=0)
    reach = (high - low).max()
    centres = np.array([(square.x, square.y) for square in places.squares])
    shown = np.concatenate(
        [surveyed, centres[((centres > low - reach) & (centres < high + reach)).all(axis=1)]]
    )
    return shown.min(axis=0) - 1.5 * places.side, shown.max(axis=0) + 1.5 * places.side


def _short(distance: float) -> str:
    return f"{distance:,.0f}" if distance >= 10 else f"{distance:.1f}"


def _axes(size: tuple[float, float], x_label: str, y_label: str) -> Axes:
    axes = Figure(size).add_subplot(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_GREY)
    axes.grid(color="#eceff2")
    return axes


def _url(axes: Axes) -> str:
    file = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with matplotlib.rc_context({"svg.hashsalt": "radiofix"}):  # the same page from the same inputs
        axes.figure.savefig(file, format="svg", dpi=160, bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
