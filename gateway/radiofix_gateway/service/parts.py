"""The parts of one service, as the wiring leaves them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from radiofix_gateway.alerts.sender import Alerts
from radiofix_gateway.delivery.event_sender import EventSender
from radiofix_gateway.delivery.loop_back import LoopBack
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.history.keeper import History
from radiofix_gateway.lifetime import Job
from radiofix_gateway.models.watch import ModelWatch
from radiofix_gateway.service.flow import Flow
from radiofix_gateway.service.pipeline import Pipeline
from radiofix_gateway.service.state import StateFolder
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.serial_port import SerialPort
from radiofix_gateway.status import Counters


@dataclass
class Parts:
    name: str
    state: StateFolder
    counters: Counters
    brokers: list[Session]  # bring the uplinks; the first gets the status
    writer: Session | None  # takes the answers to the first broker
    ports: list[SerialPort]
    flow: Flow
    pipeline: Pipeline
    outbox: Outbox
    sessions: list[Session]  # those that connect at the start
    jobs: list[Job]  # cancelled at a stop; one that fails ends the service
    sending: list[Job] = field(default_factory=list)  # these go on while a stop delivers what is in hand
    late_sessions: list[Session] = field(default_factory=list)
    on_connection: Callable[[], None] = lambda: None  # to a broker, made or lost
    on_look: Callable[[], None] = lambda: None  # every few seconds
    models: ModelWatch | None = None
    event_sender: EventSender | None = None
    history: History | None = None
    alerts: Alerts | None = None
    loop_back: LoopBack | None = None

    @property
    def model_id(self) -> str | None:
        return self.pipeline.locator.model.id if self.pipeline.locator else None

    def is_listening(self) -> bool:
        """Whether frames can arrive. With neither a broker nor a port, they come over HTTP."""
        sources = [
            *(session.is_listening for session in self.brokers),
            *(port.is_open for port in self.ports),
        ]
        return any(sources) or not sources
