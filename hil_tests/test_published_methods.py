"""The published methods where they are to run: in both runtimes, and in the service."""

import json

import numpy as np
import pytest

from hil_tests.harness.traffic import errors, read_lines
from hil_tests.test_install import TOOLS, answers, environment_of_32_bit_arm, run, wheel  # noqa: F401
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_training.recipe import MEMBERS, Recipe


@pytest.fixture(scope="module")
def old_runtime(wheel, tmp_path_factory):  # noqa: F811
    return environment_of_32_bit_arm(wheel, tmp_path_factory.mktemp("arm"))


@pytest.mark.parametrize("method", MEMBERS)
def test_each_export_is_within_3_percent_of_float_in_both_runtimes(method, old_runtime, yard, tmp_path):
    from radiofix_training.data.survey import make_survey
    from radiofix_training.evaluation.scores import score
    from radiofix_training.methods.choice import dataset_for
    from radiofix_training.methods.published.method import fit_published
    from radiofix_training.pipeline import before_quantisation, quantised, start_afresh
    from radiofix_training.simulator.traffic import simulate_site

    recipe, (survey, test) = Recipe(method).completed(), simulate_site("yard", 0)
    dataset = dataset_for(recipe, make_survey(survey, print), {}, 0, True, print)
    start_afresh(0)
    candidate = next(fit_published(recipe, None, dataset, lambda _: None))

    def mean_error(model):
        return score(model.manifest.site, test, Locator(model).locate(test)).errors.mean()

    for wide in (False, True):
        (tmp_path / "model").write_bytes(quantised(candidate, wide).data)
        model = Model.load(tmp_path / "model")
        old = errors(
            answers(old_runtime, tmp_path / "model", yard / "test.jsonl"), read_lines(yard / "test.jsonl")
        )
        float_error = mean_error(before_quantisation(model, candidate))
        assert float_error < 110  # the centre scores over 150
        assert [mean_error(model), old.mean()] == pytest.approx([float_error] * 2, rel=0.03)


def test_the_service_answers_from_the_first_frame_and_keeps_each_window(rig, yard, tmp_path):
    model, frames = tmp_path / "gru.tflite", read_lines(yard / "test.jsonl")[:60]
    run(
        TOOLS / "radiofix",
        "train",
        yard / "survey.jsonl",
        "-o",
        model,
        "--method=gru",
        "--quick",
        cwd=tmp_path,
    )
    url = rig.broker().url
    rig.service("--mqtt", url, "--no-tracking", model=model)
    observer = rig.observer(url)
    observer.status(state="online")
    observer.send(frames[:1])
    assert "latitude" in observer.answers(1)[0]
    observer.send(frames[1:])
    served = observer.answers(len(frames))
    assert np.mean(errors(served, frames)) < 80

    def located(frames):
        (tmp_path / "frames.jsonl").write_text("\n".join(map(json.dumps, frames)))
        output = run(
            TOOLS / "radiofix", "locate", model, "frames.jsonl", "--no-tracking", cwd=tmp_path
        ).stdout
        return [json.loads(line)["latitude"] for line in output.splitlines()]

    own = [frame for frame in frames if frame["device"] == frames[0]["device"]]
    among_others = [answer["latitude"] for answer in served if answer["device"] == frames[0]["device"]]
    assert among_others == located(own)
    singly = located([{"readings": frame["readings"]} for frame in own])
    assert among_others[0] == singly[0]
    assert among_others[1:] != singly[1:]
