"""All that the routes know of the service."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple, Protocol

from radiofix_edge.answer import Answer
from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.site import Site
from radiofix_gateway.history.keeper import History
from radiofix_gateway.layout.store import LayoutStore
from radiofix_gateway.settings import Settings
from radiofix_gateway.status import Counters, Status
from radiofix_gateway.web.bodies import RefusedError
from radiofix_gateway.zones.keeper import ZoneKeeper

if TYPE_CHECKING:
    from radiofix_gateway.survey.collector import Collector


class Pipeline(Protocol):
    locator: Locator | None
    site: Site | None
    zones: ZoneKeeper
    collector: "Collector | None"
    layout: LayoutStore

    def own_name(self, device: str) -> str | None: ...

    def rename(self, device: str, name: str | None) -> None: ...

    def ask(self, frame: Frame) -> Answer: ...


class Versions(Protocol):
    def as_json(self) -> str: ...

    def activate(self, name: str) -> None: ...

    def rollback(self) -> None: ...


class Backend(NamedTuple):
    name: str
    settings: Settings
    counters: Counters
    pipeline: Pipeline
    status: Callable[[], Status]
    history: History | None
    versions: Versions | None

    def collector(self) -> "Collector":
        if self.pipeline.collector is None:
            raise RefusedError(
                HTTPStatus.NOT_IMPLEMENTED, "noDatabase", "The service was started without --db."
            )
        return self.pipeline.collector
