"""The devices and receivers of the latest frames, whether or not a model places them."""

from collections import OrderedDict
from typing import NamedTuple

from radiofix_edge.frame import Frame, Reading

MAX_DEVICES, MAX_RECEIVERS = 300, 500
_OF_A_BATCH = 32  # frames; in a flood the others would tell nothing more


class Hearing(NamedTuple):
    frame: Frame
    arrived: float


class Heard:
    """In each table the newest comes last."""

    def __init__(self) -> None:
        self.devices: OrderedDict[str, Hearing] = OrderedDict()  # by case-folded name
        self.receivers: OrderedDict[str, Reading] = OrderedDict()
        self.first_fix: tuple[float, float] | None = None  # latitude and longitude, from a device's GPS

    def add(self, arrivals: list[tuple[Frame, float]]) -> None:
        for frame, arrived in arrivals[-_OF_A_BATCH:]:
            if frame.device:
                self.devices[key := frame.device.casefold()] = Hearing(frame, arrived)
                self.devices.move_to_end(key)
            for reading in frame.readings:
                self.receivers[reading.receiver] = reading
                self.receivers.move_to_end(reading.receiver)
            if not self.first_fix and (truth := frame.truth) and truth.latitude and truth.longitude:
                self.first_fix = truth.latitude, truth.longitude
        for table, most in ((self.devices, MAX_DEVICES), (self.receivers, MAX_RECEIVERS)):
            while len(table) > most:
                table.popitem(last=False)

    def forget(self, device: str) -> None:
        self.devices.pop(device.casefold(), None)
