"""The checks of systemd-proof. They install radiofix and set the clock, so they run only in its machine."""

import json
import os
import signal
import subprocess
import sys
import time
import traceback
from itertools import count
from pathlib import Path

PROOF = Path("/proof")
CONFIG = Path("/etc/radiofix/radiofix.toml")
SERVICE, RETRAIN, TIMER = "radiofix.service", "radiofix-retrain.service", "radiofix-retrain.timer"
UART, ADAPTER = "/dev/ttyS1", "/dev/ttyUSB0"  # the two ends of one cable
BROKER = "-h", "127.0.0.1"
SURVEY = 600  # frames
COUNTERS = count(1)


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, text=True, **options)


def output(*command):
    return run(*command, stdout=subprocess.PIPE).stdout.strip()


def state(unit, key):
    return output("systemctl", "show", "--value", "--property", key, unit)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s"
        time.sleep(3)
    return value


def retained(topic):
    heard = subprocess.run(
        ["mosquitto_sub", *BROKER, "-t", topic, "-C", "1", "-W", "2"], capture_output=True
    ).stdout
    return json.loads(heard or "{}")


def frames(name):
    return (PROOF / "yard" / name).read_text().splitlines()


def publish(lines):
    run("mosquitto_pub", *BROKER, "-t", "radiofix/frames", "-q", "1", "-l", input="\n".join(lines) + "\n")


def stored():
    stats = "radiofix", "survey", "stats", "--json", "--db", "/var/lib/radiofix/survey.db"
    return json.loads(output("runuser", "-u", "radiofix", "--", *stats))["frames"]


def position_through(port=None):
    """Of a new device, whose frame goes down the cable from this port, or else to the broker."""
    device = f"tag-{next(COUNTERS)}"
    line = json.dumps({"device": device, "readings": json.loads(frames("test.jsonl")[0])["readings"]})
    if port:
        run("stty", "-F", port, "115200", "raw", "-echo", "clocal")
        Path(port).write_text(f"\n{line}\n")
    else:
        publish([line])
    return wait_for(lambda: retained(f"radiofix/devices/{device}/position"), 60)


def it_starts_with_no_model_and_collects():
    run(PROOF / "older/scripts/install-pi")
    assert (state(SERVICE, "ActiveState"), state(SERVICE, "UnitFileState")) == ("active", "enabled")
    publish(frames("survey.jsonl")[:SURVEY])
    wait_for(lambda: stored() == SURVEY)


def an_upgrade_keeps_the_settings_and_the_survey():
    CONFIG.write_text(settings := CONFIG.read_text() + "# the user's own\n")
    old = Path("/opt/radiofix/current").resolve()
    run(PROOF / "newer/scripts/install-pi", "--extra", "train")
    assert state(SERVICE, "ActiveState") == "active"
    assert Path("/opt/radiofix/previous").resolve() == old
    new = Path("/opt/radiofix/current").resolve()
    assert new != old
    assert Path(f"/proc/{state(SERVICE, 'MainPID')}/cmdline").read_text().startswith(f"{new}/")
    assert (CONFIG.read_text(), stored()) == (settings, SURVEY)


def it_reads_a_uart_and_a_usb_adapter():
    settings = CONFIG.read_text()
    for port, other_end in ((UART, ADAPTER), (ADAPTER, UART)):
        CONFIG.write_text(f'{settings}[[serial]]\nport = "{port}"\n')
        run("systemctl", "restart", SERVICE)
        assert position_through(other_end)["latitude"]


def the_watchdog_restarts_it_when_it_is_stuck():
    assert (state(SERVICE, "NRestarts"), state(SERVICE, "ActiveState")) == ("0", "active")
    os.kill(int(state(SERVICE, "MainPID")), signal.SIGSTOP)
    wait_for(lambda: (state(SERVICE, "NRestarts"), state(SERVICE, "ActiveState")) == ("1", "active"), 400)
    assert "Watchdog timeout" in output("journalctl", "-u", SERVICE)
    assert position_through()["latitude"]


def the_timer_makes_the_first_model_beside_the_service():
    assert (state(TIMER, "ActiveState"), state(TIMER, "UnitFileState")) == ("active", "enabled")
    assert " 02:" in state(TIMER, "NextElapseUSecRealtime")  # the jump below would set off any hour
    service = state(SERVICE, "MainPID")
    override = Path(f"/etc/systemd/system/{TIMER}.d/at-once.conf")
    override.parent.mkdir()
    override.write_text("[Timer]\nRandomizedDelaySec=0\n")  # or this would wait for up to an hour
    run("systemctl", "daemon-reload")
    night = time.strftime("%F 01:59:50", time.localtime(time.time() + 86_400))
    run("date", "--set", night)
    trainer = int(wait_for(lambda: int(state(RETRAIN, "MainPID"))))
    wait_for(lambda: os.getpriority(os.PRIO_PROCESS, trainer) == 19)
    wait_for(lambda: state(RETRAIN, "ActiveState") != "activating", 3600)
    run("journalctl", "--no-pager", "-o", "cat", "-u", RETRAIN)
    assert state(RETRAIN, "Result") == "success"
    (version,) = json.loads(Path("/var/lib/radiofix/models/index.json").read_text())["versions"]
    wait_for(lambda: position_through()["model"] == version["id"])
    assert state(SERVICE, "MainPID") == service  # so the watchdog stayed quiet


def it_stops_cleanly():
    assert state(SERVICE, "ActiveState") == "active"  # a unit that never ran also says success
    run("systemctl", "stop", SERVICE)
    assert (state(SERVICE, "Result"), state(SERVICE, "ExecMainStatus")) == ("success", "0")


def main():
    if Path(__file__).parent != PROOF:
        sys.exit("Error: run scripts/measure/systemd-proof")
    os.environ |= {"SYSTEMD_PAGER": "", "SYSTEMD_COLORS": "0"}
    print(output("systemctl", "--version").splitlines()[0])
    failures = 0
    for check in (
        it_starts_with_no_model_and_collects,
        an_upgrade_keeps_the_settings_and_the_survey,
        it_reads_a_uart_and_a_usb_adapter,
        the_watchdog_restarts_it_when_it_is_stuck,
        the_timer_makes_the_first_model_beside_the_service,
        it_stops_cleanly,
    ):
        started, verdict = time.monotonic(), "ok"
        try:
            check()
        except Exception:
            traceback.print_exc()
            run("journalctl", "-n", "30", "-u", SERVICE)
            failures, verdict = failures + 1, "FAIL"
        print(f"{verdict}: {check.__name__.replace('_', ' ')} ({time.monotonic() - started:.0f} s)")
    print(f"{failures} failed." if failures else "Every check passed.")


if __name__ == "__main__":
    main()
