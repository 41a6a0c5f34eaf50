import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest


@pytest.fixture
def demo(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command = [Path(sys.executable).with_name("radiofix"), "demo", "--seconds", "3", "--no-browser"]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as demo:
        yield demo
        demo.terminate()


def children_once_printed(demo, word):
    for line in demo.stdout:
        if word in line:
            with suppress(psutil.NoSuchProcess):
                while not (children := psutil.Process(demo.pid).children(recursive=True)):
                    with suppress(subprocess.TimeoutExpired):
                        demo.wait(0.05)
                return children
    pytest.fail(f"the demo ended without printing {word!r}")


def test_the_demo_shows_simulated_positions_and_leaves_nothing(demo, tmp_path):
    address = next(match[0] for line in demo.stdout if (match := re.search(r"http://[\d.:]+/", line)))
    with build_opener(ProxyHandler({})).open(f"{address}map/site") as site:
        assert len(json.load(site)["zones"]) == 3
    children = children_once_printed(demo, "radius95")
    output = demo.stdout.read()
    assert demo.wait() == 0, output
    count, mean_error = re.search(r"(\d+) positions on simulated data: mean error (\d+) m", output).groups()
    assert int(count) == len(re.findall(r"\d+ m +\d+ m\n", output)) > 0
    assert int(mean_error) < 130  # always answering with the yard's centre is off by about 170 m
    assert "enters the" in output
    assert len(children) >= 3
    assert not any(child.is_running() for child in children)
    assert not list(tmp_path.glob("radiofix-demo-*"))


def test_a_terminated_demo_leaves_nothing(demo, tmp_path):
    children = children_once_printed(demo, "radiofix train")
    demo.terminate()
    demo.wait()
    assert not any(child.is_running() for child in children)
    assert not list(tmp_path.glob("radiofix-demo-*"))
