import base64
import contextlib
import copy
import json
import struct
import sys

import pytest
from chirpstack_api.gw.gw_pb2 import UplinkFrame
from chirpstack_api.integration.integration_pb2 import UplinkEvent
from google.protobuf.json_format import ParseDict
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from radiofix_edge.messages.decoder import GATEWAY_TOPICS, UPLINK_TOPICS, MessageDecoder
from radiofix_edge.messages.frame_json import encode_frame


def b64(data):
    return base64.b64encode(bytes.fromhex(data) if isinstance(data, str) else data).decode()


DEVICE, GATEWAY, ADDRESS = "0080000000aa0001", "00800000a0bb0002", "26011f5a"
DASHED_DEVICE, DASHED_GATEWAY = (bytes.fromhex(eui).hex("-") for eui in (DEVICE, GATEWAY))
TIME, SECONDS = "2027-01-13T10:00:00.250Z", 1799834400.25
HEADER = "405a1f0126000900"  # unconfirmed uplink 9 from ADDRESS
RADIO_FRAME = b64(HEADER + "01aabb11223344")
HEARD = (Reading(GATEWAY, -97, 4.2, "lora"),)

RXPK = {
    "tmst": 5,
    "time": TIME,
    "freq": 868.1,
    "datr": "SF9BW125",
    "rssi": -97,
    "lsnr": 4.2,
    "data": RADIO_FRAME,
}
CONDUIT = RXPK | {"deveui": DASHED_DEVICE, "gweui": DASHED_GATEWAY, "mhdr": HEADER, "seqn": 9, "data": "AQI="}
V4_RX = {"gatewayId": GATEWAY, "rssi": -97, "snr": 4.2, "gwTime": TIME}
V4_TX = {"frequency": 868100000, "modulation": {"lora": {"spreadingFactor": 9}}}
V4 = {"deviceInfo": {"devEui": DEVICE}, "devAddr": ADDRESS, "time": TIME, "fCnt": 9, "data": "AQI="}
V4 |= {"rxInfo": [V4_RX], "txInfo": V4_TX, "object": {"readings": 3}}
V4_GATEWAY = {"phyPayload": RADIO_FRAME, "rxInfo": V4_RX, "txInfo": V4_TX}
V3_RX = {"gatewayID": b64(GATEWAY), "rssi": -97, "loRaSNR": 4.2, "time": TIME}
V3_TX = {"frequency": 868100000, "loRaModulationInfo": {"spreadingFactor": 9}}
V3 = {"devEUI": b64(DEVICE), "devAddr": b64(ADDRESS), "fCnt": 9, "rxInfo": [V3_RX], "txInfo": V3_TX}
V3 |= {"objectJSON": "", "data": "AQI="}
TTS = {
    "end_device_ids": {"device_id": "tag", "dev_eui": DEVICE.upper(), "dev_addr": ADDRESS.upper()},
    "received_at": TIME,
    "uplink_message": {
        "f_cnt": 9,
        "frm_payload": "AQI=",
        "rx_metadata": [
            {"gateway_ids": {"gateway_id": "roof", "eui": GATEWAY.upper()}, "rssi": -97, "snr": 4.2}
        ],
        "settings": {"frequency": "868100000", "data_rate": {"lora": {"spreading_factor": 9}}},
        "locations": {"user": {"latitude": 3.0, "longitude": 4.0, "source": "SOURCE_REGISTRY"}},
    },
}
SCAN = {
    "wifiAccessPoints": [
        {"macAddress": "AA-BB-CC-00-11-22", "signalStrength": -60, "ssid": "shop"},
        {"macAddress": "aa:bb:cc:00:11:33", "signalStrength": -60, "ssid": "home_nomap"},
        {"macAddress": "aa:bb:cc:00:11:44", "signalStrength": -60, "ssid": ""},
    ],
    "cellTowers": [
        {
            "mobileCountryCode": 206,
            "mobileNetworkCode": 1,
            "locationAreaCode": 7,
            "cellId": cell,
            "signalStrength": -90,
        }
        for cell in (55, 2**31 - 1)
    ],
}
V4_PROTOBUF = ParseDict(V4, UplinkEvent()).SerializeToString()
FROM_SERVERS = {
    "conduit": CONDUIT,
    "conduit hex": CONDUIT | {"data": "0102", "data-format": "hexadecimal"},
    "conduit array": [CONDUIT],
    "node-red": CONDUIT | {"deveui": None, "eui": DASHED_DEVICE, "data": None, "payload": [1, 2]},
    "node-red buffer": CONDUIT | {"data": None, "payload": {"type": "Buffer", "data": [1, 2]}},
    "v3": V3,
    "v3 hex": V3 | {"devEUI": DEVICE, "rxInfo": [V3_RX | {"gatewayID": GATEWAY}]},
    "v4": V4,
    "v4 protobuf": V4_PROTOBUF,
    "tts": TTS,
    "tts storage": {"result": TTS},
}
FROM_GATEWAYS = {
    "v4": V4_GATEWAY,
    "v4 protobuf": ParseDict(V4_GATEWAY, UplinkFrame()).SerializeToString(),
    "v3": {"phyPayload": RADIO_FRAME, "rxInfo": V3_RX, "txInfo": V3_TX},
    "push data": b"\x02\n\n\x00" + bytes.fromhex(GATEWAY) + json.dumps({"rxpk": [RXPK]}).encode(),
    "packet_recv": RXPK | {"gweui": DASHED_GATEWAY},
}
ALL = [*FROM_SERVERS.values(), *FROM_GATEWAYS.values(), SCAN, {"items": [SCAN]}, {"rxpk": [RXPK]}]
ALL += [json.loads(encode_frame(Frame(HEARD, DEVICE, SECONDS, 9, 9, Truth(x=1, y=2))))]
ALL += [V4 | {"object": {"gps_1": {"latitude": 5, "longitude": 6, "hdop": 1, "fix": True}}}]


def encoded(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def decode(message, topic=None, boxes=()):
    return MessageDecoder("shed", boxes).decode(encoded(message), topic)


def frame_of(message, topic=None, boxes=()):
    (uplink,) = decode(message, topic, boxes)
    return uplink.frame


@pytest.mark.parametrize("name", FROM_SERVERS)
def test_every_server_gives_the_same_frame(name):
    (uplink,) = decode(FROM_SERVERS[name])
    adr = None if name.startswith(("v3", "tts")) else False
    assert uplink.frame == Frame(HEARD, DEVICE, SECONDS, 9, 9, adr=adr, name="tag" if "tts" in name else None)
    assert (uplink.packet.address, uplink.packet.frequency) == (ADDRESS, 868100000)
    assert uplink.packet.content == b"\1\2"
    assert uplink.complete == name.startswith(("v", "tts"))
    assert not uplink.overheard


@pytest.mark.parametrize(
    ("given", "name"), [(" trailer 17 ", "trailer 17"), (17, None), (DEVICE.upper(), None)]
)
def test_a_servers_name_for_the_device_is_kept_and_a_bad_one_costs_nothing(given, name):
    event = {
        "deviceInfo": {"devEui": DEVICE, "deviceName": given},
        "rxInfo": [{"gatewayId": "a", "rssi": -90}],
    }
    assert decode(event)[0].frame.name == name


@pytest.mark.parametrize("name", FROM_GATEWAYS)
def test_every_gateway_gives_the_same_frame(name):
    (uplink,) = decode(FROM_GATEWAYS[name])
    assert uplink.frame == Frame(HEARD, ADDRESS, SECONDS, 9, 9, adr=False)
    assert uplink.overheard
    assert not uplink.complete


@pytest.mark.parametrize(
    ("location", "place"),
    [
        ({"latitude": 51.5, "longitude": 4.25}, (51.5, 4.25)),
        ({}, (None, None)),
        ({"latitude": 95, "longitude": 4}, (None, None)),
    ],
)
def test_a_gateways_place_is_kept_where_it_was_set(location, place):
    v4, tts = V4 | {"rxInfo": [V4_RX | {"location": location}]}, copy.deepcopy(TTS)
    tts["uplink_message"]["rx_metadata"][0]["location"] = location
    v3 = V3 | {"rxInfo": [V3_RX | {"location": location}]}
    for message in (v4, ParseDict(v4, UplinkEvent()).SerializeToString(), v3, tts):
        frame = frame_of(message)
        assert (frame.readings[0].latitude, frame.readings[0].longitude) == place
        assert frame_of(encode_frame(frame)) == frame


def test_the_adr_bit_is_read():
    header = "405a1f0126800900"
    raw = V4_GATEWAY | {"phyPayload": b64(header + "01aabb11223344")}
    for message in (V4 | {"adr": True}, V3 | {"adr": True}, CONDUIT | {"mhdr": header}, raw):
        assert frame_of(message).adr is True


def test_old_conduit_firmware_is_named_by_topic_and_source():
    old = {"rssi": -97, "lsnr": "4.2", "freq": "868.1", "seqn": 9, "mhdr": HEADER, "timestamp": TIME}
    expected = Frame((Reading("shed", -97, 4.2, "lora"),), DEVICE, SECONDS, 9, adr=False)
    assert frame_of(old, f"bridge/lora/{DASHED_GATEWAY}/{DASHED_DEVICE}/up") == expected
    assert frame_of(old).device == ADDRESS
    assert frame_of(CONDUIT, f"lora/{DASHED_GATEWAY}/up").device == DEVICE


@pytest.mark.parametrize(("fcnt", "seqn", "counter"), [(65545, 9, 65545), (9, 65545, 65545), (22, 9, 9)])
def test_conduit_counter(fcnt, seqn, counter):
    assert frame_of(CONDUIT | {"fcnt": fcnt, "seqn": seqn}).counter == counter


@pytest.mark.parametrize(
    ("extra", "middle"),
    [
        ({}, f"{DASHED_DEVICE}/{DASHED_GATEWAY}"),
        ({"gweui": GATEWAY}, f"{DASHED_GATEWAY}/{DASHED_DEVICE}"),
        ({"deveui": DEVICE}, f"{DASHED_GATEWAY}/{DASHED_DEVICE}"),
        ({"gweui": GATEWAY}, DASHED_DEVICE),
    ],
)
def test_packet_recv_finds_the_gateway_in_body_or_topic(extra, middle):
    assert frame_of(RXPK | extra, f"lora/{middle}/packet_recv") == Frame(
        HEARD, DEVICE, SECONDS, 9, 9, adr=False
    )


def test_best_antenna_is_kept_and_anonymous_or_impossible_levels_are_not():
    receptions = [
        V4_RX | {"rssi": -110},
        V4_RX,
        {"rssi": -50},
        {"gatewayId": "faulty", "rssi": 42},
        {"gatewayId": "silent"},
        {"gatewayId": "zero", "rssi": -80},
    ]
    assert frame_of(V4 | {"rxInfo": receptions}).readings == (*HEARD, Reading("zero", -80, 0, "lora"))


def test_packet_broker_gateways_need_an_identity_of_their_own():
    message = copy.deepcopy(TTS)
    broker = {"gateway_ids": {"gateway_id": "packetbroker"}, "rssi": -99}
    message["uplink_message"]["rx_metadata"] += [
        broker,
        broker | {"packet_broker": {"forwarder_gateway_eui": GATEWAY}},
        broker | {"packet_broker": {"forwarder_gateway_id": "mast"}},
    ]
    assert frame_of(message).readings == (*HEARD, Reading("mast", -99, 0, "lora"))


def test_the_servers_clock_is_preferred_and_an_unset_one_ignored():
    assert (
        frame_of(V4 | {"time": "2026-01-01T00:00:00Z", "rxInfo": [V4_RX | {"nsTime": TIME}]}).time == SECONDS
    )
    assert frame_of(CONDUIT | {"time": "1970-01-01T00:04:00Z"}).time is None


def test_scans_leave_out_private_networks_and_unknown_cells():
    heard = (Reading("aabbcc001122", -60, None, "wifi"), Reading("206-1-7-55", -90, None, "cell"))
    assert frame_of(SCAN) == Frame(heard)
    place = {"latitude": 51.2, "longitude": 4.4}
    positions = [place, place | {"source": "fused"}, place | {"accuracy": 900}]
    uplinks = decode(
        {"items": [SCAN | {"timestamp": SECONDS * 1000, "position": each} for each in positions]}
    )
    assert [each.frame for each in uplinks] == [
        Frame(heard, time=SECONDS, truth=truth) for truth in (Truth(51.2, 4.4), None, None)
    ]


@pytest.mark.parametrize(
    ("message", "topic"),
    [
        (b"", "lora/x/clear"),
        (["a", "b"], "lorawan/x/y/moved"),
        ({"deveui": DASHED_DEVICE, "gweui": DASHED_GATEWAY}, None),
        ({"deviceInfo": {"devEui": DEVICE}, "devAddr": ADDRESS}, None),
        (V3 | {"fCnt": None}, None),
        (V3, f"application/1/device/{DEVICE}/event/join"),
        ({"end_device_ids": {"device_id": "tag"}, "join_accept": {}}, None),
        (TTS | {"simulated": True}, None),
        ({"stat": {"rxnb": 2}}, None),
        (
            {"rxpk": [RXPK | {"stat": -1}, RXPK | {"data": b64("60" + HEADER * 2)}, RXPK | {"data": "é"}]},
            None,
        ),
        (V4_GATEWAY | {"rxInfo": V4_RX | {"crcStatus": "BAD_CRC"}}, None),
    ],
)
def test_what_is_no_measurement(message, topic):
    assert decode(message, topic) == []


@pytest.mark.parametrize(
    ("decoded", "is_truth"),
    [
        ({"latitude": 51.2, "longitude": 4.4, "hdop": 1.1, "sats": 7}, True),
        ({"Lat": "51.2", "Lng": "4.4"}, True),
        ({"gps_lat": 51.2, "gps_lon": 4.4}, True),
        ({"gps_3": {"latitude": 51.2, "longitude": 4.4}}, True),
        ({"gpsLocation": {"1": {"latitude": 51.2, "longitude": 4.4}}}, True),
        ({"latitude": 0, "longitude": 0}, False),
        ({"latitude": 512, "longitude": 4.4}, False),
        ({"latitude": "NaN", "longitude": 4.4}, False),
        ({"latitude": True, "longitude": True}, False),
        ({"latitude": 51.2, "longitude": 4.4, "HDOP": 9.9}, False),
        ({"latitude": 51.2, "longitude": 4.4, "gps_fix": False}, False),
        ({"latitude": 51.2, "longitude": 4.4, "satellites": 0}, False),
        ({"hdop": 20, "position": {"lat": 51.2, "lon": 4.4}}, False),
        ({"gateway": {"latitude": 51.2, "longitude": 4.4}}, False),
    ],
)
def test_truth_from_decoded_payloads(decoded, is_truth):
    messages = [
        V4 | {"object": decoded},
        ParseDict(V4 | {"object": decoded}, UplinkEvent()).SerializeToString(),
        V3 | {"objectJSON": json.dumps(decoded)},
        TTS | {"uplink_message": TTS["uplink_message"] | {"decoded_payload": decoded}},
    ]
    assert {frame_of(message).truth for message in messages} == {Truth(51.2, 4.4) if is_truth else None}


def survey_gps(latitude, longitude):
    return struct.pack(">xbxii", 20, int(latitude / 90 * 2**31), int(longitude / 180 * 2**31))


def test_box_payloads_are_read_only_for_declared_boxes():
    message = CONDUIT | {"data": b64(survey_gps(45, -22.5) + bytes(3))}
    assert frame_of(message, boxes=[DASHED_DEVICE.upper()]).truth == Truth(45, -22.5)
    assert frame_of(message, boxes=[GATEWAY]).truth is None


@pytest.mark.parametrize("place", [(0, 0), (51.5, 0.12)])
def test_a_box_without_a_fix_or_a_sure_hemisphere_gives_no_truth(place):
    assert frame_of(V4 | {"data": b64(survey_gps(*place))}, boxes=[DEVICE]).truth is None


def test_box_survey_payload():
    payload = "1d 1a00020a0e 1bffa6fd 1973 15de1e0000 1600120f0000 1d"
    frame = frame_of(V3 | {"data": b64(payload)}, boxes=[DEVICE])
    assert frame.truth == Truth(-34.5, 18.25)
    assert frame.readings == (*HEARD, Reading("downlink", -90, -3, "lora"))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b" " * (MAX_MESSAGE_BYTES + 1), "split it"),
        (b'{"a":' + b"[" * 100_000, "nested"),
        (b'{"readings": [{"receiver": "\xff", "rssi": -1}]}', "UTF-8"),
        (b"\n{broken", "give one whole JSON message"),
        (V4_PROTOBUF[:-3], "protobuf"),
        ([[CONDUIT]], "array inside"),
        ({"temperature": 3}, "'temperature'"),
        (CONDUIT | {"rssi": 97}, "rssi 97"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_messages_name_the_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode(message)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(MAX_NESTING - 2, MAX_NESTING + 2), st.lists(st.text('[]{}"\\a'), min_size=1))
def test_the_nesting_limit_is_exact_whatever_the_strings_hold(depth, texts):
    value = texts
    for level in range(depth - 2):
        value = {texts[level % len(texts)]: value} if level % 2 else [*texts, value]
    message = json.dumps(CONDUIT | {"flat": [{}] * 200, "extra": value}).encode()
    if depth > MAX_NESTING:
        with pytest.raises(InputError, match="nested over 100 levels"):
            decode(message)
    else:
        assert decode(message)


def test_protobuf_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.delitem(sys.modules, "radiofix_edge.messages.chirpstack_protobuf", raising=False)
    monkeypatch.delattr("radiofix_edge.messages.chirpstack_protobuf", raising=False)
    monkeypatch.setitem(sys.modules, "chirpstack_api.gw.gw_pb2", None)
    with pytest.raises(InputError, match="'protobuf' extra"):
        decode(V4_PROTOBUF)


@pytest.mark.parametrize("subscription", UPLINK_TOPICS + GATEWAY_TOPICS)
def test_each_topic_is_delivered_once_and_decoded(subscription):
    topic = subscription.replace("+", DEVICE)
    assert sum(topic_matches_sub(each, topic) for each in UPLINK_TOPICS + GATEWAY_TOPICS) == 1
    assert frame_of(V4, topic).device == DEVICE


def assert_frames_or_refusal(message):
    """Whatever is accepted must also be fit to write out and read again."""
    uplinks = []
    with contextlib.suppress(InputError):
        uplinks = decode(message, boxes=[DEVICE])
    for uplink in uplinks:
        assert frame_of(encode_frame(uplink.frame)).readings == uplink.frame.readings


def with_each_value_replaced(node, value):
    yield value
    if isinstance(node, dict):
        for key, child in node.items():
            yield from (node | {key: each} for each in with_each_value_replaced(child, value))
    elif isinstance(node, list):
        yield from ([each, *node[1:]] for each in with_each_value_replaced(node[0], value))


@pytest.mark.parametrize(
    "value",
    [None, True, -1, 10**30, 10**400, 1e308, "", "nan", "-inf", "\ud800", "é\n", "HQ==", [], [[]], {}],
    ids=type,
)
def test_no_value_in_any_field_raises_anything_else(value):
    for message in ALL:
        for changed in with_each_value_replaced(message, value):
            assert_frames_or_refusal(changed)


@settings(derandomize=True, deadline=None, max_examples=1000)
@given(
    st.sampled_from([b"", *map(encoded, ALL)]), st.integers(0, 600), st.integers(0, 4), st.binary(max_size=8)
)
def test_no_damage_raises_anything_else(message, place, removed, inserted):
    place %= len(message) + 1
    assert_frames_or_refusal(message[:place] + inserted + message[place + removed :])
