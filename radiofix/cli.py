"""The `radiofix` command. Each subcommand is a module of `commands`, loaded when used."""

import errno
import gc
import os
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from radiofix import commands
from radiofix_edge.errors import RadiofixError

_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RadiofixError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # click ends quietly when the reader has gone
                raise
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(cause) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="radiofix")
def main() -> None:
    """GPS-free positioning from radio signal strength."""
    # Locating multiplies small matrices, where a BLAS thread pool only costs memory and idle CPU.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At the usual 700, every batch of frames sets off searches for cycles, of which it has none.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
