"""Uplinks that the simulated yard's model can locate, and judging answers against the truth."""

import base64
import json
import struct
from collections import Counter, defaultdict, deque
from pathlib import Path

import numpy as np

from radiofix_edge.frame import UNKNOWN_DEVICE
from radiofix_edge.names import name_key
from radiofix_edge.site import great_circle

RECORDINGS = Path(__file__).parent.parent / "recordings"


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


READINGS = next(
    frame["readings"][:3]
    for frame in read_lines(RECORDINGS / "yard.truth.jsonl")
    if len(frame["readings"]) >= 3
)


def frame(counter, device="tag", **fields):
    return {"device": device, "counter": counter, "readings": READINGS, **fields}


def lines(frames):
    return b"".join(json.dumps(each).encode() + b"\n" for each in frames)


def counters(answers):
    return [answer["counter"] for answer in answers]


def radio_frame(address, counter):
    """An unconfirmed LoRaWAN uplink, in base64."""
    return base64.b64encode(struct.pack("<BIBH", 0x40, address, 0, counter) + b"\x01payload-mic!").decode()


def conduit_copies(counter, device="02cc0000000000aa"):
    """One `up` body from each of three Conduits."""
    return [
        {
            "deveui": bytes.fromhex(device).hex("-"),
            "gweui": bytes.fromhex(heard["receiver"]).hex("-"),
            "rssi": int(heard["rssi"]),
            "lsnr": heard["snr"],
            "datr": "SF7BW125",
            "tmst": counter * 5_000_000 % 2**32,
            "seqn": counter,
            "fcnt": counter,
        }
        for heard in READINGS
    ]


def paired(answers, frames):
    """Each frame with its one answer. Frames of one device and counter keep their order."""
    waiting = defaultdict(deque)
    for answer in answers:
        waiting[frame_key(answer)].append(answer)
    counts = Counter(map(frame_key, frames))
    counts.subtract(map(frame_key, answers))
    wrong = {key: -count for key, count in counts.items() if count}
    assert not wrong, f"answers too many or too few, by device and counter: {list(wrong.items())[:5]}"
    return [(each, waiting[frame_key(each)].popleft()) for each in frames]


def frame_key(message):
    return name_key(message.get("device") or UNKNOWN_DEVICE), message.get("counter")


def errors(answers, frames):
    """Metres from each position to its frame's truth, where it has one."""
    metres = np.array([distance(answer, each.get("truth")) for each, answer in paired(answers, frames)])
    return metres[~np.isnan(metres)]


def distance(answer, truth):
    """On the plan. NaN unless both have a place, in the same units."""
    places = answer, truth or {}
    if all("x" in place for place in places):
        return np.hypot(answer["x"] - truth["x"], answer["y"] - truth["y"])
    if all("latitude" in place for place in places):
        return great_circle(*([place["latitude"], place["longitude"]] for place in places))
    return np.nan
