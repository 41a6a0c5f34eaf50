"""Runs a flatbuffer in LiteRT or, on 32-bit ARM, in tflite-runtime."""

from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.errors import ModelError
from radiofix_edge.model.quiet import native_notes_hidden

RUNTIMES = ("ai_edge_litert", "tflite_runtime")

# On 32-bit ARM the runtime makes the processor drop subnormal numbers. NumPy keeps a type's limits once it
# has worked them out, and warns if it does that afterwards.
np.finfo(np.float32)
np.finfo(np.float64)


def runtime_name() -> str:
    """The installed runtime's module. Raises ModelError, with the cure, if none would work."""
    name = next((name for name in RUNTIMES if find_spec(name)), None)
    if name is None:
        raise ModelError("no TFLite runtime: install ai-edge-litert, or tflite-runtime on 32-bit ARM")
    if name == "tflite_runtime" and not np.__version__.startswith("1."):
        raise ModelError(f"tflite-runtime fails with NumPy {np.__version__}: pip install 'numpy<2'")
    return name


class Network:
    """A graph with one input, whose tensors each have a row per frame."""

    _has_spoken = False

    def __init__(self, flatbuffer: bytes, origin: str) -> None:
        interpreter = import_module(f"{runtime_name()}.interpreter").Interpreter
        try:
            # The runtime speaks once in a process, and a later load must not hide another thread's log.
            with nullcontext() if Network._has_spoken else native_notes_hidden():
                self._interpreter = interpreter(model_content=flatbuffer, num_threads=1)
                self._interpreter.allocate_tensors()
            Network._has_spoken = True
            (self._input,) = self._interpreter.get_input_details()
            (self._output,) = self._interpreter.get_output_details()
            self._rows = int(self._input["shape"][0])
            self(np.zeros(self._input["shape"], np.float32))  # some graphs load and then fail to run
        except (ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise ModelError(f"{origin}: this TFLite runtime cannot run the model: {cause}") from error

    def __call__(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        if len(features) != self._rows:
            self._interpreter.resize_tensor_input(self._input["index"], features.shape)
            self._interpreter.allocate_tensors()
            self._rows = len(features)
        self._interpreter.set_tensor(self._input["index"], _quantise(features, self._input))
        self._interpreter.invoke()
        return _dequantise(self._interpreter.get_tensor(self._output["index"]), self._output)


def _quantise(values: NDArray[np.float32], tensor: dict[str, Any]) -> NDArray[Any]:
    step, zero = tensor["quantization"]
    if not step:
        return values
    steps = values * np.float32(1 / step)
    steps += np.float32(zero)
    top = 127 if tensor["dtype"] is np.int8 else 32767
    np.rint(steps, steps).clip(np.float32(-top - 1), np.float32(top), steps)
    return np.asarray(steps, tensor["dtype"])


def _dequantise(steps: NDArray[Any], tensor: dict[str, Any]) -> NDArray[np.float32]:
    step, zero = tensor["quantization"]
    values = steps.astype(np.float32)
    if step:
        values -= zero
        values *= step
    return values
