"""Decides whether a frame is new, late, a repeat or wrongly dated. All that follows goes by this verdict."""

from typing import Literal

import msgspec

from radiofix_edge.frame import Frame
from radiofix_edge.limits import MAX_DEVICES
from radiofix_edge.roster import Roster

# Seconds.
_AGREED, _AHEAD = 120.0, 300.0  # within which a frame's time is the caller's, and from which it is ahead
_ABSURD = 365 * 86_400.0  # ahead of any clock
_BURST = 0.05  # between frames that waited somewhere; no radio with a counter sends so fast
_LEAST_JUMP, _LEAST_LIVE_JUMP = 600.0, 10.0  # the second is against the frames' arrival
_SET_BACK_SECONDS = 600.0  # for which only old frames come, at their own pace, if the clock was set back
_UNKNOWN_GAP = 86_400.0  # what a device's clock moves on by, so that no track spans it
# Frames.
_SET_BACK_FRAMES, _SET_BACK_FRAMES_IN_A_FILE = 3, 100
_FROZEN = 20  # with one time; fewer may be of one second
_MOST_MISSED = 16_384  # LoRaWAN's own limit; a greater leap is another session's counter
_NEXT_FEW = 8


class Timing(msgspec.Struct, frozen=True, gc=False):
    order: Literal["new", "repeat", "late"] = "new"
    time: float | None = (
        None  # to show: the frame's own, or that of its arrival where that is wrong or absent
    )
    gap: float | None = None  # seconds since the device's last new frame, if they are known
    clock: float | None = None  # the device's own, which never goes back
    missed: int = 0  # counters that were skipped
    name: str | None = None  # the latest that came with the device
    forgotten: str | None = None  # a device that has made room for this one
    former: str | None = None  # how the device was spelled until this frame, if otherwise


class _Device(msgspec.Struct, gc=False):
    """As of its newest frame."""

    spelling: str
    name: str | None = None
    time: float | None = None  # by its own account, with the lag
    lag: float = 0.0  # by which its clock was set back
    has_leapt: bool = False  # ahead of its arrival, and of the frame before
    counter: int | None = None
    arrived: float | None = None
    clock: float | None = None
    sound: tuple[int, float] | None = None  # enough of the readings to tell another frame
    before: float | None = None  # the time before the newest
    pace: float | None = None  # the gap before the last
    rejoined: float | None = None  # when the counter last began again
    same_times: int = 0
    late_frames: int = 0  # in a row
    late_since: tuple[float, float] = (0.0, 0.0)  # the first one's time and arrival


class Timeline:
    """It also decides which devices are remembered."""

    def __init__(self) -> None:
        self._devices: Roster[_Device] = Roster(MAX_DEVICES)
        self._knows_the_time = False  # a frame has borne out the caller's clock, which a Pi may lack

    def restore(self, device: str, name: str | None, time: float | None, counter: int | None) -> None:
        """The newest frame from before a restart. Of two accounts, the later holds.

        The devices that are restored first are the first to make room.
        """
        if not (known := self._devices.get(device.casefold())):
            self._devices.add(
                device.casefold(), _Device(device, name, time, counter=counter, clock=time), True
            )
        elif time is not None and (known.time is None or time > known.time):
            known.name, known.time, known.counter, known.clock = name or known.name, time, counter, time

    def rename(self, device: str, name: str | None) -> None:
        if known := self._devices.get(device.casefold()):
            known.name = name

    def forget(self, device: str) -> str | None:
        """Gives its latest spelling."""
        known = self._devices.remove(device.casefold())
        return known.spelling if known else None

    def judge(self, frame: Frame, now: float | None = None, redelivered: bool = False) -> Timing:
        """`now` is when the frame arrived, in seconds since 1970. A file's frames have none."""
        time = frame.time
        if time is not None and now is not None:
            if abs(time - now) < _AGREED:
                self._knows_the_time = True
            elif time - now > (_AHEAD if self._knows_the_time else _ABSURD):
                time = None
        shown = now if time is None else time
        if frame.device is None:
            return Timing("new", shown, None, shown)

        key, dropped = frame.device.casefold(), None
        if (device := self._devices.heard(key)) is None:
            dropped = self._devices.add(key, device := _Device(frame.device))
        lag = 0.0
        if device.lag and time is not None and now is not None and time + device.lag < now + _AGREED:
            lag = device.lag
            time += lag
            shown = min(time, now)
        readings = frame.readings
        sound = len(readings), readings[0].rssi + 1000 * readings[-1].rssi if readings else 0.0
        counter, newest, gap = frame.counter, device.time, None
        rise = None if counter is None or device.counter is None else counter - device.counter

        if time is None or newest is None:
            order = _order_by_counter(device, counter, rise, now, redelivered) if time is None else "new"
        elif time > newest:
            order, gap = "new", time - newest
        elif _has_risen(device, rise, time) or (time < newest and _was_misdated(device, time, now)):
            order = "new"
            shown = time if now is None or newest > now + _AHEAD else now
        elif time < newest:
            order = "new" if not redelivered and _was_set_back(device, time, now) else "late"
        elif redelivered or (counter is not None and rise) or device.sound in (None, sound):
            order = "late" if rise and rise < 0 else "repeat"
        else:
            order, gap = "new", 0.0 if device.same_times < _FROZEN else None
        former = None
        if order != "late" and device.spelling != frame.device:
            former, device.spelling = device.spelling, frame.device
        if order != "new":
            return Timing(order, shown, None, device.clock, 0, device.name or frame.name, None, former)

        if time is not None and frame.time is not None and now is not None:
            if _has_fallen_behind(device, time, now):
                lag, shown = now - frame.time, now
                time = frame.time + lag
            waited = now - (device.arrived or now)
            device.lag = lag
            device.has_leapt = gap is not None and min(time - now, gap - waited) > _LEAST_LIVE_JUMP
        if not gap and now is not None and device.arrived is not None and now - device.arrived >= _BURST:
            gap = now - device.arrived
            shown = now if time is not None and time == newest and abs(now - time) > _AGREED else shown
        elif gap and gap < _BURST and rise:
            gap = None
        _move_on(device, time, rise, gap, shown)
        device.counter, device.arrived, device.sound, device.name = (
            counter,
            now,
            sound,
            frame.name or device.name,
        )
        missed = rise - 1 if rise and 1 < rise < _MOST_MISSED else 0
        forgotten = dropped[1].spelling if dropped else None
        return Timing("new", shown, gap, device.clock, missed, device.name, forgotten, former)


def _move_on(
    device: _Device, time: float | None, rise: int | None, gap: float | None, shown: float | None
) -> None:
    if device.clock is None or shown is None:
        device.clock = shown
    elif time is not None and device.clock == device.time and time - device.clock == gap:
        device.clock = time  # exactly, while all is well
    else:
        device.clock += _UNKNOWN_GAP if gap is None else gap
    if time is not None:
        device.same_times = (device.same_times + 1) * (time == device.time)
        device.pace = None if device.before is None or device.time is None else device.time - device.before
        device.before, device.time = device.time, time
        if rise and rise < 0:
            device.rejoined = time
    device.late_frames = 0


def _order_by_counter(
    device: _Device, counter: int | None, rise: int | None, now: float | None, redelivered: bool
) -> Literal["new", "repeat", "late"]:
    """For a frame without a time. A counter that begins again does so from 0 or 1, or after a pause."""
    if rise is None or counter is None or rise > 0:
        return "new"
    if rise == 0:
        return "repeat" if now is None or redelivered else "new"
    is_close = now is not None and device.arrived is not None and now - device.arrived < _SET_BACK_SECONDS
    return "late" if redelivered or (is_close and counter > 1) else "new"


def _has_risen(device: _Device, rise: int | None, time: float) -> bool:
    """Old frames from before a rejoin have high counters too."""
    is_of_this_session = device.rejoined is None or time >= device.rejoined
    return rise is not None and 0 < rise <= (_MOST_MISSED if is_of_this_session else _NEXT_FEW)


def _has_fallen_behind(device: _Device, time: float, now: float) -> bool:
    """Whether this new frame is dated well before the last two, which were not ahead."""
    if device.time is None or not time + _AGREED < device.time <= now + _AHEAD:
        return False
    return device.before is None or time <= device.before


def _was_misdated(device: _Device, time: float, now: float | None) -> bool:
    """Whether the newest frame was dated ahead, as this older one shows."""
    assert device.time is not None
    if device.has_leapt and device.before is not None and time > device.before:
        return True
    if now is not None:
        if device.time <= (device.arrived or now) + _AHEAD:
            return False
        if time <= now + _AHEAD:
            return True
    if device.before is None:
        return device.time - time > _ABSURD
    # It leapt, and this one carries on from where the device was.
    pace = device.pace or _LEAST_JUMP / 5
    return (0 < time - device.before <= 3 * pace and device.time - time > max(_LEAST_JUMP, 5 * pace)) or (
        device.time - device.before > _ABSURD
    )


def _was_set_back(device: _Device, time: float, now: float | None) -> bool:
    """Counts a late frame. A backlog ends, or comes faster than it was sent, while a wrong clock goes on."""
    device.late_frames += 1
    if now is None:
        return device.late_frames >= _SET_BACK_FRAMES_IN_A_FILE
    sent, waited = time - device.late_since[0], now - device.late_since[1]
    if device.late_frames == 1 or (sent and abs(sent - waited) > _AGREED):  # a frozen one goes on too
        device.late_frames, device.late_since = 1, (time, now)
        return False
    return device.late_frames >= _SET_BACK_FRAMES and waited >= _SET_BACK_SECONDS
