"""What a user installs, in environments of their own outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.phone import call
from hil_tests.harness.rig import Service
from hil_tests.harness.traffic import frame
from radiofix_edge.site import great_circle

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(sys.executable).parent


def run(*command, cwd, check=True):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 or not check, result.stderr
    return result


def environment_with(folder, python, *requirements):
    run(TOOLS / "uv", "venv", "--python", python, "venv", cwd=folder)
    run(TOOLS / "uv", "pip", "install", "--python", "venv", *requirements, cwd=folder)
    return folder / "venv" / "bin"


def has_module(tools, name):
    return run(tools / "python", "-c", f"import {name}", cwd=tools, check=False).returncode == 0


def answers(tools, model, frames):
    output = run(tools / "radiofix", "locate", model, frames, cwd=tools).stdout
    return [json.loads(line) for line in output.splitlines()]


def bench(tools, model):
    return json.loads(run(tools / "radiofix", "bench", model, "--json", "--seconds", "0", cwd=tools).stdout)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(TOOLS / "uv", "build", "--wheel", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_plain_install_locates_and_cannot_train(wheel, yard, yard_model, tmp_path):
    tools = environment_with(tmp_path, sys.executable, wheel, "--constraint", ROOT / "constraints.txt")
    assert has_module(tools, "radiofix_gateway")
    assert not has_module(tools, "tensorflow")
    assert not has_module(tools, "pandas")
    evaluating = (
        f"import radiofix; print(radiofix.evaluate({str(yard_model)!r}, {str(yard / 'test.jsonl')!r}).mean)"
    )
    assert float(run(tools / "python", "-c", evaluating, cwd=tmp_path).stdout) < 70

    located = answers(tools, yard_model, yard / "test.jsonl")
    assert located == answers(TOOLS, yard_model, yard / "test.jsonl")
    assert any("latitude" in answer for answer in located)
    assert "locate" in run(tools / "radiofix", "--help", cwd=tmp_path).stdout  # loads every command

    assert bench(tools, yard_model)["runtime"].startswith("ai-edge-litert ")

    refusal = run(tools / "radiofix", "train", yard / "survey.jsonl", "-o", "m", cwd=tmp_path, check=False)
    assert refusal.returncode == 1
    assert "'train' extra" in refusal.stderr
    assert "Traceback" not in refusal.stderr


def test_the_service_runs_on_the_oldest_python(wheel, rig, tmp_path):
    """That of Raspberry Pi OS Bookworm."""
    tools, port = environment_of_32_bit_arm(wheel, tmp_path), free_port()
    broker = rig.broker()
    observer = rig.observer(broker.url)
    flags = "--mqtt", broker.url, "--http", port, "--db", tmp_path / "site.db", "--state", tmp_path / "state"
    service = Service(
        [tools / "radiofix", "run", "--model", rig.model, *flags], tmp_path / "log", {"PYTHONPATH": ""}
    )
    rig.callback(service.kill)
    service.start()
    observer.send([frame(1, truth={"latitude": 51.29, "longitude": 4.28})])
    observer.status(positions=1, stored=1)
    assert call(port, "GET", "/map/coverage").json["frames"] == 1
    assert call(port, "GET", "/map/past?device=tag").json["count"] == 1


def environment_of_32_bit_arm(wheel, tmp_path):
    if run(TOOLS / "uv", "python", "find", "3.11", cwd=tmp_path, check=False).returncode:
        pytest.skip("tflite-runtime 2.14 needs Python 3.11, which is not installed")
    overrides = tmp_path / "overrides.txt"  # what the markers choose on 32-bit ARM
    overrides.write_text("ai-edge-litert; sys_platform == 'none'\nnumpy<2\n")
    tools = environment_with(tmp_path, "3.11", wheel, "tflite-runtime==2.14.0", "--override", overrides)
    assert has_module(tools, "tflite_runtime")
    assert not has_module(tools, "ai_edge_litert")
    return tools


def test_the_runtime_of_32_bit_arm_gives_the_same_positions(wheel, yard, yard_model, tmp_path):
    tools = environment_of_32_bit_arm(wheel, tmp_path)
    cost = bench(tools, yard_model)
    assert (cost["runtime"], cost["operators"]) == (
        "tflite-runtime 2.14.0",
        bench(TOOLS, yard_model)["operators"],
    )
    old, new = (answers(where, yard_model, yard / "test.jsonl") for where in (tools, TOOLS))
    assert [answer.keys() for answer in old] == [answer.keys() for answer in new]
    pairs = [pair for pair in zip(old, new, strict=True) if "latitude" in pair[0]]
    apart = great_circle(
        *([(fix["latitude"], fix["longitude"]) for fix in each] for each in zip(*pairs, strict=True))
    )
    # The two runtimes round a few scores in a thousand to neighbouring int8 steps, which can nudge a fix.
    assert np.median(apart) < 0.5
    assert (apart < [0.2 * fix["radius95"] for fix, _ in pairs]).all()
