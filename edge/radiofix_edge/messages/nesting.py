"""How deeply a JSON message is nested. The parsers' own limits vary with Python and its call stack."""

from array import array
from itertools import accumulate

from radiofix_edge.limits import MAX_NESTING

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and -1 as signed bytes
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[{]}"'))


def is_too_deep(json: bytes) -> bool:
    if json.count(b"{") + json.count(b"[") <= MAX_NESTING:
        return False
    if b"\\" in json:
        json = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Most strings hold no bracket, and dropping their quotes first spares the split.
    marks = json.translate(_STEPS, _NOT_STRUCTURE).replace(b'""', b"")
    steps = b"".join(marks.split(b'"')[::2])
    # Dropping the innermost level leaves next to nothing of a long flat list.
    outer = steps.replace(b"\x01\xff", b"")
    return 1 + max(accumulate(array("b", outer)), default=0) > MAX_NESTING
