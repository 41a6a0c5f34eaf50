"""A frame as a row, and what makes two frames the same."""

import hashlib
from functools import lru_cache

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.limits import MAX_READINGS
from radiofix_edge.messages.fields import checked_name
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_edge.names import name_key

COLUMNS = ("identity", "device", "time", "frame")
Row = tuple[bytes, str | None, float | None, str]

_HASH_BYTES = 12  # and frames can only collide within one second
_pack = msgspec.msgpack.Encoder().encode


class _Stored(msgspec.Struct, gc=False):
    """Frame JSON without its time, which is quicker to take from the column."""

    readings: tuple[Reading, ...]
    device: str | None = None
    counter: int | None = None
    spreading_factor: int | None = None
    truth: Truth | None = None
    adr: bool | None = None
    power: float | None = None
    name: str | None = None


_decode = msgspec.json.Decoder(_Stored).decode


@lru_cache(8192)
def device_key(name: str) -> str:
    return name_key(checked_name(name)).replace("\0", "\ufffd")  # PostgreSQL's text cannot hold NUL


def to_row(frame: Frame) -> Row:
    # A table can hold more readings and finer times than frame JSON, and an export has to read back.
    if len(frame.readings) > MAX_READINGS:
        raise InputError(f"it has {len(frame.readings):,} readings; keep the strongest {MAX_READINGS:,}")
    if frame.time is not None and (time := round(frame.time, 6)) != frame.time:
        frame = msgspec.structs.replace(frame, time=time)
    return (
        identity(frame),
        frame.device and device_key(frame.device),
        frame.time,
        encode_frame(frame).decode(),
    )


def from_row(time: float | None, text: str) -> Frame:
    stored = _decode(text)
    return Frame(
        stored.readings,
        stored.device,
        time,
        stored.counter,
        stored.spreading_factor,
        stored.truth,
        stored.adr,
        stored.power,
        stored.name,
    )


def identity(frame: Frame) -> bytes:
    """Equal for frames that differ only in the case of names, the order of readings, or networks.

    Databases hold these, so any change needs a migration. Adding 0.0 gives 1, 1.0 and -0.0 one form.
    """
    readings = [
        (device_key(each.receiver), each.rssi + 0.0, None if each.snr is None else each.snr + 0.0)
        for each in frame.readings
    ]
    readings.sort()
    place = None
    if truth := frame.truth:
        numbers = (truth.latitude, truth.longitude, truth.x, truth.y, truth.z)
        place = [None if number is None else number + 0.0 for number in numbers], str(truth.floor)
    time = None if frame.time is None else frame.time + 0.0
    device = frame.device and device_key(frame.device)
    content = _pack((device, time, frame.counter, frame.spreading_factor, readings, place))
    # With the time in front, a survey in time order fills the index from one end, not all over it.
    second = int(time or 0).to_bytes(5, signed=True)
    return second + hashlib.blake2b(content, digest_size=_HASH_BYTES).digest()
