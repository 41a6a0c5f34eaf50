"""`radiofix retrain`, on the simulated yard."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import radiofix
from radiofix.cli import main
from radiofix_edge.frame import Truth
from radiofix_edge.model import Model
from radiofix_gateway.models.folder import ModelFolder
from radiofix_gateway.survey.store import SurveyStore
from radiofix_training.job import Job
from radiofix_training.simulator import drift
from radiofix_training.simulator.traffic import SimulatedSite


class Operator:
    def __init__(self, db, folder):
        self.db, self.folder, self.site = str(db), ModelFolder(folder), SimulatedSite("yard", 0)

    def add(self, frames):
        with SurveyStore(self.db, create=True) as store:
            store.add((frame, 0) for frame in frames)

    def retrain(self, *flags):
        arguments = flags or ("--db", self.db, "--dir", self.folder.path)
        result = CliRunner().invoke(
            main, ["retrain", "--quick", *map(str, arguments)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    @property
    def active(self):
        return Model(self.folder.active().data, "active")

    @property
    def versions(self):
        return len(self.folder.index().versions)


@pytest.fixture
def published(tmp_path, yard_model):
    operator = Operator(tmp_path / "survey.db", tmp_path / "models")
    operator.folder.publish(Model.load(yard_model), 0)
    return operator


@pytest.fixture
def surveyed(published, yard):
    published.add(radiofix.read(yard / "survey.jsonl"))
    return published


def test_with_nothing_new_it_does_not_train(surveyed, monkeypatch):
    monkeypatch.setattr(Job, "run", None)
    assert "it takes 30 new frames with a true position, and has 0" in surveyed.retrain()
    assert "no new frame" in surveyed.retrain()
    surveyed.add(drift.traffic(surveyed.site, 1)[:10])
    assert "and has 10" in surveyed.retrain()


def test_more_of_the_same_or_wrong_truths_publish_nothing(surveyed):
    surveyed.add(drift.traffic(surveyed.site, 2))
    assert "not clearly better" in surveyed.retrain()
    assert "no new frame" in surveyed.retrain()
    frames = drift.traffic(surveyed.site, 8, day=1)
    truths = random.Random(0).sample([frame.truth for frame in frames], len(frames))
    surveyed.add(replace(frame, truth=truth) for frame, truth in zip(frames, truths, strict=True))
    assert "Nothing is published" in surveyed.retrain()
    assert surveyed.versions == 1


def test_a_move_that_only_the_levels_show_is_mended_and_remembered(surveyed):
    before = radiofix.evaluate(surveyed.active, drift.traffic(surveyed.site, 15)).mean
    name = drift.move_gateway(surveyed.site, 4)
    surveyed.add(drift.without_places(drift.traffic(surveyed.site, 17)))
    said = surveyed.retrain()
    assert f"Receiver '{name}' was moved or changed" in said
    assert "Published version 2" in said
    after = radiofix.evaluate(surveyed.active, drift.without_places(drift.traffic(surveyed.site, 15, day=1)))
    assert after.mean < 1.25 * before
    with SurveyStore(surveyed.db) as store:
        assert list(store.trainings.of(surveyed.active.id).changed) == [name]

    surveyed.folder.rollback()
    assert "Nothing is published" in surveyed.retrain()
    assert surveyed.folder.index().active.number == 1


def test_a_corner_of_the_site_does_not_replace_the_whole(published):
    frames = drift.traffic(published.site, 20)
    published.add(frame for frame in frames if frame.truth.longitude < 4.283)
    assert "of the active model's ground; add that model's survey" in published.retrain()


def test_traffic_makes_the_first_model_which_follows_a_moved_gateway(db, tmp_path):
    operator = Operator(db, tmp_path / "models")

    def add_traffic(tags):
        with SurveyStore(db, create=True) as store:
            store.traffic.add([(replace(each, truth=None), 0) for each in drift.traffic(operator.site, tags)])

    add_traffic(1)
    assert "a first model takes a survey, or 100 frames" in operator.retrain()
    add_traffic(5)
    assert "it is the first model" in operator.retrain()
    assert "Nothing is published" in operator.retrain()
    name = drift.move_gateway(operator.site, 0)
    add_traffic(5)
    assert f"lacks today's of {name}" in operator.retrain()
    place = drift.with_readings(drift.traffic(operator.site, 1), lambda each: each.receiver == name and each)[
        0
    ]
    assert operator.active.manifest.inputs.receivers[0].reported == (
        place.readings[0].latitude,
        place.readings[0].longitude,
    )
    assert "Nothing is published" in operator.retrain()


def test_a_survey_in_metres_takes_over_from_traffic_in_degrees(tmp_path):
    operator = Operator(tmp_path / "survey.db", tmp_path / "models")
    frames = drift.traffic(operator.site, 6)
    operator.folder.publish(radiofix.train([replace(each, truth=None) for each in frames]), 0)
    metres = (
        operator.site.scenario.site.to_metres(each.truth.latitude, each.truth.longitude) for each in frames
    )
    operator.add(
        replace(each, truth=Truth(x=float(x), y=float(y)))
        for each, (x, y) in zip(frames, metres, strict=True)
    )
    (tmp_path / "radiofix.toml").write_text('db = "survey.db"\nmodel = "models"\n')
    assert "in the survey's own coordinates" in operator.retrain("--config", tmp_path / "radiofix.toml")
    assert operator.active.manifest.site.planar


def test_a_kill_just_before_publishing_is_made_good_by_the_next_run(tmp_path, yard, monkeypatch):
    operator = Operator(tmp_path / "survey.db", tmp_path / "models")
    operator.add(radiofix.read(yard / "survey.jsonl")[::2])

    def killed(*_):
        raise SystemError

    with monkeypatch.context() as patch:
        patch.setattr(ModelFolder, "publish", killed)
        with pytest.raises(SystemError):
            operator.retrain()
    assert "Published version 1" in operator.retrain()
    assert "no new frame" in operator.retrain()


def test_the_first_release_s_database_is_read_as_it_is_and_upgraded_to_retrain(tmp_path):
    stored = shutil.copytree(Path(__file__).with_name("stored") / "release-1", tmp_path / "stored")

    def revision():
        with closing(sqlite3.connect(stored / "survey.db")) as connection:
            return connection.execute("SELECT * FROM radiofix_revision").fetchone()[0]

    frames = radiofix.read(stored / "survey.db")
    assert revision() == "1"
    assert "Nothing is published" in Operator(stored / "survey.db", stored / "models").retrain()
    assert (revision(), radiofix.read(stored / "survey.db")) == ("2", frames)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dir models", "give --db"),
        ("--db a.db", "give --dir"),
        ("--db a.db --dir models", "no such database"),
    ],
)
def test_a_mistake_in_the_flags_is_an_error(flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["retrain", *flags.split()])
    assert (result.exit_code, cause in result.output) == (1, True)
