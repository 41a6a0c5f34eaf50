"""Pictures as data URLs that follow the reader's light or dark theme.

None holds a user's text, which stays in the HTML.
"""

import base64
import io
import re

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

INK, PAPER, GREY, _GRID = "#000000", "#ffffff", "#7d8792", "#eceff2"
BLUE, ORANGE, PURPLE, PINK = "#2166ac", "#c2570c", "#6a3d9a", "#d6008f"
_IN_THE_DARK = {
    INK: "#e3e8ee",
    PAPER: "#14181d",
    GREY: "#98a3af",
    _GRID: "#272e36",
    BLUE: "#6cb0f5",
    ORANGE: "#f59b57",
    PURPLE: "#c4a0f0",
    PINK: "#ff7ad1",
}
NUMBER = FuncFormatter(lambda value, _: f"{value:,.10g}")


def new_axes(size: tuple[float, float], x_label: str, y_label: str) -> Axes:
    axes = Figure(size).add_subplot(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.grid(color=_GRID)
    return axes


def data_url(axes: Axes) -> str:
    file = io.StringIO()
    assert isinstance(axes.figure, Figure)
    with matplotlib.rc_context({"svg.hashsalt": "radiofix"}):  # the same page from the same inputs
        axes.figure.savefig(file, format="svg", dpi=160, bbox_inches="tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(_themed(file.getvalue()).encode()).decode()


def _themed(svg: str) -> str:
    """It keeps its own background, so it stays readable in a browser that tells pictures no theme."""
    svg = re.sub(f"(?<=: )(?:{'|'.join(_IN_THE_DARK)})", lambda m: f"var(--c{m[0][1:]},{m[0]})", svg)
    dark = "".join(f"--c{light[1:]}:{dark};" for light, dark in _IN_THE_DARK.items())
    # Black is SVG's default fill, which matplotlib does not write out.
    style = f"<style>@media (prefers-color-scheme:dark){{svg{{{dark}fill:{_IN_THE_DARK[INK]}}}}}</style>"
    return svg.replace("</svg>", f"{style}</svg>")
