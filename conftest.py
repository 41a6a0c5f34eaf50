"""Fixtures for the tests of every part."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

# The workers fill the cores already, and threads that wait for each other make training ten times slower.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


def _made_once(tmp_path_factory, name, *command):
    """The file or folder that a radiofix command writes, shared by all the workers of one test run."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    output, done = folder / name, folder / f"{name}.done"
    with (folder / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            radiofix = Path(sys.executable).with_name("radiofix")
            result = subprocess.run([radiofix, *command, "-o", output], capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
            done.touch()
    return output


@pytest.fixture(scope="session")
def shared():
    """The folder of real surveys and captures beside the checkout."""
    folder = Path(__file__).resolve().parent.parent / "shared"
    if not (folder / "datasets").is_dir():
        pytest.skip("the real surveys and captures are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def yard(tmp_path_factory):
    """The simulated yard: survey.jsonl, test.jsonl, and recording.jsonl (ChirpStack events)."""
    return _made_once(tmp_path_factory, "simulated-yard", "simulate", "--preset", "yard")


@pytest.fixture(scope="session")
def yard_model(tmp_path_factory, yard):
    return _made_once(tmp_path_factory, "simulated-yard.tflite", "train", yard / "survey.jsonl", "--quick")
