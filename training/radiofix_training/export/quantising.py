"""From a fitted Keras model to a flatbuffer with int8 weights."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.schema_py_generated import BufferT
from tensorflow.lite.tools import flatbuffer_utils
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from radiofix_edge.model.features import Array
from radiofix_edge.model.quiet import native_notes_hidden

_ALIGNMENT = 16  # bytes
_OPERATIONS = {
    tf.int8: tf.lite.OpsSet.TFLITE_BUILTINS_INT8,
    tf.int16: tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8,
}


def export_int8(
    network: keras.Model, examples: Array, last_step: keras.Model | None = None, wide: bool = False
) -> bytes:
    """`examples` are inputs that set the range of each activation, which has 16 bits if `wide`."""
    activations = tf.int16 if wide else tf.int8
    with _quietly():
        converter = _converter(network)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[examples]]
        converter.target_spec.supported_ops = [_OPERATIONS[activations]]
        converter.inference_input_type = activations
        converter.inference_output_type = tf.float32 if last_step else activations
        flatbuffer = bytes(converter.convert())
        return _chained(flatbuffer, _converter(last_step).convert()) if last_step else flatbuffer


def _converter(network: keras.Model) -> tf.lite.TFLiteConverter:
    signature = tf.TensorSpec(network.input_shape, name="features")
    graph = tf.function(lambda features: network(features, training=False), autograph=False)
    frozen = convert_variables_to_constants_v2(graph.get_concrete_function(signature))
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen])


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    with (
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
        native_notes_hidden(),
    ):
        yield


def _chained(first: bytes, second: bytes) -> bytes:
    """One graph that feeds the first's output to the second. The converter cannot be told where to stop."""
    model, addition = (flatbuffer_utils.read_model_from_bytearray(each) for each in (first, second))
    (graph,), (added,) = model.subgraphs, addition.subgraphs
    own = np.arange(len(added.tensors)) != added.inputs[0]
    numbers = np.where(own, len(graph.tensors) + own.cumsum() - 1, graph.outputs[0])
    numbers = np.append(numbers, -1).astype(np.int32)  # -1, an absent operand, stays -1
    for tensor in added.tensors:
        tensor.buffer += len(model.buffers)
        tensor.name = b"float/" + tensor.name
    for operator in added.operators:
        operator.opcodeIndex += len(model.operatorCodes)
        operator.inputs, operator.outputs = numbers[operator.inputs], numbers[operator.outputs]
    graph.tensors += [tensor for tensor, kept in zip(added.tensors, own, strict=True) if kept]
    graph.operators += added.operators
    graph.outputs = numbers[added.outputs]
    model.buffers = [_AlignedBuffer(buffer.data) for buffer in model.buffers + addition.buffers]
    model.operatorCodes += addition.operatorCodes
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


class _AlignedBuffer(BufferT):  # type: ignore[misc]
    """The Python writer ignores the alignment that the schema asks for, and ARM needs."""

    def Pack(self, builder: Any) -> Any:  # noqa: N802
        if self.data is not None:
            builder.Prep(_ALIGNMENT, len(self.data))
        return super().Pack(builder)
