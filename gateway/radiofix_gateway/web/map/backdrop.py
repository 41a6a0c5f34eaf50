"""What lies under the devices: floor plans and tiles, checked at the start."""

import re
from collections.abc import Sequence

from radiofix_edge.errors import SettingsError
from radiofix_edge.site import Site
from radiofix_gateway.layout.store import Plan
from radiofix_gateway.settings import FloorPlan

IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_TILE_URL = re.compile(r"(https?://(?:\{s\}\.)?[A-Za-z0-9.-]+(?::\d{1,5})?)/(?:[^\s{}]|\{(?:[sxyzr]|-y)\})*")


def tile_origin(url: str) -> str:
    """The server, as a Content-Security-Policy names it."""
    match = _TILE_URL.fullmatch(url)
    if not (match and "{z}" in url and "{x}" in url and "y}" in url):
        # The URL is not quoted, since it may hold a key.
        raise SettingsError("tiles must be a URL like https://tiles.example/{z}/{x}/{y}.png")
    return match[1].replace("{s}", "*")


def check_plans(plans: Sequence[FloorPlan], site: Site | None) -> None:
    for plan in plans:
        if plan.image.suffix.lower() not in IMAGE_TYPES:
            raise SettingsError(f"{plan.image}: save the floor plan as PNG, JPEG, WebP or SVG")
        try:
            plan.image.open("rb").close()
        except OSError as error:
            raise SettingsError(f"{plan.image}: cannot read the floor plan: {error.strerror}") from error
        if site and plan.floor is not None and site.floor_number(plan.floor) is None:
            known = ", ".join(map(repr, site.floors))
            cure = f"use one of {known}" if known else "leave the floor out"
            raise SettingsError(f"{plan.image}: the floor {plan.floor!r} was not surveyed; {cure}")
        if site and not site.planar and not _is_near(plan, site):
            raise SettingsError(
                f"{plan.image}: the site was surveyed in degrees, so give the extent as west, south, east "
                "and north in degrees"
            )


def as_plan(plan: FloorPlan, site: Site | None) -> Plan:
    """Its extent is in the survey's units. Before there is a model, one in degrees is told by its size."""
    left, bottom, right, top = plan.extent
    in_degrees = not site.planar if site else abs(right - left) < 1 and abs(left) <= 180 and abs(top) <= 90
    return Plan(((left, top), (right, top), (left, bottom)), in_degrees, plan.floor)


def _is_near(plan: FloorPlan, site: Site) -> bool:
    """Within a degree of the site."""
    assert site.origin
    longitude_and_latitude = site.origin[::-1] * 2
    return all(abs(edge - near) < 1 for edge, near in zip(plan.extent, longitude_and_latitude, strict=True))
