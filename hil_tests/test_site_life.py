"""A simulated site from its first uplink to a moved gateway, with `radiofix retrain` as the only step."""

import json
from urllib.request import urlopen

import numpy as np
from msgspec.structs import replace

from hil_tests.harness.brokers import free_port
from hil_tests.harness.endpoint import Endpoint
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.traffic import errors
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_gateway.survey.store import Selection, SurveyStore
from radiofix_training.simulator import drift
from radiofix_training.simulator.traffic import SimulatedSite


def test_a_site_goes_from_centroid_to_self_calibrated_to_surveyed_and_gets_over_a_move(rig):
    site, broker, port, hook = (
        SimulatedSite("yard", 0),
        rig.broker(),
        free_port(),
        rig.enter_context(Endpoint()),
    )
    db, models, days = rig.folder / "survey.db", rig.folder / "models", iter(range(99))
    observer, others = (
        rig.observer(broker.url),
        ["homeassistant/#", "radiofix/receivers/#", "radiofix/health/#"],
    )
    home = rig.observer(broker.url, topics=others)
    flags = "--mqtt", broker.url, "--db", db, "--http", port, "--home-assistant"
    service = rig.service(*flags, "--webhook", f"http://{hook.address}/", model=models)

    def send(tags, with_truth):
        """The mean error of another day's frames."""
        frames, before = drift.traffic(site, tags, next(days)), len(observer.answers())
        observer.send(encode_frame(each if with_truth else replace(each, truth=None)) for each in frames)
        answers = observer.answers(before + len(frames))[before:]
        return np.mean(errors(answers, [json.loads(encode_frame(each)) for each in frames]))

    def retrain(condition):
        with SurveyStore(str(db)) as store:
            wait_for(lambda: condition(store), "the frames to be stored")
        said = radiofix("retrain", "--db", db, "--dir", models, "--quick").stdout
        assert said.startswith("Published"), said
        return observer.status(model=said.split("(")[1][:8], live_error=None, model_stale=False)

    def state_of(receiver):
        return [each.body for each in home.heard if "/receivers/" in each.topic][-1][receiver]

    by_centroid = send(8, with_truth=False)
    assert observer.answers()[-1]["model"] == "centroid"
    retrain(lambda store: len(store.traffic.frames()) == len(observer.answers()))
    assert b"tag-" not in b"".join(path.read_bytes() for path in rig.folder.glob("survey.db*"))

    self_calibrated = send(25, with_truth=True)
    assert self_calibrated < by_centroid
    promised = retrain(lambda store: store.count(Selection()) >= 1490)["promised_error"]["mean"]
    surveyed = send(15, with_truth=False)
    assert surveyed < 0.5 * self_calibrated
    assert 0.7 < surveyed / promised < 1.3

    name = drift.move_gateway(site, 4)
    discounted = send(17, with_truth=True)
    status = observer.status(moved_receivers=[name], model_stale=True, frames=len(observer.answers()))
    assert status["live_error"]["frames"] == 500
    assert abs(status["live_error"]["mean"] / discounted - 1) < 0.15
    assert status["live_error"]["coverage95"] > 0.92
    events = [json.loads(body) for _, body in hook.requests(4) if b"problem" in body]
    assert {"model_stale", f"receiver {name}"} <= {each["part"] for each in events}
    wait_for(lambda: events[-1] in [each.body for each in home.heard], "the event on MQTT")
    service.wait_for_log("the model no longer fits")
    assert state_of(name) == "moved"
    assert any(each.body.get("name") == f"Receiver {name}" for each in home.heard)
    with urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
        assert {"radiofix_model_stale 1.0", "radiofix_live_error_frames 500.0"} <= {
            *reply.read().decode().split("\n")
        }
    assert (
        f"receiver {name} (moved 255 m" in radiofix("doctor", "--mqtt", broker.url, "--seconds", "0.5").stdout
    )

    assert retrain(lambda store: store.count(Selection()) >= 2500)["moved_receivers"] == []
    assert send(15, with_truth=False) < 1.25 * surveyed
    wait_for(lambda: state_of(name) == "ok", "Home Assistant to be told")
    assert observer.final_status(service)["model_stale"] is False
