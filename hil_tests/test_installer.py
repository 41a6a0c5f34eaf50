"""The parts of `scripts/install-pi` that can be tested without installing anything."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from radiofix_gateway.settings import load_settings

ROOT = Path(__file__).resolve().parent.parent
FILES = ROOT / "scripts/pi"


@pytest.fixture(autouse=True)
def _installer_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")


def install_pi(*arguments, env=None):
    """Every use here names a stand-in host or only makes a bundle, so this machine stays as it is."""
    command = [sys.executable, ROOT / "scripts/install-pi", *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=env)


@pytest.mark.parametrize(
    ("machine", "is_64_bit", "python", "cure"),
    [
        ("aarch64", True, "3.13", None),
        ("armv7l", False, "3.11", None),
        ("aarch64", False, "3.13", "install the 64-bit Raspberry Pi OS"),
        ("armv6l", False, "3.11", "use a Pi Zero 2"),
        ("armv5tejl", False, "3.10", "beside this machine"),
        ("aarch64", True, "3.9", "Bookworm or newer"),
    ],
)
def test_a_platform_without_a_runtime_is_told_what_to_do(machine, is_64_bit, python, cure):
    from pi.platforms import InstallError, Platform, userland

    platform = Platform(userland(machine, is_64_bit), python)
    if cure:
        with pytest.raises(InstallError, match=cure):
            platform.check()
    else:
        platform.check()


def test_the_runtime_follows_the_userland_and_not_the_kernel():
    from pi.bundle import requirements
    from pi.platforms import Platform, userland

    def names(is_64_bit):
        wanted = requirements(ROOT, Platform(userland("aarch64", is_64_bit), "3.11"), [])
        assert "platform_machine" not in str(wanted)
        return {re.match(r"[\w-]+", each)[0] for each in wanted}

    assert names(True) - names(False) == {"ai-edge-litert", "numpy"}
    assert names(False) - names(True) == {"tflite-runtime"}


def test_a_bundle_has_the_libraries_of_the_pis_python_and_not_the_laptops():
    from pi.bundle import resolved
    from pi.platforms import Platform

    old, new = (
        dict(
            each.split("==")
            for each in resolved(sys.executable, ROOT, Platform("arm64", python), ["numpy", "aiosignal"])
        )
        for python in ("3.11", "3.13")
    )
    assert old["numpy"] != new["numpy"]
    assert old.keys() - new.keys() == {"typing-extensions"}


def test_no_bundle_is_begun_for_a_platform_without_a_runtime(tmp_path):
    result = install_pi("--make-bundle", tmp_path / "bundle", "--arch", "armhf", "--python", "3.13")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: there is no TFLite runtime wheel for armhf with Python 3.13")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arch", "python", "gigabytes", "cause"),
    [
        ("arm64", "3.11", 1.93, None),
        ("arm64", "3.13", 8, None),
        ("arm64", "3.11", 0.95, "this machine has 0.9 GB"),
        ("armhf", "3.11", 4, "install the 64-bit"),
    ],
)
def test_a_board_that_cannot_train_is_told_what_to_do(arch, python, gigabytes, cause):
    from pi.platforms import Platform

    obstacle = Platform(arch, python).obstacle_to_training(gigabytes * 1e9)
    assert (cause in obstacle and "on a laptop" in obstacle) if cause else obstacle is None


def test_no_training_bundle_is_begun_for_32_bit_arm(tmp_path):
    result = install_pi("--make-bundle", tmp_path / "bundle", "--arch", "armhf", "--extra", "train")
    assert result.stderr.startswith("Error: leave out --extra train: TensorFlow needs a 64-bit system")
    assert not list(tmp_path.iterdir())


def test_the_timer_is_enabled_once_and_goes_from_a_board_that_cannot_train(tmp_path, monkeypatch):
    from pi import system

    (tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$2 $3" >>"{tmp_path}/calls"\n')
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for unit in ("RETRAIN", "TIMER"):
        monkeypatch.setattr(system, unit, tmp_path / getattr(system, unit).name)

    assert [system._set_timer(FILES, wanted) for wanted in (False, True, True)] == [False, True, False]
    assert system.TIMER.read_text() == (FILES / system.TIMER.name).read_text()
    system._set_timer(FILES, False)
    assert not list(tmp_path.glob("radiofix-*"))
    assert (
        tmp_path / "calls"
    ).read_text() == "enable radiofix-retrain.timer\ndisable radiofix-retrain.timer\n"


@pytest.fixture
def stand_in_ssh(tmp_path):
    """An environment whose ssh only keeps what it is given."""
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\ncd "{tmp_path}"; echo "$*" >>calls; cat >>sent; echo Welcome; echo /there\n')
    ssh.chmod(0o755)
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


def test_over_ssh_only_the_source_is_sent_and_its_installer_is_run(tmp_path, stand_in_ssh):
    assert install_pi("pi@stand-in.invalid", "--extra", "postgres", env=stand_in_ssh).returncode == 0
    with tarfile.open(tmp_path / "sent") as archive:
        names = archive.getnames()
    assert {"pyproject.toml", "scripts/pi/radiofix.service", "radiofix/cli.py"} <= set(names)
    assert not [name for name in names if re.search(r"tests|__pycache__|\.git", name)]
    assert "python3 /there/scripts/install-pi --extra=postgres;" in (tmp_path / "calls").read_text()


def test_an_incomplete_bundle_is_not_sent(tmp_path, stand_in_ssh):
    contents = {"format": 1, "arch": "arm64", "python": "3.11", "extras": [], "wheels": ["lost.whl"]}
    (tmp_path / "bundle.json").write_text(json.dumps(contents))
    assert (
        "lacks lost.whl" in install_pi("pi@stand-in.invalid", "--bundle", tmp_path, env=stand_in_ssh).stderr
    )
    assert not (tmp_path / "calls").exists()


def test_the_config_is_valid_also_with_every_example_in_force(tmp_path):
    config = tmp_path / "radiofix.toml"
    text = (FILES / config.name).read_text()
    for content, ports in ((text, 0), (re.sub(r"^#(?=\S)", "", text, flags=re.MULTILINE), 1)):
        config.write_text(content)
        settings = load_settings(config, {}, first_broker={}, every_broker={}, every_port={})
        assert (len(settings.mqtt), len(settings.serial), len(settings.aliases)) == (1, ports, ports)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", ["radiofix.service", "radiofix-retrain.service"])
def test_systemd_accepts_the_unit_and_rates_it_hardened(tmp_path, name):
    unit = tmp_path / name
    unit.write_text(
        (FILES / unit.name).read_text().replace("/opt/radiofix/current/bin/radiofix", "/bin/true")
    )
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stderr
    assert unit.name not in verdict.stderr
    rate = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
    assert subprocess.run(rate, capture_output=True).returncode == 0
