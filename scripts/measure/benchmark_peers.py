"""The benchmark's peers: what a user would write with paho alone, and with scikit-learn.

python benchmark_peers.py PORT                 publishes each uplink again, unread
python benchmark_peers.py PORT SURVEY.jsonl    locates each with a distance-weighted kNN
"""

import json
import os
import socket
import sys
from pathlib import Path

from paho.mqtt.client import CallbackAPIVersion, Client


def echo(message):
    return message.topic.split("/")[3], message.payload


def fit_knn(survey):
    os.environ["OMP_NUM_THREADS"] = "1"  # for one frame at a time, more threads only wait for each other
    import numpy as np
    from sklearn.neighbors import KNeighborsRegressor

    frames = [frame for frame in map(json.loads, survey.read_text().splitlines()) if "truth" in frame]
    readings = [reading for frame in frames for reading in frame["readings"]]
    columns = {name: column for column, name in enumerate({reading["receiver"] for reading in readings})}
    floor = min(reading["rssi"] for reading in readings) - 1
    axes = ("latitude", "longitude") if "latitude" in frames[0]["truth"] else ("x", "y")

    def levels(heard, name_key):
        row = np.zeros(len(columns), np.float32)
        for reading in heard:
            if reading[name_key] in columns:
                row[columns[reading[name_key]]] = reading["rssi"] - floor
        return row

    knn = KNeighborsRegressor(5, weights="distance").fit(
        np.array([levels(frame["readings"], "receiver") for frame in frames]),
        np.array([[frame["truth"][axis] for axis in axes] for frame in frames]),
    )

    def locate(message):
        event = json.loads(message.payload)
        device = event["deviceInfo"]["devEui"]
        place = knn.predict(levels(event["rxInfo"], "gatewayId")[None])[0].tolist()
        return device, json.dumps(
            {"device": device, "time": event["time"], **dict(zip(axes, place, strict=True))}
        )

    return locate


def main(port, survey=None):
    answer = fit_knn(Path(survey)) if survey else echo

    def on_message(client, _userdata, message):
        device, payload = answer(message)
        client.publish(f"radiofix/devices/{device}/position", payload, 1, retain=True)

    client = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages = 0  # at paho's 20, answers would queue up behind the uplinks
    client.on_connect = lambda *_: client.subscribe("application/+/device/+/event/up", 1)
    client.on_subscribe = lambda *_: client.publish("radiofix/services/peer/status", '{"state": "online"}')
    client.on_message = on_message
    client.connect("127.0.0.1", int(port))
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.loop_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
