import base64
import gzip
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix.cli import main
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.files.recording import MqttEvent, RecordingWriter, SerialEvent

FRAMES = [
    {"device": "cart", "counter": n, "readings": [{"receiver": "gw", "rssi": -90 - n}]} for n in range(3)
]
LINES = "".join(json.dumps(frame) + "\n" for frame in FRAMES)
DEVICE = "00-80-00-00-00-00-00-01"


def decode(content, *flags):
    """The frames and the result for a file, or for bytes on standard input."""
    source, data = (str(content), None) if isinstance(content, Path) else ("-", content)
    result = CliRunner().invoke(main, ["decode", source, *flags], input=data, catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()], result


def levels(frame):
    return {reading["receiver"]: reading["rssi"] for reading in frame["readings"]}


def conduit(gateway, counter, rssi, **more):
    body = {"deveui": DEVICE, "gweui": gateway, "seqn": counter, "rssi": rssi, "lsnr": 7, "datr": "SF7BW125"}
    return json.dumps(body | more)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        gzip.compress(LINES.encode()),
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", ""),
        json.dumps(FRAMES),
        "# a comment\n" + LINES,
        "booting, please wait\r\n" + LINES,
        json.dumps(FRAMES, indent=2),
        "[\n" + LINES.strip().replace("\n", ",\n") + "\n]",
        "\n".join(json.dumps(frame, indent=0) for frame in FRAMES),
        "".join(f"radiofix/frames {line}\nlora/a b/close (null)\n" for line in LINES.splitlines()),
    ],
    ids=lambda content: "",
)
def test_messages_are_found_in_any_layout(content):
    frames, result = decode(content)
    assert (frames, result.exit_code) == (FRAMES, 0)


def test_an_array_larger_than_one_message_may_be():
    assert decode(json.dumps(FRAMES * 4000, indent=1))[0] == FRAMES * 4000


def test_each_geosubmit_item_is_a_frame():
    item = {
        "wifiAccessPoints": [{"macAddress": "02:00:00:00:00:01", "signalStrength": -60, "ssid": "x" * 900}]
    }
    frames, _ = decode(json.dumps({"items": [item] * 1500}) + json.dumps({"items": [item]}))
    assert [levels(frame) for frame in frames] == [{"020000000001": -60}] * 1501


def test_copies_become_one_frame_in_the_place_of_the_first():
    lines = [conduit("a", 1, -90), json.dumps(FRAMES[0]), conduit("a", 2, -91), conduit("b", 1, -80)]
    frames, _ = decode("\n".join(lines))
    assert [levels(frame) for frame in frames] == [{"a": -90, "b": -80}, {"gw": -90}, {"a": -91}]


def test_the_topic_names_a_device_that_the_body_does_not():
    frames, _ = decode('{"rssi": -90, "lsnr": "7.5", "seqn": 1}', "--topic", f"lora/{DEVICE}/up")
    assert frames[0]["device"] == DEVICE.replace("-", "")


def test_a_damaged_line_fails_the_command_and_costs_no_other_frame():
    damaged = LINES.replace("\n", '\n{"readings": [\n', 1)
    frames, result = decode(damaged)
    assert (frames, result.exit_code) == (FRAMES, 1)
    assert "standard input: line 2:" in result.stderr
    frames, result = decode(damaged, "--skip-bad")
    assert (frames, result.exit_code) == (FRAMES, 0)
    assert "1 skipped" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(FRAMES, indent=1)[:-2], "never closed"),
        ('{\n"readings":\n oops}', "line 3: this is not valid JSON"),
        ('{"a":' * 100_000, "nested too deeply"),
        ('{"radiofix_recording":99}\n', "upgrade radiofix"),
    ],
    ids=lambda value: "",
)
def test_a_broken_file_is_refused_with_the_cause(content, message):
    _, result = decode(content)
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_recording_merges_and_stamps_by_arrival_time(tmp_path):
    with (path := tmp_path / "recording").open("wb") as file:
        writer = RecordingWriter(file)
        for time, gateway, counter in [(10, "a", 1), (10.1, "b", 1), (20, "a", 2), (25, "b", 2)]:
            writer.write(
                MqttEvent(time, gateway, f"lora/{DEVICE}/up", conduit(gateway, counter, -90).encode())
            )
        writer.write(SerialEvent(30, "port", b"[INFO] Packet RSSI: -3"))
        writer.write(SerialEvent(30.1, "port", b"2 dB SNR: 65 cB\r\n"))
    frames, result = decode(path)
    assert [(frame["time"][17:], levels(frame)) for frame in frames] == [
        ("10.000Z", {"a": -90, "b": -90}),
        ("20.000Z", {"a": -90}),
        ("30.100Z", {"downlink": -32}),
    ]
    assert "1 copies came too late" in result.stderr


def test_in_a_recording_a_dots_first_uplink_waits_for_its_level(tmp_path):
    with (path := tmp_path / "recording").open("wb") as file:
        writer = RecordingWriter(file)
        writer.write(SerialEvent(1, "port", f"AT+DI\r\r\n{DEVICE}\r\n\r\nOK\r\n".encode()))
        writer.write(MqttEvent(10, "a", f"lora/{DEVICE}/up", conduit("a", 1, -90).encode()))
        writer.write(SerialEvent(12, "port", b"[INFO] Packet RSSI: -32 dB SNR: 65 cB\r\n"))
    assert [levels(frame) for frame in decode(path)[0]] == [{"a": -90, "downlink": -32}]


@pytest.mark.parametrize(
    ("field", "value", "is_read"),
    [
        *[("rssi", value, True) for value in (0, 100, -200)],
        *[("rssi", value, False) for value in (1, -201)],
        *[("snr", value, True) for value in (-99, 100, -200)],
        ("snr", 101, False),
        *[("spreading_factor", value, True) for value in (0, 5, 12)],
        *[("spreading_factor", value, False) for value in (4, 13)],
        *[("network", value, True) for value in ("Wi-Fi", "LoRaWAN", "LTE", "bluetooth", "")],
        ("network", "zigbee", False),
        pytest.param("receiver", "r" * 257, False, id="long-name"),
    ],
)
def test_a_table_and_frame_json_take_and_refuse_the_same_values(field, value, is_read):
    row = {"spreading_factor": 7, "receiver": "gw", "rssi": -90, "snr": 5, "network": "lora", field: value}
    table = f"{','.join(row)}\n{','.join(map(str, row.values()))}\n"
    message = json.dumps({"spreading_factor": row.pop("spreading_factor"), "readings": [row]})

    (from_table, first), (from_json, second) = decode(table), decode(message)

    assert from_table == from_json
    assert first.exit_code == second.exit_code == (not is_read)


def test_json_lines_on_a_pipe_are_answered_before_it_closes():
    command = [Path(sys.executable).with_name("radiofix"), "decode", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for frame in FRAMES:
            print(json.dumps(frame), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline()) == frame


@pytest.mark.parametrize(
    ("start", "row"),
    [
        ("time,a,b\n", "{0},-90,\n"),
        ("time,receiver,rssi\n", "{1},a,-90\n"),
        ("", '{{"time":{0},"readings":[]}}\n'),
    ],
)
def test_memory_does_not_grow_with_the_file(tmp_path, start, row):
    peaks = []
    for count in (13_000, 26_000):
        path = tmp_path / str(count)
        path.write_text(start + "".join(row.format(10**6 + n, n % (count // 2)) for n in range(count)))
        tracemalloc.start()
        assert sum(1 for _ in read_frames(path, ReadOptions(), print)) >= count // 2
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 13_000 * 20  # a frame that is kept takes 100 bytes or more


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(
        [
            b"",
            b"{",
            b"[{",
            b'{"items":[',
            b"\x1f\x8b",
            b"PK\x03\x04",
            b"\n\x01",
            b"AT+PING\r\n",
            b"WigleWifi-1.6\n",
        ]
    ),
    st.lists(st.binary(max_size=8) | st.sampled_from([LINES.encode(), b"\n", b"]", b"}", b"a,b", b"t {"])),
)
def test_any_bytes_give_frames_or_one_line_of_refusal(start, pieces):
    _, result = decode(start + b"".join(pieces))
    assert result.exit_code == 0 or result.stderr.split("\n")[-2].startswith("Error: standard input: ")


def test_every_real_sample_decodes_as_expected(shared, subtests):
    samples = shared / "samples"
    for name, expected in json.loads((samples / "expected.json").read_text()).items():
        with subtests.test(name):
            check_sample(samples / name, expected)


# The readings of the samples that expected.json describes only in part.
OTHER_SAMPLES = {
    "1.6-spec-rows.csv": [{"1a9fee5c71c6": -43}, {"310-410-56967-4118917": -81}, {"6356acc4d430": -67}],
    "request-all-fields.json": [{"0123456789ab": -51, "208-1-2-1234567": -60, "ff23456789ab": -110}],
    "geosubmit-v2.json": [{"0123456789ab": -77, "208-1-2-12345": -51, "ff23456789ab": -110}],
    "mdot-at-signal-replies.bin": [{"ping": -61, "downlink": -54}],
    "mdot-box-gsdf.bin": [{"downlink": -87}, {"downlink": -118}],
    "mdot-box-survey.hex": [{"gw": -90, "downlink": -87}],
}


def check_sample(path, expected):
    if path.suffix == ".hex":  # a bare payload, which reaches a user inside an uplink
        data = base64.b64encode(bytes.fromhex(path.read_text())).decode()
        frames, result = decode(conduit("gw", 1, -90, data=data), "--box", DEVICE)
    else:
        frames, result = decode(path)
    assert result.exit_code == 0, result.stderr
    heard = [{r["receiver"]: [r["rssi"], r.get("snr")] for r in frame["readings"]} for frame in frames]
    if "uplinks" in expected:
        uplinks = expected["uplinks"]
        for frame in frames:
            if frame["device"].endswith("-XX"):  # masked by its publisher, so it is no EUI and stays as typed
                frame["device"] = frame["device"].replace("-", "").lower()
        assert [(frame["device"], frame.get("counter")) for frame in frames] == [
            (uplink["device"] or uplink["devaddr"], uplink["fcnt"]) for uplink in uplinks
        ]
        assert heard == [named_receivers(uplink["rx"], path) for uplink in uplinks]
    elif "downlink_rssi_snr" in expected:
        assert heard == [{"downlink": level} for level in expected["downlink_rssi_snr"]]
    else:
        otherwise = [{"gw": -90}] if path.suffix == ".hex" else []
        assert [levels(frame) for frame in frames] == OTHER_SAMPLES.get(path.name, otherwise)
    if "truth_lat_lon" in expected:
        assert list(frames[0]["truth"].values()) == pytest.approx(expected["truth_lat_lon"], abs=2e-6)
    elif path.name not in OTHER_SAMPLES:
        assert not any("truth" in frame for frame in frames)


def named_receivers(receptions, path):
    """A lone gateway without a name takes the file's, and a network server's anonymous ones are left out."""
    unnamed = None if path.parent.name == "tts" else path.stem
    weakest_first = sorted(receptions, key=lambda reception: reception["rssi"])
    heard = {each["gateway"] or unnamed: [each["rssi"], each["snr"]] for each in weakest_first}
    heard.pop(None, None)
    return heard


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_whose_name_is_not_utf_8_still_names_its_dot(tmp_path):
    path = tmp_path / "caf\udce9.log"
    path.write_bytes(b"[INFO] Packet RSSI: -88 dB SNR: 55 cB\r\n")
    [frame], _ = decode(path)
    assert frame["device"] == "caf?"
