"""What a check reports."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from radiofix_gateway.wording import printable

_NAMED = 5


class Finding(NamedTuple):
    verdict: Literal["ok", "warn", "FAIL"]  # a failure means no positions; a warning, worse or fewer
    subject: str
    text: str  # for a fault, with its cure

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.subject:<9} {printable(self.text)}"


def some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _NAMED} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more
