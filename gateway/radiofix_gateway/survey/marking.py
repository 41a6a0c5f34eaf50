"""`survey mark`: set a mark, and watch the service collect under it."""

import math
import signal
import sys
import time
from contextlib import suppress

import click

from radiofix_edge.errors import SettingsError
from radiofix_edge.frame import Truth
from radiofix_gateway.survey.errors import SurveyError
from radiofix_gateway.survey.store import Selection, SurveyStore
from radiofix_gateway.wording import counted, printable

_POLL_SECONDS = 0.25
_LAST_FRAMES_SECONDS = 1.0  # for those that arrived in time and still wait for their copies


def typed_place(at: str | None, degrees: str | None, floor: str | None) -> Truth:
    storey: int | str | None = (floor or "").strip() or None
    with suppress(ValueError):
        storey = int(floor or "")
    if at is not None and degrees is None:
        x, y, *z = _numbers(at, (2, 3), "--at", "12.5,3")
        return Truth(x=x, y=y, z=z[0] if z else None, floor=storey)
    if degrees is None or at is not None:
        raise SettingsError("give the place once: --at X,Y in metres, or --degrees LAT,LON")
    latitude, longitude = _numbers(degrees, (2,), "--degrees", "51.2194,4.4025")
    if abs(latitude) > 90 or abs(longitude) > 180 or latitude == longitude == 0:
        raise SettingsError(f"--degrees {degrees!r} is not a latitude and longitude; give metres with --at")
    return Truth(latitude, longitude, floor=storey)


def _numbers(text: str, counts: tuple[int, ...], flag: str, example: str) -> list[float]:
    with suppress(ValueError):
        numbers = [float(part) for part in text.split(",")]
        if len(numbers) in counts and all(map(math.isfinite, numbers)):
            return numbers
    raise SettingsError(f"{flag} {text!r} is not a place; write it like {example}, with decimal points")


def collect(store: SurveyStore, device: str, place: Truth, seconds: float) -> int:
    """How many frames were stored under the mark before it ran out, was replaced, or the user ended it."""
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait for a lock

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # the last when ssh drops
        signal.signal(number, stop)
    selection = Selection((device,), after=store.newest())
    count = 0

    def count_new() -> int:
        nonlocal selection
        newest = store.newest()
        new = sum(frame.truth == place for frame in store.frames(selection._replace(up_to=newest)))
        selection = selection._replace(after=newest)
        return new

    mark_id = store.marks.start(device, place, seconds)
    try:
        shown = None
        while not stops and (left := _seconds_left(store, mark_id)) > 0:
            count += count_new()
            line = f"{printable(device)}: {counted(count, 'frame')}, {math.ceil(left)} s left"
            if sys.stderr.isatty():
                click.echo(f"\r{line}\x1b[K", err=True, nl=False)
            elif count != shown:
                click.echo(line, err=True)
            shown = count
            time.sleep(min(_POLL_SECONDS, left))
    finally:
        store.marks.end(mark_id)
    if sys.stderr.isatty():
        click.echo("\r\x1b[K", err=True, nl=False)
    time.sleep(_LAST_FRAMES_SECONDS)
    count += count_new()
    if not count and not stops:
        raise SurveyError(
            f"{store.name}: no frame of {device!r} was stored; check its name, that it transmits, "
            "and that `radiofix run` collects into this database"
        )
    return count


def _seconds_left(store: SurveyStore, mark_id: int) -> float:
    return next((mark.ends - time.time() for mark in store.marks.recent() if mark.id == mark_id), 0.0)
