"""From frames to a network's inputs. Training and the gateway both call this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.limits import WEAKEST_RSSI
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.names import name_key

Array = NDArray[np.float32]
Indices = NDArray[np.intp]

TOP_LEVEL = 1.1  # live levels may pass the survey's strongest by a tenth of its range
_RELATIVE_FALL = 15.0  # dB under the strongest link at which the relative input is 1/e
_SHAPE_PAD = 0.15  # so that the weakest link still counts in a frame's shape
_STRENGTH_PAD = 0.02
_BELOW_NOISE = 20.0  # dB; LoRa is received this far under the noise
_LOWEST_SNR, _SNR_SPAN = -30.0, 50.0  # dB; the input 0 is left to mean absent
FLOORS = -20.0, -7.5, -1.5, 6.5  # dB of SNR that a link needed: SF12, SF7, and SF7 at lower powers
_SPREADING_FACTORS = 4.0, 8.0  # the factor for an input of 0, and the span up to 1


class Links(NamedTuple):
    """The readings of several frames as flat arrays, in frame order."""

    frames: int
    frame: Indices
    receiver: Indices
    rssi: Array
    snr: Array  # NaN where absent
    spreading_factor: Array  # one per frame; NaN where absent
    raised: Array | float = 0.0  # dB, for each frame, by which it was sent quieter than its levels now say

    def counts(self) -> Indices:
        return np.bincount(self.frame, minlength=self.frames)

    def strongest(self, levels: Array, most: int) -> Indices | slice:
        """Which links are among the `most` strongest of their frame. They stay in frame order."""
        counts = self.counts()
        if counts.max(initial=0) <= most:
            return slice(None)
        order = np.lexsort((self.receiver, -levels, self.frame))
        return np.asarray(order[np.arange(len(order)) - (counts.cumsum() - counts)[self.frame] < most])

    def only(self, kept: NDArray[np.bool_]) -> "Links":
        readings = self.frame[kept], self.receiver[kept], self.rssi[kept], self.snr[kept]
        return Links(self.frames, *readings, self.spreading_factor, self.raised)

    def take(self, rows: Indices) -> "Links":
        """Of those frames, in that order."""
        starts = self.frame.searchsorted(rows)
        counts = self.frame.searchsorted(rows, side="right") - starts
        frame = np.repeat(np.arange(len(rows)), counts)
        chosen = np.arange(len(frame)) + (starts - (counts.cumsum() - counts))[frame]
        readings = self.receiver[chosen], self.rssi[chosen], self.snr[chosen]
        raised = self.raised[rows] if isinstance(self.raised, np.ndarray) else self.raised
        return Links(len(rows), frame, *readings, self.spreading_factor[rows], raised)

    def between(self, start: int, end: int) -> "Links":
        return self if end - start == self.frames else self.take(np.arange(start, end))

    @staticmethod
    def joined(parts: Sequence["Links"]) -> "Links":
        """As they were heard."""
        starts = np.cumsum([0, *(each.frames for each in parts)]).tolist()
        columns = ((each.frame + start, *each[2:6]) for each, start in zip(parts, starts, strict=False))
        return Links(starts[-1], *map(np.concatenate, zip(*columns, strict=True)))

    def louder(self, decibels: NDArray[np.floating]) -> "Links":
        """With each frame sent at that much more power. Under the noise, SNR changes in place of RSSI."""
        gain = decibels[self.frame].astype(np.float32)
        snr = self.snr + gain
        change = gain + signal_excess(snr) - signal_excess(self.snr)
        return self._replace(rssi=self.rssi + np.where(np.isnan(snr), gain, change), snr=snr)


class Features:
    """Each channel gives a block of inputs between 0 and 1. A receiver that was not heard gives 0."""

    def __init__(self, inputs: Inputs, aliases: Mapping[str, str] | None = None) -> None:
        self.inputs = inputs
        self._columns = {name_key(receiver.name): column for column, receiver in enumerate(inputs.receivers)}
        for new, old in {**inputs.aliases, **(aliases or {})}.items():
            if name_key(old) in self._columns:
                self._columns[name_key(new)] = self._columns[name_key(old)]
        scales = {scale.network: scale for scale in inputs.scales}
        own_scales = [scales[receiver.network] for receiver in inputs.receivers]
        self.low = np.array([scale.low for scale in own_scales], np.float32)
        self.span = np.array([scale.high - scale.low for scale in own_scales], np.float32)
        self.power_span = self.span + np.float32(_BELOW_NOISE)
        self.blocks: dict[str, slice] = {}
        self.width = 0
        for name in inputs.channels:
            count = len(self.low)
            size = {
                "receiver": count,
                "knot": count * inputs.knots,
                "silence": count * len(FLOORS),
                "frame": 1,
            }
            self.blocks[name] = slice(self.width, self.width + size[CHANNELS[name].per])
            self.width = self.blocks[name].stop

    def column(self, receiver: str) -> int | None:
        return self._columns.get(name_key(receiver))

    def links(self, frames: Sequence[Frame]) -> Links:
        """The readings of known receivers; of two by one receiver, the stronger. NaN or -200 is not heard."""
        columns = self._columns
        numbers: list[int] = []
        receivers: list[int] = []
        readings: list[Reading] = []
        for number, frame in enumerate(frames):
            strongest: dict[int, Reading] = {}
            for reading in frame.readings:
                column = columns.get(name_key(reading.receiver))
                if column is None or not WEAKEST_RSSI < reading.rssi <= 0:
                    continue
                if column not in strongest or reading.rssi > strongest[column].rssi:
                    strongest[column] = reading
            numbers += [number] * len(strongest)
            receivers += strongest
            readings += strongest.values()
        return Links(
            len(frames),
            np.fromiter(numbers, np.intp, len(numbers)),
            np.fromiter(receivers, np.intp, len(receivers)),
            _floats([reading.rssi for reading in readings]),
            _floats([nan if reading.snr is None else reading.snr for reading in readings]),
            _floats([nan if frame.spreading_factor is None else frame.spreading_factor for frame in frames]),
        )

    def level(self, links: Links) -> Array:
        """Each link's RSSI on its network's scale."""
        return _within((links.rssi - self.low[links.receiver]) / self.span[links.receiver], TOP_LEVEL)

    def power(self, links: Links) -> Array:
        """Each link's effective signal power, on a scale that reaches under the noise. NaN without SNR."""
        above_low = links.rssi - signal_excess(links.snr) - self.low[links.receiver]
        return _within((above_low + _BELOW_NOISE) / self.power_span[links.receiver], TOP_LEVEL)

    def power_in_decibels(self, powers: Array) -> Array:
        """dBm, from a row of `power`'s values for each receiver."""
        return np.asarray(powers * self.power_span[:, None] + self.low[:, None] - _BELOW_NOISE, np.float32)

    def bare_level(self, links: Links) -> Array:
        """The level of each link without SNR. NaN for the others."""
        return np.where(np.isnan(links.snr), self.level(links), np.float32(np.nan))

    def entries(self, links: Links, channel: str) -> Iterator[tuple[Indices, Indices, Array]]:
        """Frames, columns within the channel's block, and values; no place is given twice."""
        per, compute = CHANNELS[channel]
        values = compute(self, links)
        if per == "frame":
            yield np.arange(links.frames), np.zeros(links.frames, np.intp), values
        elif per == "receiver":
            yield links.frame, links.receiver, values
        elif per == "silence":
            is_silent = np.isfinite(values)[:, None].repeat(len(self.low), axis=1)
            is_silent[links.frame, links.receiver] = False
            frames, receivers = is_silent.nonzero()
            yield from _shared(
                frames, receivers, np.interp(values, FLOORS, range(len(FLOORS)))[frames], len(FLOORS)
            )
        else:
            knots, given = self.inputs.knots, ~np.isnan(values)
            place = values[given] * np.float32((knots - 1) / TOP_LEVEL)
            yield from _shared(links.frame[given], links.receiver[given], place, knots)

    def __call__(self, links: Links) -> Array:
        """A row per frame."""
        rows = np.zeros((links.frames, self.width), np.float32)
        for channel, block in self.blocks.items():
            for frames, columns, values in self.entries(links, channel):
                rows[frames, columns + block.start] = values
        return rows


def _shared(
    frames: Indices, receivers: Indices, place: NDArray[np.floating], knots: int
) -> Iterator[tuple[Indices, Indices, Array]]:
    """Each value, given in knots, is shared between the two either side of it."""
    lower = np.minimum(place.astype(np.intp), knots - 2)
    upper_share, columns = (place - lower).astype(np.float32), receivers * knots + lower
    yield frames, columns, 1 - upper_share
    yield frames, columns + 1, upper_share


def _floats(values: list[float]) -> Array:
    return np.fromiter(values, np.float32, len(values))  # twice as fast as np.array


def _within(values: Array, top: float) -> Array:
    return np.asarray(np.minimum(np.maximum(values, 0), np.float32(top)))


def demodulation_floor(spreading_factor: NDArray[np.floating]) -> NDArray[np.floating]:
    """The lowest SNR in dB at which LoRa is received."""
    return 10 - 2.5 * spreading_factor


def signal_excess(snr: Array) -> Array:
    """The dB by which RSSI, which counts the noise too, exceeds the signal's own power."""
    return np.asarray(10 * np.log10(1 + 10 ** (np.maximum(snr, _LOWEST_SNR) / -10)), np.float32)


def _unit_length(values: Array, links: Links) -> Array:
    lengths = np.sqrt(np.bincount(links.frame, values * values, links.frames))
    return np.asarray(values / lengths[links.frame], np.float32)


class Channel(NamedTuple):
    # It has an input for each "receiver", for each receiver and "knot", for each receiver's "silence" at each
    # of FLOORS, or one for the "frame".
    per: str
    compute: Callable[[Features, Links], Array]


CHANNELS = {
    "heard": Channel("receiver", lambda _, links: np.full(len(links.frame), 0.5, np.float32)),
    "level": Channel("receiver", Features.level),
    "snr": Channel("receiver", lambda _, links: _within(np.fmax(links.snr - _LOWEST_SNR, 0) / _SNR_SPAN, 1)),
    "spreading": Channel(
        "frame",
        lambda _, links: np.fmax(links.spreading_factor - _SPREADING_FACTORS[0], 0) / _SPREADING_FACTORS[1],
    ),
    # The next three do not change, or hardly, with the sender's power.
    "relative": Channel(
        "receiver", lambda _, links: _unit_length(np.exp(links.rssi / _RELATIVE_FALL), links)
    ),
    "shape": Channel(
        "receiver", lambda features, links: _unit_length(features.level(links) + _SHAPE_PAD, links)
    ),
    "strength": Channel(
        "receiver", lambda features, links: _unit_length((features.level(links) + _STRENGTH_PAD) ** 2, links)
    ),
    "level_bins": Channel("knot", Features.level),
    "power_bins": Channel("knot", Features.power),
    "bare_bins": Channel("knot", Features.bare_level),
    "silence": Channel(
        "silence",
        lambda _, links: np.asarray(demodulation_floor(links.spreading_factor) + links.raised, np.float32),
    ),
}
