"""One spelling for each receiver and device, so that a survey column and a live message meet."""

import re
from functools import lru_cache

_CELL = re.compile(r"[0-9]{1,3}-[0-9]{1,3}-[0-9]{1,10}-[0-9]{1,12}")
_HEX_ADDRESS = re.compile(
    r"[0-9a-f]{2}(?:[:\- ]?[0-9a-f]{2}){5}(?:(?:[:\- ]?[0-9a-f]{2}){2})?"  # six or eight pairs
    r"|[0-9a-f]{4}(?:\.[0-9a-f]{4}){2,3}",  # the dotted form that switches print
    re.IGNORECASE,
)
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,9})(?:\.0*)?")
_SEPARATORS = str.maketrans("", "", ":-. ")
_CACHED_NAMES = 8192  # above the receivers of a large Wi-Fi site


@lru_cache(_CACHED_NAMES)
def canonical_name(name: str) -> str:
    """EUIs and MACs as bare lower-case hex, cells without padding, other names as typed."""
    name = name.strip()
    if _CELL.fullmatch(name):
        return "-".join(str(int(part)) for part in name.split("-"))
    if _HEX_ADDRESS.fullmatch(name):
        return name.translate(_SEPARATORS).lower()
    return name


@lru_cache(_CACHED_NAMES)
def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    return canonical_name(name).casefold()


def floor_key(floor: int | str) -> str:
    """What two spellings of one floor have in common, such as 1, "1" and "01.0"."""
    text = str(floor).strip().casefold()
    return str(int(whole[1])) if (whole := _WHOLE_NUMBER.fullmatch(text)) else text
