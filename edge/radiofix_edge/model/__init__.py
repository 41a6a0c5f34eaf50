"""The model file: a TFLite flatbuffer with a zip of its manifest and tables appended."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import ModelError, refuse_newer
from radiofix_edge.model.area import AreaTables
from radiofix_edge.model.manifest import FORMAT_VERSION, Manifest
from radiofix_edge.model.neighbours import NeighbourTables
from radiofix_edge.model.runtime import Network

MAX_MODEL_BYTES = 256 << 20  # fifteen times the largest model that `train` writes
_TFLITE_MARK = b"TFL3"  # at byte 4 of every flatbuffer
_MANIFEST = "radiofix.json"
_ANCHORS = "anchors.f32"
_EXPECTATIONS = "expectations.u8"
_AREA_PLACES, _AREA = "area.f32", "area.u8"
_NEIGHBOUR_PLACES, _NEIGHBOURS = "neighbours.f32", "neighbours.u8"
_CHECKSUM_CHARACTERS = 64  # SHA-256 in hex of all earlier bytes, as the zip's comment
_ID_CHARACTERS = 8
_LEAST_SPAN = 1e-3  # dB


class _Version(msgspec.Struct):
    format: int


class Tables(NamedTuple):
    anchors: NDArray[np.float32]  # a row of x, y, z and floor index each; neighbours in space stand together
    expectations: NDArray[np.uint8]  # (anchors, receivers, 2), from `encode_expectations`
    area: AreaTables | None = None
    neighbours: NeighbourTables | None = None


class Model:
    """A checked model, ready to run. One thread at a time may use it."""

    def __init__(self, data: bytes, origin: str) -> None:
        """`origin` is the file name or URL that error messages give."""
        self.data = data
        self.manifest, self.tables = _unpack(data, origin)
        self.id = data[-_CHECKSUM_CHARACTERS:][:_ID_CHARACTERS].decode()
        self.network: Callable[[NDArray[np.float32]], NDArray[np.float32]] = Network(data, origin)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        path = Path(path)
        try:
            with path.open("rb") as file:
                if path.stat().st_size > MAX_MODEL_BYTES:
                    raise ModelError(f"{path}: larger than the {MAX_MODEL_BYTES >> 20} MB a model may be")
                return cls(file.read(), str(path))
        except OSError as error:
            raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """The file appears whole or not at all, so a running service may be watching it."""
        with atomic_write(Path(path)) as file:
            file.write(self.data)

    def with_manifest(self, **fields: object) -> Self:
        """Another model, with those fields changed."""
        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            flatbuffer = self.data[: archive.infolist()[0].header_offset]
        manifest = msgspec.structs.replace(self.manifest, **fields)
        return type(self)(pack_model(flatbuffer, manifest, self.tables), "the new model")

    def __repr__(self) -> str:
        receivers = len(self.manifest.inputs.receivers)
        return f"<radiofix model {self.id}: {receivers} receivers, {len(self.data) / 1e6:.2f} MB>"


def pack_model(flatbuffer: bytes, manifest: Manifest, tables: Tables) -> bytes:
    """The bytes of a model file."""
    file = io.BytesIO(flatbuffer)
    members = {
        _MANIFEST: msgspec.json.encode({"format": FORMAT_VERSION, **msgspec.to_builtins(manifest)}),
        _ANCHORS: tables.anchors.astype("<f4").tobytes(),
        _EXPECTATIONS: tables.expectations.tobytes(),
    }
    if tables.area:
        members |= {
            _AREA_PLACES: tables.area.places.astype("<f4").tobytes(),
            _AREA: tables.area.expected.tobytes(),
        }
    if tables.neighbours:
        members |= {
            _NEIGHBOUR_PLACES: tables.neighbours.places.astype("<f4").tobytes(),
            _NEIGHBOURS: tables.neighbours.strengths.tobytes(),
        }
    with zipfile.ZipFile(file, "a") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # dated 1980: repeatable
        archive.comment = bytes(_CHECKSUM_CHARACTERS)
    body = file.getvalue()[:-_CHECKSUM_CHARACTERS]
    return body + _checksum(body)


def _checksum(body: bytes | memoryview) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _unpack(data: bytes, origin: str) -> tuple[Manifest, Tables]:
    if data[4:8] != _TFLITE_MARK:
        raise ModelError(f"{origin}: not a TFLite file; give the file that `radiofix train` wrote")
    if _checksum(memoryview(data)[:-_CHECKSUM_CHARACTERS]) != data[-_CHECKSUM_CHARACTERS:]:
        if _MANIFEST.encode() in data:
            raise ModelError(f"{origin}: damaged (the checksum does not match); copy the model again")
        raise ModelError(
            f"{origin}: has no radiofix manifest, so it is cut short or not from `radiofix train`; "
            "copy the model again"
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            text = archive.read(_MANIFEST)
            version = msgspec.json.decode(text, type=_Version).format
            refuse_newer(f"{origin}: model", version, FORMAT_VERSION, ModelError)
            anchors = np.frombuffer(archive.read(_ANCHORS), "<f4").reshape(-1, 4)
            manifest = msgspec.json.decode(text, type=Manifest)
            shape = len(anchors), len(manifest.inputs.receivers), 2
            expectations = np.frombuffer(archive.read(_EXPECTATIONS), np.uint8).reshape(shape)
            area = None
            if manifest.area:
                places = np.frombuffer(archive.read(_AREA_PLACES), "<f4").reshape(-1, 5)
                area = AreaTables(
                    places, np.frombuffer(archive.read(_AREA), np.uint8).reshape(2, shape[1], len(places))
                )
                if manifest.area.surveyed >= len(places):
                    raise ValueError("the area has no place beyond the survey")
            neighbours = None
            if _NEIGHBOURS in archive.namelist():
                points = np.frombuffer(archive.read(_NEIGHBOUR_PLACES), "<f4").reshape(-1, 3)
                strengths = np.frombuffer(archive.read(_NEIGHBOURS), np.uint8).reshape(shape[1], len(points))
                neighbours = NeighbourTables(points, strengths)
            top_floor = max(each[:, 3].max(initial=0) for each in (anchors, area.places if area else anchors))
            if manifest.site.floors and top_floor >= len(manifest.site.floors):
                raise ValueError("a place is on a floor that is not listed")
            if any(scale.high - scale.low < _LEAST_SPAN for scale in manifest.inputs.scales):
                raise ValueError("a scale spans no levels")
            return manifest, Tables(anchors, expectations, area, neighbours)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise ModelError(f"{origin}: damaged manifest ({error}); train the model again") from error
