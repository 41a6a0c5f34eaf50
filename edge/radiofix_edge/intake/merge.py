"""Joins the copies of one transmission, from several gateways, brokers or a serial port, into one frame."""

import heapq
import math
import statistics
from collections import OrderedDict, deque
from contextlib import suppress
from itertools import count

import msgspec

from radiofix_edge.frame import Frame
from radiofix_edge.limits import MAX_READINGS
from radiofix_edge.messages.box_payload import DOWNLINK
from radiofix_edge.messages.fields import strongest
from radiofix_edge.messages.uplink import Packet, Uplink
from radiofix_edge.names import name_key

DEFAULT_WINDOW = 0.5  # seconds; network servers take 0.2 to gather their own copies
DOT_WAIT = 3.0  # seconds from an uplink until a dot has reported the downlink that answers it
LATE_MEMORY = 30.0  # seconds for which a finished frame's stragglers are recognised
MAX_WAITING = 4096  # frames; past this the one due first goes out early
MAX_REMEMBERED = 8192  # finished frames
MAX_REMEMBERED_BYTES = 16 << 20  # packed; real uplinks reach the count first
MAX_COPIES = 64  # of one transmission

_REPEAT_GAP = 1.0  # seconds; a device sends again only after its first receive window
_DOT_MEMORY = 600.0  # seconds of silence on a serial port after which its device's uplinks stop waiting
_MAX_DOTS = 256
_NO_PACKET = Packet()

_Key = tuple[str, int | None]  # a device or its DevAddr, and the 16 bits of the counter that are sent


class Merged(msgspec.Struct, frozen=True, gc=False):
    """A finished frame with the receipts of its copies. A copy that came too late has no frame."""

    frame: Frame | None
    receipts: tuple[object, ...]
    overheard: bool = False  # no network server vouched for any copy


class _Transmission(msgspec.Struct, eq=False, gc=False):
    started: float
    copies: list[Uplink]
    receipts: list[object]
    keys: list[_Key]
    deadline: float | None = None  # None once finished
    packed: bytes = b""  # the copies, once finished, in under half the memory


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(list[Uplink]).decode


def _copies(sent: _Transmission) -> list[Uplink]:
    return sent.copies or _unpack(sent.packed)


class Merger:
    """Feed it uplinks with their arrival times, and call `due` at `next_deadline`.

    Every receipt that goes in comes out exactly once, from `add` or `due`.
    """

    def __init__(self, window: float = DEFAULT_WINDOW) -> None:
        self.merged_copies = 0  # joined a frame that another copy had begun
        self.duplicates = 0  # came after their frame had gone out, and had nothing to add
        self.late_copies = 0  # came after their frame had gone out, with a receiver that it lacked
        self._window = window
        self._by_key: dict[_Key, _Transmission] = {}
        self._waiting: set[_Transmission] = set()
        self._deadlines: list[tuple[float, int, _Transmission]] = []
        self._order = count()
        self._finished: deque[_Transmission] = deque()
        self._finished_size = 0
        self._newest: dict[str, _Transmission] = {}  # of those waiting, by device and by DevAddr
        self._dots: OrderedDict[str, float] = OrderedDict()  # when each last reported on a serial port

    @property
    def next_deadline(self) -> float | None:
        """When `due` next has something to return."""
        deadlines = self._deadlines
        while deadlines and deadlines[0][2].deadline != deadlines[0][0]:
            heapq.heappop(deadlines)
        return deadlines[0][0] if deadlines else None

    def add(self, uplink: Uplink, now: float, receipt: object = None) -> list[Merged]:
        """Take one copy, and return whatever is finished by now."""
        done = self.due(now) if self._deadlines else []
        receipts = [] if receipt is None else [receipt]
        device = uplink.frame.device
        if device is None or (
            uplink.complete and uplink.packet is None and name_key(device) not in self._dots
        ):
            done.append(Merged(uplink.frame, tuple(receipts), uplink.overheard))
            return done
        keys = _keys(uplink, device)
        if (
            uplink.complete
            and not (uplink.from_dot or self._dots or self._waiting)
            and self._by_key.keys().isdisjoint(keys)
        ):
            # The usual case: the only copy, with nothing to join or to wait for.
            only = _Transmission(now, [uplink], [], keys)
            for key in keys:
                self._by_key[key] = only
            self._remember(only)
            done.append(Merged(uplink.frame, tuple(receipts), uplink.overheard))
            return done
        if uplink.from_dot:
            self.expect_dot(device, now)
        earlier = None if uplink.from_dot else self._same_transmission(uplink, keys, now)
        if earlier is not None and earlier.deadline is None:
            self._count_straggler(uplink, earlier)
            done.append(Merged(None, tuple(receipts)))
            return done
        sent = earlier or self._other_half(uplink, keys)
        if sent is None:
            sent = _Transmission(now, [uplink], receipts, [])
        else:
            self.merged_copies += 1
            if uplink not in sent.copies:
                sent.copies.append(uplink)
            sent.receipts += receipts
        sent.keys += [key for key in keys if key not in sent.keys]
        if not uplink.from_dot and (uplink.packet is not None or not uplink.complete):
            for key in keys:
                self._by_key[key] = sent
        self._schedule(sent, now, done)
        return done

    def expect_dot(self, device: str, now: float) -> None:
        """Note that a device is on a serial port, so that its uplinks wait for the level it reports there.

        A dot's first level does this too, but the uplink that it belongs to has gone out by then.
        """
        name = name_key(device)
        self._dots[name] = now
        self._dots.move_to_end(name)
        if len(self._dots) > _MAX_DOTS:
            self._dots.popitem(last=False)

    def due(self, now: float) -> list[Merged]:
        """The frames whose wait is over."""
        done = []
        while (deadline := self.next_deadline) is not None and deadline <= now:
            done.append(self._finish(self._deadlines[0][2]))
        return done

    def _same_transmission(self, uplink: Uplink, keys: list[_Key], now: float) -> _Transmission | None:
        if uplink.complete and uplink.packet is None:
            return None
        for key in keys:
            sent = self._by_key.get(key)
            if sent is None or now - sent.started > self._window + LATE_MEMORY:
                continue
            copies = _copies(sent)
            if uplink in copies:
                return sent
            if any(_other_device(uplink, copy) for copy in copies):
                continue
            if any(_other_transmission(uplink, copy, now - sent.started) for copy in copies):
                return None
            # Overheard copies alone may have been dropped as a stranger's, or gone out under the DevAddr.
            if sent.deadline is None and not uplink.overheard and all(copy.overheard for copy in copies):
                return None
            return sent
        return None

    def _other_half(self, uplink: Uplink, keys: list[_Key]) -> _Transmission | None:
        """The waiting network uplink for a dot's own level, or the reverse. Their counters are unrelated."""
        for name, _ in keys if self._newest else ():
            sent = self._newest.get(name)
            if sent and all(copy.from_dot != uplink.from_dot for copy in sent.copies):
                return sent
        return None

    def _schedule(self, sent: _Transmission, now: float, done: list[Merged]) -> None:
        deadline = now if any(copy.complete for copy in sent.copies) else sent.started + self._window
        if self._dots and self._awaits_dot(sent, now):
            deadline = sent.started + max(self._window, DOT_WAIT)
        if deadline <= now or max(len(sent.copies), len(sent.receipts)) >= MAX_COPIES:
            done.append(self._finish(sent))
            return
        if deadline != sent.deadline:
            sent.deadline = deadline
            heapq.heappush(self._deadlines, (deadline, next(self._order), sent))
        self._waiting.add(sent)
        for name, _ in sent.keys:
            if name not in self._newest or self._newest[name].started <= sent.started:
                self._newest[name] = sent
        if len(self._waiting) > MAX_WAITING and self.next_deadline is not None:
            done.append(self._finish(self._deadlines[0][2]))

    def _awaits_dot(self, sent: _Transmission, now: float) -> bool:
        return not any(copy.from_dot for copy in sent.copies) and any(
            now - self._dots.get(name, -math.inf) < _DOT_MEMORY for name, _ in sent.keys
        )

    def _finish(self, sent: _Transmission) -> Merged:
        copies = sent.copies
        merged = Merged(_combine(copies), tuple(sent.receipts), all(copy.overheard for copy in copies))
        sent.receipts.clear()
        if sent.deadline is not None:
            sent.deadline = None
            self._waiting.remove(sent)
            for name, _ in sent.keys:
                if self._newest.get(name) is sent:
                    del self._newest[name]
        self._remember(sent)
        return merged

    def _remember(self, sent: _Transmission) -> None:
        with suppress(OverflowError, UnicodeError):  # a number past 64 bits, or a name that is not text
            sent.packed = bytes(memoryview(_pack(sent.copies)))  # without the encoder's spare room
            sent.copies.clear()
        self._finished.append(sent)
        self._finished_size += len(sent.packed)
        forgotten = sent.started - self._window - LATE_MEMORY
        while (
            self._finished_size > MAX_REMEMBERED_BYTES
            or len(self._finished) > MAX_REMEMBERED
            or (self._finished and self._finished[0].started < forgotten)
        ):
            oldest = self._finished.popleft()
            self._finished_size -= len(oldest.packed)
            for key in oldest.keys:
                if self._by_key.get(key) is oldest:
                    del self._by_key[key]

    def _count_straggler(self, uplink: Uplink, sent: _Transmission) -> None:
        if _gateways(uplink) - _gateways(*_copies(sent)):
            self.late_copies += 1
        else:
            self.duplicates += 1


def _keys(uplink: Uplink, device: str) -> list[_Key]:
    counter = uplink.frame.counter
    if counter is not None:
        counter &= 0xFFFF
    address = uplink.packet and uplink.packet.address
    own = (name_key(device), counter)
    return [own, (address, counter)] if address and address != device else [own]


def _gateway_levels(*uplinks: Uplink) -> set[tuple[str, float]]:
    """Without the downlink level, which a Box's payload brings to every gateway's copy."""
    readings = (reading for uplink in uplinks for reading in uplink.frame.readings)
    return {(name_key(each.receiver), each.rssi) for each in readings if each.receiver != DOWNLINK}


def _gateways(*uplinks: Uplink) -> set[str]:
    return {
        name_key(each.receiver) for one in uplinks for each in one.frame.readings if each.receiver != DOWNLINK
    }


def _share_a_gateway(new: Uplink, old: Uplink) -> bool:
    """Asked for each pair of copies, and most have one reading."""
    if len(new.frame.readings) == 1 == len(old.frame.readings):
        ours, theirs = new.frame.readings[0].receiver, old.frame.readings[0].receiver
        return name_key(ours) == name_key(theirs) and DOWNLINK not in (ours, theirs)
    return not _gateways(new).isdisjoint(_gateways(old))


def _is_named(uplink: Uplink) -> bool:
    """Whether the device is known by more than its DevAddr, which others may share."""
    return uplink.frame.device != (uplink.packet or _NO_PACKET).address


def _other_device(new: Uplink, old: Uplink) -> bool:
    if new.frame.device == old.frame.device:
        return False
    names = {
        name_key(each.frame.device or "") for each in (new, old) if _is_named(each) and not each.from_dot
    }
    return len(names) > 1


def _differ(first: object, second: object) -> bool:
    return first is not None and second is not None and first != second


def _other_transmission(new: Uplink, old: Uplink, elapsed: float) -> bool:
    """Tell a repeat, or a counter used again after a rejoin, from another copy of the same transmission."""
    if old.from_dot:
        return False
    ours, theirs = new.packet or _NO_PACKET, old.packet or _NO_PACKET
    if new.overheard == old.overheard and _differ(ours.content, theirs.content):
        return True
    if _differ(ours.address, theirs.address):
        return True
    # Sooner than a repeat can come, another channel is a near gateway hearing the same packet's leakage.
    if elapsed >= _REPEAT_GAP and _differ(ours.frequency, theirs.frequency):
        return True
    if not _share_a_gateway(new, old):
        return False
    if new.complete and old.complete:
        return new.frame != old.frame
    if ours.ticks is not None and theirs.ticks is not None:
        apart = (ours.ticks - theirs.ticks) % 2**32
        if min(apart, 2**32 - apart) >= _REPEAT_GAP * 1e6:
            return True
    if new.overheard == old.overheard and new.frame.time and old.frame.time:  # both by that gateway's clock
        elapsed = max(elapsed, abs(new.frame.time - old.frame.time))
    return elapsed >= _REPEAT_GAP and (
        _differ(ours.frequency, theirs.frequency) or _gateway_levels(new).isdisjoint(_gateway_levels(old))
    )


def _combine(copies: list[Uplink]) -> Frame:
    if len(copies) == 1:
        return copies[0].frame
    # The network server knows the DevEUI and the whole counter; a gateway or a dot may not.
    ranked = sorted(copies, key=lambda copy: (copy.from_dot, not _is_named(copy), copy.overheard))
    frames = [copy.frame for copy in ranked]
    # The median outvotes one gateway whose clock is wrong.
    times = [frame.time for frame in frames if frame.time is not None]
    server_time = frames[0].time if ranked[0].complete else None
    return Frame(
        strongest([reading for frame in frames for reading in frame.readings][:MAX_READINGS]),
        frames[0].device,
        server_time or (statistics.median_low(times) if times else None),
        frames[0].counter,
        next((frame.spreading_factor for frame in frames if frame.spreading_factor), None),
        next((frame.truth for frame in frames if frame.truth), None),
        next((frame.adr for frame in frames if frame.adr is not None), None),
        next((frame.power for frame in frames if frame.power is not None), None),
        next((frame.name for frame in frames if frame.name), None),
    )
