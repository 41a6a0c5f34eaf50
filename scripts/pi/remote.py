"""Installing over ssh: send the checkout or a bundle, and run its installer there."""

from __future__ import annotations

import io
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

from pi import bundle
from pi.platforms import InstallError

# Named one by one, so that surveys and secrets in the checkout stay at home.
_SOURCES = ("radiofix", "edge/radiofix_edge", "gateway/radiofix_gateway", "training/radiofix_training")
_PROJECT = ("pyproject.toml", "constraints.txt", "README.md", "LICENSE")


def install(host: str, folder: Path, extras: list[str]) -> None:
    is_bundle = (folder / bundle.CONTENTS).exists()
    parts = (bundle.CONTENTS, "wheels") if is_bundle else (*_PROJECT, *_SOURCES)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        for part in (*bundle.INSTALLER, *parts):
            if (folder / part).exists():
                tar.add(folder / part, part, filter=lambda item: None if "__pycache__" in item.name else item)

    print(f"Copying to {host}")
    unpack = 'd=$(mktemp -d /var/tmp/radiofix.XXXXXX) && tar -xzmf - --no-same-owner -C "$d" && echo "$d"'
    copied = subprocess.run(["ssh", "--", host, unpack], input=archive.getvalue(), stdout=subprocess.PIPE)
    if copied.returncode:
        raise InstallError(f"could not copy to {host}; check that `ssh {host}` works, and its disk has room")
    there = shlex.quote(copied.stdout.splitlines()[-1].decode())  # a login script may have spoken first
    flags = shlex.join(f"--extra={extra}" for extra in extras)
    command = (
        f'$([ "$(id -u)" = 0 ] || echo sudo) python3 {there}/scripts/install-pi {flags}; '
        f"status=$?; rm -rf {there}; exit $status"
    )
    terminal = ["-t"] * sys.stdin.isatty()  # for sudo's password
    if subprocess.call(["ssh", *terminal, "--", host, command]):
        raise InstallError(f"the install on {host} did not finish; see above")
