"""Beyond the survey, at other powers and standing still, on the simulated yard."""

import copy

import msgspec
import numpy as np
import pytest

import radiofix
from radiofix import Frame, Reading
from radiofix_edge.locator import Locator
from radiofix_training.data.dataset import make_dataset
from radiofix_training.data.inputs import choose_inputs
from radiofix_training.data.survey import make_survey
from radiofix_training.simulator import trials
from radiofix_training.simulator.traffic import SimulatedSite, simulate_site


@pytest.fixture(scope="module")
def model(yard_model):
    return radiofix.load(yard_model)


@pytest.fixture
def site():
    """The one that the model was trained on."""
    return SimulatedSite("yard", 0)


def louder(frame, decibels, **fields):
    readings = tuple(
        msgspec.structs.replace(each, rssi=each.rssi + decibels, snr=None) for each in frame.readings
    )
    return msgspec.structs.replace(frame, readings=readings, **fields)


def test_frames_on_surveyed_ground_are_seldom_called_outside(model, yard):
    chances = np.array([each.outside for each in radiofix.locate(model, yard / "test.jsonl", tracking=False)])
    assert chances.min() >= 0
    assert np.mean(chances > 0.5) <= 0.04


@pytest.mark.parametrize("distance", [1000, 3000])
def test_stolen_tags_leave(model, site, distance):
    thefts = trials.thefts(site, model, distance, tags=40)
    assert len(thefts) >= 10
    left, placed_outside, _ = np.mean(thefts, axis=0)
    assert left >= 0.9
    assert placed_outside >= 0.9


def test_parked_tags_stay(model, site):
    assert sum(trials.false_alarms(site, model)) <= 2


def test_any_frame_with_a_known_receiver_gets_a_position(model):
    names = [each.name for each in model.manifest.inputs.receivers]
    rng = np.random.default_rng(0)
    frames = [
        Frame(
            tuple(Reading(name, rng.uniform(-199, 0)) for name in names[: rng.integers(1, 6)]),
            "odd",
            60.0 * n,
        )
        for n in range(300)
    ]
    for position in radiofix.locate(model, frames):
        assert 0 < position.radius68 <= position.radius95 < 1e6
        assert 0 <= position.outside <= 1


def test_answers_do_not_depend_on_the_batches(model):
    frames = simulate_site("yard", 0, theft=True, adr=True, gain_spread=5).test
    frames = [msgspec.structs.replace(each, time=each.time + 200 * n) for n, each in enumerate(frames)]
    locator = Locator(model)
    singly = [locator.locate([frame])[0].message for frame in frames]
    assert singly == [each.message for each in Locator(model).locate(frames)]
    assert max(each.outside for each in singly) > 0.9


@pytest.mark.parametrize("case", trials.LOW_POWER[:3])
def test_a_lowered_power_is_allowed_for(model, site, case):
    low, full, held = trials.low_power(site, model, case)
    assert low < 1.6 * full  # two to three times, where it is not
    assert held >= 0.9


def test_a_stated_power_is_taken_off(model):
    frame = Frame(
        tuple(Reading(each.name, -90.0 - 3 * n) for n, each in enumerate(model.manifest.inputs.receivers))
    )
    full, stated, unstated = radiofix.locate(
        model, [frame, louder(frame, -12, power=2.0), louder(frame, -12)]
    )
    assert (stated.latitude, stated.longitude) == (full.latitude, full.longitude)
    assert (unstated.latitude, unstated.longitude) != (full.latitude, full.longitude)


def test_a_standing_tag_gains_and_its_move_shows(model, site):
    error, jumps, held, shown = trials.standing(site, model)
    assert error < 0.9
    assert jumps < 0.3
    assert held >= 0.9
    assert shown >= 0.8


def test_a_quieter_surveying_device_is_levelled():
    frames = simulate_site("yard", 0).survey
    frames = [louder(each, 0, device=f"van {n // 150}") for n, each in enumerate(frames)]

    def levels(frames):
        survey = make_survey(frames, print)
        return make_dataset(survey, choose_inputs(survey.frames, {}), 0, True).links.rssi

    as_sent = np.array([each.rssi for frame in frames for each in frame.readings])
    assert np.array_equal(np.sort(levels(frames)), np.sort(as_sent))
    mixed = [louder(each, -10) if each.device in ("van 2", "van 5") else each for each in frames]
    assert np.abs(levels(mixed) - levels(frames)).max() < 2


def test_a_standing_tag_stays_put_when_adr_turns_it_down(model):
    def frame(number, power):
        levels = zip(model.manifest.inputs.receivers, (-88, -97, -104, -99), strict=False)
        readings = tuple(
            Reading(each.name, level + power, min(level + power + 115, 10)) for each, level in levels
        )
        return Frame(readings, "tag", 900.0 * number, number, 7, adr=True)

    positions = radiofix.locate(model, [frame(n, -6 * (n // 6)) for n in range(18)])
    assert np.ptp([each.latitude for each in positions[5:]]) < 2e-5  # two metres
    assert np.ptp([each.longitude for each in positions[5:]]) < 3e-5
    assert positions[-1].outside <= positions[5].outside


def test_a_frame_that_is_merely_odd_is_not_sent_off_the_site(model):
    names = [each.name for each in model.manifest.inputs.receivers]
    odd = Frame(tuple(map(Reading, names, (-85, -125, -85, -125, -100))))
    without_area = copy.copy(model)
    without_area.manifest = msgspec.structs.replace(model.manifest, area=None, strangeness_limit=None)
    (judged,), (plain,) = (radiofix.locate(each, odd) for each in (model, without_area))
    assert judged.radius95 > plain.radius95
    assert (judged.latitude, judged.longitude) == (plain.latitude, plain.longitude)
