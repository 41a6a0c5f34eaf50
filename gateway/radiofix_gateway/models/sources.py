"""Where `--model` points: a file, a model folder or a server."""

import http.client
import ssl
import time
from http import HTTPStatus
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, urlsplit

from radiofix_edge.errors import ModelError, SettingsError
from radiofix_edge.model import MAX_MODEL_BYTES, Model
from radiofix_gateway.models.folder import ModelFolder
from radiofix_gateway.settings import URL_ATTEMPT
from radiofix_gateway.tokens import read_token

TOKEN_VARIABLE = "RADIOFIX_MODEL_TOKEN"
ACTIVE_PATH = "/active.tflite"

_CURE = "run `radiofix retrain` or `radiofix models publish`"
_SILENCE = 10.0  # seconds
_DOWNLOAD_PATIENCE = 1800.0  # seconds; the largest model that `train` writes, at 60 kbit/s


class NoModelYetError(ModelError):
    """Nothing is there, which may change by itself."""


class ModelSource(Protocol):
    name: str  # holds no secret
    interval: float  # seconds between looks, unless the user sets it

    def changed(self) -> Model | None:
        """The model, or None if it is the one given last. It blocks, and raises `ModelError`."""


def model_source(location: str, token_file: Path | None) -> ModelSource:
    return _Server(location, token_file) if URL_ATTEMPT.match(location) else _Disk(Path(location))


class _Disk:
    interval = 1.0

    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path.absolute())
        self._given: object = None
        self._refused: tuple[object, str] = None, ""

    def changed(self) -> Model | None:
        try:
            return self._from_folder() if self._path.is_dir() else self._from_file()
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not self._path.suffix:
                raise NoModelYetError(f"{self._path}: there is no such model folder yet; {_CURE}") from None
            kind = NoModelYetError if isinstance(error, FileNotFoundError) else ModelError
            raise kind(f"{self._path}: cannot read the model: {error.strerror}") from None

    def _from_folder(self) -> Model | None:
        folder = ModelFolder(self._path)
        # A first publish may be under way, or was cut short. Loose models mean that the path is wrong.
        is_new = not any(
            each.name == "index.json" or each.suffix == ".tflite" for each in self._path.iterdir()
        )
        if is_new or (version := folder.index().active) is None:
            raise NoModelYetError(f"{self._path}: no version is active; {_CURE}")
        if version == self._given:
            return None
        model = Model(folder.read(version), f"{self._path}: {version}")
        self._given = version
        return model

    def _from_file(self) -> Model | None:
        # Taken before the reading, so that a write in between is seen next time.
        status = self._path.stat()
        stamp = status.st_ino, status.st_size, status.st_ctime_ns
        if stamp == self._given:
            return None
        if stamp == self._refused[0]:
            raise ModelError(self._refused[1])
        try:
            model = Model.load(self._path)
        except ModelError as error:
            self._refused = stamp, str(error)
            raise
        self._given = stamp
        return model


class _Server:
    """http.client follows no redirect and uses no proxy, so the token goes to this host alone."""

    interval = 5.0

    def __init__(self, url: str, token_file: Path | None) -> None:
        # No message here quotes the URL, which may hold a secret.
        try:
            parts = urlsplit(url.strip())
            self._host, self._port = (parts.hostname or "").encode("idna").decode(), parts.port
            is_valid = (
                parts.scheme in ("http", "https") and self._host.isprintable() and " " not in self._host
            )
        except ValueError:
            is_valid = False
        if not (is_valid and self._host):
            raise SettingsError("a model's URL must be http://HOST:PORT, as `radiofix models serve` shows it")
        if "@" in url or parts.query:
            raise SettingsError(
                f"a model's URL takes no login or key: set {TOKEN_VARIABLE}, or give --model-token-file"
            )
        path = parts.path if parts.path.endswith(".tflite") else parts.path.rstrip("/") + ACTIVE_PATH
        self._path = quote(path, "/%")
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self.name = f"{parts.scheme}://{parts.netloc}{self._path}"
        token = read_token(token_file, TOKEN_VARIABLE)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._refusal: str | None = None  # why the body with the present tag is no model

    def changed(self) -> Model | None:
        try:
            download = self._download()
        except (OSError, http.client.HTTPException) as error:
            # The name alone, since the others quote what the server sent.
            cause = (error.strerror or str(error)) if isinstance(error, OSError) else type(error).__name__
            raise NoModelYetError(
                f"{self.name}: no whole answer ({cause}); check that `radiofix models serve` runs there"
            ) from None
        if download is None:
            if self._refusal:
                raise ModelError(self._refusal)
            return None
        try:
            self._refusal = None
            return Model(download, self.name)
        except ModelError as error:
            self._refusal = str(error)
            raise

    def _download(self) -> bytes | None:
        connection = (
            http.client.HTTPSConnection(self._host, self._port or 443, timeout=_SILENCE, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(self._host, self._port or 80, timeout=_SILENCE)
        )
        try:
            connection.request("GET", self._path, headers=self._headers)
            with connection.getresponse() as response:
                if response.status == HTTPStatus.NOT_MODIFIED and "If-None-Match" in self._headers:
                    return None
                if response.status != HTTPStatus.OK:
                    raise self._explain(response.status)
                data = self._body(response)
        finally:
            connection.close()
        self._headers.pop("If-None-Match", None)
        if (tag := response.getheader("ETag")) and tag.isprintable():
            self._headers["If-None-Match"] = tag
        return data

    def _body(self, response: http.client.HTTPResponse) -> bytes:
        data, deadline = bytearray(), time.monotonic() + _DOWNLOAD_PATIENCE
        while len(data) + (response.length or 0) <= MAX_MODEL_BYTES:
            if not (chunk := response.read1(1 << 16)):
                if response.length:
                    raise ConnectionError("cut short")
                return bytes(data)
            if time.monotonic() > deadline:
                raise TimeoutError("too slow")
            data += chunk
        raise ModelError(f"{self.name}: larger than the {MAX_MODEL_BYTES >> 20} MB a model may be")

    def _explain(self, status: int) -> ModelError:
        said = f"{self.name}: HTTP {status}"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return ModelError(f"{said}; put the server's token in {TOKEN_VARIABLE} or --model-token-file")
        if status // 100 == 3:
            return ModelError(f"{said}, and a redirect is not followed; give the URL that it leads to")
        if status == HTTPStatus.NOT_FOUND:
            return NoModelYetError(f"{said}; check the URL, and that a model is published there")
        return NoModelYetError(f"{said}; see the server's log")
