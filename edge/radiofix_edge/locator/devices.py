"""What the locator remembers of each device, in bounded memory."""

from collections import OrderedDict

from radiofix_edge.limits import MAX_DEVICES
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
    def __init__(self) -> None:
        self._devices: OrderedDict[str, Device] = OrderedDict()
        self._nobody = Device()

    def recall(self, name: str | None) -> Device:
        """Frames with no device share a memory, which must stay blank."""
        if name is None:
            return self._nobody
        key = name.casefold()
        device = self._devices.get(key)
        if device is None:
            device = self._devices[key] = Device()
            if len(self._devices) > MAX_DEVICES:
                self._devices.popitem(last=False)
        else:
            self._devices.move_to_end(key)
        return device
