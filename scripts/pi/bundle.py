"""A bundle: the wheels for one platform, and the installer. Every install goes through one."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pi.platforms import NEWEST_GLIBC, InstallError, Platform

CONTENTS = "bundle.json"
FORMAT_VERSION = 1
INSTALLER = ("scripts/install-pi", "scripts/pi")

_MACHINE_MARKER = re.compile(r"(.*?);\s*platform_machine\s*([=!])=\s*'(\w+)'")
_QUIETLY = ("--quiet", "--disable-pip-version-check")


class NoWheelError(InstallError):
    """Something that radiofix needs could not be fetched ready-made."""


class Contents(NamedTuple):
    platform: Platform
    extras: list[str]
    wheels: list[str]  # file names


def requirements(root: Path, platform: Platform, extras: list[str]) -> list[str]:
    """From pyproject.toml. pip would choose by the kernel of the machine that it runs on."""
    import tomllib

    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + [
        each for name in extras for each in project["optional-dependencies"][name]
    ]
    chosen = []
    for requirement in wanted:
        marked = _MACHINE_MARKER.fullmatch(requirement)
        if not marked or (marked[2] == "=") == (marked[3] == platform.machine):
            chosen.append(marked[1] if marked else requirement)
    if platform.arch == "armhf":  # which takes NumPy and libpq from Debian
        return [each.replace("[binary]", "") for each in chosen if not each.startswith("numpy")]
    return chosen


def make(root: Path, folder: Path, platform: Platform, extras: list[str], may_compile: bool = False) -> None:
    platform.check()
    if obstacle := "train" in extras and platform.obstacle_to_training():
        raise InstallError(f"leave out --extra train: {obstacle}")
    if sys.version_info < (3, 11):  # noqa: UP036
        raise InstallError("making a bundle needs Python 3.11 or newer")
    if not (root / "pyproject.toml").exists():
        raise InstallError("a bundle is made by the scripts/install-pi of a radiofix checkout")
    if folder.exists():
        raise InstallError(f"{folder} already exists; name a new folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "bundle")
        wheels = draft / "wheels"
        if subprocess.call([sys.executable, "-m", "venv", Path(scratch, "venv")]):
            raise InstallError(
                "Python cannot make a virtual environment; on Debian: apt install python3-venv"
            )
        pip = [Path(scratch, "venv/bin/python"), "-m", "pip", *_QUIETLY]
        print(f"Fetching the wheels for {platform}")
        if subprocess.call([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, root]):
            raise InstallError("pip could not build radiofix; with no internet, install from a --bundle")
        _fetch(pip, root, wheels, platform, extras, may_compile)
        (draft / "scripts").mkdir()
        for part in INSTALLER:
            (shutil.copytree if (root / part).is_dir() else shutil.copy)(root / part, draft / part)
        names = sorted(wheel.name for wheel in wheels.iterdir())
        contents = {"format": FORMAT_VERSION, **platform._asdict(), "extras": extras, "wheels": names}
        (draft / CONTENTS).write_text(json.dumps(contents, indent=2) + "\n")
        draft.rename(folder)


def _fetch(
    pip: list, root: Path, wheels: Path, platform: Platform, extras: list[str], may_compile: bool
) -> None:
    if may_compile:
        fetch = [*pip, "wheel", "--prefer-binary", "--wheel-dir", wheels]
    else:
        fetch = [*pip, "download", "--only-binary", ":all:", "--dest", wheels]
    pinned = "--constraint", root / "constraints.txt"
    fetch += ["--find-links", wheels]
    wanted = ["pip", *requirements(root, platform, extras)]  # so that the site needs no python3-venv
    for source_only in (each for each in wanted if each.startswith("chirpstack-api")):  # and pure Python
        subprocess.run([*pip, "wheel", "--no-deps", *pinned, "--wheel-dir", wheels, source_only], check=True)
    old_runtime = [each for each in wanted if each.startswith("tflite-runtime")]  # it would bring NumPy
    wanted = [each for each in wanted if each not in old_runtime]
    if platform == Platform.here():
        wanted += pinned
    else:
        fetch += ["--python-version", platform.python, *(f"--platform={tag}" for tag in platform.wheel_tags)]
        subprocess.run([*pip, "install", *pinned, "uv"], check=True)
        wanted = ["--no-deps", *resolved(pip[0], root, platform, wanted)]
    if subprocess.call([*fetch, *wanted]) or (
        old_runtime and subprocess.call([*fetch, "--no-deps", *old_runtime])
    ):
        cure = "check the network, and pip's message above"
        if platform.arch == "armhf":
            cure = "msgspec's and PyYAML's come from piwheels, so make this bundle on a Pi that has internet"
        raise NoWheelError(f"not every wheel for {platform} could be fetched; {cure}")


def resolved(python: Path, root: Path, platform: Platform, wanted: list[str]) -> list[str]:
    """With all that they need there. pip would choose by the Python that it runs on. `python` has uv."""
    system = "linux" if platform.arch == "armhf" else f"{platform.machine}-manylinux_2_{NEWEST_GLIBC}"
    target = "--python", python, "--python-version", platform.python, "--python-platform", system
    plain = "--quiet", "--no-header", "--no-annotate", "--system-certs"
    command = [python, "-m", "uv", "pip", "compile", "-", *target, *plain, "--constraint", "constraints.txt"]
    result = subprocess.run(command, cwd=root, input="\n".join(wanted), stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise NoWheelError(f"the libraries for {platform} could not be listed; see the message above")
    return result.stdout.split()


def read(folder: Path) -> Contents:
    try:
        listed = json.loads((folder / CONTENTS).read_bytes())
        if listed["format"] > FORMAT_VERSION:
            raise InstallError(f"{folder} is from a newer radiofix; run its own scripts/install-pi")
        contents = Contents(Platform(listed["arch"], listed["python"]), listed["extras"], listed["wheels"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InstallError(f"{folder} is not a bundle; make one with --make-bundle") from None
    for name in contents.wheels:
        if not (folder / "wheels" / name).is_file():
            raise InstallError(f"{folder} lacks {name}; copy the whole bundle again")
    return contents


def venv_arguments(platform: Platform) -> list[str]:
    return ["-m", "venv", "--without-pip", *["--system-site-packages"] * (platform.arch == "armhf")]


def pip_arguments(wheels: Path, names: list[str]) -> list[str]:
    """For the new environment's Python: pip runs from its own wheel, and installs them all as they are."""
    pip = next(name for name in names if name.startswith("pip-"))
    install = ["--isolated", "install", *_QUIETLY, "--no-index", "--no-deps", "--ignore-installed"]
    return [f"{wheels / pip}/pip", *install, *(str(wheels / name) for name in names)]
