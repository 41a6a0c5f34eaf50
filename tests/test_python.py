"""`import radiofix`."""

import io
import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

import radiofix
from hil_tests.harness.processes import radiofix as command
from hil_tests.harness.traffic import READINGS
from hil_tests.harness.yard import stay, write_zones
from radiofix import Frame, Reading
from radiofix_edge.locator import Locator

NAMES = [reading["receiver"] for reading in READINGS]
TABLES = {
    "wide": "time,device,north,south,HDOP,lat,lon\n2027-01-05T10:00:00Z,17,-101,-200,1.2,51.2,4.4\n"
    "2027-01-05T10:00:05.5Z,,,-90.5,1.1,0,0\n",
    "long": 'DevEUI,fCnt,gateway,rssi,snr,x,y,floor\n"a,b",1,7,-80,1.5,1,2,G\n"a,b",1,8,-90,,1,2,G\n'
    "c,,7,100,,3,4,1\n",
}


@pytest.fixture(scope="module")
def model(yard_model):
    return radiofix.load(str(yard_model))


def test_the_manuals_session_runs(yard, tmp_path):
    (tmp_path / "yard").symlink_to(yard)
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    session = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))

    done = subprocess.run([sys.executable, "-c", session], cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    figures, _, van, _, crane, last = done.stdout.splitlines()[:5] + done.stdout.splitlines()[-1:]
    assert int(figures.split()[2]) < 70
    assert re.search(r"van +51\.29", van)
    assert "crane" in crane
    assert last.startswith("360 51.29")


def test_the_functions_give_what_the_commands_print(model, yard_model, yard):
    test = yard / "test.jsonl"
    printed = [json.loads(line) for line in command("locate", yard_model, test).stdout.splitlines()]
    assert msgspec.to_builtins(radiofix.locate(model, str(test))) == printed
    assert msgspec.to_builtins(radiofix.locate(yard_model, radiofix.read(test))) == printed
    figures = json.loads(command("evaluate", yard_model, test, "--json", "--no-tracking").stdout)
    assert msgspec.to_builtins(radiofix.evaluate(model, [test], tracking=False)) == figures


@pytest.mark.parametrize("shape", TABLES)
@pytest.mark.parametrize("types", [{}, {"dtype_backend": "numpy_nullable"}, {"dtype": str}])
def test_a_dataframe_reads_as_its_file_does(tmp_path, shape, types):
    (tmp_path / "table.csv").write_text(TABLES[shape])
    frames = radiofix.read(pd.read_csv(io.StringIO(TABLES[shape]), **types))
    assert frames == radiofix.read(tmp_path / "table.csv")
    assert [len(frame.readings) for frame in frames] == {"wide": [1, 1], "long": [2, 0]}[shape]


def test_each_row_gets_a_row_under_its_own_index(model):
    levels = [[-92, -104, -100], [np.nan] * 3, [-92, -200, np.nan], [100, -95, -99]]
    data = pd.DataFrame(levels, [40, 10, 10, 7], NAMES, np.float32)

    table = radiofix.locate(model, data)

    assert table.index.equals(data.index)
    assert table.receivers.tolist() == [3, 0, 1, 2]
    assert table.reason.notna().tolist() == table.latitude.isna().tolist() == [False, True, False, False]
    assert radiofix.locate(model, data[:0]).columns.equals(table.columns)


@pytest.mark.parametrize("name", [None, "Timestamp", "when"])
def test_an_index_of_times_dates_the_frames(model, name):
    times = pd.date_range("2027-01-05 10:00", periods=2, freq="min", tz="Europe/Brussels", name=name)
    table = radiofix.locate(model, pd.DataFrame(-95, times, NAMES))
    assert table.time.tolist() == times.tolist()


def test_zones_are_columns(model, tmp_path):
    rows = [
        {"device": "van", "time": each["time"], **one}
        for each in stay("van", "west")
        for one in each["readings"]
    ]
    table = radiofix.locate(model, pd.DataFrame(rows), zones=str(write_zones(tmp_path / "zones.geojson")))
    assert table.zones.tolist() == [["west"]] * 4
    assert table.events.tolist() == [[{"event": "enter", "zone": "west"}], [], [], []]


def test_frames_made_in_python_follow_the_rules_of_files(model):
    dashed = bytes.fromhex(NAMES[0]).hex("-").upper()
    readings = Reading(dashed, np.float32(-92)), Reading(NAMES[1], np.nan), Reading(NAMES[2], -200)
    clean = Frame((Reading(NAMES[0], -92.0),), "van", 1.8e9)

    assert radiofix.read(Frame(readings, "van", np.float64(1.8e9))) == [clean]
    as_dict = {"device": "van", "time": pd.Timestamp(1.8e9, unit="s"), "readings": readings}
    assert radiofix.read([as_dict]) == [clean]
    [(answer, *_)] = Locator(model).locate([Frame(readings, "van", 1.8e9)])
    assert [answer] == radiofix.locate(model, clean)


def test_a_survey_database_is_read(db, yard):
    command("survey", "import", yard / "test.jsonl", "--db", db)
    assert radiofix.read(db) == radiofix.read(yard / "test.jsonl")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: radiofix.read(pd.DataFrame({"a": [-90, -80, 12.5, -70]})), "DataFrame: row 2, column 'a'"),
        (lambda _: radiofix.read([Frame(()), Frame((Reading("a", 20),))]), "item 1: rssi 20"),
        (lambda _: radiofix.read(np.zeros((2, 2))), "give a path, a DataFrame"),
        (lambda _: radiofix.read({"readings": [{"receiver": object()}]}), "cannot hold"),
        (lambda model: radiofix.locate(model, [], speed=np.nan), "the speed is nan"),
        (lambda model: radiofix.evaluate(model, [Frame(())]), "no frame has a true position"),
        (lambda _: radiofix.train([], method="knn"), "choose from default"),
        (lambda _: radiofix.train([], hidden=5), "no setting of the method default"),
        (lambda _: radiofix.train([], origin=(151, 4)), "give degrees"),
        (lambda _: radiofix.train([]), "0 usable frames"),
    ],
)
def test_a_mistake_names_its_cause(model, call, cause):
    with pytest.raises(radiofix.RadiofixError, match=re.escape(cause)):
        call(model)


def test_a_period_chooses_the_same_frames_from_every_source(model, yard, tmp_path):
    frames = radiofix.read(yard / "test.jsonl")
    since, before = (sorted(each.time for each in frames)[rank] for rank in (20, 120))
    expected = radiofix.evaluate(model, [each for each in frames if since <= each.time < before])
    db, table = tmp_path / "site.db", tmp_path / "site.csv"
    command("survey", "import", yard / "test.jsonl", "--db", db)
    command("survey", "export", "--db", db, "-o", table)
    moment = datetime.fromtimestamp(since, UTC)
    untimed = msgspec.structs.replace(frames[0], time=None)
    for source, start in [(db, moment), (table, str(moment)), ([untimed, frames], pd.Timestamp(moment))]:
        assert radiofix.evaluate(model, source, since=start, before=before) == expected
    model.save(model_file := tmp_path / "site.tflite")
    printed = command("evaluate", model_file, db, "--since", since, "--before", before, "--json").stdout
    assert json.loads(printed)["mean"] == expected.mean


def test_training_keeps_to_its_period():
    table = pd.DataFrame({"time": range(30), "x": range(30), "y": 0, "gw": -80})
    with pytest.raises(radiofix.RadiofixError, match="has 7 usable frames"):
        radiofix.train(table, since=3, before=10)


@pytest.mark.parametrize(
    ("period", "cause"),
    [
        ({"since": date(2200, 1, 5)}, "no frame has a time since 2200-01-05T00:00:00.000Z"),
        ({"since": "20990105"}, "no frame has a time since 2099-01-05"),
        ({"since": "2027"}, "write 2027-01-01"),
        ({"before": "01/02/2027"}, "--before: "),
        ({"since": 5, "before": 5}, "swap them"),
    ],
)
def test_a_wrong_period_is_named(model, yard, period, cause):
    with pytest.raises(radiofix.RadiofixError, match=cause):
        radiofix.evaluate(model, yard / "test.jsonl", **period)
