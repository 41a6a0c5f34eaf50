"""`rig` starts parts on this machine. `site` is a running service, here or on a real board."""

from pathlib import Path
from typing import NamedTuple

import pytest

from hil_tests.harness.observer import Observer
from hil_tests.harness.postgres import db, postgres  # noqa: F401
from hil_tests.harness.rig import Rig
from hil_tests.harness.screen import browser  # noqa: F401
from radiofix.flags.ranges import share

SERVICE_FLAGS = ("--alias", "--box", "--device")


def pytest_addoption(parser):
    add = parser.getgroup("radiofix board").addoption
    add("--board-mqtt", metavar="URL", help="The broker of a board that runs the service.")
    add("--board-serial", metavar="PORT", help="This machine's end of a cable to the board's serial port.")
    add("--board-ca-file", type=Path, help="The CA of the board's broker.")
    add("--model", type=Path, help="Your own model. Only the replay test then runs.")
    add("--recording", type=Path, help="Your own recording. Only the replay test then runs.")
    add("--truth", type=Path, help="Frames with device, counter and truth, if the recording lacks it.")
    add("--max-mean", "--max-mean-error", type=float, help="Metres. Default: twice the model's own figure.")
    add("--min-coverage95", type=share, help="How often radius95 must hold, as 0.9 or 90.")
    add("--min-fixes", type=share, help="The share of frames that must get a position. Default: 95.")
    for flag in SERVICE_FLAGS:
        add(flag, action="append", default=[], help="As for `radiofix run`.")
    add("--antwerp-model", type=Path, help="Test this model, in place of training a quick one.")
    add("--replay-speed", type=float, default=0.0, help="Times real speed; 0 for no pauses.")


def pytest_configure(config):
    config.addinivalue_line("markers", "any_site: it can judge a user's own model and recording")
    for flag in ("--model", "--recording", "--truth"):
        if (path := config.getoption(flag, None)) and not path.exists():
            raise pytest.UsageError(f"{flag} {path}: there is no such file")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--model", None) or config.getoption("--recording", None):
        config.hook.pytest_deselected(
            items=[each for each in items if not each.get_closest_marker("any_site")]
        )
        items[:] = [each for each in items if each.get_closest_marker("any_site")]


def pytest_terminal_summary(terminalreporter):
    """A pass shows its figures too."""
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        if figures := dict(getattr(report, "user_properties", ())).get("figures"):
            terminalreporter.section("replay")
            terminalreporter.line(figures)


class Site(NamedTuple):
    observer: Observer
    replay_flags: list  # make `radiofix replay` reach the service
    has_serial: bool


@pytest.fixture
def rig(request, tmp_path):
    if request.config.getoption("--board-mqtt", None):
        pytest.skip("starts its own service, so it cannot test the board")
    with Rig(tmp_path, request.getfixturevalue("yard_model")) as rig:
        yield rig


@pytest.fixture(scope="module")
def site(request, tmp_path_factory):
    """Shared by a module's tests, so each uses devices of its own."""
    option = request.config.getoption
    url, port, ca_file = (option(f"--board-{name}", None) for name in ("mqtt", "serial", "ca-file"))
    folder = tmp_path_factory.mktemp("site")
    model = None if url else option("--model", None) or request.getfixturevalue("yard_model")
    with Rig(folder, model) as rig:
        if url:
            flags = [*(["--serial", port] if port else []), *(["--ca-file", ca_file] if ca_file else [])]
        else:
            url, port = rig.broker().url, folder / "tty"
            flags = ["--pty", port]
            given = [f"{flag}={value}" for flag in SERVICE_FLAGS for value in option(flag, [])]
            rig.service("--mqtt", url, "--serial", port, *given)
        observer = rig.observer(url, ca_file=ca_file)
        observer.status(state="online")
        yield Site(observer, ["--mqtt", url, *flags], bool(port))
