"""What is remembered of each device, in bounded memory."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import chain
from typing import Generic, TypeVar

_REGULAR = 3  # frames
_NEWCOMERS = 0.1  # the share of the room from which they, and not the regulars, make way

Entry = TypeVar("Entry")


class Roster(Generic[Entry]):
    """Devices that were heard only once or twice make room first, so invented names push out each other."""

    def __init__(self, size: int) -> None:
        self._size = size
        # In each, the one silent for longest comes first.
        self._regulars: OrderedDict[str, Entry] = OrderedDict()
        self._newcomers: OrderedDict[str, tuple[Entry, int]] = OrderedDict()

    def __iter__(self) -> Iterator[str]:
        return chain(self._regulars, self._newcomers)

    def get(self, key: str) -> Entry | None:
        return self._newcomers[key][0] if key in self._newcomers else self._regulars.get(key)

    def heard(self, key: str) -> Entry | None:
        """Its entry, if it has one."""
        if (entry := self._regulars.get(key)) is not None:
            self._regulars.move_to_end(key)
        elif key in self._newcomers:
            entry, frames = self._newcomers.pop(key)
            if frames + 1 < _REGULAR:
                self._newcomers[key] = entry, frames + 1
            else:
                self._regulars[key] = entry
        return entry

    def add(self, key: str, entry: Entry, is_regular: bool = False) -> tuple[str, Entry] | None:
        """Gives the device that has made room, if one had to."""
        dropped = None
        if len(self._regulars) + len(self._newcomers) >= self._size:
            if len(self._newcomers) > _NEWCOMERS * self._size:
                oldest, (its_entry, _) = self._newcomers.popitem(last=False)
                dropped = oldest, its_entry
            else:
                dropped = self._regulars.popitem(last=False)
        if is_regular:
            self._regulars[key] = entry
        else:
            self._newcomers[key] = entry, 1
        return dropped

    def remove(self, key: str) -> Entry | None:
        return self._newcomers.pop(key)[0] if key in self._newcomers else self._regulars.pop(key, None)
