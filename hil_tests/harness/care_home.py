"""A simulated care home of 36 by 16 m: twelve rooms along a corridor, and four receivers."""

import json
import math
from io import BytesIO
from urllib.parse import urlencode

import numpy as np
from PIL import Image, ImageDraw

from hil_tests.harness.phone import call

RECEIVERS = {"west": (1, 1), "north": (12, 15), "south": (24, 1), "east": (35, 15)}
ROOMS = {
    f"Room {6 * side + step + 1}": (6 * step, 9 * side, 6 * step + 6, 9 * side + 7)
    for side in (0, 1)
    for step in range(6)
}
MARGIN = 2  # metres of paper round the building
WIDTH, HEIGHT = 36 + 2 * MARGIN, 16 + 2 * MARGIN
CORNERS = [[-MARGIN, HEIGHT - MARGIN], [WIDTH - MARGIN, HEIGHT - MARGIN], [-MARGIN, -MARGIN]]


def write_plan(path, more=""):
    """As an SVG."""
    rooms = "".join(
        f'<rect x="{left}" y="{16 - top}" width="{right - left}" height="{top - bottom}"/>'
        for left, bottom, right, top in [*ROOMS.values(), (0, 0, 36, 16)]
    )
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{-MARGIN} {-MARGIN} {WIDTH} {HEIGHT}">'
        f'<g fill="none" stroke="black" stroke-width=".2">{rooms}</g>{more}</svg>'
    )
    return path


def put_plan(port, floor=None, headers=None):
    """A plain one, as the page would send it."""
    picture, file = Image.new("L", (20 * WIDTH, 20 * HEIGHT), "white"), BytesIO()
    for left, bottom, right, top in [*ROOMS.values(), (0, 0, 36, 16)]:
        edges = [20 * (MARGIN + each) for each in (left, 16 - top, right, 16 - bottom)]
        ImageDraw.Draw(picture).rectangle(edges, outline="black", width=3)
    picture.save(file, "PNG")
    query = urlencode({"plan": json.dumps({"corners": CORNERS, "in_degrees": False, "floor": floor})})
    return call(port, "PUT", f"/map/plans?{query}", file.getvalue(), headers)


def zones(*names):
    def room(name):
        left, bottom, right, top = ROOMS[name]
        ring = [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}

    return {"type": "FeatureCollection", "features": [room(name) for name in names or ROOMS]}


def middle(room):
    left, bottom, right, top = ROOMS[room]
    return (left + right) / 2, (bottom + top) / 2


class Radio:
    def __init__(self, observer):
        self._observer, self._random, self.counter = observer, np.random.default_rng(0), 0

    def send(self, device, place, frames=1):
        """Gives their counters."""
        counters = range(self.counter + 1, self.counter + frames + 1)
        self.counter += frames
        self._observer.send(
            {"device": device, "counter": n, "readings": self._readings(place)} for n in counters
        )
        return list(counters)

    def _readings(self, place):
        return [
            {
                "receiver": name,
                "rssi": round(self._random.normal(-40 - 35 * math.log10(1 + math.dist(place, at)), 2)),
            }
            for name, at in RECEIVERS.items()
        ]
