"""The flags that choose a method and its settings: one value each for `train`, lists for `compare`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import click

from radiofix.flags.ranges import NumberRange
from radiofix_edge.errors import SettingsError
from radiofix_training.recipe import (
    ACTIVATIONS,
    COORDINATES,
    DEFAULT,
    LEARNING_RATES,
    MAX_HIDDEN,
    MAX_MEMORY,
    MAX_RATE,
    METHODS,
    Recipe,
    refuse_unused,
)

_MOST_RECIPES = 500  # in one comparison


class _Networks(click.ParamType):  # type: ignore[type-arg]  # click 8.2 takes none
    name = "lora,wifi,cell,ble"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, ...]:
        from radiofix_edge.frame import NETWORKS

        names = {name.strip().lower() for name in value.split(",")}
        if not names <= set(NETWORKS):
            raise SettingsError(f"--networks {value}: choose from {', '.join(NETWORKS)}, with commas between")
        return tuple(name for name in NETWORKS if name in names)


class _Several(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, each: click.ParamType[Any]) -> None:
        self._each, self.name = each, each.name

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        return [self._each.convert(part.strip(), param, ctx) for part in value.split(",")]


def _choice(names: Any) -> click.ParamType[Any]:
    return click.Choice(list(names), case_sensitive=False)


_METHOD_HELP = f"{', '.join(METHODS)}."
_SETTINGS: list[tuple[list[str], click.ParamType[Any], str, str]] = [
    (["--receivers"], click.IntRange(1), "N", "Keep only the N most informative.  [default: all]"),
    (
        ["--memory"],
        click.IntRange(1, MAX_MEMORY),
        "FRAMES",
        "That a recurrent method reads, up to 32.  [default: 2]",
    ),
    (["--hidden"], click.IntRange(1, MAX_HIDDEN), "UNITS", "Up to 1024.  [default: 30; random-nn: 20]"),
    (["--activation"], _choice(ACTIVATIONS), "NAME", "sigmoid, tanh or relu.  [default: sigmoid]"),
    (["--optimiser", "--optimizer"], _choice(LEARNING_RATES), "NAME", "adam, nadam or sgd.  [default: adam]"),
    (
        ["--learning-rate"],
        NumberRange(0, MAX_RATE, min_open=True),
        "RATE",
        "At the start.  [default: by optimiser]",
    ),
    (["--coordinates"], _choice(COORDINATES), "HOW", "joint, or separate: a network each.  [default: joint]"),
]


def recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds an argument for each field of `Recipe`."""
    for flags, kind, metavar, text in reversed(_SETTINGS):
        command = click.option(*flags, type=kind, metavar=metavar, help=text)(command)
    networks = click.option("--networks", type=_Networks(), help="Use only these networks.  [default: all]")
    method = click.option(
        "--method",
        type=_choice(METHODS),
        metavar="NAME",
        default=DEFAULT,
        help=_METHOD_HELP,
        show_default=True,
    )
    return method(networks(command))


def recipe_list_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds an argument for each field of `Recipe`, which holds the values to try."""
    for flags, kind, metavar, text in reversed(_SETTINGS):
        command = click.option(*flags, type=_Several(kind), metavar=f"{metavar},...", help=text)(command)
    networks = click.option(
        "--networks", type=_Networks(), multiple=True, help="Use only these. Repeat it to try other sets."
    )
    methods = click.option(
        "--methods",
        "method",
        type=_Several(_choice(METHODS)),
        metavar="NAME,...",
        default=",".join(METHODS),
        help=f"{_METHOD_HELP}  [default: all]",
    )
    return methods(networks(command))


def every_recipe(choices: Mapping[str, Any]) -> list[Recipe]:
    """Each combination once, completed. A method runs once for all the values of a setting that it lacks."""
    names = list(Recipe.__dataclass_fields__)
    lists = [choices[name] or [None] for name in names]
    if (count := math.prod(map(len, lists))) > _MOST_RECIPES:
        raise SettingsError(
            f"these settings make {count:,} combinations; compare up to {_MOST_RECIPES} at once"
        )
    recipes = [Recipe(*values) for values in itertools.product(*lists)]
    refuse_unused(recipes)
    return list(dict.fromkeys(recipe.completed() for recipe in recipes))
