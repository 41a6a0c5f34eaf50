"""`radiofix bench`, and doctor's word on whether a model fits."""

import json
import os
from itertools import count, islice

from ai_edge_litert import schema_py_generated as schema

from radiofix_edge.answer import Position
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.model.operators import BUILTIN
from radiofix_gateway.models import cost


def test_it_names_what_the_schema_reads_in_the_graph(cli, yard_model, tmp_path):
    assert [getattr(schema.BuiltinOperator, name) for name in BUILTIN] == list(range(len(BUILTIN)))
    graph = schema.ModelT.InitFromPackedBuf(yard_model.read_bytes())
    (noted,) = (graph.buffers[each.buffer].data for each in graph.metadata if b"runtime" in each.name)
    cli("models", "publish", yard_model, "--dir", tmp_path)

    figures = json.loads(cli("bench", tmp_path, "--json", "--seconds", 0).stdout)

    assert figures["operators"] == {BUILTIN[each.builtinCode]: each.version for each in graph.operatorCodes}
    assert figures["oldest_runtime"] == bytes(noted).rstrip(b"\0").decode()
    assert figures["model"] == Model.load(yard_model).id
    assert 0 < figures["memory_mb"] < figures["machine_memory_mb"]
    cli("bench", tmp_path / "lost.tflite", fails="cannot read the model")


def test_it_times_frames_that_get_a_position(yard_model):
    model = Model.load(yard_model)
    answers = Locator(model).locate(list(islice(cost._made_up_frames(model), 600)))
    assert all(isinstance(answer.message, Position) for answer in answers)


def test_a_slow_board_is_reported(cli, yard_model, monkeypatch):
    monkeypatch.setattr(cost.time, "perf_counter", count(0, 0.25).__next__)
    figures = json.loads(cli("bench", yard_model, "--json").stdout)
    assert (figures["load_seconds"], figures["latency_ms"], figures["frames_per_second"]) == (0.25, 250, 1024)
    assert "Warning: a frame takes 250 ms" in cli("bench", yard_model).stdout
    assert "does not fit this machine: a frame takes" in cli("doctor", "--model", yard_model).stdout


def test_doctor_warns_on_a_board_with_little_memory(cli, yard_model, monkeypatch):
    assert "ok    model" in cli("doctor", "--model", yard_model).stdout
    real, pages = os.sysconf, 128_000_000 // os.sysconf("SC_PAGE_SIZE")
    monkeypatch.setattr(os, "sysconf", lambda name: pages if name == "SC_PHYS_PAGES" else real(name))
    said = cli("doctor", "--model", yard_model).stdout
    assert "warn  model" in said
    assert "this machine's 128 MB; train a smaller model with --max-size" in said
