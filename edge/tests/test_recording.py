import io
import json

import pytest

from hil_tests.harness.traffic import frame, radio_frame
from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.files.recording import (
    MqttEvent,
    RecordingWriter,
    SerialEvent,
    is_recording,
    read_recording,
)

EVENTS = [
    SerialEvent(1799834400.125, "/dev/ttyACM0", bytes(range(256))),
    MqttEvent(1799834400.5, "roof", "lora/é/up", b""),
    MqttEvent(1799834401.0, "roof", "radiofix/frames", b'{"readings":\n[]}'),
]


@pytest.fixture
def recorded():
    file = io.BytesIO()
    writer = RecordingWriter(file)
    for event in EVENTS:
        writer.write(event)
    return file.getvalue()


def read(data):
    return list(read_recording(io.BytesIO(data), "walk.rec"))


def test_events_come_back_exactly(recorded):
    assert read(recorded) == EVENTS
    assert is_recording(recorded[:32])
    assert not is_recording(b'{"readings": []}')


def test_a_recording_cut_anywhere_gives_the_events_before_the_cut(recorded):
    for cut in range(recorded.index(b"\n"), len(recorded)):
        assert read(recorded[:cut]) == EVENTS[: recorded[: cut + 1].count(b"\n") - 1]


def test_the_zeros_that_a_power_cut_leaves_are_passed_over(recorded):
    assert read(recorded + bytes(4096)) == EVENTS


def test_damage_in_the_middle_names_the_line(recorded):
    with pytest.raises(InputError, match=r"walk\.rec, line 3"):
        read(recorded.replace(b'"topic"', b'"topic', 1))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b'{"radiofix_recording":2}\n', "upgrade"), (b"", "not a recording"), (b"\xff", "not a")],
)
def test_a_newer_or_foreign_file_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@pytest.mark.parametrize(("devices", "expected"), [((), ["own"]), (("01020304",), ["own", "01020304"])])
def test_a_recording_drops_the_strangers_that_the_service_drops(tmp_path, devices, expected):
    path, notes = tmp_path / "recording.jsonl", []
    with path.open("wb") as file:
        writer = RecordingWriter(file)
        writer.write(MqttEvent(1.0, "broker", "radiofix/frames", json.dumps(frame(1, "own")).encode()))
        for address in (0x0A0B0C0D, 0x01020304):
            body = {"phyPayload": radio_frame(address, 1), "rxInfo": {"gatewayId": "north", "rssi": -90}}
            writer.write(MqttEvent(2.0, "broker", "gateway/north/event/up", json.dumps(body).encode()))

    frames = read_frames(path, ReadOptions(devices=devices), notes.append)

    assert [each.device for each in frames] == expected
    assert f"{3 - len(expected)} overheard from other devices left out" in notes[0]
