"""What the service says about itself. docs/messages.md describes each field."""

from typing import Literal

import msgspec


class Counters(msgspec.Struct):
    """What the service has done since it started."""

    messages: int = 0  # from brokers
    rejected: int = 0  # messages and serial lines that could not be read
    ignored: int = 0  # retained messages, and overheard devices that are not listed
    frames: int = 0
    positions: int = 0
    no_fixes: int = 0
    late_frames: int = 0
    missed_frames: int = 0  # counters that devices skipped
    zone_events: int = 0  # and presence events
    alerts_dropped: int = 0  # for lack of room, or refused for good
    failed: int = 0  # frames lost to a fault in radiofix
    answers_dropped: int = 0  # and events: for lack of room, or refused by the broker
    stored: int = 0  # frames that were new to the survey database
    survey_dropped: int = 0  # survey frames for which there was no room anywhere


class LiveError(msgspec.Struct):
    """Metres from the truth, over the present model's newest frames that have one."""

    frames: int
    mean: float
    median: float
    coverage95: float


class PromisedError(msgspec.Struct):
    """Metres from the truth, over the frames that training held out."""

    mean: float
    median: float


class Status(Counters, kw_only=True):
    """The health of one service. Counters run from its start."""

    state: Literal["online", "offline"]
    model: str | None
    version: str
    model_problem: str | None
    database_problem: str | None
    zone_problem: str | None
    delivery_problem: str | None
    history_problem: str | None
    alert_problem: str | None
    merged_copies: int
    late_copies: int
    duplicates: int
    publishing: bool
    spooled: int
    events_waiting: int
    alerts_waiting: int
    unstored: int
    brokers: dict[str, bool]
    ports: dict[str, bool]
    silent_receivers: list[str]
    unknown_receivers: list[str]
    moved_receivers: list[str]
    receiver_problems: dict[str, str]
    model_stale: bool
    stale_reason: str | None
    live_error: LiveError | None
    promised_error: PromisedError | None

    @property
    def problems(self) -> dict[str, str | None]:
        """By part."""
        return {
            "model": self.model_problem,
            "model_stale": self.stale_reason,
            "database": self.database_problem,
            "zones": self.zone_problem,
            "delivery": self.delivery_problem,
            "history": self.history_problem,
            "alerts": self.alert_problem,
        }


class LastWill(msgspec.Struct):
    """What the broker publishes for a service that has vanished."""

    state: Literal["offline"]
    model: str | None
