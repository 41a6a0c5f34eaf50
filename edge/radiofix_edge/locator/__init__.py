"""Frames in, answers out: the one path that `locate`, `evaluate` and the service share."""

import math
from collections.abc import Iterator, Mapping, Sequence

import msgspec
import numpy as np

from radiofix_edge.answer import Answer
from radiofix_edge.frame import Frame
from radiofix_edge.locator import messages, outside, windows
from radiofix_edge.locator.devices import Device, Devices
from radiofix_edge.locator.fixes import Fix, Fixer
from radiofix_edge.locator.health import ReceiverHealth, ReceiverWatch
from radiofix_edge.locator.outside import Elsewhere
from radiofix_edge.locator.power import Power, is_free, stated_offset
from radiofix_edge.locator.standing import Standing
from radiofix_edge.locator.tracking import Track
from radiofix_edge.model import Model
from radiofix_edge.model.area import AreaMap
from radiofix_edge.model.features import Array, Features, Links
from radiofix_edge.timeline import Timeline, Timing

_BATCH = 128  # frames; their scores stay in the processor's cache
_LIKELY = 0.5
_AT_HOME = 4  # frames plainly inside, after which a device is known not to be a quiet one


class _Step(msgspec.Struct, gc=False):
    """One frame on its way to an answer."""

    frame: Frame  # dated by its device's clock
    timing: Timing
    device: Device
    is_remembered: bool  # it may draw on its device's earlier frames
    steadied: Frame  # the same, or with the mean levels of a stay
    history: windows.History = ()
    is_still: bool = False  # the device has not moved for a while
    was_moved: bool = False  # it has just been taken from where it stood
    lowered: float = 0.0  # dB by which ADR turned it down during the stay that has just ended
    is_free: bool = False  # its power is inferred
    learnt_offset: float = 0.0  # the device's, when it was fixed
    evidence: float = 0.0  # nats, for being outside
    pull: float = 0.0  # towards the place outside
    scores_outside: Array | None = None
    outside: float | None = None  # the chance
    elsewhere: Elsewhere | None = None


class Locator:
    """Answers do not depend on how the frames are divided between calls."""

    def __init__(
        self,
        model: Model,
        *,
        tracking: bool = True,
        speed: float | None = None,
        aliases: Mapping[str, str] | None = None,
        watching: bool = True,
    ) -> None:
        """`speed`, in metres a second, overrules how fast the model assumes that devices move.

        Without `watching`, every receiver is taken to be as it was surveyed.
        """
        self.model = model
        self._manifest = manifest = model.manifest
        self._features = Features(manifest.inputs, aliases)
        self._fixer = Fixer(model, self._features)
        self._area = (
            AreaMap(manifest.area, model.tables.area) if manifest.area and model.tables.area else None
        )
        self._watch = ReceiverWatch(model, self._features) if watching else None
        self._timeline, self._devices, self._tracking = Timeline(), Devices(), tracking
        self._motion = manifest.motion
        if self._motion and speed:
            self._motion = msgspec.structs.replace(self._motion, speed=speed)
        self._strangeness_limit = manifest.strangeness_limit or math.inf

    def knows(self, receiver: str) -> bool:
        return self._features.column(receiver) is not None

    def receiver_health(self) -> ReceiverHealth:
        return self._watch.report() if self._watch else ReceiverHealth()

    def locate(
        self, frames: Sequence[Frame], *, beliefs: bool = False, timings: Sequence[Timing] | None = None
    ) -> list[Answer]:
        """An answer for each frame, in order. `timings` are for a caller that keeps its own `Timeline`."""
        return [self._answer(step, fix, beliefs) for step, fix in self._fixed(frames, timings)]

    def forget(self, device: str) -> None:
        self._devices.forget(device)

    def fixes(self, frames: Sequence[Frame]) -> list[Fix]:
        """On surveyed ground, before tracking and rounding, for calibration."""
        return [fix for _, fix in self._fixed(frames)]

    def _fixed(
        self, frames: Sequence[Frame], timings: Sequence[Timing] | None = None
    ) -> Iterator[tuple[_Step, Fix]]:
        timings = timings or list(map(self._timeline.judge, frames))
        start = 0
        while batch := frames[start : start + _BATCH]:
            links = self._watched(batch)
            steps = list(map(self._begin, batch, timings[start : start + _BATCH], links.counts().tolist()))
            start += links.frames
            if any(step.steadied is not step.frame for step in steps):
                links = self._features.links([step.steadied for step in steps])
            fixes = self._fix(steps, links)
            for row in range(len(steps)):
                self._learn(steps, fixes, row)
            doubtful = [step for step in steps if (step.outside or 0) > outside.NEGLIGIBLE]
            if self._area and doubtful:
                scores = [step.scores_outside for step in doubtful if step.scores_outside is not None]
                for step, place in zip(
                    doubtful, outside.elsewheres(self.model, self._area, scores), strict=True
                ):
                    step.elsewhere = place
            yield from zip(steps, fixes, strict=True)

    def _watched(self, batch: Sequence[Frame]) -> Links:
        """Of as many of the frames as the same receivers are discounted for."""
        links = self._features.links(batch)
        if self._watch is None:
            return links
        believed = self._watch.map.is_believed
        links = links.between(0, self._watch.take(batch, links))
        if (coarse := self._watch.map).is_believed is not believed:
            self._fixer.coarse_map = None if coarse.is_believed.all() else coarse
            if self._area:
                self._area.believe_only(coarse.is_believed)
        return links

    def _begin(self, frame: Frame, timing: Timing, receivers: int) -> _Step:
        if timing.forgotten:
            self.forget(timing.forgotten)
        if timing.clock != frame.time:
            frame = msgspec.structs.replace(frame, time=timing.clock)
        device, window = self._devices.recall(frame.device), self._manifest.inputs.window
        is_heard = receivers > 0 and frame.device is not None and timing.order != "late"
        step = _Step(frame, timing, device, self._tracking and is_heard, frame)
        step.is_free = self._area is not None and is_free(frame)
        if self._manifest.averages_standing and step.is_remembered and frame.time is not None:
            if device.standing:
                lowered = device.standing.lowered
                step.steadied = device.standing.steadied(frame, step.is_free)
                step.lowered = 0.0 if device.standing.lowered or device.standing.is_still else lowered
                step.is_still, step.was_moved = device.standing.is_still, device.standing.was_moved
            else:
                device.standing = Standing(frame)
        if window:
            step.history = windows.advance(window, device.history if is_heard else (), step.steadied)
            if is_heard:
                device.history = step.history
        return step

    def _fix(self, steps: list[_Step], links: Links) -> list[Fix]:
        """The area map judges each frame and infers its power, and then the network places it."""
        offsets, surveyed_power = [], self._manifest.power
        for step in steps:
            step.learnt_offset = 0.0 if step.is_free else step.device.offset.decibels
            offsets.append(step.learnt_offset + stated_offset(step.frame, surveyed_power))
        if self._area:
            judged = self._area.judge(links, np.array(offsets), np.array([step.is_free for step in steps]))
            columns = (
                outside.evidence(self.model, judged),
                outside.pulls(self.model, judged),
                judged.shifts.tolist(),
                judged.shift_variances.tolist(),
            )
            for row, (step, evidence, pull, shift, variance) in enumerate(zip(steps, *columns, strict=True)):
                step.evidence, step.pull, step.scores_outside = evidence, pull, judged.elsewhere[row]
                if step.is_free:
                    offsets[row] = _inferred_offset(step, shift, variance)
        earlier = (
            self._features.links([frame for step in steps for frame in step.history])
            if steps[0].history
            else None
        )
        return self._fixer(links, offsets, earlier)

    def _learn(self, steps: list[_Step], fixes: list[Fix], row: int) -> None:
        """Add one frame to what is known of its device."""
        step, device = steps[row], steps[row].device
        # An earlier frame of this batch may have changed the offset.
        if not step.is_free and step.learnt_offset != device.offset.decibels:
            rows = [n for n in range(row, len(steps)) if steps[n].device is device and not steps[n].is_free]
            again = [steps[n] for n in rows]
            for n, fix in zip(
                rows, self._fix(again, self._features.links([s.steadied for s in again])), strict=True
            ):
                fixes[n] = fix
        fix = fixes[row]
        if self._area and fix.receivers:
            evidence = step.evidence + (outside.carried(device.outside) if step.is_remembered else 0.0)
            if step.was_moved and not step.is_free:
                evidence += outside.MOVED
            # It cannot leave without moving.
            if step.is_still and outside.chance(device.outside) < _LIKELY:
                evidence = min(evidence, device.outside)
            step.outside = outside.chance(evidence)
            if step.is_remembered:
                device.outside = evidence
                device.frames_inside += step.outside < outside.NEGLIGIBLE
        if step.is_remembered and self._manifest.learns_offsets and self._shows_gain(step, fix):
            device.offset.add(fix.shift, fix.receivers, self._manifest.offset_threshold)

    def _shows_gain(self, step: _Step, fix: Fix) -> bool:
        """A device that has been taken away must not pass for a quiet one."""
        if step.is_free or step.steadied is not step.frame or fix.strangeness > self._strangeness_limit:
            return False
        if self._area is None or (step.outside or 0) < _LIKELY:
            return True
        if step.device.frames_inside >= _AT_HOME:
            return False
        at_any_power = self._area.judge(self._features.links([step.steadied]), np.zeros(1), np.ones(1, bool))
        return outside.chance(outside.evidence(self.model, at_any_power)[0]) < _LIKELY

    def _answer(self, step: _Step, fix: Fix, with_belief: bool) -> Answer:
        frame, device, manifest = step.frame, step.device, self._manifest
        if not fix.receivers or (self._area is None and fix.strangeness > self._strangeness_limit):
            reason = messages.UNLIKE_THE_SURVEY if fix.receivers else messages.NO_KNOWN_RECEIVER
            return Answer(
                messages.no_fix(frame, step.timing, reason, fix.receivers, self.model.id), None, step.timing
            )

        estimate = fix.estimate
        if self._motion and step.is_remembered and frame.time is not None:
            if device.track is None:
                device.track = Track(self._motion, frame.time, estimate)
            else:
                estimate = device.track.update(self._motion, frame.time, estimate)
        belief = messages.belief(manifest, fix, estimate) if with_belief else None
        if step.elsewhere and step.outside:
            way = outside.way_out(step.pull, step.evidence, step.outside)
            estimate = outside.allowing_for(estimate, step.elsewhere.estimate, step.outside, way)
            belief = belief and messages.with_elsewhere(manifest, belief, step.elsewhere, step.outside)
        position = messages.position(
            frame, step.timing, manifest.site, estimate, fix.receivers, self.model.id
        )
        if manifest.site.floors:
            position.floor = manifest.site.floors[fix.floor]
            if manifest.output == "scores":
                position.floor_probability = round(fix.floor_chance * 100) / 100
        if step.outside is not None:
            position.outside = round(step.outside * 100) / 100
        return Answer(position, belief, step.timing)


def _inferred_offset(step: _Step, shift: float, variance: float) -> float:
    power = step.device.power if step.is_remembered else None
    if power:
        power.lower(step.lowered)
        step.evidence += power.surprise(step.frame, shift, variance)
    # A move explains a change of level, so the power is taken to be what it was.
    if outside.chance(step.evidence) < _LIKELY and not (power and step.was_moved):
        if power:
            power.add(shift, variance)
        else:
            power = Power(shift, variance)
        if step.is_remembered:
            step.device.power = power
    return power.offset(step.frame) if power else 0.0
