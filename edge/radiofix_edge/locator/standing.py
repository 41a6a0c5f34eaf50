"""Recognises a device that stands still between rare frames, and averages the fading out of its levels."""

import math

import msgspec

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator.power import has_margin

_SHORTEST_GAP = 30.0  # seconds; the tracker serves quicker devices better
_MOST_READINGS = 48  # which bounds a device's memory
_MEMORY = 24  # frames
_FADING = 2.5  # dB that a standing link is taken to scatter
_FADING_LINKS = 8  # that this guess counts for
_SHADOWING = 8.0  # dB by which a link changes in a move
_DEEP_FADE = 0.03  # the chance that a standing link changes as much
_COME_OR_GONE = 0.7  # nats against standing, of a link that was always heard and is not, or the reverse
_HABIT, _MOST_HABIT = 0.7, 2.0  # nats that each frame adds to a habit of standing or moving, and the most
_POWER_STEP = 1.0  # nats against ADR having changed the power
_LEAST_STEP, _LARGEST_STEP = 3.0, 10.0  # dB; a smaller one is lost in the fading
_SURE_OF_STEP = 3  # links that must fall alike, or a move could pass for a step of power
_SETTLED = 3  # frames that must agree before they are averaged, as two can by chance
_USUALLY = 0.4  # the share of frames in which a link must be heard to count


class _Link(msgspec.Struct, gc=False):
    rssi: float
    snr: float | None
    heard: int = 1


class Standing:
    """Most devices with rare frames move between them, so nothing is set up until two frames agree."""

    __slots__ = (
        "_doubted",
        "_frames",
        "_habit",
        "_has_stood",
        "_kept",
        "_last",
        "_links",
        "_since_stay",
        "_squares",
        "_terms",
        "is_still",
        "lowered",
    )

    _last: Frame
    _links: dict[str, _Link] | None
    _frames: int  # that the means are of
    _squares: float  # of the levels' changes within the stay
    _terms: int
    _doubted: bool
    _has_stood: bool
    _kept: tuple[Reading, ...]  # the stay's means from before ADR lowered the power
    lowered: float  # dB by which the power has fallen since
    is_still: bool  # the newest frame is of a stay that was known before it

    def __init__(self, frame: Frame) -> None:
        self._habit, self._since_stay = 0.0, math.inf
        self._restart(frame)

    @property
    def was_moved(self) -> bool:
        """Whether the newest frame is among the first after a stay."""
        return 0 < self._since_stay <= _SETTLED + 1

    def steadied(self, frame: Frame, is_free: bool) -> Frame:
        """With the mean levels of its stay, unless the device has moved. `is_free` is of its power."""
        last, self._since_stay = self._last, self._since_stay + 1
        assert frame.time is not None
        assert last.time is not None
        if (
            frame.time - last.time < _SHORTEST_GAP
            or len(frame.readings) > _MOST_READINGS
            or (frame.power, frame.spreading_factor) != (last.power, last.spreading_factor)
        ):
            return self._restart(frame)
        links = self._links or {each.receiver: _Link(each.rssi, each.snr) for each in last.readings}
        nats, squares, terms = self._evidence(frame, links, 0.0)
        if is_free and self._has_stood and self._takes_power_step(frame, links, max(nats, -self._habit)):
            return self._with_means(frame)
        is_standing = nats + self._habit > 0
        self._habit = max(-_MOST_HABIT, min(self._habit + math.copysign(_HABIT, nats), _MOST_HABIT))
        if not is_standing:
            if self._doubted or self._frames < _SETTLED:
                return self._restart(frame)
            # The next frame tells a move from a freak.
            self._last, self._doubted, self.is_still = frame, True, False
            self._kept, self.lowered = (), 0.0
            return frame
        self._add(frame, links)
        self._last, self._links, self._doubted = frame, links, False
        self._squares, self._terms = self._squares + squares, self._terms + terms
        self.is_still, self._has_stood = self._has_stood, self._has_stood or self._frames >= _SETTLED
        if self.is_still:
            self._since_stay = 0
        return self._with_means(frame)

    def _with_means(self, frame: Frame) -> Frame:
        readings = self._kept or self._means()
        return msgspec.structs.replace(frame, readings=readings) if readings else frame

    def _means(self) -> tuple[Reading, ...]:
        if self._frames < _SETTLED or not self._links:
            return ()
        enough, links = _USUALLY * self._frames, self._links.items()
        return tuple([Reading(name, link.rssi, link.snr) for name, link in links if link.heard >= enough])

    def _restart(self, frame: Frame) -> Frame:
        self._last = frame if len(frame.readings) <= _MOST_READINGS else Frame((), time=frame.time)
        self._links, self._kept, self.lowered = None, (), 0.0
        self._frames, self._doubted = 1, False
        self._has_stood = self.is_still = False
        self._squares, self._terms = _FADING**2 * _FADING_LINKS, _FADING_LINKS
        return frame

    def _evidence(self, frame: Frame, links: dict[str, _Link], shift: float) -> tuple[float, float, int]:
        """The nats for standing against a move, and the levels' squared changes and their count."""
        fading, nats, squares, shared, sure = self._squares / self._terms, 0.0, 0.0, 0, 0
        for reading in frame.readings:
            if link := links.get(reading.receiver):
                square, spread = (reading.rssi - link.rssi - shift) ** 2, 1 + 1 / link.heard
                standing = fading * spread
                moved = standing + _SHADOWING**2
                nats += math.log(
                    math.sqrt(moved / standing) * math.exp(square / 2 * (1 / moved - 1 / standing))
                    + _DEEP_FADE
                )
                squares, shared, sure = (
                    squares + square / spread,
                    shared + 1,
                    sure + (link.heard == self._frames),
                )
            else:
                nats -= _COME_OR_GONE
        nats -= _COME_OR_GONE * (sum([link.heard == self._frames for link in links.values()]) - sure)
        return nats if shared else -math.inf, squares, shared

    def _takes_power_step(self, frame: Frame, links: dict[str, _Link], nats_needed: float) -> bool:
        """Starts new means if all levels have changed alike, by no more than ADR explains."""
        changes = [each.rssi - links[each.receiver].rssi for each in frame.readings if each.receiver in links]
        if not changes or not _LEAST_STEP <= abs(shift := sum(changes) / len(changes)) <= _LARGEST_STEP:
            return False
        if shift < 0 and not has_margin(frame):
            return False
        if self._evidence(frame, links, shift)[0] - _POWER_STEP <= nats_needed:
            return False
        kept, lowered = self._kept or self._means(), self.lowered - shift
        self._restart(frame)
        self.is_still, self._has_stood, self._since_stay = True, True, 0
        if kept and lowered > 0 and len(changes) >= _SURE_OF_STEP:  # louder frames had more links
            self._kept, self.lowered = kept, lowered
        return True

    def _add(self, frame: Frame, links: dict[str, _Link]) -> None:
        if self._frames == 2 * _MEMORY:  # the older half fades
            self._frames, self._squares, self._terms = _MEMORY, self._squares / 2, self._terms // 2
            for name, link in list(links.items()):
                link.heard //= 2
                if not link.heard:
                    del links[name]
        self._frames += 1
        for reading in frame.readings:
            if known := links.get(reading.receiver):
                known.heard = min(known.heard + 1, self._frames)
                known.rssi += (reading.rssi - known.rssi) / known.heard
                if known.snr is None or reading.snr is None:
                    known.snr = reading.snr
                else:
                    known.snr += (reading.snr - known.snr) / known.heard
            elif len(links) < 2 * _MOST_READINGS:
                links[reading.receiver] = _Link(reading.rssi, reading.snr)
