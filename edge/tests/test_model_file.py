import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from radiofix_edge import model as model_file
from radiofix_edge.errors import ModelError
from radiofix_edge.model import Model, pack_model


def test_a_stock_interpreter_opens_it_and_finds_no_float(yard_model):
    interpreter = Interpreter(str(yard_model))
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert {tensor["dtype"] for tensor in interpreter.get_tensor_details() if tensor["name"]} == {
        np.int8,
        np.int32,
    }


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a TFLite file"),
        (lambda data: b"latitude,longitude\n", "not a TFLite file"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "checksum"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(yard_model, damage, cause):
    with pytest.raises(ModelError, match=rf"^site\.tflite: .*{cause}"):
        Model(damage(yard_model.read_bytes()), "site.tflite")


def test_a_newer_format_asks_for_an_upgrade(yard_model, monkeypatch):
    model = Model.load(yard_model)
    with monkeypatch.context() as future:
        future.setattr(model_file, "FORMAT_VERSION", 4)
        data = pack_model(model.data[:100], model.manifest, model.tables)
    with pytest.raises(ModelError, match=r"format 4 is newer.*upgrade radiofix"):
        Model(data, "site.tflite")
