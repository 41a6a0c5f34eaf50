"""Loads TensorFlow, without its start-up notes."""

import logging
import os
from importlib import import_module

from radiofix_edge.errors import needs_extra
from radiofix_edge.model.quiet import native_notes_hidden


def load_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"  # the exporter needs it, whatever ~/.keras says
    with needs_extra("train", "training"), native_notes_hidden():
        import_module("keras")
        # The networks are too small to gain from a GPU, and its sums are not repeatable.
        import_module("tensorflow").config.set_visible_devices([], "GPU")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
