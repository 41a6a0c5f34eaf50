"""Frames in, answers out: the one path that `locate`, `evaluate` and the service share."""

import math
from collections.abc import Iterator, Mapping, Sequence

import msgspec
import numpy as np

from radiofix_edge.answer import Answer, Belief, NoFix, Position
from radiofix_edge.frame import UNKNOWN_DEVICE, Frame
from radiofix_edge.locator import windows
from radiofix_edge.locator.devices import Device, Devices
from radiofix_edge.locator.fixes import Fix, Fixer
from radiofix_edge.locator.health import ReceiverHealth, ReceiverWatch
from radiofix_edge.locator.tracking import SIGMAS68, Estimate, Track
from radiofix_edge.model import Model
from radiofix_edge.model.features import Features, Links
from radiofix_edge.times import format_time

NO_READINGS = "the frame has no readings"
NO_KNOWN_RECEIVER = "no known receiver heard it"
UNLIKE_THE_SURVEY = "unlike anything surveyed"

_BATCH = 128  # frames; their scores stay in the processor's cache
_PER_DEGREE, _PER_METRE = 1e7, 1e2  # steps of a centimetre; rounding to digits takes four times as long
_LEAST_BLUR = 0.3  # of radius68


class Locator:
    """Answers do not depend on how the frames are divided between calls."""

    def __init__(
        self,
        model: Model,
        *,
        tracking: bool = True,
        speed: float | None = None,
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        """`speed`, in metres a second, overrules how fast the model assumes that devices move."""
        self.model = model
        self._manifest = manifest = model.manifest
        self._features = Features(manifest.inputs, aliases)
        self._fix = Fixer(model, self._features)
        self._watch = ReceiverWatch(self._features)
        self._devices = Devices()
        self._motion = manifest.motion if tracking else None
        if self._motion and speed:
            self._motion = msgspec.structs.replace(self._motion, speed=speed)
        self._learns_offsets = tracking and manifest.learns_offsets
        self._strangeness_limit = manifest.strangeness_limit or math.inf

    def receiver_health(self) -> ReceiverHealth:
        return self._watch.report()

    def locate(self, frames: Sequence[Frame], *, beliefs: bool = False) -> list[Answer]:
        """An answer for each frame, in order."""
        return [self._answer(frame, device, fix, beliefs) for frame, device, fix in self._fixed(frames)]

    def fixes(self, frames: Sequence[Frame]) -> list[Fix]:
        """Before tracking, rounding and refusal, for calibration."""
        return [fix for _, _, fix in self._fixed(frames)]

    def _fixed(self, frames: Sequence[Frame]) -> Iterator[tuple[Frame, Device, Fix]]:
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            devices = [self._devices.recall(frame.device) for frame in batch]
            yield from zip(batch, devices, self._fix_batch(batch, devices), strict=True)

    def _fix_batch(self, frames: Sequence[Frame], devices: list[Device]) -> list[Fix]:
        links = self._features.links(frames)
        self._watch.add(frames, links)
        histories = self._histories(frames, devices, links)
        fixes = self._fix(links, [each.offset.decibels for each in devices], self._window_links(histories))
        if not self._learns_offsets:
            return fixes
        for row, device in enumerate(devices):
            if frames[row].device is None:
                continue
            offset = device.offset.decibels
            if fixes[row].offset != offset:  # an earlier frame of this batch has changed it
                rows = [later for later in range(row, len(frames)) if devices[later] is device]
                again = self._fix(
                    self._features.links([frames[later] for later in rows]),
                    [offset] * len(rows),
                    self._window_links(histories and [histories[later] for later in rows]),
                )
                for later, fix in zip(rows, again, strict=True):
                    fixes[later] = fix
            if fixes[row].strangeness <= self._strangeness_limit:
                device.offset.add(fixes[row].shift, fixes[row].receivers, self._manifest.offset_threshold)
        return fixes

    def _histories(
        self, frames: Sequence[Frame], devices: list[Device], links: Links
    ) -> list[windows.History]:
        window = self._manifest.inputs.window
        if window is None:
            return []
        histories = []
        for frame, device, receivers in zip(frames, devices, links.counts().tolist(), strict=True):
            histories.append(windows.advance(window, device.history, frame))
            if receivers and frame.device is not None:
                device.history = histories[-1]
        return histories

    def _window_links(self, histories: list[windows.History]) -> Links | None:
        return self._features.links([frame for each in histories for frame in each]) if histories else None

    def _answer(self, frame: Frame, device: Device, fix: Fix, with_belief: bool) -> Answer:
        name, time = frame.device or UNKNOWN_DEVICE, None if frame.time is None else format_time(frame.time)
        receivers, model = fix.receivers, self.model.id
        if not receivers or fix.strangeness > self._strangeness_limit:
            reason = UNLIKE_THE_SURVEY if receivers else NO_KNOWN_RECEIVER if frame.readings else NO_READINGS
            return Answer(
                NoFix(
                    device=name,
                    time=time,
                    counter=frame.counter,
                    reason=reason,
                    receivers=receivers,
                    model=model,
                )
            )

        estimate = fix.estimate
        if self._motion and frame.device is not None and frame.time is not None:
            if device.track is None:
                device.track = Track(self._motion, frame.time, estimate)
            else:
                estimate = device.track.update(self._motion, frame.time, estimate)
        x, y, z, radius68, radius95, _ = estimate
        position = Position(
            device=name,
            time=time,
            counter=frame.counter,
            radius68=round(radius68 * _PER_METRE) / _PER_METRE,
            radius95=round(radius95 * _PER_METRE) / _PER_METRE,
            receivers=receivers,
            model=model,
        )
        site = self._manifest.site
        if site.origin:
            latitude, longitude = site.point_in_degrees(x, y)
            position.latitude = round(latitude * _PER_DEGREE) / _PER_DEGREE
            position.longitude = round(longitude * _PER_DEGREE) / _PER_DEGREE
        if site.planar:
            position.x, position.y = round(x * _PER_METRE) / _PER_METRE, round(y * _PER_METRE) / _PER_METRE
            if site.has_height:
                position.z = round(z * _PER_METRE) / _PER_METRE
        if site.floors:
            position.floor = site.floors[fix.floor]
        return Answer(position, self._belief(fix, estimate) if with_belief else None)

    def _belief(self, fix: Fix, estimate: Estimate) -> Belief:
        """The frame's posterior, moved and shrunk onto the estimate, and blurred out to its radius68."""
        dimensions = 3 if self._manifest.site.has_height else 2
        samples, own = fix.samples[:, fix.row], fix.estimate
        near = self._manifest.radius68
        shrink = estimate.gain * near.factor
        own_spread = max(own.radius68 - near.pad, 0.0) if self._manifest.output == "scores" else 0.0
        spread = min(estimate.gain * own_spread, estimate.radius68)
        blur = max(math.sqrt(estimate.radius68**2 - spread**2), _LEAST_BLUR * estimate.radius68) / SIGMAS68
        centre = *self._manifest.centre, 0.0
        move = [estimate[axis] + shrink * (centre[axis] - own[axis]) for axis in range(dimensions)]
        points = samples[:dimensions].T * shrink + np.array(move)
        weights = np.full(len(points), 1 / len(points), np.float32)
        return Belief(points, weights, samples[3].astype(np.intp), blur)
