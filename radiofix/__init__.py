"""GPS-free positioning from radio signal strength. docs/python.md shows a session.

Each name is loaded when it is first used, so that `radiofix --help` need not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radiofix.evaluating import evaluate
    from radiofix.locating import load, locate
    from radiofix.reading import read
    from radiofix.training import train
    from radiofix_edge.errors import RadiofixError
    from radiofix_edge.frame import Frame, Reading, Truth
    from radiofix_edge.model import Model

__all__ = [
    "Frame",
    "Model",
    "RadiofixError",
    "Reading",
    "Truth",
    "evaluate",
    "load",
    "locate",
    "read",
    "train",
]

_HOMES = {
    "evaluate": "radiofix.evaluating",
    **dict.fromkeys(["load", "locate"], "radiofix.locating"),
    "read": "radiofix.reading",
    "train": "radiofix.training",
    "RadiofixError": "radiofix_edge.errors",
    **dict.fromkeys(["Frame", "Reading", "Truth"], "radiofix_edge.frame"),
    "Model": "radiofix_edge.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
