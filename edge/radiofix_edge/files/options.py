"""What a file cannot say about itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict


class ReadKeywords(TypedDict, total=False):
    """`ReadOptions` as keywords of a call, where one name may stand for a list."""

    x: str | None
    y: str | None
    not_heard: float | None
    ignore: Sequence[str]
    day_first: bool | None
    sheet: str | None
    skip_bad: bool
    topic: str | None
    boxes: Sequence[str]
    devices: Sequence[str]


@dataclass(frozen=True)
class ReadOptions:
    x: str | None = None  # the planar columns, where they are called otherwise
    y: str | None = None
    not_heard: float | None = None  # the level that means not heard, in place of working it out
    ignore: tuple[str, ...] = ()  # columns that are not to be read
    day_first: bool | None = None  # how to read 01/02/2027
    sheet: str | None = None  # of a workbook
    skip_bad: bool = False  # pass over messages that cannot be read
    topic: str | None = None  # of captured messages that were saved without it
    boxes: tuple[str, ...] = ()  # devices that are an mDot Box, whose payloads hold their position
    devices: tuple[str, ...] = ()  # those to take from raw gateway traffic

    @classmethod
    def of(cls, keywords: ReadKeywords) -> Self:
        given: dict[str, Any] = dict(keywords)
        for key in given.keys() & {"ignore", "boxes", "devices"}:
            given[key] = (given[key],) if isinstance(given[key], str) else tuple(given[key])
        return cls(**given)
