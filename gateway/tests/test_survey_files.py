"""Import and export, on both kinds of database."""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import pytest

from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.files.tables.numbered_table import write_numbered_table
from radiofix_edge.frame import NETWORKS, Frame, Reading, Truth
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_gateway.survey.rows import identity

PARKED = "north,south,x,y\n-80,-90,1,2\n-80,-90,1,2\n-70,-95,5,6\n-80,-90,1,2\n"
NAMES = [
    *[
        "=1+1",
        "+3",
        "-x",
        "@SUM(A1)",
        "a;=1+1",
        "a;'b",
        "a\n=b",
        'say "hi"',
        "'quoted'",
        "ends'",
        "#hash",
        "nan",
    ],
    *[
        "000000000101",
        "1e5",
        "1,5",
        "3-4",
        "TRUE",
        "Küche",
        "a\0b",
        "a\rb",
        "a|b",
        "427-2-161-11083",
        "north",
    ],
]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def awkward_frames(seed, count):
    chance = random.Random(seed)

    def maybe(*values):
        return chance.choice([None, *values])

    def frame():
        floor = maybe(0, -1, "2", "=attic", "", " two ")
        truth = maybe(
            Truth(chance.uniform(-90, 90), 4.4, floor=floor),
            Truth(x=1e-7, y=-2.0, z=maybe(0.0), floor=floor),
            Truth(51.2, 4.4, 1.0, 2.0),
            Truth(floor=3),
        )
        readings = tuple(
            Reading(name, chance.choice([-80.0, -100.25, 0.0]), maybe(0.0, -7.5), maybe(*NETWORKS))
            for name in chance.sample(NAMES, chance.randrange(4))
        )
        time = maybe(0.0, 45000.5, 1799834400.25, round(chance.uniform(1.7e9, 1.9e9), 6))
        return Frame(readings, maybe(maybe(*NAMES), "cart"), time, maybe(0, 7, 2**53), maybe(7), truth)

    return [each for _ in range(count) for each in [frame()] * chance.choice([1, 1, 3])]


def exported(cli, db):
    return cli("survey", "export", "--db", db, "-o", "-").stdout_bytes


def test_repeats_are_kept_and_nothing_is_added_twice(cli, db):
    def added(*files):
        return cli("survey", "import", *files, "--db", db).stdout

    Path("a.csv").write_text(PARKED)
    assert added("a.csv", "a.csv") == "4 frames added, 4 already there\n"
    assert added("a.csv") == "0 frames added, 4 already there\n"
    Path("a.csv").write_text(PARKED + "-80,-90,1,2\n-60,-99,7,7\n")
    assert added("a.csv") == "2 frames added, 4 already there\n"
    assert exported(cli, db) == cli("decode", "a.csv").stdout_bytes
    Path("b.csv").write_text("y,x,SOUTH,North\n6,5,-95,-70\n")
    assert added("b.csv") == "0 frames added, 1 already there\n"


def test_one_bad_file_undoes_the_whole_import(cli, db):
    Path("good.csv").write_text(PARKED)
    Path("bad.csv").write_text(PARKED + "-80,-90,here,2\n")
    cli("survey", "import", "good.csv", "bad.csv", "--db", db, fails="bad.csv: line 6")
    assert exported(cli, db) == b""


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.csv", "OUT.CSV.GZ"])
def test_an_export_gives_back_everything(cli, db, name):
    lines = b"".join(encode_frame(frame) + b"\n" for frame in awkward_frames(1, 400))
    Path("in.jsonl").write_bytes(lines)
    cli("survey", "import", "in.jsonl", "--db", db)
    cli("survey", "export", "--db", db, "-o", name)
    assert Path(name).stat().st_mode & 0o077 == 0
    assert name.lower().endswith(".gz") == Path(name).read_bytes().startswith(b"\x1f\x8b")
    assert cli("survey", "import", name, "--db", db).stdout.startswith("0 frames added")
    cli("survey", "import", name, "--db", "copy.db")
    assert exported(cli, db) == exported(cli, "copy.db") == lines


@pytest.mark.parametrize("seed", range(30))
def test_small_tables_read_back(seed):
    frames = awkward_frames(seed, seed % 6)
    with Path("out.csv").open("wb") as file:
        write_numbered_table(frames, file)
    assert list(read_frames(Path("out.csv"), ReadOptions(), print)) == frames


def test_text_stays_text_in_a_spreadsheet():
    file = io.BytesIO()
    write_numbered_table(
        [Frame((Reading(name, -80.0),), name, truth=Truth(floor=name)) for name in NAMES], file
    )
    text = file.getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    cells = {row[column] for row in rows for column in ("device", "receiver", "floor")}
    assert not any(cell[0] in "=+-@" for cell in cells)
    assert {"'000000000101", "'1e5", "'3-4", "north", "427-2-161-11083"} <= cells
    assert ";=" not in text


def test_an_export_saved_again_by_a_spreadsheet(cli):
    header = "Radiofix_Frame;receiver;rssi;x;y;my notes\n"
    Path("a.csv").write_text(header + "1;a;-80,5;1;2;\n1;b;-70;1;2;\n2;c;-60;1;2;ok\n")
    frames = list(read_frames(Path("a.csv"), ReadOptions(), print))
    assert [[each.rssi for each in frame.readings] for frame in frames] == [[-80.5, -70], [-60]]
    Path("a.csv").write_text(header + "1;a;-80;1;2;\n2;a;-60;1;2;\n1;b;-70;1;2;\n")
    cli(
        "survey",
        "import",
        "a.csv",
        "--db",
        "s.db",
        fails="line 4: the frame number is missing or out of order",
    )


def test_what_only_a_table_can_hold_still_reads_back(cli):
    Path("a.csv").write_text("time,receiver,rssi\n0.30000000000000004,a,-80\n")
    cli("survey", "import", "a.csv", "--db", "s.db")
    cli("survey", "export", "--db", "s.db", "-o", "a.jsonl.gz")
    assert json.loads(gzip.decompress(Path("a.jsonl.gz").read_bytes())) == {
        "time": "1970-01-01T00:00:00.300Z",
        "readings": [{"receiver": "a", "rssi": -80}],
    }
    assert cli("survey", "import", "a.jsonl.gz", "--db", "s.db").stdout.startswith("0 frames")
    Path("a.csv").write_text("receiver,rssi\n" + "".join(f"ap{n},-80\n" for n in range(5000)))
    cli("survey", "import", "a.csv", "--db", "s.db", fails="a.csv: frame 1: it has 5,000 readings")


def test_export_refuses_the_database_and_unknown_endings(cli):
    Path("a.csv").write_text(PARKED)
    cli("survey", "import", "a.csv", "--db", "db.csv")
    cli("survey", "export", "--db", "db.csv", "-o", "./db.csv", fails="the database itself")
    cli("survey", "export", "--db", "db.csv", "-o", "a.xlsx", fails="end it in .jsonl or .csv")


def test_identity_is_the_one_that_databases_hold():
    frame = Frame((Reading("a", -80, 7.5), Reading("b", -90.0)), "cart", 1799834400.25, 3, 7, Truth(x=1, y=2))
    assert identity(frame).hex() == "006b474b2042f740ce10308c07e94ef128"


def test_a_real_survey_keeps_its_repeated_rows(cli, shared):
    survey = shared / "datasets/antwerp-lorawan/test.csv.gz"
    frames = list(read_frames(survey, ReadOptions(), print))
    assert len(set(frames)) < len(frames)
    cli("survey", "import", survey, "--db", "s.db")
    assert exported(cli, "s.db").splitlines() == [encode_frame(frame) for frame in frames]
