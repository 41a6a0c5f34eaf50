"""Between seconds since 1970 and times as machines write them or people type them."""

import re
import reprlib
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from radiofix_edge.errors import InputError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH, _MILLISECOND = _EPOCH.replace(tzinfo=None), timedelta(milliseconds=1)
_LATEST = 1e10  # seconds, the year 2286
_UNITS_A_SECOND = (1e3, 1e6, 1e9)
_FIRST_SCALED = 1e8  # seconds, 1973: a smaller count of milliseconds cannot be told from seconds
_MAX_LENGTH = 64  # characters
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6})")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ELAPSED = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_YEAR = re.compile(r"(?<![\d+:])(?:19|2[0-2])\d\d(?![\d:])")
_DOTTED = re.compile(r"\d{1,2}\. ?\d{1,2}\. ?\d{4}")
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")
_CURE = "write it like 2027-01-05T10:00:00Z"


def as_datetime(seconds: float) -> datetime:
    return _EPOCH + timedelta(seconds=seconds)


def format_time(seconds: float) -> str:
    """ISO 8601 in UTC, to the millisecond."""
    return (_NAIVE_EPOCH + _MILLISECOND * round(seconds * 1000)).isoformat("T", "milliseconds") + "Z"


def parse_time(value: str | float) -> float:
    """Read ISO 8601, a spelled-out date, a count since 1970, or seconds from a track's start.

    A time without a zone is UTC. One that can be read in two ways, such as 01/02/2027, is an `InputError`.
    """
    if not isinstance(value, str):
        return _from_number(value)
    text = value.strip()
    if text[4:5] != "-":
        try:
            number = float(text)
        except ValueError:
            pass
        else:
            return _from_number(number)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return _from_typed(text)
    return _seconds(moment)


def _seconds(moment: datetime) -> float:
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not -_LATEST < seconds < _LATEST:
        raise InputError(f"the year {moment.year} cannot be the time of a measurement: {_CURE}")
    return seconds


def _from_number(number: float) -> float:
    if -_LATEST < number < _LATEST:
        return float(number)
    for units in _UNITS_A_SECOND:
        if _FIRST_SCALED * units <= number < _LATEST * units:
            return number / units
    if 0 < number < 1e14 and (compact := _COMPACT.fullmatch(f"{number:.0f}")):
        return parse_time("T".join(compact.groups()))
    raise InputError(f"{reprlib.repr(number)} is neither seconds nor milliseconds since 1970: {_CURE}")


def _from_typed(text: str) -> float:
    if len(text) > _MAX_LENGTH:
        raise InputError(f"{reprlib.repr(text)} is not a time: {_CURE}")
    if elapsed := _ELAPSED.fullmatch(text):
        return int(elapsed[1]) * 3600 + int(elapsed[2]) * 60 + float(elapsed[3])
    if _DECIMAL_COMMA.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        return _from_number(float(text.replace(",", ".")))
    if not _YEAR.search(text):
        raise InputError(f"{text!r} is not a time with a four-digit year: {_CURE}")
    # Dates with dots put the day first everywhere, and those that open with the year put it last.
    day_first = (True,) if _DOTTED.search(text) else (False,) if _YEAR.match(text) else (False, True)
    readings = {_parse_date(text, order, datetime(2000, 1, 1, tzinfo=UTC)) for order in day_first}
    if len(readings) > 1:
        raise InputError(f"{text!r} could have the day or the month first: {_CURE}")
    if _parse_date(text, day_first[0], datetime(2004, 3, 3, tzinfo=UTC)) not in readings:
        raise InputError(f"{text!r} lacks the day or the month: {_CURE}")
    return readings.pop()


def _parse_date(text: str, day_first: bool, default: datetime) -> float:
    from dateutil import parser  # slow to import, and machines never need it

    def zone(name: str | None, offset: int | None) -> tzinfo:
        if name and offset is None:
            raise InputError(f"the zone {name} in {text!r} has no fixed meaning: give an offset like +01:00")
        return timezone(timedelta(seconds=offset or 0))

    try:
        # dateutil reads GMT+1 the POSIX way, as an hour behind Greenwich.
        plain = _ZONE_BEFORE_OFFSET.sub("", text)
        return _seconds(parser.parse(plain, default=default, dayfirst=day_first, tzinfos=zone))
    except InputError:
        raise
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{text!r} is not a time: {_CURE}") from error
