"""`radiofix doctor` names each usual fault with its cure, and leaves a running service alone."""

import os
import re
from pathlib import Path

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.models import model_id
from hil_tests.harness.processes import radiofix
from hil_tests.harness.rig import need_mosquitto
from hil_tests.harness.traffic import READINGS, conduit_copies, counters, frame, lines
from radiofix_gateway.doctor.machine import check_port

NOBODY = 65534


def findings(output):
    """By verdict and subject."""
    found = re.findall(r"^(ok|warn|FAIL) +(data rate|\w+) +(.*)", output, re.MULTILINE)
    assert "Traceback" not in output
    return {(verdict, subject): text for verdict, subject, text in found}


def faults(found):
    return {key for key in found if key[0] != "ok"}


def doctor(*flags, env=None):
    result = radiofix("doctor", *flags, check=False, env=env)
    found = findings(result.stdout + result.stderr)
    assert result.returncode == any(verdict == "FAIL" for verdict, _ in found), result.stderr
    return found


def listen(rig, messages, *flags, topic="radiofix/frames", qos=1, broker=None):
    """The findings after exactly these messages."""
    need_mosquitto()
    broker = broker or rig.broker("allow_anonymous true", "log_type all")
    observer = rig.observer(broker.url)
    process = rig.command("doctor", "--mqtt", broker.url, "--model", rig.model, "--seconds", 600, *flags)
    broker.wait_for_log("radiofix/services/+/status")  # the last of its subscriptions
    for message in messages:
        observer.publish(topic, message, qos)
    observer.send([b""])  # no uplink, and its acknowledgement follows them all
    broker.wait_for_log("Received PUBACK from radiofix-doc-", qos * len(messages) + 1)
    process.stop()
    return findings(process.log)


def test_a_healthy_site_has_no_fault_and_its_service_is_not_disturbed(rig):
    broker, terminal = rig.broker("allow_anonymous true", "log_type all"), rig.plug()
    observer = rig.observer(broker.url)
    config = rig.folder / "site.toml"
    config.write_text(f'name = "site"\nstate = "own"\ndb = "site.db"\nserial = "{rig.folder / "tty"}"\n')
    service = rig.service("--config", config, "--mqtt", broker.url)
    log_before = service.log

    steady = [frame(counter, spreading_factor=9 if counter else 12) for counter in range(5)]
    found = listen(rig, steady, "--config", config, broker=broker)

    assert not faults(found)
    subjects = (
        "runtime,port,disk,database,model,broker,traffic,QoS,publish,queue,gateways,data rate,receivers"
    )
    assert {subject for _, subject in found} == set(subjects.split(","))
    terminal.write(lines([frame(5)]))
    assert counters(observer.answers(6)) == list(range(6))
    assert service.log == log_before
    assert [heard for heard in observer.heard if heard.body.get("state") == "offline"] == []


def test_no_traffic(rig):
    found = listen(rig, [b"{not json"])
    assert "no uplink" in found["warn", "traffic"]
    assert "--topic" in found["warn", "traffic"]


def test_one_gateway_at_qos_0(rig):
    found = listen(rig, [conduit_copies(counter)[0] for counter in range(4)], topic="lora/a/up", qos=0)
    assert faults(found) == {("warn", "gateways"), ("warn", "QoS")}
    assert "packet forwarder" in found["warn", "gateways"]
    assert "4 of 4 came at QoS 0" in found["warn", "QoS"]


def test_copies_from_several_conduits_are_not_taken_for_one_gateway(rig):
    (rig.folder / "site.toml").write_text("merge_window = 30")
    copies = [copy for counter in range(3) for copy in conduit_copies(counter)]
    found = listen(rig, copies, "--config", rig.folder / "site.toml", topic="lora/a/up")
    assert "3.0 of 3 gateways" in found["ok", "gateways"]


def test_a_changing_data_rate_and_a_new_gateway(rig):
    readings = [*READINGS, {"receiver": "new\x1b[2J", "rssi": -90}, {"receiver": "spare", "rssi": -90}]
    frames = [frame(n, "rover", spreading_factor=sf, readings=readings) for n, sf in enumerate((7, 9, 8))]
    found = listen(rig, frames, "--alias", f"spare={READINGS[0]['receiver']}")
    assert faults(found) == {("warn", "data rate"), ("warn", "receivers")}
    assert "rover (SF7 to SF9)" in found["warn", "data rate"]
    assert r"new\x1b[2J (3 uplinks);" in found["warn", "receivers"]


def test_another_sites_model(rig):
    found = listen(rig, [frame(1, readings=[{"receiver": "far", "rssi": -90}])])
    assert "knows none of those heard (far)" in found["FAIL", "receivers"]


def test_a_broker_that_refuses_or_is_absent(rig):
    need_mosquitto()
    (rig.folder / "passwords").touch()
    locked = rig.broker("allow_anonymous false", f"password_file {rig.folder / 'passwords'}")
    found = doctor("--mqtt", f"mqtt://site:horse@{locked.address}")
    assert "check the user name and the password" in found["FAIL", "broker"]
    assert "horse" not in str(found)
    assert "start a broker" in doctor("--mqtt", f"mqtt://127.0.0.1:{free_port()}")["FAIL", "broker"]


NO_LITERT = "import sys; sys.modules['ai_edge_litert'] = None"


@pytest.mark.parametrize(
    ("modules", "cure"),
    [
        (
            {"sitecustomize.py": NO_LITERT + "; sys.modules['tflite_runtime'] = None"},
            "install ai-edge-litert",
        ),
        (
            {
                "sitecustomize.py": NO_LITERT + "; import numpy; numpy.__version__ = '2.0'",
                "tflite_runtime.py": "",
            },
            "pip install 'numpy<2'",
        ),
        ({"numpy.py": "raise ImportError('libopenblas.so.0: cannot open')"}, "apt install libopenblas0"),
        ({"ai_edge_litert.py": "raise ImportError('wrong ELF class')"}, "reinstall ai-edge-litert"),
    ],
)
def test_a_wrong_runtime_or_numpy(rig, modules, cure):
    for name, source in modules.items():
        (rig.folder / name).write_text(source)
    assert cure in doctor("--model", rig.model, env={"PYTHONPATH": str(rig.folder)})["FAIL", "runtime"]


def test_a_missing_port_a_bad_model_and_a_wrong_database(rig):
    (rig.folder / "notes.txt").write_text("neither a model nor a database, but long enough to be looked at")
    notes = rig.folder / "notes.txt"
    found = doctor("--serial", rig.folder / "gone", "--model", notes, "--db", notes)
    assert "plug it in" in found["FAIL", "port"]
    assert "not a TFLite file" in found["FAIL", "model"]
    assert "not a SQLite database" in found["FAIL", "database"]


def test_it_makes_nothing_and_knows_what_the_service_would_do_without_its_model(rig):
    flags = "--model", rig.folder / "site.tflite"
    assert "only collects" in doctor(*flags, "--db", rig.folder / "site.db")["warn", "model"]
    assert not list(rig.folder.iterdir())

    config = rig.folder / "site.toml"
    config.write_text('state = "own"')
    flags[1].symlink_to(rig.model)
    rig.service("--config", config, "--http", 0, model=flags[1]).stop()
    flags[1].unlink()
    assert f"{model_id(rig.model)}, stands in" in doctor(*flags, "--config", config)["warn", "model"]


def test_port_permissions():
    controller, terminal = os.openpty()
    port = os.ttyname(terminal)
    is_root = os.getuid() == 0
    # Root may open anything, and an owner is bound by the owner's bits alone.
    Path(port).chmod(0o060)
    if is_root:
        os.chown(port, 0, 20)  # Debian's dialout
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        finding = check_port(port)
    finally:
        if is_root:
            os.setresuid(0, 0, 0)
        os.close(controller)
        os.close(terminal)
    assert finding.verdict == "FAIL"
    assert re.search("permission denied for .*; sudo usermod -aG", finding.text)
