"""Models from plain traffic, and positions from no model."""

import msgspec
import numpy as np
import pandas as pd
import pytest

import radiofix
from radiofix import Frame, RadiofixError, Reading
from radiofix.reading import places_in, silent
from radiofix_edge.frame import Truth
from radiofix_edge.locator.centroid import locate_by_centroid
from radiofix_edge.site import great_circle

TABLES = [
    "receiver,latitude,longitude\nGate,51.25,4.5\nroof,51.5,4.25\n",
    "Our gateways\n\nLon;Lat;Gateway\n4,5;51,25;gate\n;;unplaced\n4,25;51,5;ROOF\n",
    "\ufeffName\tLat (deg)\tLon (deg)\taltitude\r\ngate\t51.25\t4.5\t12\r\nroof\t51.5\t4.25\t30\r\n",
]


@pytest.fixture(scope="module")
def survey(yard):
    return radiofix.read(yard / "survey.jsonl")


@pytest.fixture(scope="module")
def traffic(survey):
    return [msgspec.structs.replace(each, truth=None) for each in survey]


def centroid_errors(frames):
    positions = [locate_by_centroid(each).message for each in frames]
    found, true = (
        [(each.latitude, each.longitude) for each in some] for some in (positions, [f.truth for f in frames])
    )
    return great_circle(found, true), np.array([each.radius95 for each in positions])


def test_traffic_makes_a_model_that_truth_improves(traffic, survey, yard):
    test = radiofix.read(yard / "test.jsonl")
    plain = radiofix.evaluate(radiofix.train(traffic), test, tracking=False)
    helped = radiofix.evaluate(radiofix.train(traffic + survey[::100]), test, tracking=False)
    assert plain.fixes == plain.frames
    assert plain.coverage95 >= 0.85
    assert helped.mean < plain.mean < 1.15 * centroid_errors(test)[0].mean()


def test_a_table_overrules_the_uplinks_and_a_wrong_place_is_named(traffic):
    name, notes = traffic[0].readings[0].receiver, []
    table = pd.DataFrame({"receiver": [name], "latitude": [51.7], "longitude": [4.28]})
    model = radiofix.train(traffic, receiver_positions=table, note=notes.append)
    distrusted = [each for each in model.manifest.inputs.receivers if each.distrusted]
    assert [(each.name, each.place.latitude) for each in distrusted] == [(name, 51.7)]
    assert any(name in note and "not trusted" in note for note in notes)
    assert max(abs(each.latitude - 51.292) for each in radiofix.locate(model, traffic[:200])) < 0.02


def test_traffic_without_places_says_what_is_missing():
    with pytest.raises(RadiofixError, match="--receiver-positions"):
        radiofix.train([Frame((Reading("a", -90), Reading("b", -80), Reading("c", -70)))] * 50)


@pytest.mark.parametrize("text", TABLES)
def test_a_receiver_table_as_people_save_it(tmp_path, text):
    (tmp_path / "gateways.csv").write_text(text)
    assert places_in(tmp_path / "gateways.csv", silent) == {
        "gate": Truth(51.25, 4.5),
        "roof": Truth(51.5, 4.25),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("receiver,height\ngate,3\n", "needs the columns"),
        ("receiver,x,y\ngate,1,2\nGATE,3,4\n", "line 3: 'GATE' has a second place"),
        ("receiver,x,y\ngate,1,2\n,3,4\n", "line 3: the place has no receiver"),
        ("receiver,lat,lon\ngate,151,2\n", "line 2"),
    ],
)
def test_a_bad_receiver_table_names_the_cause(tmp_path, text, cause):
    (tmp_path / "gateways.csv").write_text(text)
    with pytest.raises(RadiofixError, match=cause):
        places_in(tmp_path / "gateways.csv", silent)


def test_the_centroids_radius_holds(survey):
    errors, radii = centroid_errors(survey)
    assert errors.mean() < 130  # the yard's centre is off by about 170 m
    assert np.mean(errors <= radii) >= 0.85


def test_the_centroid_leaves_out_a_gateway_that_is_said_to_stand_far_off():
    readings = [Reading(f"{n}", -95, None, None, 51.2 + n // 2 / 100, 4.4 + n % 2 / 100) for n in range(4)]
    position = locate_by_centroid(Frame((*readings, Reading("lost", -90, None, None, 52.0, 4.4)))).message
    assert (position.latitude, position.longitude) == pytest.approx((51.205, 4.405), abs=1e-4)
