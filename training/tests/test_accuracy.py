"""Guards on accuracy. Each bound is within a tenth of the figure that was measured when it was set."""

import numpy as np
import pytest
from msgspec.structs import replace

import radiofix
from radiofix_edge.scoring import true_points
from radiofix_training.data.survey import make_survey
from radiofix_training.evaluation.baselines import Knn
from radiofix_training.simulator import trials
from radiofix_training.simulator.traffic import SimulatedSite, simulate_site


@pytest.fixture(scope="module")
def later():
    return trials.later_pass(SimulatedSite("yard", 0))


def check(figures, mean):
    assert figures.mean < mean
    assert 0.6 < figures.coverage68 < 0.8
    assert 0.9 < figures.coverage95 < 0.995


def test_the_simulated_yard(yard_model, later):
    check(radiofix.evaluate(yard_model, later, tracking=False), 36)


def test_sixty_frames_of_it_beat_the_neighbours(yard, later):
    frames = [
        replace(each, readings=tuple(replace(r, latitude=None, longitude=None) for r in each.readings))
        for each in radiofix.read(yard / "survey.jsonl")[::25]
    ]
    survey = make_survey(frames, print)
    truth = true_points(survey.site, [each.truth for each in later])
    found = [points for powed in (False, True) for points in Knn(survey, powed).locate(later).values()]
    figures = radiofix.evaluate(radiofix.train(frames), later, tracking=False)
    assert figures.mean < 0.88 * np.linalg.norm(found - truth, axis=2).mean(axis=1).min()
    assert 0.88 < figures.coverage95 < 0.995


def test_a_budget_is_kept_at_little_cost(yard, later, yard_model):
    model = radiofix.train(yard / "survey.jsonl", quick=True, max_size=0.08)
    assert len(model.data) <= 80_000 < yard_model.stat().st_size
    lean, full = (radiofix.evaluate(each, later, tracking=False).mean for each in (model, yard_model))
    assert lean < 1.1 * full
    with pytest.raises(radiofix.RadiofixError, match="raise --max-size"):
        radiofix.train(yard / "survey.jsonl", quick=True, max_size=0.002)


def test_the_simulated_campus():
    survey, test = simulate_site("campus", 0)
    assert radiofix.evaluate(radiofix.train(survey[::3], quick=True), test[::3], tracking=False).mean < 5.8


@pytest.mark.parametrize(("name", "mean"), [("antwerp-lorawan", 255), ("powder-campus", 101)])
def test_a_real_survey_on_a_part_of_its_own_frames(shared, name, mean):
    frames = radiofix.read(shared / "datasets" / name / "train.csv.gz")
    is_held = np.arange(len(frames)) // 50 % 4 == 1
    fit, held = (
        [each for each, its in zip(frames, is_held, strict=True) if its == side] for side in (False, True)
    )
    assert radiofix.evaluate(radiofix.train(fit, quick=True), held).mean < mean
