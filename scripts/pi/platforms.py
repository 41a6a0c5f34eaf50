"""Which systems have a TFLite runtime, and what to do on the others."""

from __future__ import annotations

import math
import platform
import re
import sys
from typing import NamedTuple

_NEWEST_PYTHON = (3, 14)  # for which ai-edge-litert has wheels
_TRAINING_MEMORY = 1.8e9  # bytes: training's 1.5 GB, the service and the system. A 2 GB Pi has about 1.9.
_ELSEWHERE = "run `radiofix retrain` on a laptop or server, as docs/install.md shows"
NEWEST_GLIBC = 36  # Bookworm's minor version
_WHEEL_MACHINES = {"arm64": "aarch64", "armhf": "armv7l", "amd64": "x86_64"}


class InstallError(Exception):
    """One line, with the cure."""


def userland(machine: str, is_64_bit: bool) -> str:
    """Debian's name for it. A Pi 4 or 5 runs the 32-bit system on a 64-bit kernel, and says aarch64."""
    if machine in ("aarch64", "armv8l", "armv7l"):
        return "arm64" if is_64_bit else "armhf"
    return "amd64" if machine == "x86_64" and is_64_bit else machine


class Platform(NamedTuple):
    arch: str
    python: str  # such as 3.11

    @classmethod
    def here(cls) -> Platform:
        python = ".".join(map(str, sys.version_info[:2]))
        return cls(userland(platform.machine(), sys.maxsize > 2**32), python)

    def __str__(self) -> str:
        return f"{self.arch} with Python {self.python}"

    @property
    def machine(self) -> str:
        """As wheels and pyproject.toml spell it."""
        return _WHEEL_MACHINES[self.arch]

    @property
    def wheel_tags(self) -> list[str]:
        glibcs = [f"manylinux_2_{minor}" for minor in range(NEWEST_GLIBC, 16, -1)]
        return [f"{kind}_{self.machine}" for kind in (*glibcs, "manylinux2014", "linux")]

    def obstacle_to_training(self, memory: float = math.inf) -> str | None:
        """Why a machine with that many bytes cannot train, and what to do."""
        if self.arch == "armhf":
            return f"TensorFlow needs a 64-bit system; install the 64-bit Raspberry Pi OS, or {_ELSEWHERE}"
        if memory < _TRAINING_MEMORY:
            return (
                f"training takes up to 1.5 GB, and this machine has {memory / 1e9:.1f} GB in all; "
                f"use one with 2 GB or more, or {_ELSEWHERE}"
            )
        return None

    def check(self) -> None:
        if not re.fullmatch(r"3\.\d+", self.python):
            raise InstallError(f"{self.python!r} is no Python version; write it like 3.11")
        version = tuple(map(int, self.python.split(".")))
        if self.arch not in _WHEEL_MACHINES:
            cure = "use a Pi Zero 2, Pi 3 or newer beside this machine, and let it read this one's broker"
        elif version < (3, 11):
            raise InstallError(f"Python {self.python} is too old; install Raspberry Pi OS Bookworm or newer")
        elif self.arch == "armhf" and version > (3, 11):
            cure = "install the 64-bit Raspberry Pi OS, or the 32-bit Bookworm, which has Python 3.11"
        elif version > _NEWEST_PYTHON:
            cure = "run this script with an older Python, 3.11 to 3.14"
        else:
            return
        raise InstallError(f"there is no TFLite runtime wheel for {self}; {cure}")
