"""The flags of the commands that watch zones over a file."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from radiofix_edge.errors import SettingsError

if TYPE_CHECKING:
    from radiofix_edge.model import Model
    from radiofix_edge.zones.watch import ZoneWatch


class Zoning(NamedTuple):
    path: Path | None
    rules: dict[str, float]  # those that the user gave

    def watch(self, model: "Model", note: Callable[[str], None]) -> "ZoneWatch | None":
        if self.path is None:
            if self.rules:
                raise SettingsError("--zone-confidence and --zone-dwell need --zones FILE.geojson")
            return None
        from radiofix_edge.zones.drawing import read_drawing
        from radiofix_edge.zones.rules import Rules
        from radiofix_edge.zones.watch import ZoneWatch
        from radiofix_edge.zones.zones import Zones

        return ZoneWatch(Zones.on_site(read_drawing(self.path, note), model, note), Rules(**self.rules))


def zoning_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and hand them to the command as one argument, `zoning: Zoning`."""

    @click.option("--zones", type=Path, metavar="FILE.geojson", help="Zones to enter and leave.")
    @click.option(
        "--zone-confidence",
        "confidence",
        type=float,
        metavar="P",
        help="The probability from which a frame speaks for a crossing.  [default: 0.52]",
    )
    @click.option(
        "--zone-dwell",
        "dwell",
        type=float,
        metavar="SECONDS",
        help="How long a crossing must last.  [default: 0.75]",
    )
    @functools.wraps(command)
    def with_zoning(*args: Any, zones: Path | None, **values: Any) -> None:
        rules = {name: value for name in ("confidence", "dwell") if (value := values.pop(name)) is not None}
        command(*args, zoning=Zoning(zones, rules), **values)

    return with_zoning
