import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from radiofix_edge.answer import Belief
from radiofix_edge.errors import InputError
from radiofix_edge.site import Site
from radiofix_edge.zones import drawing
from radiofix_edge.zones.drawing import read_drawing
from radiofix_edge.zones.placing import Area, place
from radiofix_edge.zones.zones import ANY_FLOOR, Zones

OUTDOORS = Site(planar=False, origin=(51.0, 4.0))
INDOORS = Site(planar=True, floors=(0, 1, "Roof"))
PINNED = Site(planar=True, origin=(51.0, 4.0), bearing=30)
SURVEYED = np.array([(0.0, 0.0), (100.0, 100.0)])


def square(low, high):
    return np.array([(low, low), (high, low), (high, high), (low, high), (low, low)], float)


def degrees(points, site=OUTDOORS):
    return site.to_degrees(points)[..., ::-1]


def mercator(points):
    longitude, latitude = np.radians(degrees(points)).T
    return 6378137 * np.column_stack([longitude, np.log(np.tan(np.pi / 4 + latitude / 2))])


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": np.asarray(coordinates).tolist()}
    return {"type": "Feature", "properties": {"name": "yard"} | properties, "geometry": geometry}


def collection(*features, crs=None):
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return {"type": "FeatureCollection", **named, "features": features}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("zones") / "zones.geojson"

    def load(document, site=INDOORS, note=lambda _: None):
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        return Zones(*place(read_drawing(path, note), site, SURVEYED, note))

    return load


def at(zones, *points, floor=ANY_FLOOR):
    return zones.containing(np.array(points, float), np.full(len(points), floor))


def belief(points, blur, weights=None, floors=None):
    weights = np.array(weights or [1 / len(points)] * len(points), np.float32)
    return Belief(np.array(points, float), weights, np.array(floors or [0] * len(points)), blur)


@pytest.mark.parametrize(
    ("site", "ring", "crs"),
    [
        (OUTDOORS, degrees(square(10, 50)), None),
        (OUTDOORS, degrees(square(10, 50)), "urn:ogc:def:crs:OGC:1.3:CRS84"),
        (OUTDOORS, mercator(square(10, 50)), "urn:ogc:def:crs:EPSG::3857"),
        (INDOORS, square(10, 50), "urn:ogc:def:crs:OGC:1.3:CRS84"),
        (INDOORS, square(10, 50)[:4], "EPSG:31370"),
        (INDOORS, np.column_stack([square(10, 50), np.ones(5)])[::-1], None),
        (PINNED, square(10, 50), None),
        (PINNED, degrees(square(10, 50), PINNED), None),
    ],
)
def test_each_way_of_saving_gives_the_same_zone(load, site, ring, crs):
    zones = load(collection(feature("Polygon", [ring]), crs=crs), site)
    assert at(zones, (10.1, 10.1), (49.9, 49.9), (9.9, 30), (30, 50.1)) == [{"yard"}, {"yard"}, set(), set()]


def test_holes_circles_and_overlapping_parts(load):
    zones = load(
        collection(
            feature("Polygon", [square(0, 40), square(10, 30)], name="ring"),
            feature("MultiPolygon", [[square(50, 70)], [square(60, 80)]], name=7.0, floor=None),
            feature("Point", [20, 20], name="ring", radius="2,5 m"),
        )
    )
    found = at(zones, (5, 5), (15, 15), (22.4, 20), (22.6, 20), (65, 65), (75, 75), (55, 75))
    assert found == [{"ring"}, set(), {"ring"}, set(), {"7"}, {"7"}, set()]
    assert zones.chances([belief([(65, 65)], 0.1)]) == [{"7": 1}]


def test_a_layer_from_qgis(load):
    row = feature("MultiPolygon", [[square(10, 50)]]) | {"properties": {"NAME": "Café", "Floor": "roof"}}
    deleted = {"type": "Feature", "properties": {}, "geometry": None}
    notes = []
    far = feature("Point", [500, 500], name="far", radius=5)
    zones = load(json.dumps(collection(row, deleted, far)).encode("utf-8-sig"), note=notes.append)
    assert (at(zones, (20, 20), floor=2), at(zones, (20, 20), floor=0)) == ([{"Café"}], [set()])
    assert "passed over: 2" in notes[0]
    assert notes[1].endswith("'far'")


@pytest.mark.parametrize(
    ("document", "site", "cause"),
    [
        (b"{\n,", INDOORS, "line 2: this is not valid JSON"),
        (b"PK\x03\x04\xff\xfe", INDOORS, "save the zones as GeoJSON"),
        (b"[" * 10_000, INDOORS, "nested over"),
        (collection(), INDOORS, "has no zones"),
        (feature("Polygon", [square(0, 9)], name=" "), INDOORS, "feature 1: give it a property called name"),
        (feature("Point", [1, 1]), INDOORS, r"feature 1 \('yard'\): a point needs a property called radius"),
        (feature("Point", [1, 1], radius="1,000"), INDOORS, "not a number of metres"),
        (feature("LineString", square(0, 9)), INDOORS, "has no inside"),
        (feature("Polygon", square(0, 9)), INDOORS, "not pairs of numbers"),
        (feature("Point", [math.nan, 1], radius=1), INDOORS, "not pairs of numbers"),
        (feature("Polygon", [[(0, 0), (1, 1), (2, 2)]]), INDOORS, "no area"),
        (feature("Polygon", [square(0, 9)], floor=5), INDOORS, "use one of 0, 1, 'Roof'"),
        (feature("Polygon", [square(0, 9)], floor=1), PINNED, "the model has none"),
        (feature("Polygon", [degrees(square(0, 90))]), INDOORS, "train with --origin"),
        (feature("Polygon", [degrees(square(0, 90))[:, ::-1]]), OUTDOORS, "swapped"),
        (feature("Polygon", [square(0, 9)]), OUTDOORS, "km from the surveyed area"),
        (feature("Polygon", [square(0, 500)]), OUTDOORS, "not longitude and latitude"),
        (collection(feature("Polygon", [square(0, 9)]), crs="EPSG:31370"), OUTDOORS, "EPSG:4326"),
    ],
)
def test_a_bad_file_is_explained(load, document, site, cause):
    with pytest.raises(InputError, match=f"zones.geojson: .*{cause}"):
        load(document, site)


def test_too_much_detail_is_refused(load, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_CORNERS", 9)
    with pytest.raises(InputError, match=r"feature 2.*simplify"):
        load(collection(*[feature("Polygon", [square(0, 9)])] * 2))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["Point", "MultiPoint", "Polygon", "MultiPolygon"]), JSON, JSON, st.booleans())
def test_any_json_is_read_or_explained(load, kind, coordinates, radius, outdoors):
    document = feature(kind, [], radius=radius) | {"geometry": {"type": kind, "coordinates": coordinates}}
    try:
        names = load(document, OUTDOORS if outdoors else INDOORS).names
    except InputError as error:
        names = str(error).splitlines()
    assert len(names) == 1


@pytest.mark.parametrize("corners", [3, 12, 3000])
def test_points_in_ragged_polygons_agree_with_matplotlib(corners):
    rng = np.random.default_rng(corners)
    turns = np.sort(rng.uniform(0, 2 * np.pi, (6, corners)))
    rings = np.stack([np.cos(turns), np.sin(turns)], -1) * rng.uniform(5, 50, (6, corners, 1))
    rings = rings.round() + rng.integers(-40, 40, (6, 1, 2))  # rounding makes level edges
    points = rng.uniform(-80, 80, (2000, 2))
    found = at(Zones([Area(str(number), None, [ring]) for number, ring in enumerate(rings)]), *points)
    for number, ring in enumerate(rings):
        assert [str(number) in names for names in found] == Outline(ring).contains_points(points).tolist()


@pytest.mark.parametrize("blobs", [1, 128])
@pytest.mark.parametrize("width", [1, 3, 100])
@pytest.mark.parametrize("x", [-2, -0.5, 0, 1])
def test_the_chance_is_the_gaussian_integral(blobs, width, x):
    zones = Zones([Area("strip", None, [np.array([(0, -99), (width, -99), (width, 99), (0, 99)], float)])])
    exact = (math.erf((width - x) / 2**0.5) - math.erf(-x / 2**0.5)) / 2
    assert zones.chances([belief([(x, 0)] * blobs, 1)])[0]["strip"] == pytest.approx(exact, abs=0.03)


def test_weights_and_floors_divide_the_chance():
    zones = Zones([Area("upstairs", 1, [square(0, 9)]), Area("any", None, [square(0, 9)])])
    split = belief([(5, 5), (5, 5), (50, 5)], 0.1, weights=[0.25, 0.5, 0.25], floors=[1, 0, 1])
    assert zones.chances([split, belief([(90, 90)], 1)] * 50) == [{"upstairs": 0.25, "any": 0.75}, {}] * 50
