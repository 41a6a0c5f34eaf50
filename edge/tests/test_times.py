import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_edge.errors import InputError
from radiofix_edge.times import format_time, parse_time

TEN_O_CLOCK = 1799834400.0  # 2027-01-13T10:00:00Z


@pytest.mark.parametrize(
    "value",
    [
        "2027-01-13T10:00:00Z",
        "2027-01-13T10:00:00.000000000+00:00",
        " 2027-01-13 11:00:00+01:00 ",
        "2027-01-13 10:00",
        "2027-01-13 10:00:00 UTC",
        "2027-01-13 11:00:00 GMT+1",
        "20270113T100000Z",
        "20270113100000",
        "2027/01/13 10:00:00",
        "13.01.2027 10:00",
        "13/01/2027 10:00",
        "1/13/2027 10:00 AM",
        "13-Jan-2027 10:00",
        "Wed, 13 Jan 2027 05:00:00 -0500",
        "January 13, 2027 10:00",
        "1799834400",
        "1799834400,0",
        "1799834400000",
        1799834400,
        1799834400e6,
        1799834400 * 10**9,
    ],
)
def test_spellings_of_one_moment(value):
    assert parse_time(value) == TEN_O_CLOCK


@pytest.mark.parametrize(("value", "seconds"), [("12.5", 12.5), (0, 0), ("0:01:02.5", 62.5), ("12,5", 12.5)])
def test_seconds_from_the_start_of_a_track(value, seconds):
    assert parse_time(value) == seconds


@pytest.mark.parametrize("text", ["01.02.2027", "2027/02/01"])
def test_dots_and_a_leading_year_settle_the_order(text):
    assert parse_time(text) == parse_time("2027-02-01")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2027", "day or the month first"),
        ("13/01/27", "four-digit year"),
        ("March 2027", "lacks the day"),
        ("2027-01-13 10:00 CST", "zone CST"),
        ("2027-13-01", "not a time"),
        ("0001-01-01T00:00:00Z", "year 1 "),
        ("1,234", "not a time"),
        ("", "not a time"),
        (math.nan, "neither seconds"),
        (10**400, "neither seconds"),
    ],
)
def test_what_is_ambiguous_or_wrong_names_the_cause(value, cause):
    with pytest.raises(InputError, match=cause):
        parse_time(value)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.sampled_from([*"0139-/.:+, TZe", "2027", "Jan", "UTC", "99", "pm"])).map("".join)
    | st.floats()
)
def test_any_value_is_a_printable_time_or_refused(value):
    with contextlib.suppress(InputError):
        assert format_time(parse_time(value)).endswith("Z")
