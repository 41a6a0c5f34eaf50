"""Finds what is wrong in a survey, mends it or leaves it out, and says so."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from difflib import get_close_matches

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.model.features import Features, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.names import name_key
from radiofix_training.data.cleaning.changes import find_changes, known_changes
from radiofix_training.data.cleaning.fixes import stray_fixes, stuck_fixes
from radiofix_training.data.cleaning.mending import mend
from radiofix_training.data.inputs import choose_inputs
from radiofix_training.data.survey import MIN_FRAMES, Note, Survey, check_size, make_survey

MAX_EXTENT = 1_000_000  # metres; a flat map of the site is no good beyond this

_Search = Callable[[Survey, Inputs, Links], NDArray[np.bool_]]


def clean_survey(
    frames: Iterable[Frame],
    note: Note,
    origin: tuple[float, float] | None = None,
    bearing: float = 0.0,
    unplaced: int = 0,
    aliases: Mapping[str, str] | None = None,
    changed: Mapping[str, float] | None = None,
) -> Survey:
    """As `make_survey`, and fit to train on. `changed` has the times from which receivers' readings count."""
    survey = _with_heights(make_survey(frames, note, origin, bearing, unplaced), note)
    _check_aliases(survey, aliases or {}, note)
    inputs = choose_inputs(survey.frames, aliases or {})
    links, size = Features(inputs).links(survey.frames), len(survey)
    searches: list[tuple[_Search, str]] = [
        (_repeats, "that repeat an earlier one, as when a file is given twice"),
        (stray_fixes, "with a stray position far from where they sound to be"),
        (stuck_fixes, "whose position stayed while the device moved, as when a GPS repeats its last fix"),
    ]
    for search, why in searches:
        if (is_bad := search(survey, inputs, links)).any():
            truth = msgspec.json.encode(survey.frames[int(is_bad.argmax())].truth).decode()
            reason = f"{is_bad.sum():,} {why}"
            survey, links = survey.take(~is_bad), links.take(np.flatnonzero(~is_bad))
            check_size(len(survey), reason)
            note(f"Frames left out: {reason}. The first is at {truth}.")
    _check_extent(survey)
    features = Features(inputs)
    if known := known_changes(survey, features, changed or {}):
        survey = mend(survey, features, known, note)
        check_size(len(survey), "the others were heard only by a receiver that has changed")
        links = features.links(survey.frames)
    survey = mend(survey, features, find_changes(survey, features, links), note)
    if len(survey) < size:  # the site's origin and floors may have rested on what is gone
        survey = _with_heights(make_survey(survey.frames, note, origin, bearing), lambda _: None)
    return survey


def _with_heights(survey: Survey, note: Note) -> Survey:
    if not (is_missing := np.isnan(survey.points[:, -1])).any():
        return survey
    points, plan = survey.points.copy(), np.column_stack([survey.points[:, :2], survey.floors * MAX_EXTENT])
    points[is_missing, 2] = points[~is_missing, 2][KDTree(plan[~is_missing]).query(plan[is_missing])[1]]
    note(f"Frames with no height: {is_missing.sum():,}. Each takes that of the nearest frame on its floor.")
    return replace(survey, points=points)


def _check_aliases(survey: Survey, aliases: Mapping[str, str], note: Note) -> None:
    names = (
        {name_key(each.receiver) for frame in survey.frames for each in frame.readings} if aliases else set()
    )
    for new, old in aliases.items():
        if name_key(old) not in names:
            close = "".join(
                f" Is it {each!r}?" for each in get_close_matches(name_key(old), names - {name_key(new)}, 1)
            )
            effect = (
                f"{new!r} is learnt from its own frames alone"
                if name_key(new) in names
                else "it has no effect"
            )
            note(f"--alias {new}={old}: the survey has no receiver {old!r}, so {effect}.{close}")


def _repeats(survey: Survey, inputs: Inputs, links: Links) -> NDArray[np.bool_]:
    """Without times, a standing device's frames can be alike by chance, and those stay."""
    firsts: dict[Frame, int] = {}
    rows = np.arange(len(survey))
    is_repeat = np.array([firsts.setdefault(frame, row) for row, frame in enumerate(survey.frames)]) != rows
    spots = np.unique(survey.points, axis=0, return_inverse=True)[1].ravel()
    is_lone = np.bincount(spots, ~is_repeat)[spots] == 1
    is_moving = len(firsts) >= MIN_FRAMES and is_lone.mean() > 0.5
    return np.asarray(is_repeat & (~np.isnan(survey.times) | (is_lone & is_moving)))


def _check_extent(survey: Survey) -> None:
    if survey.extent > MAX_EXTENT:
        farthest = int(np.linalg.norm(survey.points - np.median(survey.points, axis=0), axis=1).argmax())
        truth = msgspec.json.encode(survey.frames[farthest].truth).decode()
        raise InputError(
            f"the survey spans {survey.extent / 1000:,.0f} km and may span {MAX_EXTENT // 1000:,}; train a "
            f"model for each site. The farthest frame is at {truth}"
        )
    if survey.extent == 0 and len(survey.site.floors) < 2:
        raise InputError("every frame of the survey has the same position; survey at least two places")
