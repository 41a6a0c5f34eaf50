"""The Semtech packet forwarder's `rxpk`, as JSON or as a whole PUSH_DATA datagram."""

import re

import msgspec

from radiofix_edge.messages.fields import Reception, clock_time, from_base64, spreading_factor
from radiofix_edge.messages.lorawan import overheard
from radiofix_edge.messages.origin import Origin
from radiofix_edge.messages.uplink import Uplink

# Version, token, the PUSH_DATA identifier, the gateway's EUI, then JSON.
PUSH_DATA = re.compile(rb"[\x01\x02]..\x00(.{8})(?=\{)", re.DOTALL)

_BAD_CRC = -1
_LORA_DATA_RATE = re.compile(r"SF(\d{1,2})BW")


class _Antenna(msgspec.Struct, gc=False):
    rssic: float | None = None
    lsnr: float | None = None


class Rxpk(msgspec.Struct, gc=False):
    """One received packet. A Conduit's messages have these fields too."""

    rssi: float | None = None
    lsnr: float | None = None
    rsig: list[_Antenna] = []  # in place of those two, on a gateway with several antennas
    data: str | None = None
    datr: str | int | None = None  # FSK has a bit rate here
    freq: float | None = None  # MHz
    stat: int | None = None
    time: str | float | None = None
    tmst: int | None = None

    def receptions(self, gateway: str) -> list[Reception]:
        return [
            (gateway, self.rssi, self.lsnr, None),
            *((gateway, each.rssic, each.lsnr, None) for each in self.rsig),
        ]

    def spreading_factor(self) -> int | None:
        rate = _LORA_DATA_RATE.match(str(self.datr))
        return spreading_factor(int(rate[1])) if rate else None

    def frequency(self) -> int | None:
        # To the kilohertz, since forwarders print 868.1 MHz as 868.099975 too.
        return round(self.freq * 1000) * 1000 if self.freq and 0 < self.freq < 1e4 else None

    def as_overheard(self, gateway: str, device: str | None = None) -> list[Uplink]:
        if self.stat == _BAD_CRC:
            return []
        return overheard(
            from_base64(self.data),
            self.receptions(gateway),
            time=clock_time(self.time),
            spreading_factor=self.spreading_factor(),
            frequency=self.frequency(),
            ticks=self.tmst,
            device=device,
        )


class _PushData(msgspec.Struct, gc=False):
    rxpk: list[Rxpk] = []


_DECODER = msgspec.json.Decoder(_PushData, strict=False)


def decode(payload: bytes, origin: Origin) -> list[Uplink]:
    """The JSON does not name its gateway, so the source does."""
    return [each for packet in _DECODER.decode(payload).rxpk for each in packet.as_overheard(origin.source)]
