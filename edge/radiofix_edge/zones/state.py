"""What has to outlast a restart, for one device."""

import msgspec

from radiofix_edge.errors import InputError, refuse_newer

FORMAT_VERSION = 1
_LINGERING_STEP = 0.2


class DamagedStateError(InputError):
    """Unlike a newer format, it is no reason to stop."""


class Standing(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """How one device stands to one zone."""

    inside: bool = False
    evidence: float = 0.0  # that it has changed sides, in clear frames
    seconds: float = 0.0  # since that evidence began
    lingering: float = 0.0  # from 0 to 1: how much of late it has been on the boundary


OUTSIDE = Standing()


class _Version(msgspec.Struct):
    version: int


class DeviceState(msgspec.Struct, omit_defaults=True):
    """Zones go by name and nothing here has coordinates, so it outlasts edits and new models."""

    version: int
    device: str
    placed: bool = False  # it has had a position
    zones: dict[str, Standing] = {}  # one that it is plainly outside is left out
    time: float | None = None  # of the newest frame
    counter: int | None = None
    interval: float | None = None  # seconds; the longest gap that has lately come twice
    silent: bool = False
    name: str | None = None
    gaps: tuple[float, ...] = ()  # the two longest of the present period
    earlier_gaps: tuple[float, ...] = ()  # and of the one before
    period: float = 0.0  # seconds of the present one so far
    no_fixes: int = 0  # in a row
    unplaced: bool = False

    @property
    def inside(self) -> tuple[str, ...]:
        """Nothing is known of one that cannot be placed."""
        return () if self.unplaced or not self.zones else self.last_inside

    @property
    def last_inside(self) -> tuple[str, ...]:
        return tuple(sorted([name for name, standing in self.zones.items() if standing.inside]))


def differs_much(stored: DeviceState, state: DeviceState) -> bool:
    """Whether a restart from `stored` could change an event. A newer time alone could not."""
    if (stored.placed, stored.silent, stored.name) != (state.placed, state.silent, state.name):
        return True
    if state.interval and not 1 / 2 < (stored.interval or 0) / state.interval < 2:
        return True
    for name in stored.zones.keys() | state.zones.keys():
        old, new = stored.zones.get(name, OUTSIDE), state.zones.get(name, OUTSIDE)
        if (old.inside, old.evidence, old.seconds) != (new.inside, new.evidence, new.seconds):
            return True
        if abs(old.lingering - new.lingering) > _LINGERING_STEP:
            return True
    return False


def encode_state(state: DeviceState) -> bytes:
    return msgspec.json.encode(state)


def decode_state(data: bytes) -> DeviceState:
    try:
        refuse_newer(
            "zone state", msgspec.json.decode(data, type=_Version).version, FORMAT_VERSION, InputError
        )
        return msgspec.json.decode(data, type=DeviceState)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedStateError(f"its zone state is damaged ({error})") from None
