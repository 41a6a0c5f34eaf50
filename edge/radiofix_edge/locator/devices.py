"""What the locator remembers of each device, in bounded memory."""

from collections import OrderedDict

from radiofix_edge.limits import MAX_DEVICES
from radiofix_edge.locator.offsets import Offset
from radiofix_edge.locator.tracking import Track
from radiofix_edge.locator.windows import History


class Device:
    __slots__ = ("history", "offset", "track")

    def __init__(self) -> None:
        self.track: Track | None = None
        self.offset = Offset()
        self.history: History = ()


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
