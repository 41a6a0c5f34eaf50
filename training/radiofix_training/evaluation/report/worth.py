"""What each receiver is worth: how much worse the fixes are without it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.model.features import Features
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats
from radiofix_training.evaluation.figures import score_stream

_SAMPLED_FRAMES = 4000
_COPIES = 24_000  # frames located again, shared among the receivers
_FEWEST_COPIES = 8  # for each receiver


class Sample:
    """An even sample of a stream's frames with a truth, in bounded memory."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []

    def passing(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        rng, seen = random.Random(0), 0
        for frame in frames:
            if frame.truth is not None:
                seen += 1
                if seen <= _SAMPLED_FRAMES:
                    self.frames.append(frame)
                elif (slot := rng.randrange(seen)) < _SAMPLED_FRAMES:
                    self.frames[slot] = frame
            yield frame
        rng.shuffle(self.frames)


class Worth(NamedTuple):
    """Shares and means are over all the sampled frames that have a fix."""

    name: str
    heard: float  # the share of frames that it is in
    added_error: float  # metres that the mean error grows by without it
    margin: float | None  # two standard errors of that; None from a single frame
    lost: float  # the share of frames with no fix without it


class Worths(NamedTuple):
    frames: int
    mean_error: float  # with every receiver, and no tracking
    receivers: list[Worth]  # the most valuable first


def receiver_worths(model: Model, frames: Sequence[Frame], aliases: Mapping[str, str]) -> Worths | None:
    """Only the frames that a receiver is in can change, so only some of those are located again.

    `frames` are in random order. None if none of them has a fix.
    """
    locator, features = (
        Locator(model, tracking=False, aliases=aliases, watching=False),
        Features(model.manifest.inputs, aliases),
    )
    unplaced = np.isnan(true_points(model.manifest.site, [frame.truth for frame in frames])[:, 0])
    frames = [replace(frame, device=None) for frame in compress(frames, ~unplaced)]
    errors = score_stream(locator, frames).errors
    frames = list(compress(frames, ~np.isnan(errors)))
    errors = errors[~np.isnan(errors)]
    if not frames:
        return None
    columns = [[features.column(reading.receiver) for reading in frame.readings] for frame in frames]
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row, heard in enumerate(columns):
        for column in set(heard):
            if column is not None:
                rows_of[column].append(row)

    def without(column: int, row: int) -> Frame:
        pairs = zip(frames[row].readings, columns[row], strict=True)
        return replace(frames[row], readings=tuple([reading for reading, its in pairs if its != column]))

    names = [receiver.name for receiver in model.manifest.inputs.receivers]
    worths, copies_left = [], _COPIES
    for done, (column, rows) in enumerate(sorted(rows_of.items(), key=lambda item: (len(item[1]), item[0]))):
        tried = rows[: max(copies_left // (len(rows_of) - done), _FEWEST_COPIES)]
        copies_left -= len(tried)
        growth = score_stream(locator, (without(column, row) for row in tried)).errors - errors[tried]
        worths.append(_worth(names[column], len(rows) / len(frames), growth))
    mean = float(errors.mean())
    worths.sort(key=lambda worth: -worth.added_error - worth.lost * mean)  # a lost fix counts as a mean error
    return Worths(len(frames), mean, worths)


def _worth(name: str, heard: float, growth: Floats) -> Worth:
    lost = float(np.isnan(growth).mean())
    growth = np.nan_to_num(growth)
    margin = 2 * heard * float(growth.std(ddof=1)) / len(growth) ** 0.5 if len(growth) > 1 else None
    return Worth(name, heard, heard * float(growth.mean()), margin, heard * lost)
