import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.limits import MAX_MESSAGE_BYTES
from radiofix_edge.mdot.box import SURVEY_HEADER, SurveyDownload
from radiofix_edge.mdot.poller import Poller
from radiofix_edge.mdot.stream import SerialDecoder


def reply(command, *lines, status="OK"):
    return (f"{command}\r\r\n" + "".join(f"{line}\r\n" for line in lines) + f"\r\n{status}\r\n").encode()


DI = reply("AT+DI", "00-80-00-00-00-aa-00-01")
PING, NLC = reply("AT+PING", "-88,3.5"), reply("AT+NLC", "12,1")
RSSI, SNR = reply("AT+RSSI", "-71, -90, -60, -75"), reply("AT+SNR", "-2.5, -4.0, 9.0, 3.1")
FAILED = reply("AT+PING", "Ping failed", status="ERROR")
LOG = b"[INFO] RxDone 12 bytes RSSI: -64 dB SNR: 55 cB\n[INFO] Packet for 26011f5a\n"
LOG += b"\xfd[INFO] Packet RSSI: -64 dB SNR: 55 cB\n"
ROW = b"L4,S,7,33 30 0.000 S,18 15 0.000 E,20,10:00:00 01/13/2027,1,9,104,-3.5,9,14\r\n"
LINK_CHECK = b"[INFO] sending link check DR0 14\r\n[INFO] Packet RSSI: -104 dB SNR: -35 cB\r\n"
LINK_CHECK += b"[INFO] link check successful\tMargin 9\tRSSI -104 dBm\tSNR -3.500\r\n"
JSON = json.dumps({"device": "tag", "readings": [{"receiver": "roof", "rssi": -80}]}).encode() + b"\n"


def decode(*chunks, device=None):
    decoder = SerialDecoder("port", device)
    results = [result for chunk in chunks for result in decoder.feed(chunk)] + decoder.finish()
    return [str(result) if isinstance(result, InputError) else result.frame for result in results]


def levels(*chunks):
    return [{each.receiver: (each.rssi, each.snr) for each in frame.readings} for frame in decode(*chunks)]


BOTH = {"ping": (-88, 3.5), "downlink": (-71, -2.5)}
DOWNLINK = {"downlink": (-71, -2.5)}


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([PING, RSSI, SNR], [BOTH]),
        ([PING, SNR, RSSI], [BOTH]),
        ([PING, PING], [{"ping": (-88, 3.5)}] * 2),
        ([NLC, RSSI, SNR, NLC, RSSI, SNR], [DOWNLINK] * 2),
        ([RSSI, SNR, RSSI, SNR], [DOWNLINK]),
        ([FAILED, RSSI, SNR], []),
        ([reply("AT+SEND=hi"), RSSI, SNR], []),
        ([FAILED, reply("AT+SEND=hi", "6f6b"), RSSI, SNR], [DOWNLINK]),
        ([FAILED, b"RECV\r\n", RSSI, SNR], [DOWNLINK]),
        ([FAILED, RSSI, SNR, reply("AT+RSSI", "-72, -90, -60, -75")], [{"downlink": (-72, None)}]),
        ([reply("at+rsx\b \bsi?", "-71, -90, -60, -75"), SNR], [DOWNLINK]),
        (
            [reply("AT+RSSI", "Joining network... Network Joined", "OK", "-71, -90, -60, -75"), SNR],
            [DOWNLINK],
        ),
        ([reply("AT+RSSI", "No data", status="ERROR")], []),
        ([reply("AT+RSSI", "32767, 0, 0, 0"), NLC, reply("AT+RSSI", "0, 0, 0, 0")], []),
        ([b"-71, -90, -60, -75\r\n\r\nOK\r\n"], []),
        ([reply('AT+SEND={"a": 1}')], []),
        ([LOG], [{"downlink": (-64, 5.5)}]),
        ([LINK_CHECK, LINK_CHECK, b"\t" + ROW], [{"downlink": (-104, -3.5)}] * 2),
        ([b"L5,F,0,,,,,,,,,3,2\r\n"], []),
    ],
)
def test_each_level_is_reported_once_and_never_stale(chunks, expected):
    assert levels(*chunks) == expected


def test_a_whole_exchange_comes_at_once_and_half_of_one_when_the_port_is_idle():
    decoder = SerialDecoder("port")
    assert len(decoder.feed(PING + RSSI + SNR)) == 1
    assert decoder.feed(NLC + RSSI) == []
    (uplink,) = decoder.idle()
    assert uplink.frame.readings == (Reading("downlink", -71, None, "lora"),)
    assert uplink.from_dot


def test_whose_level_it_is():
    assert decode(PING)[0].device == "port"
    assert decode(LOG)[0].device == "26011f5a"
    assert decode(DI, LOG)[0].device == "0080000000aa0001"
    assert decode(DI, LOG, device="cart")[0].device == "cart"
    assert decode(JSON, device="cart")[0].device == "tag"


def test_unplugging_forgets_the_dot():
    decoder = SerialDecoder("port")
    decoder.feed(DI)
    assert decoder.device == "0080000000aa0001"
    decoder.finish()
    assert decoder.device is None


def test_survey_row():
    reading = Reading("downlink", -104, -3.5, "lora")
    assert decode(SURVEY_HEADER + b"\r\n" + ROW) == [
        Frame((reading,), "port", 1799834400, None, 9, Truth(-33.5, 18.25))
    ]
    assert decode(ROW.replace(b"18 15", b"0 15"))[0].truth is None


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (ROW[:30], "columns"),
        (ROW.replace(b" S,", b" W,"), "N or S"),
        (JSON[:25], "JSON"),
        (bytes(range(128, 200)), "baud rate"),
        (b"x" * 2 * MAX_MESSAGE_BYTES, "line break"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_costs_one_rejection_and_no_more(damage, cause):
    rejection, frame = decode(damage, b"\n\xff\0" + JSON.strip())
    assert cause in rejection
    assert frame.device == "tag"


pieces = st.sampled_from([DI, PING, NLC, RSSI, SNR, FAILED, LOG, ROW, LINK_CHECK, JSON])
streams = st.lists(
    pieces | st.binary(max_size=12) | st.builds(lambda a, n: a[:n], pieces, st.integers(0, 80))
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(streams.map(b"".join), st.lists(st.integers(0, 800)))
def test_any_bytes_in_any_chunking_give_the_same(data, cuts):
    bounds = [0, *sorted(cuts), None]
    whole = decode(data)
    assert decode(*(data[start:end] for start, end in itertools.pairwise(bounds))) == whole
    assert decode(*(bytes([byte]) for byte in data)) == whole


def test_survey_download():
    download = SurveyDownload()
    answer = reply("AT+GSDF", "[INFO] opened", ROW.decode().strip())
    results = [download.feed(bytes([byte])) for byte in answer[:-1]]
    assert results[-1] == SURVEY_HEADER + b"\n" + ROW.strip() + b"\n"
    assert not any(results[:-1])
    with pytest.raises(InputError, match="no survey file"):
        SurveyDownload().feed(reply("AT+GSDF", "Failed to open file", status="ERROR"))


def converse(seconds, interval=10, off_air=0, answers=("AT+PING", "AT+NLC"), joined=True):
    """Poll a scripted dot, and return when it transmitted what, and the bytes that it sent."""
    poller, now, free_at, sent, output = Poller(interval), 0.0, 0.0, [], b""
    while now < seconds:
        command = poller.poll(now).decode().removesuffix("\r")
        answer = {"AT+DI": DI, "AT+RSSI": RSSI, "AT+SNR": SNR}.get(command, reply(command))
        if command == "AT+TXN":
            answer = reply(command, round(max(0, free_at - now) * 1000))
        elif command == "AT+NJS":
            answer = reply(command, int(joined))
        elif command in ("AT+PING", "AT+NLC", "AT+JOIN"):
            sent.append((now, command))
            free_at, joined = now + off_air, joined or command == "AT+JOIN"
            if command != "AT+JOIN":
                good = PING if command == "AT+PING" else NLC
                answer = good if command in answers else reply(command, status="ERROR")
        output += answer
        poller.feed(answer, now)
        now = poller.wake_at
    return sent, output


def test_polling_gives_a_frame_each_interval():
    sent, output = converse(25)
    assert sent == [(0, "AT+PING"), (10, "AT+PING"), (20, "AT+PING")]
    assert levels(output) == [BOTH] * 3
    assert decode(output)[0].device == "0080000000aa0001"


def test_polling_obeys_the_duty_cycle():
    assert [now for now, _ in converse(100, off_air=45)[0]] == [0, 45, 90]


def test_polling_falls_back_to_link_checks():
    sent, output = converse(35, answers=["AT+NLC"])
    assert [command for _, command in sent] == ["AT+PING", "AT+NLC", "AT+NLC", "AT+NLC"]
    assert levels(output) == [DOWNLINK] * 3


def test_out_of_range_nothing_is_reported_and_both_probes_are_tried():
    sent, output = converse(35, answers=[])
    assert sent == [(0, "AT+PING"), (10, "AT+NLC"), (20, "AT+PING"), (30, "AT+NLC")]
    assert decode(output) == []


def test_polling_joins_first_where_needed():
    assert converse(9, off_air=5, joined=False)[0] == [(0, "AT+JOIN"), (5, "AT+PING")]


def test_a_silent_dot_is_asked_again_and_one_without_echo_is_understood():
    poller = Poller(30)
    assert (poller.poll(0), poller.poll(1)) == (b"ATE1\r", b"")
    assert (poller.poll(poller.wake_at), poller.unanswered) == (b"ATE1\r", 1)
    poller.feed(b"\r\r\n\r\nOK\r\n", 4)
    assert poller.poll(4) == b"AT+DI\r"
