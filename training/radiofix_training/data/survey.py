"""Frames that carry their true position, placed in one site's metres."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.model.features import Indices
from radiofix_edge.names import floor_key
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats, Site

Note = Callable[[str], None]

MIN_FRAMES = 20  # fewer cannot be split into a part to fit and a part that calibrates a 95% radius
MAX_FRAMES = 2_000_000


@dataclass(frozen=True)
class Survey:
    site: Site
    frames: Sequence[Frame]
    points: Floats  # (frames, 2 or 3), metres
    floors: Indices  # into `site.floors`; 0 on a site without floors

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, rows: Indices | NDArray[np.bool_]) -> Self:
        rows = np.arange(len(self))[rows]
        return type(self)(self.site, [self.frames[row] for row in rows], self.points[rows], self.floors[rows])

    @property
    def times(self) -> Floats:
        """NaN where a frame has none."""
        return np.array([frame.time for frame in self.frames], float)

    @property
    def devices(self) -> Indices:
        """A number for each device; -1 where a frame has none."""
        numbers: dict[str | None, int] = {None: -1}
        return np.array(
            [numbers.setdefault(frame.device, len(numbers) - 1) for frame in self.frames], np.intp
        )

    @property
    def extent(self) -> float:
        """The diagonal of the surveyed area in metres."""
        return float(np.linalg.norm(np.ptp(self.points, axis=0)))


def make_survey(
    frames: Iterable[Frame],
    note: Note,
    origin: tuple[float, float] | None = None,
    bearing: float = 0.0,
    unplaced: int = 0,
) -> Survey:
    """`origin` and `bearing` put a site that was surveyed in metres on the globe.

    `unplaced` frames were left out already. A point's height is NaN where its frame has none.
    """
    check_origin(origin)
    usable: list[Frame] = []
    left_out = Counter({"with no position": unplaced})
    for frame in frames:
        if not is_placed(frame):
            left_out["with no position"] += 1
        elif not frame.readings:
            left_out["with no reading"] += 1
        elif len(usable) == MAX_FRAMES:
            raise InputError(f"the survey has over {MAX_FRAMES:,} frames; thin it out")
        else:
            usable.append(frame)
    for why, is_usable in _conventions(usable, origin):
        kept = [frame for frame in usable if frame.truth and is_usable(frame.truth)]
        left_out[why], usable = len(usable) - len(kept), kept
    reasons = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    check_size(len(usable), reasons)
    if reasons:
        note(f"Frames left out: {reasons}.")
    truths = [frame.truth for frame in usable if frame.truth]
    site = site_of(truths, origin, bearing)
    points = true_points(site, truths)
    floors = np.array([site.floor_number(truth.floor) or 0 for truth in truths], np.intp)
    return Survey(site, usable, points, floors)


def check_size(frames: int, reasons: str) -> None:
    """`reasons` says which were left out."""
    if frames < MIN_FRAMES:
        raise InputError(
            f"the survey has {frames} usable frames{f' ({reasons})' if reasons else ''} and needs "
            f"{MIN_FRAMES}, each with a reading and either latitude and longitude or x and y. "
            "With fewer, it needs the places of three receivers: give --receiver-positions"
        )


def _conventions(
    frames: Sequence[Frame], origin: tuple[float, float] | None
) -> Iterator[tuple[str, Callable[[Truth], bool]]]:
    """What most frames keep to, and how to name the others."""
    truths = [frame.truth for frame in frames if frame.truth]
    if origin is None and sum(map(_in_metres, truths)) >= sum(map(_in_degrees, truths)):
        yield "in degrees, where most are in x and y (--origin and --bearing would join them)", _in_metres
    elif origin is None:
        yield "in x and y, where most are in degrees (--origin and --bearing would join them)", _in_degrees
    missing = sum(truth.floor is None for truth in truths)
    if missing and len(_floors(truths)) > 1:
        if 2 * missing > len(truths):
            raise InputError(
                f"{missing:,} of {len(truths):,} frames have no floor; give every frame one, or none"
            )
        yield "with no floor", lambda truth: truth.floor is not None


def _floors(truths: Sequence[Truth]) -> tuple[int | str, ...]:
    """Of two spellings of one floor, the number is kept."""
    given = sorted(
        {truth.floor for truth in truths if truth.floor is not None}, key=lambda f: (isinstance(f, str), f)
    )
    spellings: dict[str, int | str] = {}
    for floor in given:
        spellings.setdefault(floor_key(floor), floor)
    return tuple(spellings.values())


def is_placed(frame: Frame) -> bool:
    return frame.truth is not None and (_in_degrees(frame.truth) or _in_metres(frame.truth))


def _in_degrees(truth: Truth) -> bool:
    return truth.latitude is not None and truth.longitude is not None


def _in_metres(truth: Truth) -> bool:
    return truth.x is not None and truth.y is not None


def check_origin(origin: tuple[float, float] | None) -> None:
    if origin is not None and not (abs(origin[0]) < 90 and abs(origin[1]) <= 180):
        raise SettingsError(f"--origin {origin[0]},{origin[1]}: give degrees, as in 51.2194,4.4025")


def site_of(truths: Sequence[Truth], origin: tuple[float, float] | None, bearing: float) -> Site:
    check_origin(origin)
    named = _floors(truths)
    planar = sum(map(_in_metres, truths))
    if planar == len(truths) or (planar and origin is not None):
        has_height = 2 * sum(truth.z is not None for truth in truths) >= len(truths)
        return Site(planar=True, origin=origin, bearing=bearing, has_height=has_height, floors=named)
    if not all(map(_in_degrees, truths)):
        raise InputError("the survey mixes degrees with x and y; give --origin and --bearing to join them")
    if origin is not None:
        raise InputError("--origin is for a survey in x and y, and this one is in degrees")
    degrees = np.array([(truth.latitude, truth.longitude) for truth in truths], float)
    # Surveyed values, as the mean of longitudes either side of the date line is far from both.
    latitude, longitude = np.quantile(degrees, 0.5, axis=0, method="lower").tolist()
    return Site(planar=False, origin=(latitude, longitude), floors=named)
