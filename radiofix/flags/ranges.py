"""A flag's number, within bounds."""

import math
from typing import Any

import click


class NumberRange(click.FloatRange):
    """click's own range lets "nan" through, which is neither below nor above a bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = float(super().convert(value, param, ctx))
        return self.fail("it is not a number.", param, ctx) if math.isnan(number) else number
