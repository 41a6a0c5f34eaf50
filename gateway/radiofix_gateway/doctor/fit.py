"""Whether the model still fits the site."""

from collections.abc import Iterator, Mapping

from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_gateway.doctor.findings import Finding, some
from radiofix_gateway.wording import stale_text


def check_fit(
    model: Model | None, aliases: Mapping[str, str], frames: list[Frame], stale: Mapping[str, str]
) -> Iterator[Finding]:
    """`stale` has what running services say, which have seen more frames than the doctor."""
    yield from (Finding("warn", "stale", f"{service} says that {text}") for service, text in stale.items())
    if model and frames and not stale:
        locator = Locator(model, tracking=False, aliases=aliases)
        locator.locate(frames)
        health = locator.receiver_health()
        if health.stale:
            yield Finding("warn", "stale", stale_text(health.stale))
        elif health.moved:
            changes = some(f"{name} ({health.changes[name].text})" for name in health.moved)
            yield Finding("warn", "receivers", f"these are discounted: {changes}")
