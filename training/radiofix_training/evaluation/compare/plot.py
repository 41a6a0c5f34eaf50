"""The distribution of each contender's errors."""

import itertools
from collections.abc import Sequence
from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from radiofix_training.distances import metres
from radiofix_training.evaluation.compare.results import CENTRE, Result, ranked
from radiofix_training.recipe import METHODS

_SHARES = np.linspace(0, 1, 401)
_LEGEND_ROW = 0.22  # inches


def draw_errors(results: Sequence[Result], file: BinaryIO, kind: str) -> None:
    figure = Figure((10, max(5, _LEGEND_ROW * (len(results) + 3))), layout="constrained")
    axes = figure.subplots()
    colours = matplotlib.color_sequences["tab10"]
    styles = itertools.cycle(itertools.product(("-", "--", "-."), colours))
    peer_styles = itertools.cycle(itertools.product((":", (0, (6, 2, 1, 2, 1, 2))), ("black", "grey")))
    for label, result in ranked(results):
        dashes, colour = next(styles if result.recipe.method in METHODS else peer_styles)
        errors = np.nanquantile(result.errors, _SHARES)
        axes.plot(errors, _SHARES, label=f"{label}: {metres(result.mean)}", ls=dashes, c=colour)
    tails = [np.nanquantile(result.errors, 0.95) for result in results if result.recipe.method != CENTRE]
    axes.set(xlabel="Error without tracking (m)", ylabel="Fixes within that error", ylim=(0, 1))
    axes.set_xlim(0, 1.5 * float(np.median(tails)) or 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", title="Mean error", frameon=False)
    figure.savefig(file, format=kind, dpi=130)
