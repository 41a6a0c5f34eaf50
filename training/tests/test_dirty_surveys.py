"""What `train` leaves out, mends and says, on spoilt surveys of the simulated yard."""

import numpy as np
import pytest
from msgspec.structs import replace

import radiofix
from radiofix import Frame, RadiofixError, Reading
from radiofix_edge.frame import Truth
from radiofix_training.data.cleaning import clean_survey
from radiofix_training.simulator import trials
from radiofix_training.simulator.dirt import DIRT
from radiofix_training.simulator.movement import Track, beyond, parked
from radiofix_training.simulator.traffic import SimulatedSite


@pytest.fixture
def site():
    return SimulatedSite("yard", 0)


@pytest.fixture
def frames(site):
    return site.survey(site.scenario.survey)


def cleaned(frames, **options):
    notes = []
    return clean_survey(frames, notes.append, **options), "\n".join(notes)


def in_metres(count=60, **truth):
    return [Frame((Reading("a", -50.0 - n),), truth=Truth(x=n, y=n % 7, **truth)) for n in range(count)]


@pytest.mark.parametrize(
    ("case", "said", "kept"),
    [
        ("stray fixes", "25 with a stray position", 1475),
        ("GPS stuck for 30 frames in 100", "450 whose position stayed", 1050),
        ("twice, with no times", "1,500 that repeat", 1500),
        ("a gateway down", "'02aa000000000005' was down for 600 frames", 1500),
        ("a gateway moved", "'02aa000000000005' was moved or changed for 600 frames", 1500),
    ],
)
def test_dirt_is_found_and_named(site, frames, case, said, kept):
    survey, notes = cleaned(DIRT[case](site, frames))
    assert said in notes
    assert len(notes.splitlines()) == 1
    assert len(survey) == kept
    assert survey.extent < 730


@pytest.mark.parametrize("case", ["newest first", "75% parked", "90% parked, 3 m of jitter"])
def test_sound_frames_stay(site, frames, case):
    given = DIRT[case](site, frames)
    survey, notes = cleaned(given)
    assert (list(survey.frames), notes) == (given, "")


def test_real_frames_from_far_off_stay(site, frames):
    far = list(site.frames(Track("van", parked(beyond((600, 400), 2000, 1.2, site.rng), 5), 60, 12)))
    assert len(cleaned(frames + far)[0]) == len(frames) + len(far) > len(frames)


def test_two_distant_sites_are_refused_by_name(frames):
    other = [
        Frame((Reading("far", -80.0 - n % 30),), truth=Truth(20 + n / 1e4, 4.0))
        for n in range(len(frames) // 3)
    ]
    with pytest.raises(RadiofixError, match="a model for each site"):
        cleaned(frames + other)


def test_floors_have_one_spelling_and_a_frame_without_one_is_left_out():
    frames = in_metres(floor=1) + in_metres(floor="1") + in_metres(floor="Roof") + in_metres(floor="roof")
    survey, notes = cleaned(frames + in_metres(3))
    assert survey.site.floors == (1, "Roof")
    assert set(survey.floors) == {0, 1}
    assert "3 with no floor" in notes


def test_one_frame_without_a_height_takes_its_neighbours():
    survey, notes = cleaned([*in_metres(z=2.5), Frame((Reading("a", -55.5),), truth=Truth(x=5.5, y=5))])
    assert survey.site.has_height
    assert set(survey.points[:, 2]) == {2.5}
    assert "no height: 1" in notes


def test_of_degrees_and_metres_the_fewer_are_left_out(frames):
    survey, notes = cleaned(frames + in_metres())
    assert (len(survey), survey.site.planar) == (len(frames), False)
    assert "60 in x and y" in notes


def test_an_alias_of_no_receiver_is_named_with_the_likely_one(frames):
    notes = cleaned(frames, aliases={"new": "02aa00000000005"})[1]
    assert "no receiver '02aa00000000005', so it has no effect. Is it '02aa000000000005'?" in notes


@pytest.mark.parametrize("case", ["90% parked, 3 m of jitter", "a gateway moved"])
def test_the_model_and_its_stated_error_are_near_the_clean_surveys(site, frames, yard_model, case):
    model, later = radiofix.train(DIRT[case](site, frames), quick=True), trials.later_pass(site)
    found, clean = (radiofix.evaluate(each, later, tracking=False) for each in (model, yard_model))
    assert found.mean < 1.1 * clean.mean
    assert model.manifest.validation.errors.mean == pytest.approx(found.mean, rel=0.3)
    assert found.coverage95 > 0.9


def test_levels_that_say_nothing_are_refused_unless_forced(frames):
    others = np.random.default_rng(0).permutation(600)
    shuffled = [
        Frame(frame.readings, truth=frames[row].truth) for frame, row in zip(frames, others, strict=False)
    ]
    shuffled = [replace(each, readings=(Reading("a", each.readings[0].rssi),)) for each in shuffled]
    with pytest.raises(RadiofixError, match=r"always answering the survey's centre.*--force"):
        radiofix.train(shuffled, quick=True)
    assert radiofix.train(shuffled, quick=True, force=True).manifest.validation.places > 100


def test_a_few_rooms_in_a_row_train_with_warnings():
    rng, notes = np.random.default_rng(0), []
    frames = [
        Frame(
            tuple(Reading(f"{n}", round(-50 - 15 * abs(n - room) + rng.normal(0, 2), 1)) for n in range(3)),
            truth=Truth(x=5.0 * room, y=0.0),
        )
        for room in range(3)
        for _ in range(15)
    ]
    model = radiofix.train(frames, note=notes.append)
    assert "too few frames were held out" in notes[-1]
    assert "only a line" in notes[-1]
    assert radiofix.evaluate(model, frames).mean < 1


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_rows_out_of_order_give_the_answers_of_rows_in_order(yard, yard_model, is_shuffled):
    frames = radiofix.read(yard / "test.jsonl")
    rows = np.random.default_rng(0).permutation(len(frames)) if is_shuffled else range(len(frames))[::-1]
    given, expected = [frames[row] for row in rows], radiofix.locate(yard_model, frames)
    assert radiofix.locate(yard_model, given) == [expected[row] for row in rows]
    assert radiofix.evaluate(yard_model, given) == radiofix.evaluate(yard_model, frames)


def test_fixes_at_nearly_zero_are_the_strays_even_where_they_are_the_most(frames):
    near_zero = np.random.default_rng(0).normal(0, 1e-4, (len(frames), 2)).tolist()
    spoilt = [
        frame if n % 5 < 2 else replace(frame, truth=Truth(latitude=north, longitude=east))
        for n, (frame, (north, east)) in enumerate(zip(frames, near_zero, strict=True))
    ]
    survey, notes = cleaned(spoilt)
    assert "900 with a stray position" in notes
    assert min(frame.truth.latitude for frame in survey.frames) > 51
