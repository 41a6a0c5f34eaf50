"""A flag's number, within bounds."""

import math
from contextlib import suppress
from typing import Any

import click


class NumberRange(click.FloatRange):
    """click's own range lets "nan" through, which is neither below nor above a bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = float(super().convert(value, param, ctx))
        return self.fail("it is not a number.", param, ctx) if math.isnan(number) else number


def share(text: str) -> float:
    """From 0 to 1, given as 0.9, 90 or 90%."""
    number = math.nan
    with suppress(ValueError):
        number = float(text.strip().removesuffix("%"))
    if not 0 <= number <= 100:
        raise ValueError(f"{text!r} is no share; write it like 0.9 or 90")
    return number / 100 if number > 1 or "%" in text else number
