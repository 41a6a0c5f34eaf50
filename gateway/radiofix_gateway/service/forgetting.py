"""Forgetting a device. `radiofix forget` leaves a request for it in the state folder."""

import asyncio
import logging
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from radiofix_edge.atomic import atomic_write
from radiofix_gateway.delivery.database import delete_set_aside

if TYPE_CHECKING:
    from radiofix_gateway.service.parts import Parts

log = logging.getLogger(__name__)

_PATTERN = "forget-*.txt"
_WITH_FRAMES = "-survey"
_LOOK_INTERVAL = 1.0  # seconds


def ask_to_forget(state: Path, device: str, survey_frames: bool = False) -> Path:
    """The request, which is gone once it has been carried out."""
    request = state / _PATTERN.replace("*", secrets.token_hex(4) + _WITH_FRAMES * survey_frames)
    with atomic_write(request, 0o644) as file:  # root may be asking; the folder keeps others out
        file.write(device.encode())
    return request


async def forget_on_request(parts: "Parts") -> None:
    while True:
        for request in parts.state.path.glob(_PATTERN):
            device = request.read_text(errors="replace")
            parts.outbox.forget(device)
            parts.pipeline.forget(device)
            parts.outbox.queue.save()  # the messages that clear its topics
            if parts.pipeline.collector and request.stem.endswith(_WITH_FRAMES):
                parts.pipeline.collector.forget(device)
            if parts.alerts:
                parts.alerts.forget(device)
            else:  # what waits there has no target any more
                for file in parts.state.path.glob("alerts.sqlite*"):
                    file.unlink()
            if parts.history is None or await parts.history.forget(device):
                delete_set_aside(parts.state.path)
                request.unlink()
                log.info("a device was forgotten")
        await asyncio.sleep(_LOOK_INTERVAL)
