"""`radiofix models`: a folder of model versions, one of them active."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from radiofix_gateway.models.folder import ModelFolder


def _folder(context: click.Context, parameter: click.Parameter, path: Path) -> "ModelFolder":
    from radiofix_gateway.models.folder import ModelFolder

    return ModelFolder(path)


folder_option = click.option(
    "--dir",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    callback=_folder,
    help="The model folder.",
)


@click.group()
def models() -> None:
    """Keep versions of a site's model, and choose the active one."""


@models.command()
@click.argument("model", type=Path)
@folder_option
@click.option("--note", default="", help="What is new in this version.")
@click.option("--no-activate", is_flag=True, help="Store it, and leave the active version as it is.")
@click.option("--force", is_flag=True, help="Also if it is of another site than the active version.")
def publish(model: Path, folder: "ModelFolder", note: str, no_activate: bool, force: bool) -> None:
    """Check a model, store it as a new version and make it active."""
    import time

    from radiofix_edge.model import Model

    version, is_new = folder.publish(
        Model.load(model), time.time(), note, activate=not no_activate, force=force
    )
    stored = "is published" if is_new else "was already published"
    click.echo(f"{version} {stored}{'' if no_activate else ' and is active'}")


@models.command("list")
@folder_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
def list_versions(folder: "ModelFolder", as_json: bool) -> None:
    """Show the versions with their validation errors."""
    from radiofix_gateway.models.listing import versions_json, versions_table

    click.echo((versions_json if as_json else versions_table)(folder))


@models.command()
@click.argument("version")
@folder_option
def activate(version: str, folder: "ModelFolder") -> None:
    """Make a version active, given its number or its id."""
    click.echo(f"{folder.activate(version)} is active")


@models.command()
@folder_option
def rollback(folder: "ModelFolder") -> None:
    """Go back to the version that was active before. Repeat it to go further."""
    click.echo(f"{folder.rollback()} is active again")


@models.command()
@folder_option
@click.option(
    "--http",
    default="8470",
    show_default=True,
    metavar="[HOST:]PORT",
    help="Beyond loopback it needs a token.",
)
@click.option(
    "--http-token-file", type=click.Path(dir_okay=False, path_type=Path), help="Or set RADIOFIX_HTTP_TOKEN."
)
def serve(folder: "ModelFolder", http: str, http_token_file: Path | None) -> None:
    """Offer the folder read-only over HTTP, for `radiofix run --model URL`."""
    import asyncio

    from radiofix_gateway.logs import start_logging
    from radiofix_gateway.models import server

    start_logging()
    asyncio.run(server.serve(folder, http, http_token_file))
