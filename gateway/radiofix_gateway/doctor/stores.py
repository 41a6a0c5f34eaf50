"""Checks of the model and the survey database."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from radiofix_edge.errors import RadiofixError
from radiofix_edge.locator.self_test import self_test
from radiofix_edge.model import Model
from radiofix_gateway.doctor.findings import Finding
from radiofix_gateway.doctor.machine import check_folder
from radiofix_gateway.models.cost import misfits
from radiofix_gateway.models.sources import NoModelYetError, model_source
from radiofix_gateway.models.watch import kept_file
from radiofix_gateway.settings import URL_ATTEMPT, Settings
from radiofix_gateway.wording import counted


def check_model(location: str, settings: Settings) -> tuple[Finding, Model | None]:
    """Also gives the model that the service would use."""
    kept = None
    try:
        source = model_source(location, settings.model_token_file)
        kept = settings.state and kept_file(settings.state, source)
        model = source.changed()
        assert model
        self_test(model, source.name)
    except OSError as error:
        return Finding("FAIL", "model", f"{error.filename}: {error.strerror}"), None
    except RadiofixError as error:
        if kept and os.access(kept, os.R_OK):
            model = Model.load(kept)
            return Finding("warn", "model", f"{error}. The last good one, {model.id}, stands in"), model
        if settings.db and isinstance(error, NoModelYetError):
            meanwhile = "the service only collects, and goes by the gateways' places where uplinks have them"
            return Finding("warn", "model", f"{error}. Until then {meanwhile}"), None
        return Finding("FAIL", "model", str(error)), None
    if faults := misfits(model):
        return Finding("warn", "model", f"{model.id} does not fit this machine: {faults[0]}"), model
    receivers = counted(len(model.manifest.inputs.receivers), "receiver")
    return Finding("ok", "model", f"{model.id} from {source.name} runs, and knows {receivers}"), model


def check_database(location: str) -> Iterator[Finding]:
    from radiofix_gateway.survey.database import Database

    if not URL_ATTEMPT.match(location):
        path = Path(location).expanduser()
        yield check_folder(path.parent)
        if not os.access(path, os.F_OK):
            if os.access(path.parent, os.F_OK):
                yield Finding("ok", "database", f"{path} is new, and the service will make it")
            else:
                yield Finding("FAIL", "database", f"{path.parent} does not exist; make that folder")
            return
    try:
        with closing(Database(location, create=False, patience=1, upgrade=False)) as database:
            yield Finding("ok", "database", f"{database.backend.name} opens")
    except RadiofixError as error:
        yield Finding("FAIL", "database", str(error))
