"""Checks of this machine: the runtime, the serial ports and the disk."""

import grp
import os
import platform
import pwd
import shutil
import stat
import sys
from contextlib import redirect_stderr, suppress
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from io import StringIO
from pathlib import Path

from radiofix_edge.errors import ModelError
from radiofix_gateway.doctor.findings import Finding

_LOW_DISK = 200e6  # bytes; the spool and the backlog take 128 MB when full


def check_runtime() -> Finding:
    """Imports nothing beforehand, since a broken NumPy is one of the faults."""
    try:
        numpy = import_module("numpy").__version__
    except Exception as error:
        cure = "pip install --force-reinstall numpy"
        if "blas" in str(error):
            cure = "apt install libopenblas0, which piwheels' NumPy needs"
        return Finding("FAIL", "runtime", f"NumPy does not load ({_last_line(error)}); {cure}")
    try:
        name = import_module("radiofix_edge.model.runtime").runtime_name()
    except ModelError as error:
        has_none = sys.maxsize < 2**32 and sys.version_info >= (3, 12)
        note = "; this 32-bit Python is too new for either, so install the 64-bit system" * has_none
        return Finding("FAIL", "runtime", f"{error}{note}")
    package = name.replace("_", "-")
    try:
        with redirect_stderr(StringIO()):  # NumPy explains a mismatch at length
            import_module(f"{name}.interpreter")
    except Exception as error:
        cure = f"pip install --force-reinstall {package}"
        return Finding("FAIL", "runtime", f"{package} does not load ({_last_line(error)}); {cure}")
    with suppress(PackageNotFoundError):
        package += f" {version(package)}"
    bits = 64 if sys.maxsize > 2**32 else 32
    python = f"{bits}-bit Python {platform.python_version()} on {platform.machine()}"
    return Finding("ok", "runtime", f"{package}, NumPy {numpy}, {python}")


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2] or type(error).__name__


def check_port(name: str) -> Finding:
    """Never opens it: that would take bytes from a running service, and can reset the device."""
    user = _user()
    try:
        status = Path(name).stat()
    except FileNotFoundError:
        present = ", ".join(map(str, sorted(Path("/dev/serial/by-id").glob("*"))))
        cure = f"plug it in, or use {present}" if present else "plug it in, and look in /dev/serial/by-id"
        return Finding("FAIL", "port", f"{name} does not exist; {cure}")
    except OSError as error:
        return Finding("FAIL", "port", f"{name}: {error.strerror} for {user}; check its folders")
    if not stat.S_ISCHR(status.st_mode):
        return Finding("FAIL", "port", f"{name} is not a serial port; look in /dev/serial/by-id")
    if os.access(name, os.R_OK | os.W_OK):
        note = ", as for any port; run this as the service's user" * (os.getuid() == 0)
        return Finding("ok", "port", f"{name} can be read and written by {user}{note}")
    cure = "give it the group dialout and mode 660 with a udev rule, or turn off a serial console on it"
    if status.st_gid and status.st_mode & 0o060 == 0o060:
        with suppress(KeyError):
            cure = f"sudo usermod -aG {grp.getgrgid(status.st_gid).gr_name} {user}, then log in again"
    return Finding("FAIL", "port", f"{name}: permission denied for {user}; {cure}")


def check_folder(folder: Path) -> Finding:
    """One that the service writes in, and makes if need be."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.access(each, os.F_OK))
    if not os.access(existing, os.W_OK | os.X_OK):
        cure = "run this as the service's user, or give that user the folder"
        return Finding("FAIL", "disk", f"{_user()} may not write in {existing}; {cure}")
    free = shutil.disk_usage(existing).free
    room = f"{folder} has {free / 1e6:,.0f} MB free"
    if free < _LOW_DISK:
        return Finding("warn", "disk", f"{room}; free some, or an outage will lose frames")
    return Finding("ok", "disk", room)


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())
