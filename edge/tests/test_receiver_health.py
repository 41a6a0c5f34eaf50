"""Receivers that move, shift or go, on the simulated yard and on Minho's real surveys."""

import random

import numpy as np
import pytest
from msgspec.structs import replace

import radiofix
from radiofix_edge.locator import Locator
from radiofix_edge.locator.health.places import ReportedPlace
from radiofix_training.evaluation.scores import score
from radiofix_training.simulator import drift
from radiofix_training.simulator.movement import Track, parked
from radiofix_training.simulator.traffic import SimulatedSite

MIDDLE = "02aa000000000005"
METRE = 1 / 111_195  # degrees of latitude


@pytest.fixture(scope="module")
def model(yard_model):
    return radiofix.load(yard_model)


@pytest.fixture
def site():
    return SimulatedSite("yard", 0)


def played(model, frames, **settings):
    """The scores of the later half, and the health at the end. The locator is given no truth."""
    locator, half = Locator(model, **settings), len(frames) // 2
    answers = locator.locate([replace(frame, truth=None) for frame in frames])
    return score(model.manifest.site, frames[half:], answers[half:]), locator.receiver_health()


def moved(site):
    drift.move_gateway(site, 4)
    return drift.traffic(site, 10)


CHANGES = {
    "moved": (moved, "moved"),
    "moved without saying so": (lambda site: drift.without_places(moved(site)), "shifted"),
    "12 dB weaker": (lambda site: drift.with_loss(drift.traffic(site, 10), MIDDLE, 12), "shifted"),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_changed_gateway_is_named_and_discounted_and_the_radii_hold(model, site, case):
    frames = CHANGES[case][0](site)
    (scores, health), (unaware, _) = played(model, frames), played(model, frames, watching=False)
    assert {name: each.kind for name, each in health.changes.items()} == {MIDDLE: CHANGES[case][1]}
    assert health.moved == [MIDDLE]
    assert MIDDLE in health.stale
    assert scores.errors.mean() < 0.75 * unaware.errors.mean()
    assert 0.93 < scores.coverage(scores.radius95) < 1


@pytest.mark.parametrize("case", CHANGES)
def test_it_counts_again_once_it_is_as_before(model, site, case):
    _, health = played(model, CHANGES[case][0](site) + drift.traffic(SimulatedSite("yard", 0), 10, day=1))
    assert (health.changes, health.stale) == ({}, None)


def test_a_silent_gateway_makes_the_model_stale_only_after_hours(model, site):
    frames = drift.traffic(site, 10)
    frames = frames[:64] + drift.without_gateway(frames[64:], MIDDLE)  # ten frames in each quarter of an hour
    soon, late = played(model, frames[:200])[1], played(model, frames)[1]
    assert (soon.silent, soon.moved, soon.stale) == ([MIDDLE], [], None)
    assert "no longer heard" in late.stale


def test_a_sound_site_with_jittering_gateways_and_parked_tags_is_left_alone(model, site):
    rng, spots = random.Random(0), [(50, 60, 1.2), (150, 100, 1.2), (420, 280, 1.2)]
    frames = drift.traffic(site, 5)
    frames += [
        each for n, spot in enumerate(spots) for each in site.frames(Track(f"{n}", parked(spot, 500), 60, 7))
    ]

    def jittering(reading):
        metres = 400 if rng.random() < 0.03 else rng.gauss(0, 25)
        return replace(reading, latitude=reading.latitude + metres * METRE)

    frames = drift.with_readings(frames, jittering)
    locator = Locator(model)
    assert locator.locate(frames) == Locator(model, watching=False).locate(frames)
    assert locator.receiver_health().changes == {}


@pytest.mark.parametrize("case", CHANGES)
def test_answers_do_not_depend_on_the_batches(model, site, case):
    frames, rng, locator, answers = CHANGES[case][0](site)[:300], random.Random(1), Locator(model), []
    while len(answers) < len(frames):
        answers += locator.locate(frames[len(answers) :][: rng.choice([1, 1, 3, 50])])
    assert answers == Locator(model).locate(frames)


def test_a_frame_that_only_a_moved_gateway_heard_gets_a_wide_position(model, site):
    frames = moved(site)[:50]
    lone = next(each for frame in frames for each in frame.readings if each.receiver == MIDDLE)
    *usual, last = Locator(model, tracking=False).locate([*frames, replace(frames[0], readings=(lone,))])
    assert last.message.radius95 > 1.5 * np.median([each.message.radius95 for each in usual])


@pytest.mark.parametrize("seed", range(20))
def test_a_reported_place_tells_a_move_from_jitter(seed):
    rng = random.Random(seed)
    home = rng.uniform(-70, 70), rng.choice([4.0, 180.0])
    place, jitter = ReportedPlace(rng.choice([home, None])), rng.uniform(0, 20)

    def changes(north, reports):
        longitudes = ((home[1] + rng.gauss(0, jitter) * METRE + 180) % 360 - 180 for _ in range(reports))
        return sum(place.add((home[0] + rng.gauss(north, jitter) * METRE, each)) for each in longitudes)

    assert [changes(0, 300), changes(255, 100), round(place.moved, -2), changes(0, 100)] in (
        [0, 1, 200, 1],
        [0, 1, 300, 1],
    )


def test_minho_is_stale_from_january_2020_and_errs_less_for_knowing_it(shared):
    folder = shared / "datasets" / "minho-26-months"
    model = radiofix.train(folder / "2019-06-11.csv.gz", quick=True)
    for path in sorted(folder.glob("*.csv.gz"))[4:]:
        frames = radiofix.read(path)
        (scores, health), (unaware, _) = played(model, frames), played(model, frames, watching=False)
        assert bool(health.stale) == (path.name >= "2020"), path.name
        assert scores.errors.mean() < (0.95 if path.name.startswith("2020") else 1.05) * unaware.errors.mean()
