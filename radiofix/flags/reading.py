"""The flags of every command that reads frames from a file."""

import functools
from collections.abc import Callable
from typing import Any

import click

from radiofix_edge.files.options import ReadKeywords

_FLAGS = (
    click.option("--x", metavar="COLUMN", help="The column that holds x in metres."),
    click.option("--y", metavar="COLUMN", help="The column that holds y in metres."),
    click.option(
        "--not-heard",
        type=float,
        metavar="LEVEL",
        help="The level that means not heard, beside empty, -200 and 100.  [default: worked out]",
    ),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out. Repeatable."),
    click.option("--day-first/--month-first", default=None, help="How to read a date like 01/02/2027."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option("--skip-bad", is_flag=True, help="Pass over JSON messages that cannot be read."),
    click.option("--topic", metavar="TOPIC", help="The MQTT topic of messages saved without theirs."),
    click.option(
        "--box",
        "boxes",
        multiple=True,
        metavar="DEVEUI",
        help="A device that is an mDot Box, whose payloads give the true position. Repeatable.",
    ),
    click.option(
        "--device",
        "devices",
        multiple=True,
        metavar="NAME",
        help="Take it from raw gateway traffic. Repeatable.",
    ),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, and hand them to the command as one argument, `reading: ReadKeywords`."""

    @functools.wraps(command)
    def with_reading(*args: Any, **values: Any) -> None:
        chosen = {key: values.pop(key) for key in ReadKeywords.__annotations__}
        command(*args, reading=chosen, **values)

    decorated: Callable[..., None] = with_reading
    for flag in reversed(_FLAGS):
        decorated = flag(decorated)
    return decorated
