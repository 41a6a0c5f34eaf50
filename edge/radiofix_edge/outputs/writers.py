"""The formats of `locate`. Each writes a batch at a time, and ends its document even after a fault."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import BinaryIO, NamedTuple

import msgspec

from radiofix_edge.answer import NoFix, Position
from radiofix_edge.files.tables.writing import start_table, text_cell
from radiofix_edge.outputs.geojson import feature
from radiofix_edge.outputs.gpx import gpx_tracks
from radiofix_edge.site import Site

_BATCH = 1000

Messages = Sequence[Position | NoFix]
Write = Callable[[Messages], object]


class Layout(NamedTuple):
    """What decides the columns."""

    site: Site
    zones: bool
    names_zones: bool = False  # it has the likeliest, even without `zones`

    @property
    def columns(self) -> list[str]:
        site = self.site
        return [
            *("device", "time", "counter"),
            *("latitude", "longitude") * (site.origin is not None),
            *("x", "y") * site.planar,
            *("z",) * site.has_height,
            *("floor",) * bool(site.floors),
            *("radius68", "radius95", "receivers", "model", "reason"),
            *("zones", "events") * self.zones,
            *("outside", "name", "late"),
            *("floor_probability",) * bool(site.floors),
            *("likeliest_zone",) * (self.zones or self.names_zones),
        ]


@contextmanager
def _json_lines(file: BinaryIO, _: Layout) -> Iterator[Write]:
    encoder = msgspec.json.Encoder()
    yield lambda messages: file.write(encoder.encode_lines(messages))


@contextmanager
def _csv(file: BinaryIO, layout: Layout) -> Iterator[Write]:
    columns = layout.columns
    write_rows = start_table(file, columns)
    yield lambda messages: write_rows(
        [_cell(column, getattr(message, column, None)) for column in columns] for message in messages
    )


def _cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else None
    if isinstance(value, tuple):
        value = " | ".join(map(str, value)) or None
    return text_cell(value) if isinstance(value, str) and column != "time" else value


@contextmanager
def _geojson(file: BinaryIO, _: Layout) -> Iterator[Write]:
    separator = b"\n"

    def write(messages: Messages) -> None:
        nonlocal separator
        if messages:
            file.write(separator + b",\n".join([msgspec.json.encode(feature(each)) for each in messages]))
            separator = b",\n"

    file.write(b'{"type":"FeatureCollection","features":[')
    try:
        yield write
    finally:
        file.write(b"\n]}\n")


WRITERS: dict[str, Callable[[BinaryIO, Layout], AbstractContextManager[Write]]] = {
    "jsonl": _json_lines,
    "csv": _csv,
    "geojson": _geojson,
    "gpx": lambda file, layout: gpx_tracks(file, layout.site),
}


def write_positions(file: BinaryIO, form: str, positions: Iterator[Position]) -> None:
    """For positions whose site is not known. The first ones decide the columns."""
    batch = list(islice(positions, _BATCH))
    has = {key for key in ("latitude", "x", "z", "floor") for each in batch if getattr(each, key) is not None}
    origin = (0.0, 0.0) if "latitude" in has or not batch else None
    site = Site("x" in has, origin, has_height="z" in has, floors=(0,) * ("floor" in has))
    with WRITERS[form](file, Layout(site, zones=False, names_zones=True)) as write:
        while batch:
            write(batch)
            batch = list(islice(positions, _BATCH))
