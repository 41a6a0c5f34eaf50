"""The errors a user can mend. Each message is one line: the file, the place and the cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class RadiofixError(Exception):
    """The command line prints these without a traceback."""


class InputError(RadiofixError, ValueError):
    """A file or message cannot be read."""


class ModelError(RadiofixError):
    """A model file is damaged, too new or cannot run here."""


class SettingsError(RadiofixError, ValueError):
    """A flag or a config key is wrong."""


def refuse_newer(what: str, found: int, known: int, error: type[RadiofixError] = RadiofixError) -> None:
    """Every stored format is checked here. `what` names the file and its kind."""
    if found > known:
        raise error(
            f"{what} format {found} is newer than format {known}, which this radiofix reads; upgrade radiofix"
        )


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional feature, so that a missing package names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RadiofixError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing): "
            f"in the radiofix folder, run pip install '.[{extra}]'"
        ) from error
