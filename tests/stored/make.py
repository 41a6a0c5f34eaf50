"""How the files in `release-1` were written. They stand for users' files, so never write them again.

Run with the Python of an install of commit 88316fe, from that checkout: python make.py FOLDER
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, "")

from hil_tests.harness.models import variant
from hil_tests.harness.postgres import Postgres
from hil_tests.harness.processes import radiofix
from hil_tests.harness.rig import Rig
from hil_tests.harness.traffic import lines, read_lines

MODEL, FRAMES = (
    Path("edge/tests/stored", f"model-1.{ending}").resolve() for ending in ("tflite", "frames.jsonl")
)
RING = [[-50, -50], [80, -50], [80, 80], [-50, 80], [-50, -50]]
ZONE = {
    "type": "Feature",
    "properties": {"name": "hall"},
    "geometry": {"type": "Polygon", "coordinates": [RING]},
}
COPY = {
    "deveui": "02-cc-00-00-00-00-00-aa",
    "gweui": "02-aa-00-00-00-00-00-01",
    "rssi": -70,
    "lsnr": 9,
    "seqn": 5,
}


def write_stores(rig, out):
    radiofix("models", "publish", MODEL, "--dir", out / "models", "--note", "first")
    radiofix("models", "publish", variant(MODEL, rig.folder / "second.tflite"), "--dir", out / "models")
    radiofix("survey", "import", FRAMES, "--db", out / "survey.db")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        url = server.new_database()
        radiofix("survey", "import", FRAMES, "--db", url)
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", url], text=True)
        server.stop()
    kept = (
        line
        for line in dump.splitlines()
        if line and not line.startswith(("--", "\\", "SET ", "SELECT pg_catalog.set_c"))
    )
    (out / "survey.sql").write_text("\n".join(kept) + "\n")


def write_recording(rig, out, frames):
    broker, port = rig.broker(), rig.plug()
    recorder = rig.command(
        "record", "-o", out / "recording.jsonl", "--mqtt", broker.url, "--serial", port.path
    )
    recorder.wait_for_log("connected")
    rig.observer(broker.url).send(frames[:20])
    time.sleep(1)
    port.write(lines(frames[20:]))
    time.sleep(1)
    recorder.stop()
    text = (out / "recording.jsonl").read_text()
    (out / "recording.jsonl").write_text(text.replace(str(port.path), "tty"))


def write_state(rig, out, frames):
    """Killed with something in each queue: parked uplinks, answers, events and survey frames."""
    broker, port, db = rig.broker(), rig.plug("other"), rig.folder / "locked.db"
    (out / "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [ZONE]}))
    flags = "--mqtt", broker.url, "--serial", port.path, "--zones", out / "zones.geojson", "--db", db
    service = rig.service(*flags, "--state", out / "state", "--merge-window", 30)
    with closing(sqlite3.connect(db)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        rig.observer(broker.url).send([COPY | {"seqn": n, "tmst": n} for n in range(10)], "lora/tag/up")
        time.sleep(1)
        broker.kill()
        service.wait_for_log("no connection", 3)
        port.write(lines(frames))
        time.sleep(4)
        service.kill()
    for kept_model in (out / "state").glob("*.tflite"):  # it is named after a path of this machine
        kept_model.unlink()


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir()
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), MODEL) as rig:
        write_stores(rig, out)
        write_recording(rig, out, read_lines(FRAMES))
        write_state(rig, out, read_lines(FRAMES))
