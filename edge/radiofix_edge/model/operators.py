"""What a model's graph asks of a runtime, read from its flatbuffer.

Neither runtime lists the operators through a public call, and tflite-runtime ships no schema.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

# By their codes in TFLite's schema.fbs, as far as tflite-runtime 2.14 knows them.
BUILTIN = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP
    FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION
    LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN
    SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD
    UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE
    UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX
    DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER
    GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL
    NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR
    ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL
    FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE
    CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE
    MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND
    SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE
    BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT
    HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS
    RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1
    UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN
    BITCAST BITWISE_XOR RIGHT_SHIFT
""".split()  # noqa: SIM905

# The numbers of the schema's fields.
_MODEL_OPERATOR_CODES, _MODEL_BUFFERS, _MODEL_METADATA = 1, 4, 6
_OPERATOR_SMALL_CODE, _OPERATOR_CUSTOM_NAME, _OPERATOR_VERSION, _OPERATOR_CODE = 0, 1, 2, 3
_METADATA_NAME, _METADATA_BUFFER = 0, 1
_BUFFER_DATA = 0


class _Table(NamedTuple):
    data: bytes
    start: int

    def number(self, field: int, kind: str, default: int = 0) -> int:
        return self._read(place, kind) if (place := self._place(field)) else default

    def text(self, field: int) -> str:
        start, length = self._vector(field)
        return self.data[start : start + length].rstrip(b"\0").decode(errors="replace")

    def tables(self, field: int) -> Iterator["_Table"]:
        start, length = self._vector(field)
        return (_Table(self.data, self.followed(start + 4 * index)) for index in range(length))

    def followed(self, place: int) -> int:
        return place + self._read(place, "I")

    def _vector(self, field: int) -> tuple[int, int]:
        if not (place := self._place(field)):
            return 0, 0
        return self.followed(place) + 4, self._read(self.followed(place), "I")

    def _place(self, field: int) -> int:
        """0 where the field has its default."""
        layout, slot = self.start - self._read(self.start, "i"), 4 + 2 * field
        offset = self._read(layout + slot, "H") if slot < self._read(layout, "H") else 0
        return offset and self.start + offset

    def _read(self, place: int, kind: str) -> int:
        return int(struct.unpack_from(f"<{kind}", self.data, place)[0])


def operators(flatbuffer: bytes) -> dict[str, int]:
    """Each one's name and highest version. The flatbuffer is one that a runtime has loaded."""
    found = []
    for each in _root(flatbuffer).tables(_MODEL_OPERATOR_CODES):
        code = max(each.number(_OPERATOR_SMALL_CODE, "b"), each.number(_OPERATOR_CODE, "i"))
        builtin = BUILTIN[code] if code < len(BUILTIN) else f"BUILTIN_{code}"
        found.append((each.text(_OPERATOR_CUSTOM_NAME) or builtin, each.number(_OPERATOR_VERSION, "i", 1)))
    return dict(sorted(found))


def oldest_runtime(flatbuffer: bytes) -> str | None:
    """The first version of TFLite that has those operators, as the converter noted it."""
    root = _root(flatbuffer)
    for each in root.tables(_MODEL_METADATA):
        if each.text(_METADATA_NAME) == "min_runtime_version":
            buffers = list(root.tables(_MODEL_BUFFERS))
            return buffers[each.number(_METADATA_BUFFER, "I")].text(_BUFFER_DATA) or None
    return None


def _root(flatbuffer: bytes) -> _Table:
    return _Table(flatbuffer, _Table(flatbuffer, 0).followed(0))
