"""Windows, settings and receivers, on simulated sites."""

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from radiofix.cli import main
from radiofix_edge.errors import SettingsError
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.model.features import Features
from radiofix_edge.model.manifest import Window
from radiofix_training.data.selection import only_informative
from radiofix_training.data.survey import make_survey
from radiofix_training.evaluation.scores import score
from radiofix_training.methods.choice import dataset_for, method_for
from radiofix_training.methods.published.windows import Windows
from radiofix_training.pipeline import train_model
from radiofix_training.recipe import Recipe
from radiofix_training.simulator.traffic import simulate_site

YARD = simulate_site("yard", 0)


def ground_of(frames, recipe):
    return dataset_for(recipe, make_survey(frames, print), {}, 0, True, print)


def trained(frames, recipe):
    return Model(
        train_model(ground_of(frames, recipe), method_for(recipe, None), None, lambda _: None), "new"
    )


def errors(model, frames):
    return score(model.manifest.site, frames, Locator(model, tracking=False).locate(frames)).errors


def test_training_windows_cross_no_device_or_long_gap():
    dataset = ground_of([frame for frame in YARD.test if frame.counter % 10 > 2], Recipe("gru"))
    windows = Windows(dataset, Features(replace(dataset.inputs, window=Window(3, 12))))
    windows = windows.windows(np.arange(len(dataset.survey)))
    assert sorted(windows[:, -1]) == list(range(len(dataset.survey)))
    assert not np.diff(dataset.survey.devices[windows]).any()
    gaps = np.diff(dataset.survey.times[windows]).round(1)
    assert {0, 5} <= set(gaps.ravel()) <= {0, 5, 10}


def test_a_survey_without_devices_or_times_teaches_a_memory_that_helps_moving_devices():
    bare = [replace(frame, device=None, time=None) for frame in YARD.survey]
    model = trained(bare, Recipe("gru"))
    moving = [frame for frame in YARD.test if frame.device[-1] in "1234"]
    alone = errors(model, [replace(frame, device=None) for frame in moving])
    assert np.nanmean(errors(model, moving)) < np.nanmean(alone) < 90  # the centre scores over 150


def test_the_same_seed_gives_the_same_file():
    assert len({trained(YARD.survey[:300], Recipe("nn")).data for _ in range(2)}) == 1


def test_a_network_that_a_wild_learning_rate_has_killed_is_refused():
    recipe = Recipe("rnn", activation="relu", optimiser="sgd", learning_rate=100.0, coordinates="separate")
    with pytest.raises(SettingsError, match="diverged at --learning-rate 100; lower it"):
        trained(simulate_site("building", 0).survey, recipe)


def test_selection_prefers_new_ground_to_twins_and_noise():
    rng, frames = np.random.default_rng(0), []
    for x in rng.uniform(0, 100, 800).tolist():
        levels = {"noise": rng.normal(-60, 10), "steady": -50}
        levels |= dict.fromkeys(("west", "west twin"), -30 - x) if x < 65 else {"east": x - 130}
        frames.append(Frame(tuple(Reading(*level) for level in levels.items()), truth=Truth(x=x, y=0)))
    survey = only_informative(make_survey(frames, print), 2, {})
    assert {reading.receiver for frame in survey.frames for reading in frame.readings} == {"west", "east"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--memory", "3"], "--memory is no setting of the method default"),
        (["--method", "random-nn", "--activation", "relu"], "--activation is no setting"),
        (["--method", "cnn"], "'triple-gru'"),
        (["--method", "gru", "--learning-rate", "nan"], "not a number"),
        (["--networks", "wifi"], "no reading of wifi, only of lora"),
        (["--networks", "5g"], "choose from lora"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cure(yard, tmp_path, flags, message):
    result = CliRunner().invoke(
        main, ["train", str(yard / "survey.jsonl"), "-o", str(tmp_path / "m"), *flags]
    )
    assert result.exit_code
    assert message in result.stderr
    assert not (tmp_path / "m").exists()
