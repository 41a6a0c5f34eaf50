"""What release 0.1.0 (commit 88316fe) stored opens whole. The site in these files is simulated."""

import json
import shutil
from pathlib import Path

import psycopg
import pytest

from hil_tests.harness.models import model_id
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.rig import Rig, need_mosquitto
from hil_tests.harness.traffic import read_lines

STORED = Path(__file__).with_name("stored") / "release-1"
MODEL = STORED / "models" / "versions" / "8acbcfd5.tflite"
FRAMES, ANSWERS = (read_lines(STORED / f"{name}.jsonl") for name in ("frames", "answers"))


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STORED, tmp_path / "release-1")


def printed(*arguments):
    return [json.loads(line) for line in radiofix(*arguments).stdout.splitlines()]


def assert_as_before(answers):
    for answer, wanted in zip(answers, ANSWERS, strict=True):
        # Later releases may add keys, and processors may round int8 differently.
        assert {key: answer.get(key) for key in wanted} == {
            k: pytest.approx(v, abs=0.5) if isinstance(v, float) else v for k, v in wanted.items()
        }


def test_a_model_gives_the_same_answers():
    assert_as_before(printed("locate", MODEL, STORED / "frames.jsonl"))


def test_a_recording_gives_its_frames():
    assert printed("decode", STORED / "recording.jsonl") == FRAMES


def test_a_survey_database_gives_its_frames_and_knows_them_again(db, copy):
    if "://" in db:
        with psycopg.connect(db) as connection:
            connection.execute((STORED / "survey.sql").read_text())
    else:
        db = copy / "survey.db"
    radiofix("survey", "import", STORED / "frames.jsonl", "--db", db)
    radiofix("survey", "export", "--db", db, "-o", copy / "export.jsonl")
    assert read_lines(copy / "export.jsonl") == FRAMES


def test_a_model_folder_keeps_its_versions_and_their_history(copy):
    listing = radiofix("models", "list", "--dir", copy / "models").stdout
    assert all(model_id(path) in listing for path in (copy / "models" / "versions").iterdir())
    assert "first" in listing
    assert model_id(MODEL) in radiofix("models", "rollback", "--dir", copy / "models").stdout


def test_a_state_folder_delivers_all_that_waited_in_it(copy, tmp_path):
    need_mosquitto()
    with Rig(tmp_path, MODEL) as rig:
        broker, db = rig.broker(), tmp_path / "new.db"
        observer = rig.observer(broker.url)
        flags = "--zones", copy / "zones.geojson", "--db", db, "--state", copy / "state"
        service = rig.service("--mqtt", broker.url, *flags)

        answers = observer.answers(len(FRAMES) + 10)
        observer.status(stored=len(FRAMES), events_waiting=0)
        observer.send([FRAMES[0] | {"time": "2026-03-04T00:00:00Z"}])
        wait_for(lambda: len(observer.answers()) > len(answers), "the new frame's answer")
        observer.final_status(service)

    assert list(observer.statuses) == [json.loads((STORED / "state" / "service.json").read_text())["name"]]
    assert_as_before(answers[: len(FRAMES)])
    assert [(each["counter"], each["redelivered"]) for each in answers[len(FRAMES) :]] == [
        (n, True) for n in range(10)
    ]
    # Each device entered once before the upgrade, and is still known to be inside.
    events = [event for event in observer.bodies("zone") if event["device"] != "02cc0000000000aa"]
    assert sorted(event["device"] for event in events) == sorted({frame["device"] for frame in FRAMES})
    assert len({event["id"] for event in events}) == len(events)


def test_its_model_says_how_likely_each_floor_is():
    chances = [each["floor_probability"] for each in printed("locate", MODEL, STORED / "frames.jsonl")]
    assert 1 / 3 <= min(chances) < max(chances) <= 1
