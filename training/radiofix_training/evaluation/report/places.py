"""The errors pooled in squares on each floor, and the squares where more surveying would pay most."""

from typing import NamedTuple

import numpy as np

from radiofix_edge.model import Model
from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats
from radiofix_training.evaluation.report.stations import site_anchors
from radiofix_training.evaluation.scores import Scores

_SQUARES_ACROSS = 16, 48  # fewer for few frames
_ROUND_SIDES = np.outer(10.0 ** np.arange(-1, 6), [1, 2, 2.5, 5]).ravel()  # metres
_SPOTS = 8
_SPOT_SPACING = 2.5  # squares
_POOR = 1.5  # times the site's mean error
_FEW_RECEIVERS = 3
_STOREY = 2.0  # metres; heights this far apart are on different floors
_STOREY_SHARE = 0.05  # of the anchors


class Square(NamedTuple):
    level: int
    x: float  # of its centre
    y: float
    frames: int
    no_fixes: int
    error: float  # the mean; NaN if no frame had a fix
    receivers: float  # the mean
    at: tuple[float, float]  # the mean of its frames


class Spot(NamedTuple):
    square: Square
    advice: str


class Places(NamedTuple):
    side: float  # metres
    levels: list[str]  # a heading for each map; one empty heading on a flat site
    surveyed: list[Floats]  # for each level
    squares: list[Square]
    spots: list[Spot]  # the worst first
    between: Floats  # the heights that part the levels of a site without named floors

    def level_at(self, height: float) -> int:
        return int(self.between.searchsorted(height))


def pool_errors(model: Model, scores: Scores) -> Places:
    anchors = site_anchors(model)
    levels, between, anchor_levels, frame_levels = _levels(model, anchors, scores)
    surveyed = [anchors[anchor_levels == level, :2] for level in range(len(levels))]
    extent = np.ptp(anchors[:, :2], axis=0).max()
    across = np.clip(len(scores) ** 0.5, *_SQUARES_ACROSS)
    side = float(_ROUND_SIDES[_ROUND_SIDES.searchsorted(extent / across)])

    grid = np.column_stack([frame_levels, np.floor(scores.truth[:, :2] / side)])
    cells, cell, frames = np.unique(grid, axis=0, return_inverse=True, return_counts=True)
    values = scores.fixed, np.nan_to_num(scores.errors), scores.receivers, *scores.truth[:, :2].T
    fixes, error, receivers, x, y = (np.bincount(cell.ravel(), np.asarray(each, float)) for each in values)
    squares = [
        Square(
            level=int(level),
            x=(column + 0.5) * side,
            y=(row + 0.5) * side,
            frames=int(frames[at]),
            no_fixes=int(frames[at] - fixes[at]),
            error=error[at] / fixes[at] if fixes[at] else np.nan,
            receivers=receivers[at] / frames[at],
            at=(x[at] / frames[at], y[at] / frames[at]),
        )
        for at, (level, column, row) in enumerate(cells.tolist())
    ]
    worst = _worst(squares, side, float(np.nanmean(scores.errors)))
    spots = [Spot(square, _advice(square, surveyed[square.level], side)) for square in worst]
    return Places(side, levels, surveyed, squares, spots, between)


def _levels(model: Model, anchors: Floats, scores: Scores) -> tuple[list[str], Floats, Indices, Indices]:
    """The headings, the heights between them, and the level of each anchor and each frame."""
    site = model.manifest.site
    if site.floors:
        headings = [f"Floor {floor}" for floor in site.floors]
        floors = scores.floors.astype(np.intp)
        if floors.min() < 0:
            floors[floors < 0] = len(headings)
            headings.append("No floor given, or one that was not surveyed")
        return headings, np.zeros(0), anchors[:, 3].astype(np.intp), floors
    heights = _storeys(anchors[:, 2]) if site.has_height else np.zeros(1)
    if len(heights) < 2:
        return [""], np.zeros(0), np.zeros(len(anchors), np.intp), np.zeros(len(scores), np.intp)
    between = (heights[1:] + heights[:-1]) / 2
    headings = [f"Height about {height + 0:g} m" for height in heights]
    return headings, between, between.searchsorted(anchors[:, 2]), between.searchsorted(scores.truth[:, 2])


def _storeys(heights: Floats) -> Floats:
    """The commonest heights, to the metre, of a survey that has z but names no floors."""
    rounded, counts = np.unique(heights.round(), return_counts=True)
    storeys: list[float] = []
    for count, height in sorted(zip(counts.tolist(), rounded.tolist(), strict=True), reverse=True):
        if count >= _STOREY_SHARE * len(heights) and all(abs(height - each) > _STOREY for each in storeys):
            storeys.append(height)
    return np.sort(storeys)


def _worst(squares: list[Square], side: float, mean: float) -> list[Square]:
    """By the error above the site's mean that their frames add up to. A no-fix counts as a mean error."""

    def excess(square: Square) -> float:
        above = square.error - mean if square.error > _POOR * mean else 0.0
        return above * (square.frames - square.no_fixes) + mean * square.no_fixes

    worst: list[Square] = []
    for square in sorted(filter(excess, squares), key=excess, reverse=True):
        beside = (other for other in worst if other.level == square.level)
        if all(np.hypot(square.x - other.x, square.y - other.y) > _SPOT_SPACING * side for other in beside):
            worst.append(square)
            if len(worst) == _SPOTS:
                break
    return worst


def _advice(square: Square, surveyed: Floats, side: float) -> str:
    if np.linalg.norm(surveyed - square.at, axis=1).min(initial=np.inf) > side:
        return "Not surveyed: survey here"
    if square.receivers < _FEW_RECEIVERS:
        return "Few receivers hear it: add one nearby"
    return "Survey more here"
