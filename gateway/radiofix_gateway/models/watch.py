"""Following `--model`: new models are checked and handed over, and the last good one is kept."""

import asyncio
import hashlib
import logging
import os
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import ModelError
from radiofix_edge.locator.self_test import self_test
from radiofix_edge.model import Model
from radiofix_gateway import background
from radiofix_gateway.models.sources import ModelSource, NoModelYetError

log = logging.getLogger(__name__)

_START_PATIENCE = 5.0  # seconds that a start waits for the source when a model is kept


def kept_file(state: Path, source: ModelSource) -> Path:
    """Named after its source, so that a mistyped --model never starts with another site's model."""
    return state / f"model-{hashlib.sha256(os.fsencode(source.name)).hexdigest()[:12]}.tflite"


class ModelWatch:
    """Call `first`, then keep `run` running."""

    def __init__(self, source: ModelSource, state: Path, interval: float | None) -> None:
        self._source, self._interval = source, interval or source.interval
        self._kept = kept_file(state, source)
        self._unkept: Model | None = None
        self._look: Future[Model | None] | None = None
        self._offered: str | None = None  # the id of the model in use
        self._failed_test: ModelError | None = None
        self.problem: str | None = None

    def first(self, may_wait: bool) -> Model | None:
        """The source's model, or else the kept one. With `may_wait`, None if there is none yet."""
        has_kept = self._kept.exists()
        look = background.start(self._next)
        try:
            model = look.result(_START_PATIENCE if has_kept else None)
        except TimeoutError:
            self._look, model = look, None
        except ModelError as error:
            if not (has_kept or (may_wait and isinstance(error, NoModelYetError))):
                raise
            self._report(error)
            model = None
        if model is None and has_kept:
            model = Model.load(self._kept)
            log.warning("starting with the last good model: model=%s", model.id)
        self._offered = model.id if model else None
        return model

    async def run(self, use: Callable[[Model], None]) -> None:
        while True:
            if self._look is None:
                await asyncio.sleep(self._interval)
            look, self._look = self._look or background.start(self._next), None
            try:
                model = await asyncio.wrap_future(look)
            except ModelError as error:
                self._report(error)
                continue
            self.problem = None
            if model and model.id != self._offered:
                log.info("new model: model=%s before=%s", model.id, self._offered or "none")
                self._offered = model.id
                use(model)
            del look, model  # or a second copy of the model in use would stay in memory

    def _next(self) -> Model | None:
        """Runs in the background, so that frames are answered meanwhile."""
        try:
            model = self._source.changed()
        except ModelError:
            raise
        except Exception as error:  # whatever a file holds, the model in use carries on
            raise ModelError(f"{self._source.name}: not a usable model ({error!r})") from error
        if model:
            try:
                self_test(model, self._source.name)
                self._unkept, self._failed_test = model, None
            except ModelError as error:
                self._failed_test = error
        if self._failed_test:
            raise ModelError(str(self._failed_test))
        if self._unkept:
            self._keep(self._unkept)
        return model

    def _keep(self, model: Model) -> None:
        try:
            if not (self._kept.exists() and self._kept.read_bytes() == model.data):
                with atomic_write(self._kept, 0o600) as file:
                    file.write(model.data)
            for other in {*self._kept.parent.glob(f"model-{'[0-9a-f]' * 12}.tflite")} - {self._kept}:
                other.unlink()
            self._unkept = None
        except OSError as error:
            log.error(
                "cannot keep the model for the next start: file=%s cause=%s", self._kept, error.strerror
            )

    def _report(self, error: ModelError) -> None:
        if str(error) != self.problem:
            is_usual = isinstance(error, NoModelYetError) and self._offered is None  # on a new site
            log.log(logging.WARNING if is_usual else logging.ERROR, "model not taken: cause=%s", error)
        self.problem = str(error)
