"""The service's own model folder, as its page shows and changes it."""

from pathlib import Path

from radiofix_gateway.models.folder import ModelFolder
from radiofix_gateway.models.listing import versions_json


class Versions:
    """Its calls block, and raise `ModelError`."""

    def __init__(self, path: Path) -> None:
        """It may be a file, or a folder that is yet to be made."""
        self._folder = ModelFolder(path)

    def as_json(self) -> str:
        return versions_json(self._folder) if self._folder.has_index else '{"versions": [], "history": []}'

    def activate(self, name: str) -> None:
        self._folder.activate(name)

    def rollback(self) -> None:
        self._folder.rollback()
