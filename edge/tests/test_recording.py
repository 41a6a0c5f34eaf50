import io

import pytest

from radiofix_edge.errors import InputError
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
