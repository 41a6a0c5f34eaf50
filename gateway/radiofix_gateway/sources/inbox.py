"""Turns what the sources deliver into whole frames: decoding, merging, and leaving strangers out."""

import logging
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, cast

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.intake.merge import Merged, Merger
from radiofix_edge.messages.decoder import MessageDecoder
from radiofix_edge.messages.uplink import Uplink
from radiofix_edge.names import name_key
from radiofix_gateway.counters import Counters
from radiofix_gateway.delivery.receipts import Receipt
from radiofix_gateway.settings import Settings

log = logging.getLogger(__name__)

Arrival = tuple[Frame, float]  # a frame as it was decoded, and when it came by the wall clock


class Batch(NamedTuple):
    frames: list[Frame]  # each with a time
    redelivered: set[int]  # indices of the frames that may have been answered before
    receipts: list[Receipt]  # one for each copy, also of copies that gave no frame
    arrivals: list[Arrival]  # the frames before they were given a time


class Intake:
    def __init__(self, settings: Settings, counters: Counters) -> None:
        self.merger = Merger(settings.merge_window)
        self._boxes = settings.boxes
        self._listed = frozenset(map(name_key, settings.devices))
        self._counters = counters
        self._decoders: dict[str, MessageDecoder] = {}
        self._finished: list[Merged] = []

    def add_message(self, receipt: Receipt) -> None:
        if receipt.source not in self._decoders:
            self._decoders[receipt.source] = MessageDecoder(receipt.source, self._boxes)
        self.add(lambda: self._decoders[receipt.source].decode(receipt.payload, receipt.topic), receipt)

    def add(self, decode: Callable[[], Iterable[Uplink | InputError]], receipt: Receipt) -> None:
        """Take what `decode` gives. Whatever goes wrong in it costs that input alone."""
        try:
            decoded = decode()
        except InputError as error:
            decoded = [error]
        except Exception as error:  # else the broker would bring the same message to every restart
            decoded = [InputError(f"a fault in radiofix, please report it: {error!r}")]
        now = time.monotonic()
        for item in decoded:
            if isinstance(item, InputError):
                self._counters.rejected += 1
                log.warning(
                    "rejected: cause=%s source=%s topic=%s", item, receipt.source, receipt.topic or "-"
                )
            elif item.overheard and not self._listed:
                self._counters.ignored += 1
            else:
                receipt.unanswered += 1
                self._finished += self.merger.add(item, now, receipt)

    def take(self, everything: bool) -> Batch:
        """The frames whose wait is over, or all."""
        finished, self._finished = self._finished, []
        finished += self.merger.flush() if everything else self.merger.due(time.monotonic())
        batch = Batch([], set(), [], [])
        for merged in finished:
            frame, receipts = merged.frame, cast(tuple[Receipt, ...], merged.receipts)
            batch.receipts.extend(receipts)
            if frame is None:
                continue
            # Decided only now, since an overheard copy may turn out to be of one of our own uplinks.
            if merged.overheard and name_key(frame.device or "") not in self._listed:
                self._counters.ignored += 1
                continue
            batch.arrivals.append((frame, receipts[0].time))
            if frame.time is None:
                frame = msgspec.structs.replace(frame, time=receipts[0].time)
            if receipts[0].redelivered:
                batch.redelivered.add(len(batch.frames))
            batch.frames.append(frame)
        return batch
