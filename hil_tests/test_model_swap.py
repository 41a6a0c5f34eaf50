"""`run --model` following a file, a folder or a server, and the whole loop from survey to rollback."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, groupby

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.models import model_id, variant
from hil_tests.harness.phone import ask
from hil_tests.harness.processes import PATIENCE, radiofix, wait_for
from hil_tests.harness.traffic import RECORDINGS, counters, errors, frame, read_lines
from radiofix_edge.files.recording import MqttEvent, RecordingWriter
from radiofix_edge.model import Model, pack_model

TOKEN = "correct-horse-battery"
QUICKLY = "--model-poll", 0.1


@pytest.fixture
def broker(rig):
    return rig.broker()


@pytest.fixture
def observer(rig, broker):
    return rig.observer(broker.url)


def answering_model(observer):
    before = len(observer.answers())
    observer.send([frame(before)])
    return observer.answers(before + 1)[-1]["model"]


@contextmanager
def steady_load(observer, sent):
    """Frames without a break during the block, numbered in `sent`."""
    over = threading.Event()

    def send():
        numbers = count()
        while not over.wait(0.005):
            burst = [next(numbers) for _ in range(5)]
            observer.send([frame(number, "load") for number in burst])
            sent.extend(burst)

    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            over.set()
        sending.result()


@contextmanager
def stand_in_server(respond):
    """Yields the URL, and the Authorization header of each request so far."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.wfile.write(respond())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def whole(data):
    return b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data)


def test_the_whole_loop(rig, broker, observer, yard):
    db, folder, trained = (rig.folder / name for name in ("site.db", "models", "site.tflite"))
    survey = (yard / "survey.jsonl").read_bytes().splitlines()
    with (rig.folder / "drive.jsonl").open("wb") as file:
        writer = RecordingWriter(file)
        for second, line in enumerate(survey):
            writer.write(MqttEvent(1_799_000_000 + second, "site", "radiofix/frames", line))

    # One service all along: it starts with neither a model nor a model server.
    port = free_port()
    service = rig.service(
        *("--db", db, "--mqtt", broker.url, *QUICKLY),
        model=f"http://127.0.0.1:{port}",
        env={"RADIOFIX_MODEL_TOKEN": TOKEN},
    )
    radiofix("replay", rig.folder / "drive.jsonl", "--mqtt", broker.url, "--speed", 0)
    observer.status(stored=len(survey), model=None)

    radiofix("train", db, "-o", trained, "--quick", "--seed", 7)
    radiofix("models", "publish", trained, "--dir", folder)
    rig.model_server(folder, port, {"RADIOFIX_HTTP_TOKEN": TOKEN})
    observer.status(model=model_id(trained), model_problem=None)
    truths = read_lines(RECORDINGS / "yard.truth.jsonl")
    observer.send([{key: value for key, value in each.items() if key != "truth"} for each in truths])
    answers = observer.answers(len(survey) + len(truths))
    assert {each["model"] for each in answers[: len(survey)]} == {"centroid"}
    assert errors(answers[len(survey) :], truths).mean() < 70

    def wait_until_answered_by(model):
        wait_for(lambda: observer.answers(1, ["load"])[-1]["model"] == model_id(model), "the swap")

    sent = []
    with steady_load(observer, sent):
        wait_until_answered_by(trained)
        radiofix("models", "publish", rig.model, "--dir", folder)
        wait_until_answered_by(rig.model)
        radiofix("models", "rollback", "--dir", folder)
        wait_until_answered_by(trained)

    observer.answers(len(sent), ["load"])
    assert observer.final_status(service)["failed"] == 0
    answers = observer.answers(devices=["load"])
    assert counters(answers) == sent
    turns = [model for model, _ in groupby(answer["model"] for answer in answers)]
    assert turns == [model_id(trained), model_id(rig.model), model_id(trained)]
    assert service.log.count(" started: ") == 1
    assert TOKEN not in service.log + str(observer.heard)


def test_a_bad_file_is_reported_and_the_old_model_carries_on(rig, broker, observer):
    path = shutil.copy(rig.model, rig.folder / "live.tflite")
    newer = variant(rig.model, rig.folder / "newer.tflite")
    data, model = newer.read_bytes(), Model.load(newer)
    few_anchors = model.tables._replace(
        anchors=model.tables.anchors[:3], expectations=model.tables.expectations[:3]
    )
    unfit = pack_model(data[: data.index(b"PK\3\4", len(data) // 2)], model.manifest, few_anchors)
    service = rig.service("--mqtt", broker.url, *QUICKLY, model=path)

    for content, report in ((data[: len(data) // 2], "cut short"), (unfit, "fails on a test frame")):
        path.write_bytes(content)
        service.wait_for_log(report)
        assert answering_model(observer) == model_id(rig.model)

    service.kill()
    service.start()
    assert "test frame" in observer.status(state="online", frames=0)["model_problem"]
    assert answering_model(observer) == model_id(rig.model)

    path.write_bytes(data)
    observer.status(model=model_id(newer), model_problem=None)
    assert answering_model(observer) == model_id(newer)


def test_a_gateway_boots_without_its_server(rig, broker, observer):
    folder, port, state = rig.folder / "models", free_port(), ("--state", rig.folder / "own")
    radiofix("models", "publish", rig.model, "--dir", folder)
    server = rig.model_server(folder, port)
    assert ask(port, None, "/")[1]["history"] == [1]
    assert ask(port, None, "/versions/00000000.tflite")[0] == 404
    service = rig.service("--mqtt", broker.url, *state, model=f"http://127.0.0.1:{port}")
    assert server.stop() == service.stop() == 0

    service.start()
    assert answering_model(observer) == model_id(rig.model)
    assert "starting with the last good model" in service.log

    service.stop()
    other = radiofix("run", "--model", f"http://127.0.0.1:{port}/other", "--http", 0, *state, check=False)
    assert other.returncode == 1
    assert "models serve" in other.stderr


@pytest.mark.parametrize("left", ["", "versions"])  # by a first publish that was killed
def test_a_folder_is_followed_from_empty(rig, broker, observer, left):
    folder = rig.folder / "models"
    (folder / left).mkdir(parents=True)
    rig.service("--mqtt", broker.url, "--db", rig.folder / "site.db", *QUICKLY, model=folder)
    radiofix("models", "publish", rig.model, "--dir", folder)
    observer.status(model=model_id(rig.model), model_problem=None)


def test_a_server_that_misbehaves_changes_nothing_and_the_token_stays_with_it(rig, broker, observer):
    good = rig.model.read_bytes()
    replies = [whole(good)]
    (rig.folder / "token").write_text(f"{TOKEN}\n")
    with (
        stand_in_server(lambda: whole(good)) as (elsewhere, seen_elsewhere),
        stand_in_server(lambda: replies[-1]) as (url, seen),
    ):
        service = rig.service(
            *("--mqtt", broker.url, "--model-token-file", rig.folder / "token", *QUICKLY),
            model=url,
            env={"http_proxy": elsewhere, "no_proxy": ""},
        )
        for reply, report in (
            (f"HTTP/1.0 302 Found\r\nLocation: {elsewhere}/\r\n\r\n".encode(), "redirect is not followed"),
            (whole(good)[:-100], "cut short"),
            (whole(b"<html>Log in to the hotel's Wi-Fi</html>"), "not a TFLite file"),
            (b"HTTP/1.0 200 OK\r\nContent-Length: 9999999999\r\n\r\n", "larger than"),
            (f"{TOKEN}\r\n".encode(), "BadStatusLine"),
            (b"HTTP/1.0 401 No\r\n\r\n", "RADIOFIX_MODEL_TOKEN"),
        ):
            replies.append(reply)
            service.wait_for_log(report)
            assert answering_model(observer) == model_id(rig.model)
    assert set(seen) == {f"Bearer {TOKEN}"}
    assert not seen_elsewhere
    assert TOKEN not in service.log


@pytest.mark.parametrize(
    "url", ["http://me:{}@127.0.0.1:1", "http://127.0.0.1:1/?key={}", "ftp://{}@127.0.0.1"]
)
def test_a_secret_in_the_url_is_refused_unquoted(rig, url):
    result = radiofix("run", "--model", url.format(TOKEN), "--http", 0, "--state", rig.folder, check=False)
    assert "a model's URL" in result.stderr
    assert TOKEN not in result.stderr


def test_the_model_server_needs_a_token_beyond_loopback(rig):
    radiofix("models", "publish", rig.model, "--dir", rig.folder / "models")
    result = radiofix("models", "serve", "--dir", rig.folder / "models", "--http", "0.0.0.0:0", check=False)
    assert "needs a token" in result.stderr


def test_systemd_hears_of_the_start_and_its_watchdog_is_fed(rig):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        name = f"radiofix-test-{free_port()}"
        systemd.bind(f"\0{name}")
        systemd.settimeout(PATIENCE)
        rig.service("--http", 0, env={"NOTIFY_SOCKET": f"@{name}"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
