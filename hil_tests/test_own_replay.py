"""`scripts/test hil_tests --model M --recording R`, from a folder of the user's own."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from hil_tests.harness.processes import RADIOFIX
from hil_tests.harness.traffic import read_lines
from radiofix_edge.files.recording import MqttEvent, RecordingWriter

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def replay(yard, yard_model, tmp_path):
    """Replays 40 frames, after `change`. The script runs from a copy that installs nothing."""
    scripts, user = tmp_path / "checkout/scripts", tmp_path / "my site"
    scripts.mkdir(parents=True)
    user.mkdir()
    shutil.copy(ROOT / "scripts/test", scripts)
    (scripts / "bootstrap.sh").write_text(f'bootstrap() {{ root="{ROOT}" PATH="{RADIOFIX.parent}:$PATH"; }}')
    shutil.copy(yard_model, user / "site.tflite")
    (user / "pytest.ini").write_text("[pytest]\naddopts = --not-for-radiofix\n")

    def run(change, *flags):
        with (user / "day one.jsonl").open("wb") as file:
            writer = RecordingWriter(file)
            for number, frame in enumerate(read_lines(yard / "test.jsonl")[:40]):
                payload = json.dumps(frame | change(number)).encode()
                writer.write(MqttEvent(number, "broker", "radiofix/frames", payload))
        command = [scripts / "test", "hil_tests/test_replay.py", "--model", "site.tflite"]
        command += ["--recording=day one.jsonl", "--basetemp", tmp_path / "temp", *flags]
        result = subprocess.run(command, cwd=user, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    return run


def test_a_pass_prints_its_figures_although_frames_lack_truth_and_counters(replay):
    status, said = replay(lambda number: {"counter": None} | ({"truth": None} if number % 4 else {}))
    assert status == 0, said
    assert "40 frames answered, 40 with a position" in said
    assert "Against the truth of 10: mean error" in said
    assert "1 passed, 3 deselected" in said


def test_a_failure_names_its_figure(replay):
    status, said = replay(lambda _: {}, "--max-mean", "1")
    assert (status, "above --max-mean 1" in said) == (1, True), said


def test_without_truth_it_passes_only_if_no_bound_is_asked_for(replay):
    status, said = replay(lambda _: {"truth": None})
    assert (status, "the error is not judged" in said) == (0, True), said
    status, said = replay(lambda _: {"truth": None}, "--max-mean", "500")
    assert (status, "cannot be checked" in said) == (1, True), said
