"""What the locator remembers of each device."""

from radiofix_edge.locator.offsets import Offset
from radiofix_edge.locator.power import Power
from radiofix_edge.locator.standing import Standing
from radiofix_edge.locator.tracking import Track
from radiofix_edge.locator.windows import History


class Device:
    __slots__ = ("frames_inside", "history", "offset", "outside", "power", "standing", "track")

    def __init__(self) -> None:
        self.track: Track | None = None
        self.offset = Offset()
        self.history: History = ()
        self.power: Power | None = None
        self.standing: Standing | None = None
        self.outside = 0.0  # nats of evidence
        self.frames_inside = 0


class Devices:
    """The timeline bounds their number."""

    def __init__(self) -> None:
        self._devices: dict[str, Device] = {}
        self._nobody = Device()

    def recall(self, name: str | None) -> Device:
        """Frames with no device share a memory, which must stay blank."""
        if name is None:
            return self._nobody
        key = name.casefold()
        return self._devices.get(key) or self._devices.setdefault(key, Device())

    def forget(self, name: str) -> None:
        self._devices.pop(name.casefold(), None)
