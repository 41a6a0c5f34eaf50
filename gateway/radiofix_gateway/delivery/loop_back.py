"""Checks that what is published comes out again. A 3.1.1 broker discards what it forbids without a word."""

import logging
import time

log = logging.getLogger(__name__)

_PATIENCE = 5.0  # seconds
_PROBLEM = (
    "the status does not come back from the broker, so it discards what the service publishes, "
    "or forbids reading it; check its access list"
)


class LoopBack:
    """Of the service's own status, on the connection that the uplinks come by."""

    def __init__(self) -> None:
        self._waiting_since: float | None = None
        self._connection: object = None
        self._is_told = False

    def sent(self, connection: object) -> None:
        """Each connection is checked once."""
        if connection is not self._connection:
            self._connection, self._waiting_since = connection, time.monotonic()

    def came_back(self) -> None:
        self._waiting_since, self._is_told = None, False

    def problem(self, is_idle: bool) -> str | None:
        """A backlog of uplinks may lie before the status, and an absent broker returns nothing."""
        if self._waiting_since and not is_idle:
            self._waiting_since = time.monotonic()
        if not self._is_told and self._waiting_since and time.monotonic() - self._waiting_since > _PATIENCE:
            self._is_told = True
            log.error(_PROBLEM)
        return _PROBLEM if self._is_told else None
