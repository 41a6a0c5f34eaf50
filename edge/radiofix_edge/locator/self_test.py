"""Tries a model before anything relies on it."""

from radiofix_edge.errors import ModelError
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model

_RECEIVERS = 8


def self_test(model: Model, origin: str) -> None:
    """A graph can run and still not fit its manifest, so take frames through the whole locator."""
    receivers = model.manifest.inputs.receivers[:_RECEIVERS]
    readings = tuple(Reading(receiver.name, -90.0) for receiver in receivers)
    try:
        locator = Locator(model)
        for time in (0.0, 1.0):  # the second is tracked
            locator.locate([Frame(readings, "self-test", time)], beliefs=True)
    except Exception as error:
        raise ModelError(f"{origin}: fails on a test frame ({error!r}); train the model again") from error
