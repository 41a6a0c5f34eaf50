"""Loading a model, and locating frames with it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

import numpy as np

from radiofix.reading import ALWAYS, Period, Source, frames_in, is_dataframe, silent
from radiofix_edge.answer import NoFix, Position
from radiofix_edge.errors import SettingsError
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.files.order import TimeOrder
from radiofix_edge.files.reader import Note
from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.locator.batches import batches
from radiofix_edge.locator.self_test import self_test
from radiofix_edge.locator.tracking import check_speed
from radiofix_edge.model import Model
from radiofix_edge.model.features import Features
from radiofix_edge.outputs.writers import Layout
from radiofix_edge.outputs.zoned import with_zones
from radiofix_edge.zones.drawing import read_drawing
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.watch import ZoneWatch
from radiofix_edge.zones.zones import Zones

if TYPE_CHECKING:
    import pandas

FilePath = str | os.PathLike[str]


class LocateKeywords(ReadKeywords, total=False):
    """The flags that `locate` and `evaluate` share."""

    tracking: bool
    speed: float | None
    aliases: Mapping[str, str]
    zones: FilePath | None
    zone_confidence: float | None
    zone_dwell: float | None
    note: Note


def load(path: FilePath) -> Model:
    """The model in a file, checked and tested."""
    model = Model.load(path)
    self_test(model, os.fspath(path))
    return model


@overload
def locate(  # type: ignore[overload-overlap]
    model: Model | FilePath, frames: "pandas.DataFrame", **keywords: Unpack[LocateKeywords]
) -> "pandas.DataFrame": ...
@overload
def locate(
    model: Model | FilePath, frames: Source, **keywords: Unpack[LocateKeywords]
) -> list[Position | NoFix]: ...
def locate(
    model: Model | FilePath, frames: Source, **keywords: Unpack[LocateKeywords]
) -> "pandas.DataFrame | list[Position | NoFix]":
    """A position or a no-fix for each frame, in their order. A DataFrame gives a DataFrame.

    The keywords are the flags of `radiofix locate`, such as `tracking=False` or `zones="zones.geojson"`.
    """
    run = Run(model, **keywords)
    ordered = run.read(frames)
    messages = [message for batch in run.messages(ordered) for message in batch]
    if ordered.rows:
        messages = [messages[rank] for rank in np.argsort(ordered.rows)]
    if is_dataframe(frames):
        from radiofix.dataframes import as_dataframe

        return as_dataframe(messages, run.layout, frames)
    return messages


class Run:
    """One pass of frames through a model and the zones, a batch at a time."""

    def __init__(
        self,
        model: Model | FilePath,
        *,
        tracking: bool = True,
        speed: float | None = None,
        aliases: Mapping[str, str] | None = None,
        zones: FilePath | None = None,
        zone_confidence: float | None = None,
        zone_dwell: float | None = None,
        note: Note = silent,
        **reading: Unpack[ReadKeywords],
    ) -> None:
        check_speed(speed)
        self.model = model if isinstance(model, Model) else load(model)
        self.locator = Locator(self.model, tracking=tracking, speed=speed, aliases=aliases)
        for new, old in (aliases or {}).items():
            if Features(self.model.manifest.inputs).column(old) is None:
                note(f"--alias {new}={old}: the model has no receiver {old!r}, so it has no effect.")
        self.note, self._reading = note, ReadOptions.of(reading)
        self.watch = None
        if zones is not None:
            placed = Zones.on_site(read_drawing(Path(zones), note), self.model, note)
            self.watch = ZoneWatch(placed, Rules.given(zone_confidence, zone_dwell))
        elif zone_confidence is not None or zone_dwell is not None:
            raise SettingsError("--zone-confidence and --zone-dwell need --zones FILE.geojson")
        self.layout = Layout(self.model.manifest.site, self.watch is not None)

    def read(self, source: Source, period: Period = ALWAYS) -> TimeOrder:
        return TimeOrder(frames_in(source, self._reading, self.note, period))

    def read_as_given(self, source: Source) -> Iterator[Frame]:
        return frames_in(source, self._reading, self.note)

    def messages(
        self, frames: Iterable[Frame], must_wait: Callable[[], bool] = lambda: False
    ) -> Iterator[list[Position | NoFix]]:
        """A batch ends early when `must_wait` says that the next frame is not there yet."""
        nameless = 0
        for batch in batches(frames, must_wait):
            answers = self.locator.locate(batch, beliefs=self.watch is not None)
            messages = [answer.message for answer in answers]
            if self.watch:
                messages = list(map(with_zones, messages, self.watch.observe(batch, answers)))
                nameless += sum(frame.device is None for frame in batch)
            yield messages
        if nameless:
            self.note(
                f"Frames that name no device enter no zone: {nameless:,}. Add a device column or field."
            )
