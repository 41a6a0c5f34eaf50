"""Frames that carry their true position, placed in one site's metres."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats, Site

Note = Callable[[str], None]

MIN_FRAMES = 20  # fewer cannot be split into a part to fit and a part that calibrates a 95% radius
MAX_FRAMES = 2_000_000
MAX_EXTENT = 1_000_000  # metres; a flat map of the site is no good beyond this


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

    `unplaced` frames were left out already.
    """
    usable: list[Frame] = []
    truths: list[Truth] = []
    silent = 0
    for frame in frames:
        if frame.truth is None or not is_placed(frame):
            unplaced += 1
        elif not frame.readings:
            silent += 1
        elif len(usable) == MAX_FRAMES:
            raise InputError(f"the survey has over {MAX_FRAMES:,} frames; thin it out")
        else:
            usable.append(frame)
            truths.append(frame.truth)
    left_out = ", ".join(
        f"{count:,} {why}"
        for count, why in ((unplaced, "with no position"), (silent, "with no reading"))
        if count
    )
    if len(usable) < MIN_FRAMES:
        raise InputError(
            f"the survey has {len(usable)} usable frames{f' ({left_out})' if left_out else ''} and needs "
            f"{MIN_FRAMES}, each with a reading and either latitude and longitude or x and y. "
            "With fewer, it needs the places of three receivers: give --receiver-positions"
        )
    if left_out:
        note(f"Frames left out: {left_out}.")
    site = site_of(truths, origin, bearing)
    survey = Survey(site, usable, true_points(site, truths), _floor_numbers(site, truths))
    if survey.extent > MAX_EXTENT:
        stray = truths[int(np.linalg.norm(survey.points - np.median(survey.points, axis=0), axis=1).argmax())]
        raise InputError(
            f"the survey spans {survey.extent / 1000:,.0f} km and may span {MAX_EXTENT // 1000:,}; "
            f"remove stray positions such as {msgspec.json.encode(stray).decode()}"
        )
    if survey.extent == 0 and len(site.floors) < 2:
        raise InputError("every frame of the survey has the same position; survey at least two places")
    return survey


def true_points(site: Site, truths: Sequence[Truth | None]) -> Floats:
    """Each truth in the site's metres, with NaN for what it does not say."""
    fields = [
        (None,) * 5 if truth is None else (truth.x, truth.y, truth.z, truth.latitude, truth.longitude)
        for truth in truths
    ]
    table = np.array(fields, float).reshape(-1, 5)
    if site.origin is not None:
        converted = np.isnan(table[:, 0]) if site.planar else slice(None)
        table[converted, :2] = site.to_metres(table[converted, 3], table[converted, 4])
    return table[:, : 3 if site.has_height else 2]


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
    floors = {truth.floor for truth in truths}
    if None in floors and len(floors) > 1:
        missing = sum(truth.floor is None for truth in truths)
        raise InputError(
            f"{missing:,} of {len(truths):,} frames have no floor; give every frame one, or none"
        )
    named = tuple(
        sorted((floor for floor in floors if floor is not None), key=lambda f: (isinstance(f, str), f))
    )
    planar = sum(map(_in_metres, truths))
    if planar == len(truths) or (planar and origin is not None):
        has_height = all(truth.z is not None for truth in truths)
        return Site(planar=True, origin=origin, bearing=bearing, has_height=has_height, floors=named)
    if not all(map(_in_degrees, truths)):
        raise InputError("the survey mixes degrees with x and y; give --origin and --bearing to join them")
    if origin is not None:
        raise InputError("--origin is for a survey in x and y, and this one is in degrees")
    degrees = np.array([(truth.latitude, truth.longitude) for truth in truths], float)
    # Surveyed values, as the mean of longitudes either side of the date line is far from both.
    latitude, longitude = np.quantile(degrees, 0.5, axis=0, method="lower").tolist()
    return Site(planar=False, origin=(latitude, longitude), floors=named)


def _floor_numbers(site: Site, truths: Sequence[Truth]) -> Indices:
    numbers: dict[int | str | None, int] = {floor: number for number, floor in enumerate(site.floors)}
    return np.array([numbers.get(truth.floor, 0) for truth in truths], np.intp)
