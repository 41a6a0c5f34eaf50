"""A place and a device's or receiver's name, as a request gives them."""

from contextlib import suppress

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Truth
from radiofix_edge.messages.fields import optional_name
from radiofix_gateway.layout.store import Coordinate, Floor


class Place(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    latitude: float | None = None
    longitude: float | None = None
    x: Coordinate | None = None
    y: Coordinate | None = None
    z: Coordinate | None = None
    floor: Floor = None

    def truth(self) -> Truth:
        latitude, longitude = self.latitude, self.longitude
        given = [each is not None for each in (latitude, longitude, self.x, self.y)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise InputError("give the place once: latitude and longitude, or x and y in metres")
        if latitude is not None and longitude is not None:
            if abs(latitude) > 90 or abs(longitude) > 180 or latitude == longitude == 0:
                raise InputError(
                    f"{latitude}, {longitude} is no latitude and longitude; give metres as x and y"
                )
            return Truth(latitude, longitude, floor=plain_floor(self.floor))
        return Truth(x=self.x, y=self.y, z=self.z, floor=plain_floor(self.floor))


def plain_floor(floor: Floor) -> Floor:
    """A number, where it is one."""
    if isinstance(floor, str):
        with suppress(ValueError):
            return int(floor)
        return floor.strip() or None
    return floor


def required_name(name: str, key: str) -> str:
    if not (checked := optional_name(name)):
        raise InputError(f"the {key} is empty; give its id")
    return checked
