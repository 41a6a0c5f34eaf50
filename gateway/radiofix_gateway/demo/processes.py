"""The demo's child processes and its folder, none of which outlives it."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from radiofix_edge.errors import RadiofixError

_STOP_SECONDS = 5


class Processes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._started: dict[str, subprocess.Popen[bytes]] = {}

    def start_radiofix(self, arguments: str) -> subprocess.Popen[bytes]:
        click.secho(f"  $ radiofix {arguments}", dim=True, err=True)
        words = arguments.split()
        return self.start_python(words[0], "-m", "radiofix", *words)

    def run_radiofix(self, arguments: str) -> None:
        self.start_radiofix(arguments).wait()
        self.check()

    def start_python(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        with self._log(name).open("wb") as log, _endings_deferred():
            self._started[name] = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self._started[name]

    def check(self) -> None:
        """Raise if any process has failed, with its last words."""
        for name, process in self._started.items():
            if process.poll():
                lines = self._log(name).read_text(errors="replace").splitlines()
                cause = lines[-1].removeprefix("Error: ") if lines else f"exit status {process.returncode}"
                raise RadiofixError(f"the demo's '{name}' step failed: {cause}")

    def stop(self) -> None:
        for process in reversed(self._started.values()):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            process.wait()

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"


@contextmanager
def _endings_deferred() -> Iterator[None]:
    """Or a signal could come between a child's start and the note of it, and leave the child running."""
    caught: list[int] = []
    endings = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    handlers = {ending: signal.signal(ending, lambda number, _: caught.append(number)) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        for number in caught:
            signal.raise_signal(number)


@contextmanager
def temporary_processes() -> Iterator[Processes]:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="radiofix-demo-") as folder:
        processes = Processes(Path(folder))
        try:
            yield processes
        finally:
            processes.stop()
