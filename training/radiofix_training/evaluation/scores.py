"""A model's errors on frames with known positions, through the code the gateway runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.answer import Answer, NoFix, Position
from radiofix_edge.frame import Frame
from radiofix_edge.names import floor_key
from radiofix_edge.scoring import position_errors, true_points
from radiofix_edge.site import Floats, Site


@dataclass(frozen=True)
class Scores:
    """A row per frame that has a true position. Errors and radii are NaN for a no-fix."""

    truth: Floats  # in the site's metres
    floors: NDArray[np.int16]  # the true one's index in `Site.floors`; -1 if it is not there
    receivers: NDArray[np.int32]
    errors: Floats
    radius68: Floats
    radius95: Floats
    right_floor: NDArray[np.float32]  # 1 or 0; NaN unless both the truth and the fix have a floor
    no_fixes: Counter[str]  # by reason

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in vars(parts[0])
            if name != "no_fixes"
        }
        return cls(**arrays, no_fixes=sum((part.no_fixes for part in parts), Counter[str]()))

    def __len__(self) -> int:
        return len(self.errors)

    @property
    def fixed(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.errors)

    def coverage(self, radii: Floats) -> float:
        return float(np.mean((self.errors <= radii)[self.fixed]))

    def tighter_half_mean(self) -> float:
        """The mean error of the half of the fixes with the smallest radius68."""
        order = np.argsort(self.radius68, kind="stable")
        return float(self.errors[order[: (self.fixed.sum() + 1) // 2]].mean())

    def floor_accuracy(self) -> float | None:
        judged = self.right_floor[~np.isnan(self.right_floor)]
        return float(judged.mean(dtype=float)) if len(judged) else None


def true_floors(site: Site, frames: Sequence[Frame]) -> NDArray[np.int16]:
    numbers = (site.floor_number(frame.truth.floor if frame.truth else None) for frame in frames)
    return np.array([-1 if number is None else number for number in numbers], np.int16)


def score(site: Site, frames: Sequence[Frame], answers: Sequence[Answer]) -> Scores:
    truth = true_points(site, [frame.truth for frame in frames])
    known = np.flatnonzero(~np.isnan(truth[:, 0])).tolist()
    frames, answers, truth = [frames[row] for row in known], [answers[row] for row in known], truth[known]
    fixes = [answer.message if isinstance(answer.message, Position) else None for answer in answers]
    radii = np.array([(fix.radius68, fix.radius95) if fix else (None, None) for fix in fixes], float)
    radius68, radius95 = radii.reshape(-1, 2).T
    return Scores(
        truth=truth,
        floors=true_floors(site, frames),
        receivers=np.array([answer.message.receivers for answer in answers], np.int32),
        errors=position_errors(site, truth, fixes),
        radius68=radius68,
        radius95=radius95,
        right_floor=np.array([_right_floor(*each) for each in zip(frames, fixes, strict=True)], np.float32),
        no_fixes=Counter(answer.message.reason for answer in answers if isinstance(answer.message, NoFix)),
    )


def _right_floor(frame: Frame, fix: Position | None) -> bool | None:
    if fix is None or fix.floor is None or frame.truth is None or frame.truth.floor is None:
        return None
    return floor_key(fix.floor) == floor_key(frame.truth.floor)
