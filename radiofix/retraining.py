"""Trains from the survey database, and publishes the model if it is clearly better than the active one."""

import dataclasses
import math
import time
from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import msgspec
from msgspec.structs import replace

from radiofix.reading import silent
from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.locator.health import Change
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import PHYSICAL
from radiofix_edge.names import name_key
from radiofix_edge.times import parse_time
from radiofix_gateway.models.folder import ModelFolder, OtherSiteError, Version
from radiofix_gateway.survey.store import Selection, SurveyStore
from radiofix_gateway.survey.traffic import HOUR
from radiofix_gateway.survey.trainings import Training
from radiofix_training.data.moves import in_time_order
from radiofix_training.data.survey import is_placed, make_survey
from radiofix_training.data.traffic import ENOUGH_TRAFFIC
from radiofix_training.evaluation.contest import contest, held_out, lost_ground
from radiofix_training.evaluation.drift import Drift, find_drift
from radiofix_training.job import Job

_ENOUGH = 30  # new frames with a true position
_MOST_RECENT, _MOST_OLDER = 20_000, 40_000  # frames
_MAJOR = 0.03  # the share of the strong links; frames from before such a receiver changed are no fair test


class _NothingError(Exception):
    """Why no model is published."""


class _Better(msgspec.Struct):
    model: Model
    why: str
    changed: dict[str, float] = {}
    gone: list[str] = []


class Retraining:
    """It changes the folder in one step at the end, so it may be killed at any time."""

    def __init__(self, store: SurveyStore, folder: ModelFolder, job: Job) -> None:
        self._store, self._folder = store, folder
        self._job = dataclasses.replace(job, places={**store.receivers.all(), **job.places})
        self._version = self._active_version()
        self._newest, self._traffic = store.newest(), store.traffic.frames()

    def run(self) -> str:
        """What was done, and why."""
        try:
            better = self._successor(self._version) if self._version else self._first()
            if self._active_version() != self._version:
                raise _NothingError("another version was made active meanwhile")
            if self._version and better.model.id in (each.id for each in self._folder.index().versions):
                raise _NothingError("the frames give a version that was published before")
            record = Training(self._newest, self._newest, better.changed, better.gone)
            self._store.trainings.keep(better.model.id, record)
            version, _ = self._folder.publish(better.model, time.time(), f"retrain: {better.why}")
        except (_NothingError, InputError, OtherSiteError) as reason:
            return f"Nothing is published: {reason}."
        return f"Published {version}, which is now active: {better.why}."

    def _active_version(self) -> Version | None:
        return self._folder.index().active if self._folder.has_index else None

    @cached_property
    def _stored(self) -> dict[int, Frame]:
        """By id. The older ones are thinned, so that a year of GPS trackers still fits a Pi."""
        selection = Selection(up_to=self._newest)
        older = self._store.count(selection) - _MOST_RECENT
        step = max(math.ceil(older / _MOST_OLDER), 1)
        rows = enumerate(self._store.numbered(selection))
        return dict(each for row, each in rows if row >= older or row % step == 0)

    def _first(self) -> _Better:
        frames = [*self._stored.values(), *self._traffic]
        if len(frames) < ENOUGH_TRAFFIC and not any(map(is_placed, frames)):
            raise _NothingError(
                f"a first model takes a survey, or {ENOUGH_TRAFFIC} frames whose gateways say where they "
                f"stand, and the database has {len(frames)} frames"
            )
        return _Better(self._job.run(frames), "it is the first model")

    def _successor(self, version: Version) -> _Better:
        active = Model(self._folder.read(version), str(version))
        record = self._store.trainings.of(active.id) or Training(self._newest)
        try:
            if self._newest <= record.tried:
                raise _NothingError("there is no new frame with a true position")
            return self._from_truth(active, version, record)
        except (_NothingError, InputError) as reason:
            self._store.trainings.keep(active.id, replace(record, tried=self._newest))
            fitted = active.manifest.fitted_to
            since = ((fitted.newest or 0) if fitted else 0) - HOUR
            traffic = [each for each in self._traffic if (each.time or 0) > since]
            drift = find_drift(active, traffic, self._job.aliases)
            moved = [name for name, change in drift.changes.items() if change.kind == "moved"]
            if active.manifest.method == PHYSICAL and (names := ", ".join(moved + drift.unknown)):
                frames = [*self._stored.values(), *self._traffic]
                why = f"the active model rests on the receivers' places, and lacks today's of {names}"
                return _Better(self._like(active, frames).run(frames), why)
            hint = f". Receiver {moved[0]} has moved, and new true positions would mend that" if moved else ""
            raise _NothingError(f"{reason}{hint}") from None

    def _from_truth(self, active: Model, version: Version, record: Training) -> _Better:
        frames = list(self._stored.values())
        recent, caveat = self._recent(active, version, record, frames)
        if active.manifest.method != PHYSICAL and (lost := lost_ground(active, frames)):
            raise _NothingError(lost)
        drift = find_drift(active, recent, self._job.aliases)
        changed, gone = _outdated(record, drift, recent)
        if gone:
            self._job.note(f"Receivers left out, as they are no longer heard: {', '.join(gone)}.")
        job = dataclasses.replace(self._like(active, frames), changed=changed)
        start = max((drift.rows[name] for name, each in drift.changes.items() if _is_major(each)), default=0)
        if len(recent) - start < _ENOUGH:
            raise _NothingError(f"a receiver has just changed; it takes {_ENOUGH} true positions since then")

        tested = make_survey(recent[start:], silent, job.origin, job.bearing)
        held = set(map(id, compress(tested.frames, held_out(tested))))
        trial = dataclasses.replace(job, note=silent, summary=silent)
        new = trial.run(_without(gone, (each for each in frames + self._traffic if id(each) not in held)))
        verdict = contest(active, new, recent, [id(each) in held for each in recent], job.aliases)
        if not verdict.is_better:
            raise _NothingError(verdict.text + caveat)
        return _Better(job.run(_without(gone, frames + self._traffic)), verdict.text + caveat, changed, gone)

    def _recent(
        self, active: Model, version: Version, record: Training, frames: list[Frame]
    ) -> tuple[list[Frame], str]:
        """Frames with truth that the active model was not fitted to, in time order, and any doubt of that."""
        fitted, later = (
            active.manifest.fitted_to,
            [each for row, each in self._stored.items() if row > record.known],
        )
        horizon = (fitted.newest or 0) if fitted else parse_time(version.published)
        unseen = [each for each in frames if (each.time or 0) > horizon]
        unseen, caveat = [each for each in later if each.time is None] + unseen, ""
        placed = sum(map(is_placed, frames))
        if sum(map(is_placed, unseen)) < _ENOUGH <= placed - (fitted.frames if fitted else 0):
            unseen, caveat = (
                later or frames,
                " (the active one may have been fitted to them, which favours it)",
            )
        unseen = [each for each in (unseen[row] for row in in_time_order(unseen)) if is_placed(each)]
        if len(unseen) < _ENOUGH:
            raise _NothingError(f"it takes {_ENOUGH} new frames with a true position, and has {len(unseen)}")
        return unseen[-_MOST_RECENT:], caveat

    def _like(self, active: Model, frames: list[Frame]) -> Job:
        """With what the user gave the active model's training, unless it is given anew."""
        job, site, inputs = self._job, active.manifest.site, active.manifest.inputs
        places = {
            name_key(each.name): each.place
            for each in inputs.receivers
            if each.place and (each.place.latitude, each.place.longitude) != each.reported
        }
        is_in_metres = any(each.truth and each.truth.x is not None for each in frames)
        if job.origin is None and site.planar and is_in_metres:
            job = dataclasses.replace(job, origin=site.origin, bearing=site.bearing)
        return dataclasses.replace(
            job, places={**places, **job.places}, aliases={**inputs.aliases, **job.aliases}
        )


def _is_major(change: Change) -> bool:
    return change.kind != "silent" and change.lost >= _MAJOR


def _outdated(record: Training, drift: Drift, recent: list[Frame]) -> tuple[dict[str, float], list[str]]:
    """`Training.changed` and `Training.gone`, for the next model."""
    heard = {name_key(each.receiver) for frame in recent for each in frame.readings}
    changed, gone = dict(record.changed), [name for name in record.gone if name_key(name) not in heard]
    for name, change in drift.changes.items():
        if change.kind == "silent":
            gone.append(name)
        elif change.kind == "shifted" and (since := recent[drift.rows[name]].time):
            changed[name] = since
    return changed, gone


def _without(receivers: list[str], frames: Iterable[Frame]) -> Iterable[Frame]:
    keys = set(map(name_key, receivers))
    for frame in frames:
        kept = tuple(each for each in frame.readings if name_key(each.receiver) not in keys)
        yield frame if len(kept) == len(frame.readings) else replace(frame, readings=kept)
