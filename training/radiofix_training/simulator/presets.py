"""The sites that can be simulated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import numpy as np

from radiofix_edge.site import Floats, Site
from radiofix_training.simulator.movement import Track, along, at_height, parked, wander
from radiofix_training.simulator.radio import FLOOR_HEIGHT, Network, Obstacles

CARRIED_HEIGHT = 1.2  # metres above the floor


@dataclass(frozen=True)
class Scenario:
    site: Site
    networks: list[Network]
    obstacles: Obstacles
    survey: list[Track]  # made one after another
    test: list[Track]  # under way together, a day later
    size: tuple[float, float] | None = None  # metres from x = y = 0 to the fence, where there is one


def _eui(kind: int, number: int) -> str:
    """From the locally administered range, so that it is no real equipment's."""
    return f"02{kind:02x}0000{number:08x}"


def _gateways(count: int) -> list[str]:
    return [_eui(0xAA, number + 1) for number in range(count)]


def _surveyor(number: int) -> str:
    return _eui(0xBB, number + 1)


def tag(number: int) -> str:
    return _eui(0xCC, number + 1)


def _shed(west: float, south: float, east: float, north: float) -> Floats:
    corners = [(west, south), (east, south), (east, north), (west, north), (west, south)]
    return np.array(list(pairwise(corners)), float)


def yard(rng: np.random.Generator) -> Scenario:
    """A freight yard of 600 by 400 m with three sheds and five LoRa gateways."""
    size = (600.0, 400.0)
    places = np.array([[-20, -10, 12], [620, 10, 10], [610, 410, 15], [0, 420, 9], [310, 190, 8]], float)
    lora = Network("lora", _gateways(5), places, -24, 3.1, 5, 70, rice_factor=12, loss=0.04)
    sheds = np.concatenate([_shed(90, 70, 200, 130), _shed(380, 250, 520, 320), _shed(400, 60, 460, 160)])
    survey = [
        Track(_surveyor(drive), wander(size, CARRIED_HEIGHT, 150, 25, rng), 5, (7, 9)[drive % 2])
        for drive in range(10)
    ]
    paths = [wander(size, CARRIED_HEIGHT, 60, step, rng) for step in (7, 12, 20, 25)]
    paths += [parked(place, 60) for place in ((250, 90, CARRIED_HEIGHT), (140, 300, CARRIED_HEIGHT))]
    test = [Track(tag(number), path, 5, (7, 9)[number % 2]) for number, path in enumerate(paths)]
    return Scenario(Site(planar=False, origin=(51.29, 4.28)), [lora], Obstacles(sheds, 4), survey, test, size)


def campus(rng: np.random.Generator) -> Scenario:
    """A 5.6 km ring road driven eight times, with a scan of LTE cells and Wi-Fi every second."""
    length, scans, passes = 5600.0, 4525, 8
    angle = np.linspace(0, 2 * np.pi, 400)
    radius = 1 + 0.22 * np.sin(3 * angle) + 0.1 * np.cos(5 * angle)
    road = np.column_stack([1.4 * radius * np.cos(angle), radius * np.sin(angle)])
    road *= length / np.linalg.norm(np.diff(road, axis=0), axis=1).sum()

    def beside_road(count: int, nearest: float, farthest: float, height: float) -> Floats:
        spots = along(road, (np.arange(count) + rng.random(count)) * length / count)
        turn = rng.uniform(0, 2 * np.pi, count)
        offsets = np.column_stack([np.cos(turn), np.sin(turn)]) * rng.uniform(nearest, farthest, (count, 1))
        return at_height(spots + offsets, height)

    cell_names = [f"1-1-100-{1000 + number}" for number in range(59)]  # 001-01 is the test network
    point_names = [f"02dd0000{number:04x}" for number in range(582)]
    cells = Network(
        "cell", cell_names, beside_road(59, 60, 300, 25), -5, 3.5, 6, 80, 4, -120, most_reported=7
    )
    wifi = Network(
        "wifi", point_names, beside_road(582, 10, 45, 5), -35, 3.0, 5, 15, 3, -92, loss=0.15, outage=0.04
    )
    tracks = []
    for number, part in enumerate(np.array_split(np.arange(scans), passes)):
        steps = 1 + 0.3 * np.sin(part / 25 + rng.uniform(0, 2 * np.pi))
        points = along(road, (steps.cumsum() - rng.random() * steps[0]) * length / steps.sum())
        points += rng.normal(0, 1, points.shape)  # across the lane
        tracks.append(Track(f"drive-{number + 1}", at_height(points, CARRIED_HEIGHT), 1))
    site = Site(planar=False, origin=(24.79, 120.99))
    return Scenario(site, [cells, wifi], Obstacles(), tracks[::2], tracks[1::2])


def building(rng: np.random.Generator, line_of_sight: bool) -> Scenario:
    """Three floors of 25 by 20 m and two LoRa gateways, surveyed standing at grid points."""
    size, floors = (25.0, 20.0), (0, 1, 2)
    places = np.array([[1, 1, 2.5], [24, 19, 2 * FLOOR_HEIGHT + 2.5]])
    if line_of_sight:  # galleries round an open hall
        lora, obstacles = Network("lora", _gateways(2), places, -25, 2.0, 2, 6, 30), Obstacles()
    else:
        # An outer wall takes twice as much as an inner one.
        walls = np.array([[[8, 0], [8, 20]], [[17, 0], [17, 20]], [[0, 10], [25, 10]]], float)
        lora, obstacles = (
            Network("lora", _gateways(2), places, -25, 2.8, 5, 4, 2),
            Obstacles(np.concatenate([walls, *[_shed(0, 0, *size)] * 2]), 5, 13),
        )
    heights = [floor * FLOOR_HEIGHT + CARRIED_HEIGHT for floor in floors]
    grid = product(heights, np.linspace(1.5, 23.5, 8), np.linspace(2, 18, 5))
    survey = [Track(_surveyor(0), parked((x, y, z), 10), 10, 12) for z, x, y in grid]
    paths = [wander(size, height, 80, 4, rng) for height in heights]
    paths += [parked((*rng.uniform(0, size), height), 20) for height in heights]
    test = [Track(tag(number), path, 10, 12) for number, path in enumerate(paths)]
    return Scenario(Site(planar=True, floors=floors), [lora], obstacles, survey, test, size)


PRESETS: dict[str, Callable[[np.random.Generator], Scenario]] = {
    "yard": yard,
    "campus": campus,
    "building": partial(building, line_of_sight=False),
    "building-los": partial(building, line_of_sight=True),
}
