"""A choice of method and settings. Importing this loads nothing heavy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

from radiofix_edge.errors import SettingsError

DEFAULT = "default"
RANDOM = "random-nn"
MEMBERS = {  # the networks that each published method averages
    **{kind: (kind,) for kind in ("nn", "rnn", "lstm", "gru")},
    **{f"triple-{kind}": (kind,) * 3 for kind in ("rnn", "lstm", "gru")},
    "ensemble": ("rnn", "lstm", "gru"),
    RANDOM: (RANDOM,),
}
METHODS = (DEFAULT, *MEMBERS)
ACTIVATIONS = ("sigmoid", "tanh", "relu")
LEARNING_RATES = {"adam": 0.03, "nadam": 0.03, "sgd": 2.0}  # by optimiser
COORDINATES = ("joint", "separate")
MAX_MEMORY, MAX_HIDDEN, MAX_RATE = 32, 1024, 100
_RANDOM_RATES = {"adam": 0.02, "nadam": 0.02, "sgd": 0.2}


@dataclass(frozen=True)
class Recipe:
    """A setting is None where it is left to the method."""

    method: str = DEFAULT
    networks: tuple[str, ...] | None = None
    receivers: int | None = None
    memory: int | None = None
    hidden: int | None = None
    activation: str | None = None
    optimiser: str | None = None
    learning_rate: float | None = None
    coordinates: str | None = None

    def check(self) -> None:
        """Of settings that did not come through the command line's own checks."""
        choices = {
            "method": METHODS,
            "activation": ACTIVATIONS,
            "optimiser": LEARNING_RATES,
            "coordinates": COORDINATES,
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise SettingsError(f"{name} is {getattr(self, name)!r}; choose from {', '.join(allowed)}")
        limits = {
            "receivers": math.inf,
            "memory": MAX_MEMORY,
            "hidden": MAX_HIDDEN,
            "learning_rate": MAX_RATE,
        }
        for name, most in limits.items():
            if (value := getattr(self, name)) is not None and not 0 < value <= most:
                raise SettingsError(f"{name} is {value}; give more than 0 and at most {most}")

    def completed(self) -> Self:
        """With the method's defaults filled in, and without the settings that it does not have."""
        if self.method == DEFAULT:
            return type(self)(DEFAULT, self.networks, self.receivers)
        random = self.method == RANDOM
        optimiser = self.optimiser or "adam"
        return replace(
            self,
            memory=None if random or self.method == "nn" else self.memory or 2,
            hidden=self.hidden or (20 if random else 30),
            activation=None if random else self.activation or "sigmoid",
            optimiser=optimiser,
            learning_rate=self.learning_rate or (_RANDOM_RATES if random else LEARNING_RATES)[optimiser],
            coordinates=self.coordinates or "joint",
        )

    def settings(self) -> Iterator[tuple[str, str]]:
        """The flag and the value of each setting that is given, as a user would type them."""
        for field in fields(self)[1:]:
            value = getattr(self, field.name)
            if value is not None:
                yield (
                    field.name.replace("_", "-"),
                    ",".join(value) if field.name == "networks" else str(value),
                )

    def unused_flags(self) -> set[str]:
        return dict(self.settings()).keys() - dict(self.completed().settings()).keys()


def refuse_unused(recipes: list[Recipe]) -> None:
    if unused := set.intersection(*(recipe.unused_flags() for recipe in recipes)):
        methods = " or ".join(dict.fromkeys(recipe.method for recipe in recipes))
        raise SettingsError(
            f"--{min(unused)} is no setting of the method {methods}; drop it, or choose one such as gru"
        )
