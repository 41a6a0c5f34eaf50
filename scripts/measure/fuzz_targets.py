"""What scripts/measure/fuzz tries. Each target has a check of one input, and seeds."""

import gzip
import hashlib
import io
import json
import math
import zipfile
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import msgspec
import openpyxl

from radiofix_edge.answer import Position
from radiofix_edge.errors import InputError, ModelError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.files.tables.numbered_table import write_numbered_table
from radiofix_edge.intake.merge import Merger
from radiofix_edge.locator import Locator
from radiofix_edge.locator.self_test import self_test
from radiofix_edge.mdot.poller import Poller
from radiofix_edge.mdot.stream import SerialDecoder
from radiofix_edge.messages.decoder import MessageDecoder
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_edge.model import Model
from radiofix_edge.zones.drawing import read_drawing
from radiofix_edge.zones.zones import Zones

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/stored/release-1"
RECORDING = ROOT / "hil_tests/recordings/yard.jsonl"
SAMPLES = ROOT.parent / "shared/samples"  # real captures, where they are beside the checkout
BOX = "02cc000000000001"
MANIFEST = "radiofix.json"
TABLES = [
    "time,device,north,north snr,south,sf,latitude,longitude,floor\n"
    "2027-01-05T10:00:00Z,cart,-101,7.5,-200,SF7,51.2,4.4,1\n2027-01-05T10:00:05Z,cart,-99,,-80,7,51.3,4.4,G\n",
    "Survey\ndate;time;north;south;x;y\n;;dBm;dBm;m;m\n13/01/2027;10:00:00;-101,5;-100;1,5;2\n",
    "device,time,fCnt,network,receiver,rssi,snr,x,y,z\n"
    "a,0.0,1,lora,north,-101,7.5,12,3.5,1\nb,1,2,wifi,02:00:00:00:00:01,-60,,1,2,3\n"
    "a,0.0,1,lora,b,-9,,12,3.5,1\n",
    "WigleWifi-1.4\nMAC,SSID,AuthMode,FirstSeen,Channel,RSSI,CurrentLatitude,CurrentLongitude,"
    "AltitudeMeters,AccuracyMeters,Type\n"
    "02:00:00:00:00:01,yard,[ESS],2027-01-05 10:00:00,6,-60,51.2,4.4,0,5,WIFI\n",
]
DOT_LOG = (
    b"AT+DI\r\r\n02-cc-00-00-00-00-00-ee\r\n\r\nOK\r\nAT+RSSI\r\r\n-54, -60, -50, -55\r\n\r\nOK\r\n"
    b"AT+SNR\r\r\n9.5, 7.0, 10.0, 8.8\r\n\r\nOK\r\nAT+PING\r\r\n-31,10.2\r\n\r\nOK\r\n"
    b"AT+TXN\r\r\n500\r\n\r\nOK\r\n"
    b"[INFO] Packet for 0a0b0c0d\r\n[INFO] Packet RSSI: -88 dB SNR: 55 cB\r\n"
    b"\tL1,S,8,51 17 26.000 N,4 16 55.000 E,12,09:30:00 03/04/2026,2,18,91,6.5,0,14\r\n"
)


@cache
def stored_model():
    return Model.load(STORED / "models/versions/8acbcfd5.tflite")


@cache
def stored_frames():
    return list(islice(read_frames(STORED / "frames.jsonl", ReadOptions(), unheard), 8))


@cache
def stored_beliefs():
    answers = Locator(stored_model()).locate(stored_frames(), beliefs=True)
    return [answer.belief for answer in answers if answer.belief]


def unheard(_note):
    pass


def samples(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(SAMPLES.glob(pattern))]


def check_frames(frames):
    """Whatever was accepted can be written, and is accepted again."""
    for frame in frames:
        [again] = MessageDecoder("fuzz").decode(encode_frame(frame))
        assert again.frame.readings == frame.readings
        assert again.frame.device == frame.device
    write_numbered_table(frames, io.BytesIO())


def check_answers(model, frames):
    for message, _ in Locator(model).locate(frames, beliefs=True):
        if isinstance(message, Position):
            values = msgspec.structs.astuple(message)
            assert all(math.isfinite(value) for value in values if isinstance(value, float)), message


def check_message(data, _scratch):
    try:
        uplinks = MessageDecoder("fuzz", [BOX]).decode(data, f"lora/{BOX}/up")
    except InputError:
        return
    merger = Merger()
    merged = [each for uplink in uplinks * 2 for each in merger.add(uplink, 0.0)] + merger.due(float("inf"))
    frames = [each.frame for each in merged if each.frame]
    check_frames(frames)
    check_answers(stored_model(), frames)


def message_seeds():
    events = RECORDING.read_bytes().splitlines()[1:20]
    payloads = [msgspec.json.decode(event, type=dict[str, msgspec.Raw]).get("payload") for event in events]
    return [
        *(msgspec.json.decode(payload, type=bytes) for payload in payloads if payload),
        *map(encode_frame, stored_frames()),
        *samples("*/*.json", "*/*.pb"),
    ]


def check_serial(data, _scratch):
    def decoded(chunks):
        decoder = SerialDecoder("port")
        items = [item for chunk in chunks for item in decoder.feed(chunk)] + decoder.finish()
        return [item.frame for item in items if not isinstance(item, InputError)]

    chunks = [data[start : start + 61] for start in range(0, len(data), 61)]
    frames = decoded([data])
    assert frames == decoded(chunks), "the chunking matters"
    check_frames(frames)
    poller = Poller(1.0)
    for second, chunk in enumerate(chunks):
        poller.poll(second)
        poller.feed(chunk, second)


def serial_seeds():
    logs = samples("*/*.bin", "mdot-at/*", "*/*.log")
    parts = [log[start : start + 500] for log in logs for start in range(0, 5000, 500)]  # short runs are fast
    return [DOT_LOG, encode_frame(stored_frames()[0]) + b"\n", *parts]


def check_file(data, scratch):
    scratch.write_bytes(data)
    try:
        frames = list(read_frames(scratch, ReadOptions(), unheard))
    except InputError:
        return
    check_frames(frames)


def file_seeds():
    workbook, sheet, exported = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for line in TABLES[0].splitlines():
        workbook.active.append(line.split(","))
    workbook.save(sheet)
    write_numbered_table(stored_frames()[:2], exported)
    frames = [encode_frame(frame) for frame in stored_frames()[:2]]
    return [
        *(table.encode() for table in TABLES),
        *(gzip.compress(TABLES[0].encode()), sheet.getvalue(), exported.getvalue(), DOT_LOG),
        *(b"\n".join(frames), b"[%b]" % b",\n".join(frames), b"radiofix/frames " + frames[0]),
        b"\n".join(RECORDING.read_bytes().splitlines()[:3]),
        *samples("wigle/*", "geolocate/*", "*/*.pb"),
    ]


def check_zones(data, scratch):
    scratch.write_bytes(data)
    try:
        zones = Zones.on_site(read_drawing(scratch, unheard), stored_model(), unheard)
    except InputError:
        return
    assert all(0 <= share <= 1 for chances in zones.chances(stored_beliefs()) for share in chances.values())


def zone_seeds():
    [(fix, *_)] = Locator(stored_model()).locate(stored_frames()[:1])
    x, y = (fix.x, fix.y) if fix.latitude is None else (fix.longitude, fix.latitude)
    step = 5 if fix.latitude is None else 0.001
    ring = [[x - step, y - step], [x + step, y - step], [x, y + step], [x - step, y - step]]
    point, polygon = {"type": "Point", "coordinates": [x, y]}, {"type": "Polygon", "coordinates": [ring]}
    parts = {"type": "MultiPolygon", "coordinates": [[ring, ring[::-1]]]}
    for geometry in (point, polygon, {"type": "GeometryCollection", "geometries": [point, parts]}):
        feature = {"properties": {"name": "gate", "radius": 20, "floor": None}, "geometry": geometry}
        for crs in ("CRS84", "EPSG:3857"):
            yield json.dumps({"features": [feature], "crs": {"properties": {"name": crs}}}).encode()


@cache
def stored_parts():
    """The flatbuffer, and the members of the zip."""
    data = stored_model().data
    archive = zipfile.ZipFile(io.BytesIO(data))
    return data[: archive.infolist()[0].header_offset], {n: archive.read(n) for n in archive.namelist()}


def check_model(data, _scratch):
    """The input is the whole zip or only its manifest, and gets a checksum that matches."""
    flatbuffer, members = stored_parts()
    file = io.BytesIO(flatbuffer + data if data.startswith(b"PK") else flatbuffer)
    if not data.startswith(b"PK"):
        with zipfile.ZipFile(file, "a") as archive:
            for name, content in (members | {MANIFEST: data}).items():
                archive.writestr(name, content)
            archive.comment = bytes(64)
    body = file.getvalue()[:-64]
    with suppress(ModelError):
        model = Model(body + hashlib.sha256(body).hexdigest().encode(), "fuzz")
        self_test(model, "fuzz")
        check_answers(model, stored_frames())


def model_seeds():
    flatbuffer, members = stored_parts()
    return [members[MANIFEST], stored_model().data[len(flatbuffer) :]]


TARGETS = {
    "messages": (check_message, message_seeds),
    "serial": (check_serial, serial_seeds),
    "files": (check_file, file_seeds),
    "zones": (check_zones, zone_seeds),
    "model": (check_model, model_seeds),
}
