"""The map of each floor: errors in squares, zones and receivers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.ticker import MaxNLocator

from radiofix_edge.site import Floats, Site
from radiofix_edge.zones.placing import Area
from radiofix_training.evaluation.report.canvas import INK, NUMBER, PAPER, PINK, PURPLE, data_url, new_axes
from radiofix_training.evaluation.report.places import Places
from radiofix_training.evaluation.report.receivers import Pin, Row

_HEAT = ListedColormap(["#2c7bb6", "#8fc3dd", "#fee090", "#f7934e", "#c51b22"])
_HEAT_STEPS = 0.5, 1, 1.5, 3  # times the mean error
_DOTS = "#76808c"  # they are a bitmap, so one colour serves both themes
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_WIDE, _NARROW = 10.4, 4.4  # inches; the latter keeps the text readable on a phone
_FEW = 20  # receivers on one map; of more, only the faulty and the table's first are large and numbered
_CROWD = 150  # and of more than these, the rest are tiny, or they would hide the errors
_LABEL = 0.42, 0.2  # inches that a receiver's number takes
_RECEIVER_REACH = 0.25  # of the site's length, by which the view grows at most to show a receiver


class Maps(NamedTuple):
    pictures: list[tuple[str, str, str]]  # a heading, and the map for a wide and for a narrow screen
    shown: set[int]  # the numbers of the receivers that are on one


class _Marker(NamedTuple):
    number: int
    pin: Pin
    is_faulty: bool


def draw_maps(places: Places, site: Site, mean: float, zones: Sequence[Area], rows: Sequence[Row]) -> Maps:
    markers = [_Marker(number, row.pin, bool(row.fault)) for number, row in enumerate(rows, 1) if row.pin]
    low, high = _view(places, np.array([each.pin[:2] for each in markers]).reshape(-1, 2))
    markers = [each for each in markers if ((low < each.pin[:2]) & (each.pin[:2] < high)).all()]
    maps = Maps([], set())
    for level in sorted({square.level for square in places.squares}):
        own, urls = [each for each in markers if each.pin.level in (None, level)], []
        for inches in _WIDE, _NARROW:
            axes = _site_axes(site, low, high, inches)
            _draw_errors(axes, places, level, mean, inches)
            for ring in (ring for area in zones if area.floor in (None, level) for ring in area.rings):
                axes.fill(*ring.T, fill=False, edgecolor=PURPLE, linewidth=1.4, zorder=3)
            _draw_receivers(axes, own, inches)
            urls.append(data_url(axes))
        maps.pictures.append((places.levels[level], urls[0], urls[1]))
        maps.shown.update(each.number for each in own)
    return maps


def _view(places: Places, receivers: Floats) -> tuple[Floats, Floats]:
    """The same for every floor. A stray position far off must not shrink the site to a dot."""
    surveyed = np.concatenate(places.surveyed)
    low, high = surveyed.min(axis=0), surveyed.max(axis=0)

    def within(points: Floats, lengths: float) -> Floats:
        reach = lengths * (high - low).max()
        return np.asarray(points[((points > low - reach) & (points < high + reach)).all(axis=1)])

    centres = np.array([(square.x, square.y) for square in places.squares])
    shown = np.concatenate([surveyed, within(centres, 1), within(receivers, _RECEIVER_REACH)])
    return shown.min(axis=0) - 1.5 * places.side, shown.max(axis=0) + 1.5 * places.side


def _site_axes(site: Site, low: Floats, high: Floats, inches: float) -> Axes:
    width, height = high - low
    size = inches, float(np.clip(0.82 * inches * height / width + 0.6, 0.3 * inches, 7.5))
    axes = new_axes(size, *(("x (m)", "y (m)") if site.planar else ("Metres east", "Metres north")))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(NUMBER)
        if inches == _NARROW:
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.apply_aspect()
    return axes


def _draw_errors(axes: Axes, places: Places, level: int, mean: float, inches: float) -> None:
    squares = [square for square in places.squares if square.level == level]
    centres = np.array([(square.x, square.y) for square in squares]).reshape(-1, 2)
    errors = np.array([square.error for square in squares])
    steps = [float(f"{step * max(mean, 0.01):.2g}") for step in _HEAT_STEPS]
    tiles = PolyCollection(
        list(centres[:, None] + _CORNERS * places.side),
        array=errors,
        cmap=_HEAT,
        norm=BoundaryNorm(steps, _HEAT.N, extend="both"),
        edgecolors=PAPER,
        linewidths=0.5,
        zorder=1,
    )
    axes.add_collection(tiles)
    x, y = places.surveyed[level].T
    axes.scatter(x, y, s=4 * inches / _WIDE, c=_DOTS, alpha=0.85, linewidths=0, rasterized=True, zorder=2)
    axes.plot(*centres[np.isnan(errors)].T, "x", color=INK, markersize=5)
    for number, spot in enumerate(places.spots, 1):
        if spot.square.level == level:
            axes.annotate(
                str(number),
                (spot.square.x, spot.square.y),
                (12, 12),
                textcoords="offset points",
                color=PAPER,
                size=10 if inches == _WIDE else 8,
                bbox={"boxstyle": "circle,pad=0.25", "facecolor": INK, "edgecolor": PAPER},
                arrowprops={"arrowstyle": "-", "color": INK, "shrinkA": 0, "shrinkB": 0},
                zorder=7,
            )
    label = "Mean error (m)"
    if inches == _WIDE:
        scale = axes.inset_axes((1.02, 0.1, 0.02, 0.8))
        axes.figure.colorbar(tiles, scale, label=label, format=NUMBER, extendfrac="auto")
    else:
        tall = axes.bbox.height / axes.figure.dpi  # inches
        scale = axes.inset_axes((0.1, 1 + 0.15 / tall, 0.8, 0.1 / tall))
        axes.figure.colorbar(tiles, scale, label=label, format=NUMBER, extendfrac="auto", location="top")


def _draw_receivers(axes: Axes, markers: Sequence[_Marker], inches: float) -> None:
    """`markers` has the most important first, and those get a number where there is room for one."""
    first = _FEW // 2 if inches == _WIDE else 0
    small = 5 if len(markers) <= _CROWD else 3
    is_large = [len(markers) <= _FEW or each.is_faulty or each.number <= first for each in markers]
    for each, large in reversed(list(zip(markers, is_large, strict=True))):
        colour = PINK if each.is_faulty else INK
        # On a coloured square a hollow marker can look filled, so the shape differs too.
        shape, face, edge = ("^", colour, PAPER) if each.pin.is_stated else ("v", PAPER, colour)
        size = (9 if large else small) * (1 if inches == _WIDE else 0.8) * (1.25 if each.pin.is_stated else 1)
        axes.plot(
            *each.pin[:2], shape, ms=size, mfc=face, mec=edge, mew=1.3 if large else small / 8, zorder=5
        )
    taken: list[Floats] = []
    for each in (each for each, large in zip(markers, is_large, strict=True) if large):
        at = axes.transData.transform(each.pin[:2]) / axes.figure.dpi
        if len(taken) < _FEW and not any((abs(at - other) < _LABEL).all() for other in taken):
            taken.append(at)
            axes.annotate(
                f"R{each.number}",
                each.pin[:2],
                (0, -8),
                textcoords="offset points",
                ha="center",
                va="top",
                size=9,
                weight="bold",
                color=PINK if each.is_faulty else INK,
                bbox={"boxstyle": "round,pad=0.12", "facecolor": PAPER, "edgecolor": "none", "alpha": 0.85},
                zorder=6,
            )
