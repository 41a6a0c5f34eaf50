import gzip
import random
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.frame import Frame, Reading, Truth

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

WIDE = """\
device,time,north,00-80-00-00-A0-00-2E-24,latitude,longitude
cart,2027-01-15T10:00:00Z,-101.5,-200,51.25,4.5
cart,2027-01-15T10:00:05Z,,-87,51.26,4.51
cart,2027-01-15T10:00:10Z,100,,51.27,4.52
"""
START = 1_800_007_200.0
WIDE_FRAMES = [
    Frame((Reading("north", -101.5),), "cart", START, truth=Truth(51.25, 4.5)),
    Frame((Reading("00800000a0002e24", -87),), "cart", START + 5, truth=Truth(51.26, 4.51)),
    Frame((), "cart", START + 10, truth=Truth(51.27, 4.52)),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "survey"

    def read(content, notes=None, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_frames(path, ReadOptions(**options), ([] if notes is None else notes).append))

    return read


def levels(frames):
    return [{reading.receiver: reading.rssi for reading in frame.readings} for frame in frames]


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        gzip.compress(WIDE.encode()),
        "\ufeff" + WIDE.replace("\n", "\r\n"),
        WIDE.replace("\n", "\r"),
        WIDE.rstrip(),
        WIDE.replace(",", ";").replace(".", ","),
        WIDE.replace(",", "\t"),
        WIDE.replace(",", ", "),
        WIDE.replace("-101.5", "\u2212101.5 dBm").replace(",,", ",N/A,"),
        WIDE.replace("device,time", "'Device',\" RX Time \"").replace("latitude", "Lat (deg)"),
        WIDE.replace("2027-01-15T", "15/01/2027 ").replace("Z", ""),
        WIDE.replace("time", "date,time").replace("T10", ",10").replace("Z", ""),
        "Yard survey, January\nDevice,cart\n\n" + WIDE + "\n,,,,,\n# end\n",
        WIDE.replace("4.5\n", "4.5\n,,,,,\n" + WIDE.splitlines()[0] + "\n"),
        WIDE.replace("longitude\n", "longitude\n-,UTC,dBm,[dBm],deg,deg\n") + "Exported by hand\n",
        WIDE.replace("2027-01-15T10:00:", "46402.")
        .replace("00Z", "416666667")
        .replace("05Z", "416724537")
        .replace("10Z", "416782407"),
        each_line(WIDE, lambda line: line + ",,"),
        each_line(WIDE, lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
    ],
    ids=lambda content: "",
)
def test_a_wide_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == WIDE_FRAMES


def test_other_columns_never_become_receivers(read):
    notes = []
    table = ",HDOP,USERID,Temp (C),tilt,laps,flag,site,gw,x,y\n0,1.2,100,-25,-3,1,0,a,-90,-70,-80\n"
    assert levels(read(table, notes)) == [{"gw": -90}]
    assert "not used: HDOP, USERID, Temp (C), tilt, laps, flag, site" in notes[1]
    assert levels(read("gw,freezer\n-90,-30\n", ignore=("Freezer",))) == [{"gw": -90}]


def test_a_receiver_first_heard_far_down_is_kept(read):
    assert levels(read("a,b\n" + "-90,\n" * 3000 + "-91,-70\n"))[-1] == {"a": -91, "b": -70}


def test_snr_columns_join_their_levels(read):
    (frame,) = read("RSSI_a,SNR_a,b,b snr,c\n-100,-7.5,-90,,-80\n")
    assert frame.readings == (Reading("a", -100, -7.5), Reading("b", -90), Reading("c", -80))


def test_a_level_that_fills_the_table_means_not_heard(read):
    table, notes = "a,b,c\n" + "-100,-100,-60\n" * 3000, []
    assert levels(read(table, notes))[0] == {"c": -60}
    assert "-100 fills most cells" in notes[0]
    assert len(read(table, not_heard=-200)[0].readings) == 3
    assert len(read(table + "-100,-104,-60\n")[0].readings) == 3


def test_planar_columns_are_named_by_flags(read):
    table = "gw,LONGITUDE,LATITUDE,FLOOR\n-90,-7541.25,4864920.5,2\n"
    with pytest.raises(InputError, match=r"line 2.*--x 'LONGITUDE' --y 'LATITUDE'"):
        read(table)
    assert read(table, x="longitude", y="latitude")[0].truth == Truth(x=-7541.25, y=4864920.5, floor=2)


def test_a_gps_without_a_fix_gives_no_truth(read):
    assert [frame.truth for frame in read("gw,lat,lon\n-90,0,0\n-90,,\n")] == [None, None]


@pytest.mark.parametrize(
    ("cell", "seconds"), [("1800007200", START), ("1800007200250", START + 0.25), ("12.5", 12.5), ("", None)]
)
def test_numeric_times(read, cell, seconds):
    assert read(f"time,gw\n{cell},-90\n")[0].time == seconds


def test_the_order_of_day_and_month_is_never_guessed(read):
    table = "time,gw\n02/01/2027 10:00,-90\n"
    with pytest.raises(InputError, match="--day-first"):
        read(table)
    assert read(table, day_first=True)[0].time == START - 13 * 86400
    assert (
        read(table + "02/01/2027 10:00,-90\n" * 900 + "15/01/2027 10:00,-90\n")[0].time == START - 13 * 86400
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n" + "-90,-80\n" * 30_000 + "-90,oops\n", "line 30002, column 'b': 'oops' is not a number"),
        ("a,b\n-90,-80\n-90,-80\n-90,80\n", "line 4, column 'b': '80' is not a level"),
        ("a,b\n-90,-80\n-90,-80,5\n", "line 3 has 3 cells under 2 headers"),
        ('a,b,note\n-90,-80,"open\n-90,-80,x\n', "line 2 opens a quote"),
        ("network,receiver,rssi\nzigbee,a,-90\n", "line 2, column 'network': 'zigbee' is not one of"),
        ("a" + " " * 500_000 + "b,x,y\n-90,1,2\n", "column 1 is over 256 characters"),
        ("GW,gw\n-90,-80\n", "columns 1 and 2 both name"),
        ("gw,latitude\n-90,51\n", "none for longitude"),
        ("gw,x,y\n90,1,2\n", "no column holds levels"),
        ('gw,x,y\n-90,"1,234",2\n', "decimal comma or thousands"),
        ("Küche,x,y\n-90,1,2\n".encode("cp1252"), "not UTF-8"),
        (WIDE.encode("utf-16"), "not UTF-8"),
        (gzip.compress(WIDE.encode())[:-12], "gzip data is damaged"),
        (b"\x1c\0\0\0TFL3\xff", "this is a model file"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
    ],
    ids=lambda value: "",
)
def test_a_fault_is_named_with_its_file_and_place(read, content, message):
    with pytest.raises(InputError, match=f"survey: .*{message}"):
        read(content)


def test_a_long_table_groups_by_device_and_time(read):
    table = """\
device,time,network,receiver,rssi,snr,sf,x,y
a,1,LoRa,AA:BB:CC:DD:EE:FF,-90,5.5,SF7,,
b,1,lte,262-01-7-09,-70,,,3,4
A,1.0,lora,aabbccddeeff,-80,6,SF7,1,2
a,2,lora,north,-200,,,5,6
"""
    assert read(table) == [
        Frame((Reading("aabbccddeeff", -80, 6, "lora"),), "a", 1, None, 7, Truth(x=1, y=2)),
        Frame((Reading("262-1-7-9", -70, None, "cell"),), "b", 1, truth=Truth(x=3, y=4)),
        Frame((), "a", 2, truth=Truth(x=5, y=6)),
    ]


def test_a_long_table_without_times_parts_frames_by_place_and_repeats(read):
    table = "receiver,rssi,x,y\na,-90,1,1\nb,-80,1,1\na,-91,1,1\nb,-70,2,1\n"
    assert levels(read(table)) == [{"a": -90, "b": -80}, {"a": -91}, {"b": -70}]


surveys = st.lists(
    st.dictionaries(st.sampled_from("abcd"), st.integers(-89, -20), min_size=1), min_size=1, max_size=30
)


@quick
@given(surveys, st.integers(0, 100))
def test_long_rows_in_any_order_give_the_frames_in_order_of_first_rows(read, survey, seed):
    rows = [(time, name, level) for time, heard in enumerate(survey) for name, level in heard.items()]
    random.Random(seed).shuffle(rows)
    frames = read("time,receiver,rssi\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    order = list(dict.fromkeys(row[0] for row in rows))
    assert [frame.time for frame in frames] == order
    assert levels(frames) == [survey[time] for time in order]


@quick
@given(surveys, st.sampled_from(["", "-200", "100", "NaN"]), st.sampled_from(",;\t"), st.booleans())
def test_wide_rows_survive_any_blank_and_separator(read, survey, blank, separator, quoted):
    rows = [["time", *"abcd"]]
    rows += [
        [str(time)] + [str(heard.get(name, blank)) for name in "abcd"] for time, heard in enumerate(survey)
    ]
    text = "".join(separator.join(f'"{cell}"' if quoted else cell for cell in row) + "\n" for row in rows)
    assert levels(read(text)) == survey


@settings(quick, max_examples=300)
@given(
    st.sampled_from(["a,b,x,y\n", "time,receiver,rssi\n", "date;time;gw;sf;counter\n", ""]),
    st.lists(st.sampled_from([*',;\n\r"# é\0', "-90", "1", "1e999", "1e30", "nan", "1/2/2027", "10:00"])),
)
def test_any_text_gives_frames_or_a_refusal(read, header, pieces):
    try:
        frames = read(header + "".join(pieces))
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        assert all(-200 < reading.rssi <= 0 for frame in frames for reading in frame.readings)


def test_a_workbook_gives_its_survey_sheet(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Surveyed by", "Ada"])
    sheet = book.create_sheet("Monday")
    sheet.append(["Yard survey"])
    sheet.append(WIDE.splitlines()[0].split(","))
    for device, time, *numbers in (line.split(",") for line in WIDE.splitlines()[1:]):
        sheet.append([device, datetime.fromisoformat(time[:-1]), *(float(n) if n else None for n in numbers)])
    book.save(path := tmp_path / "book.xlsx")
    assert read(path.read_bytes()) == WIDE_FRAMES

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="choose one with --sheet"):
        read(path.read_bytes())
    assert read(path.read_bytes(), sheet="Monday") == WIDE_FRAMES


@pytest.mark.parametrize("column", [0, 1])
def test_a_workbooks_error_cell_is_refused_but_not_available_is_not_heard(read, tmp_path, column):
    book = openpyxl.Workbook()
    for row in (["north", "south"], [-90, "#N/A"], [-91, -80], [-92, -81]):
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert levels(read(path.read_bytes()))[0] == {"north": -90}

    book.active.cell(3, column + 1, "#REF!")
    book.save(path)
    with pytest.raises(InputError, match=r"line 3, column '\w+': '#REF!' is not a number"):
        read(path.read_bytes())


def test_wigle_sightings_become_scans_without_private_networks(read):
    export = b"""\
WigleWifi-1.4,appRelease=2.5,"brand=A, B"
MAC,SSID,AuthMode,FirstSeen,Channel,RSSI,CurrentLatitude,CurrentLongitude,AltitudeMeters,AccuracyMeters,Type
02:00:00:00:00:01,"Caf\xe9, upstairs",[ESS],2027-01-15 10:00:00,1,-50,51.25,4.5,9,4,WIFI
02:00:00:00:00:02,,[ESS],2027-01-15 10:00:00,1,-51,51.25,4.5,9,4,WIFI
02:00:00:00:00:03,home_nomap,[ESS],2027-01-15 10:00:00,1,-52,51.25,4.5,9,4,WIFI
20601_7_99,Carrier,LTE,2027-01-15 10:00:01,1,-95,51.25,4.5,9,4,LTE
20601_7_98,Carrier,LTE,2027-01-15 10:00:01,1,2147483647,51.25,4.5,9,4,LTE
02:00:00:00:00:04,,Misc,2027-01-15 10:00:00,0,-70,51.26,4.5,9,4,BLE
02:00:00:00:00:01,Shop,[ESS],2027-01-15 10:00:09,1,-60,51.3,4.5,9,1500,WIFI
"""
    frames = read(export)
    assert levels(frames) == [
        {"020000000001": -50, "206-1-7-99": -95},
        {"020000000004": -70},
        {"020000000001": -60},
    ]
    assert [frame.truth for frame in frames] == [Truth(51.25, 4.5), Truth(51.26, 4.5), None]


@pytest.mark.parametrize(
    ("folder", "count"),
    [
        ("antwerp-lorawan", 8307),
        ("sigfox-rural", 6409),
        ("uji-wifi", 1111),
        ("wifine-tracks", 3862),
        ("ble-hall-tracks", 1534),
        ("doha-cell-drives", 1090),
    ],
)
def test_real_surveys_load_as_they_are(shared, read, folder, count):
    options = {"x": "LONGITUDE", "y": "LATITUDE"} if folder == "uji-wifi" else {}
    frames = read((shared / "datasets" / folder / "test.csv.gz").read_bytes(), **options)
    assert len(frames) == count
    assert all(frame.truth for frame in frames)
    assert 3 < sum(len(frame.readings) for frame in frames) / count < 60


def test_the_empty_rows_above_a_stray_cell_are_not_converted(read, tmp_path, monkeypatch):
    book, converted = openpyxl.Workbook(), []
    for row in (["north", "south"], [-90, -80]):
        book.active.append(row)
    book.active["B5000"] = " "
    book.save(path := tmp_path / "book.xlsx")
    monkeypatch.setattr(
        "radiofix_edge.files.tables.workbook._text", lambda cell: converted.append(cell) or str(cell)
    )

    assert levels(read(path.read_bytes())) == [{"north": -90, "south": -80}]
    assert len(converted) < 100
