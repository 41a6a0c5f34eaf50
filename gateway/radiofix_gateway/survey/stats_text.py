"""`survey stats` for a terminal."""

from collections.abc import Iterator

from radiofix_gateway.survey.coverage import THIN_SHARE, Grid, Place
from radiofix_gateway.survey.stats import Summary
from radiofix_gateway.wording import counted, printable

_LISTED_NAMES = 6
_LISTED_FLOORS = 40
_LISTED_SPOTS = 5
_DRAWN_CELLS = 100  # along either side


def describe(summary: Summary) -> str:
    if not summary.frames:
        return "frames     0"
    period = f"{summary.first} to {summary.last}" if summary.with_time else "no frame has a time"
    if 0 < summary.with_time < summary.frames:
        period += f"; {summary.frames - summary.with_time:,} without a time"
    lines = [
        f"frames     {summary.frames:,}, of which {summary.with_position:,} with a true position",
        f"readings   {summary.readings:,}, {summary.readings / summary.frames:.1f} a frame",
        f"period     {period}",
        f"devices    {_listed(summary.devices, _LISTED_NAMES)}",
        f"receivers  {_listed(summary.receivers, _LISTED_NAMES)}",
        f"floors     {_listed(summary.floors, _LISTED_FLOORS)}",
    ]
    if len({tuple(grid.lower_left) for grid in summary.grids}) > 1:
        lines.append("Some positions are in degrees and some in metres. One model needs one kind.")
    for grid in summary.grids:
        lines += ["", *_grid_lines(grid)]
    return "\n".join(lines)


def _listed(counts: dict[str, int], most: int) -> str:
    names = [f"{printable(name)} ({count:,})" for name, count in counts.items()]
    if len(names) > most:
        names[most // 2 : -most // 2] = ["..."]
    return f"{len(counts):,}: {', '.join(names)}" if counts else "none named"


def _grid_lines(grid: Grid) -> Iterator[str]:
    title = "Area" if grid.floor is None else f"Floor {printable(str(grid.floor))}"
    yield f"{title}: {_place(grid.lower_left)} (lower left) to {_place(grid.upper_right)}"
    yield (
        f"{counted(grid.surveyed_cells, 'cell')} of {grid.cell:g} m surveyed, "
        f"with a median of {grid.median_frames:,g} frames; {grid.thin_cells:,} thin"
    )
    if grid.strays:
        yield f"Left out: {counted(grid.strays, 'frame')} far from all the rest"
    if max(len(grid.counts), len(grid.counts[0])) > _DRAWN_CELLS:
        yield "The grid is too large to draw; --json has it."
    else:
        for row in grid.counts:
            yield "  " + " ".join(_symbol(count, grid.median_frames) for count in row)
        yield "  # the median or more   + fewer   o thin, under a quarter of it   . none"
    for spot in grid.thinnest[:_LISTED_SPOTS]:
        frames = counted(spot.frames, "frame")
        yield f"Thin at {_place(spot.centre)}: {frames}, {spot.frames_around:,} around it"


def _symbol(count: int, median: float) -> str:
    return "#" if count >= median else "+" if count >= THIN_SHARE * median else "o" if count else "."


def _place(place: Place) -> str:
    return ",".join(f"{value:.12g}" for value in place.values())
