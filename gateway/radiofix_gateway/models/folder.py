"""A folder of model files that never change, and an index that says which one is active."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import ModelError, refuse_newer
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import Validation
from radiofix_edge.times import format_time
from radiofix_gateway.models.sites import site_difference

FORMAT_VERSION = 1


class OtherSiteError(ModelError):
    """A model is not of the active version's site."""


class Version(msgspec.Struct, frozen=True):
    number: int
    id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")]  # the `model` of its positions
    sha256: str  # of the whole file
    size: int  # bytes
    published: str
    method: str
    validation: Validation | None
    note: str

    def __str__(self) -> str:
        return f"version {self.number} ({self.id})"


class _Format(msgspec.Struct):
    format: int


class Index(_Format):
    versions: list[Version]
    history: list[int]  # the numbers that were activated and not rolled back; the last is active

    def __post_init__(self) -> None:
        if not set(self.history) <= {version.number for version in self.versions}:
            raise ValueError("the history names a version that is not listed")

    @property
    def active(self) -> Version | None:
        return next((version for version in self.versions if [version.number] == self.history[-1:]), None)

    def activate(self, version: Version) -> None:
        if self.active != version:
            self.history.append(version.number)


class ActiveModel(NamedTuple):
    id: str
    data: bytes


class ModelFolder:
    """Reading takes no lock and writes nothing. Changes from several processes take turns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index_file = path / "index.json"

    @property
    def has_index(self) -> bool:
        return self._index_file.exists()

    def index(self) -> Index:
        try:
            content = self._index_file.read_bytes()
            found = msgspec.json.decode(content, type=_Format).format
            refuse_newer(f"{self._index_file}: index", found, FORMAT_VERSION, ModelError)
            return msgspec.json.decode(content, type=Index)
        except FileNotFoundError:
            raise ModelError(
                f"{self.path}: no models are published here; check --dir, or run `radiofix models publish`"
            ) from None
        except ValueError as error:
            raise ModelError(
                f"{self._index_file}: damaged, or not radiofix's ({error}); restore it, or publish the "
                "files in versions/ to a new folder"
            ) from None

    def active(self) -> ActiveModel | None:
        """The active version, checked against its checksum. `index().active` names it without reading it."""
        version = self.index().active
        return None if version is None else ActiveModel(version.id, self.read(version))

    def read(self, version: Version) -> bytes:
        file, cure = self._file(version), "publish that model again, or activate another version"
        try:
            data = file.read_bytes()
        except FileNotFoundError:
            raise ModelError(f"{file}: {version} is missing; {cure}") from None
        if hashlib.sha256(data).hexdigest() != version.sha256:
            raise ModelError(f"{file}: {version} is damaged (the checksum does not match); {cure}")
        return data

    def is_intact(self, version: Version) -> bool:
        try:
            self.read(version)
        except ModelError:
            return False
        return True

    def publish(
        self, model: Model, now: float, note: str = "", activate: bool = True, force: bool = False
    ) -> tuple[Version, bool]:
        """The model's version, and whether it is new. Publishing a model again mends its stored file.

        Unless forced, a model of another site than the active version's raises `OtherSiteError`.
        """
        (self.path / "versions").mkdir(parents=True, exist_ok=True)
        checksum = hashlib.sha256(model.data).hexdigest()
        with self._changing(create=True) as index:
            known = next((version for version in index.versions if version.id == model.id), None)
            if known and known.sha256 != checksum:
                raise ModelError(f"{self.path}: {known} has the same id; train again with another --seed")
            if index.active and not force and (activate or not known):
                self._check_site(index.active, model)
            version = known or Version(
                max((version.number for version in index.versions), default=0) + 1,
                model.id,
                checksum,
                len(model.data),
                format_time(now),
                model.manifest.method,
                model.manifest.validation,
                note.encode(errors="replace").decode(),
            )
            if not self.is_intact(version):
                _write_durably(self._file(version), model.data, 0o444)
            if not known:
                index.versions.append(version)
            if activate:
                index.activate(version)
        return version, not known

    def activate(self, name: str) -> Version:
        """`name` is a version's number or id."""
        with self._changing() as index:
            wanted = name.strip().lower()
            version = next((each for each in index.versions if wanted in (each.id, str(each.number))), None)
            if version is None:
                raise ModelError(f"{self.path}: there is no version {name!r}; see `radiofix models list`")
            self._load(version)
            index.activate(version)
        return version

    def rollback(self) -> Version:
        with self._changing() as index:
            del index.history[-1:]
            if (version := index.active) is None:
                raise ModelError(
                    f"{self.path}: no version was active earlier; choose one with `radiofix models activate`"
                )
            self._load(version)
        return version

    def _file(self, version: Version) -> Path:
        return self.path / "versions" / f"{version.id}.tflite"

    def _load(self, version: Version) -> Model:
        return Model(self.read(version), str(self._file(version)))

    def _check_site(self, active: Version, model: Model) -> None:
        try:
            current = self._load(active)
        except ModelError:  # it cannot be compared, and must not bar the model that replaces it
            return
        if difference := site_difference(current, model):
            raise OtherSiteError(
                f"{self.path}: model {model.id} is of another site than the active {active}: {difference}. "
                "Check the file and --dir, or run `radiofix models publish --force`"
            )

    @contextmanager
    def _changing(self, create: bool = False) -> Iterator[Index]:
        """The index, which is written back if the block succeeds."""
        if not create:
            self.index()  # names the cause where there is no folder to lock
        with _opened_folder(self.path) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)  # the kernel frees it however the process ends
            is_first = create and not self._index_file.exists()
            index = Index(FORMAT_VERSION, [], []) if is_first else self.index()
            yield index
            _write_durably(self._index_file, msgspec.json.format(msgspec.json.encode(index)) + b"\n", 0o666)


@contextmanager
def _opened_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _write_durably(path: Path, data: bytes, mode: int) -> None:
    """The name reaches the disk too, so after a power cut the index never lists a file that is not there."""
    with atomic_write(path, mode) as file:
        file.write(data)
    with _opened_folder(path.parent) as folder:
        os.fsync(folder)
