"""Installing on this machine. What is in use changes only once the new copy is known to load."""

from __future__ import annotations

import fcntl
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pi import bundle
from pi.platforms import InstallError, Platform

USER = "radiofix"
HOME = Path("/opt/radiofix")
CURRENT, PREVIOUS = HOME / "current", HOME / "previous"
COMMAND = Path("/usr/local/bin/radiofix")
CONFIG = Path("/etc/radiofix/radiofix.toml")
DATA = Path("/var/lib/radiofix")
UNIT = Path("/etc/systemd/system/radiofix.service")
RETRAIN, TIMER = (UNIT.with_name(f"radiofix-retrain.{kind}") for kind in ("service", "timer"))

_EXTRAS = "extras.txt"
_LOADS = (
    "import importlib, radiofix_edge.model.runtime as runtime, radiofix_gateway.web.routes, "
    "radiofix_gateway.survey.collector; importlib.import_module(runtime.runtime_name() + '.interpreter')"
)


def check_machine() -> None:
    Platform.here().check()
    if not shutil.which("systemctl"):
        raise InstallError("this machine has no systemd; give USER@HOST, or pip install . and run it by hand")
    if os.geteuid():
        raise InstallError("installing on this machine needs sudo; for another machine give USER@HOST")
    os.umask(0o022)  # the service's user must be able to read what root installs
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    HOME.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(HOME, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # held until this process ends
    except BlockingIOError:
        raise InstallError("another install is running; wait for it to end") from None


def fetch(root: Path, folder: Path, extras: list[str]) -> None:
    """Make a bundle for this machine."""
    platform = Platform.here()
    _apt_install("python3-venv", *_debian_packages(extras))
    try:
        bundle.make(root, folder, platform, extras)
    except bundle.NoWheelError:
        if platform.arch != "armhf":
            raise
        print("Not every wheel is ready-made for 32-bit ARM, so the rest are compiled. That takes minutes.")
        _apt_install("gcc", "libc6-dev", "python3-dev")
        bundle.make(root, folder, platform, extras, may_compile=True)


def install(folder: Path, extras: list[str]) -> None:
    contents, here = bundle.read(folder), Platform.here()
    if contents.platform != here:
        raise InstallError(f"{folder} is for {contents.platform}; make a bundle for {here}")
    for extra in set(extras) - set(contents.extras):
        raise InstallError(f"{folder} lacks an extra that this site uses; make it with --extra {extra}")
    if missing := _missing(_debian_packages(contents.extras)):
        raise InstallError(f"a bundle holds no Debian packages; first: apt install {' '.join(missing)}")

    environment = _new_environment(folder.absolute(), contents)
    _add_user()
    files = folder / "scripts/pi"
    if not os.path.lexists(CONFIG):
        _run("install", "-D", "-m", "640", "-g", USER, files / CONFIG.name, CONFIG)
    _run("install", "-m", "644", files / UNIT.name, UNIT)
    is_upgrade = CURRENT.exists()
    _switch_to(environment)
    if not is_upgrade:  # an upgrade respects a service that was disabled
        _run("systemctl", "--quiet", "enable", UNIT.name)
    is_new_timer = _set_timer(files, "train" in contents.extras and not obstacle_to_training())
    has_started = _restart(is_new_timer)

    print(f"Installed. The settings are in {CONFIG}. Now `radiofix doctor`:")
    doctor = ["runuser", "-u", USER, "--", COMMAND, "doctor", "--config", CONFIG, "--seconds", "5"]
    if subprocess.call(doctor, cwd="/"):
        print(f"Mend these, then: sudo -u {USER} radiofix doctor --config {CONFIG}")
    if not has_started:
        raise InstallError("the service did not start; see journalctl -u radiofix")


def _new_environment(folder: Path, contents: bundle.Contents) -> Path:
    environment = Path(tempfile.mkdtemp(prefix=time.strftime("venv-%Y%m%d-"), dir=HOME))
    print(f"Installing into {environment}")
    try:
        environment.chmod(0o755)
        _run(sys.executable, *bundle.venv_arguments(contents.platform), environment)
        python = environment / "bin/python"
        pip = [python, *bundle.pip_arguments(folder / "wheels", contents.wheels)]
        if subprocess.call(pip) or subprocess.call([python, "-I", "-c", _LOADS]):
            raise InstallError("the new copy does not install or load, as shown above; nothing was changed")
        (environment / _EXTRAS).write_text(" ".join(contents.extras))
    except BaseException:
        shutil.rmtree(environment)
        raise
    return environment


def _add_user() -> None:
    try:
        pwd.getpwnam(USER)
    except KeyError:
        _run("useradd", "--system", "--user-group", "--home-dir", DATA, "--shell", "/usr/sbin/nologin", USER)
    _run("usermod", "--append", "--groups", "dialout", USER)
    _run("install", "-d", "-m", "700", "-o", USER, "-g", USER, DATA)
    _run("runuser", "-u", USER, "--", "mkdir", "-p", DATA / "models")


def _switch_to(environment: Path) -> None:
    os.sync()  # so that a power cut cannot leave the link pointing at empty files
    if CURRENT.exists():
        _link(PREVIOUS, CURRENT.resolve())
    _link(CURRENT, environment)
    _link(COMMAND, CURRENT / "bin/radiofix")
    for old in set(HOME.resolve().glob("venv-*")) - {CURRENT.resolve(), PREVIOUS.resolve()}:
        shutil.rmtree(old)


def _link(name: Path, target: Path) -> None:
    draft = name.with_name(f".{name.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(name)


def _set_timer(files: Path, is_wanted: bool) -> bool:
    """True if it is new. An upgrade respects a timer that was disabled or masked."""
    was_there = os.path.lexists(TIMER)
    if is_wanted:
        for unit in (RETRAIN, TIMER):
            if not unit.is_symlink():
                _run("install", "-m", "644", files / unit.name, unit)
        if not was_there:
            _run("systemctl", "--quiet", "enable", TIMER.name)
            print(f"It retrains each night. The log is in: journalctl -u {RETRAIN.stem}")
    elif was_there:  # the card is now in a smaller board
        _run("systemctl", "--quiet", "disable", TIMER.name)
        for unit in (RETRAIN, TIMER):
            unit.unlink(missing_ok=True)
    return is_wanted and not was_there


def _restart(is_new_timer: bool) -> bool:
    """False if the service should run and does not."""
    if not Path("/run/systemd/system").is_dir():  # an image that is being prepared
        print("systemd is not running here, so the service starts at the next boot.")
        return True
    _run("systemctl", "daemon-reload")
    if is_new_timer:
        _run("systemctl", "start", TIMER.name)
    is_enabled = not subprocess.call(["systemctl", "--quiet", "is-enabled", UNIT.name])
    return not subprocess.call(["systemctl", "restart" if is_enabled else "try-restart", UNIT.name])


def obstacle_to_training() -> str | None:
    return Platform.here().obstacle_to_training(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))


def with_installed(extras: list[str]) -> list[str]:
    record = CURRENT / _EXTRAS
    return sorted({*extras, *(record.read_text().split() if record.exists() else ())})


def _debian_packages(extras: list[str]) -> list[str]:
    return ["python3-numpy", *["libpq5"] * ("postgres" in extras)] if Platform.here().arch == "armhf" else []


def _missing(packages: list[str]) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}"]
    return [
        name
        for name in packages
        if subprocess.run([*query, name], capture_output=True).stdout != b"installed"
    ]


def _apt_install(*packages: str) -> None:
    if missing := _missing(list(packages)):
        print(f"Installing {', '.join(missing)}")
        _run("apt-get", "-qq", "update")
        _run("apt-get", "-qq", "install", "--no-install-recommends", *missing)


def _run(*command: object) -> None:
    subprocess.run([str(part) for part in command], check=True)
