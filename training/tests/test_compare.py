import csv

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsRegressor

from radiofix.cli import main
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_training.data.survey import make_survey
from radiofix_training.evaluation.baselines import Knn
from radiofix_training.evaluation.compare.split import hold_out
from radiofix_training.simulator.traffic import simulate_site


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


def test_methods_and_settings_stand_beside_the_peers(yard, tmp_path):
    table, plot = tmp_path / "table.csv", tmp_path / "errors.svg"
    result = compare(
        *(yard / "survey.jsonl", "--test", yard / "test.jsonl", "--csv", table, "--plot", plot),
        *("--methods", "rnn,random-nn", "--memory", "1,2", "--quick"),
    )
    assert result.exit_code == 0, result.output
    assert "Models to train: 3" in result.stderr
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert len(rows) == len(result.stdout.splitlines()) - 1 == 7
    assert [float(row["mean"]) for row in rows] == sorted(float(row["mean"]) for row in rows)
    assert rows[-1]["method"] == "centre"
    models = [row for row in rows if row["hidden"]]
    assert {(row["method"], row["memory"]) for row in models} == {
        ("rnn", "1"),
        ("rnn", "2"),
        ("random-nn", ""),
    }
    for row in models:
        assert float(row["mean"]) < min(0.7 * float(rows[-1]["mean"]), 1.03 * float(row["float_mean"]))
        assert 0.5 < float(row["coverage68"]) < 0.9
        assert float(row["coverage95"]) > 0.85
    for label in ("rnn memory=2", "-NN powed", "weighted centroid", "centre"):
        assert label in result.stdout
        assert label in plot.read_text()


def test_without_a_test_file_whole_drives_are_held_out():
    survey, test, how = hold_out(make_survey(simulate_site("yard", 0).survey, print), seed=0)
    assert how == "whole tracks"
    assert len(test) > 200
    assert not {frame.device for frame in survey.frames} & {frame.device for frame in test}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--methods", "gru,knn"], "'knn' is not one of"),
        (["--methods", "nn,default", "--memory", "2"], "--memory is no setting of the method nn or default"),
        (["--plot", "errors.doc"], "end the name in .png"),
        (["--csv", "nowhere/table.csv"], "a folder that exists"),
    ],
)
def test_a_mistake_is_refused_before_any_training(yard, flags, message):
    result = compare(yard / "survey.jsonl", *flags)
    assert result.exit_code
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("powed", [False, True])
def test_the_knn_peer_is_scikit_learns_regressor(powed):
    rng = np.random.default_rng(0)
    rssi, places = rng.uniform(-100, -40, (80, 6)), rng.uniform(0, 50, (80, 2))
    rssi[0, 0], heard = -100, np.column_stack([np.ones(80, bool), rng.random((80, 5)) < 0.6])
    frames = [
        Frame(tuple(Reading(f"r{n}", row[n]) for n in np.flatnonzero(which)), truth=Truth(x=x, y=y))
        for row, which, (x, y) in zip(rssi, heard, places, strict=True)
    ]
    levels = ((rssi + 101) / 101 * heard) ** (np.e if powed else 1)
    regressor = KNeighborsRegressor(5, weights="distance", metric="braycurtis").fit(levels[:60], places[:60])
    knn = Knn(make_survey(frames[:60], print), powed)
    assert knn.locate(frames[55:])[5] == pytest.approx(regressor.predict(levels[55:]))
    assert np.isnan(knn.locate([Frame((Reading("stranger", -50),))])[5]).all()
