import ssl
from pathlib import Path

import pytest
import trustme
from click.testing import CliRunner

from radiofix.cli import main
from radiofix_edge.errors import SettingsError
from radiofix_gateway.settings import BrokerSettings, load_settings
from radiofix_gateway.sources.mqtt.client import Clients


def load(tmp_path, text, flags=None, **first_broker):
    (tmp_path / "site.toml").write_bytes(text.encode())
    return load_settings(
        tmp_path / "site.toml", flags or {}, first_broker=first_broker, every_broker={}, every_port={}
    )


@pytest.mark.parametrize(
    "text",
    [
        'mqtt = "mqtt://pi"',
        'mqtt = ["pi:1883"]',
        '\ufeff[mqtt]\r\nurl = "MQTT://PI/"',
        '[[mqtt]]\nurl = " pi "',
    ],
)
def test_a_broker_can_be_written_several_ways(tmp_path, text):
    assert [broker.address for broker in load(tmp_path, text).mqtt] == ["pi:1883"]


def test_flags_overrule_the_file_and_paths_are_relative_to_where_they_were_written(tmp_path):
    text = 'model = "m.tflite"\nstate = "s"\nspeed = 3\n[mqtt]\nurl = "mqtts://pi"\ncert_file = "c.pem"'

    settings = load(
        tmp_path, text, {"tracking": False, "merge_window": 0, "speed": None}, ca_file=Path("ca.pem")
    )

    assert (settings.tracking, settings.merge_window, settings.speed) == (False, 0, 3)
    assert (settings.model, settings.state) == (str(tmp_path / "m.tflite"), tmp_path / "s")
    [broker] = settings.mqtt
    assert (broker.port, broker.cert_file, broker.ca_file) == (
        8883,
        tmp_path / "c.pem",
        Path.cwd() / "ca.pem",
    )


def test_the_login_in_the_environment_reaches_only_the_first_broker(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIOFIX_MQTT_USERNAME", "site")
    monkeypatch.setenv("RADIOFIX_MQTT_PASSWORD", "secret")

    settings = load(tmp_path, 'mqtt = ["first", "second", "mqtt://guest@third"]')

    assert [broker.login() for broker in settings.mqtt] == [("site", "secret"), (None, None), ("guest", None)]


@pytest.mark.parametrize(
    ("text", "explanation"),
    [
        ("merge-window = 1", "did you mean 'merge_window'"),
        ('[[mqtt]]\nurl = "pi"\npasword = "secret"', "under [[mqtt]]; did you mean 'password'"),
        ('[[serial]]\nport = "tty"\ntracking = false', "move it above the first [section]"),
        ('[aliases]\nnew = "old"\nmodel = "m.tflite"', "move it above the first [section]"),
        ("merge_window = -1", "at `merge_window`"),
        ('name = "yard/1"', "1 to 64 letters"),
        ("model = site.tflite", "line 1"),
        ('mqtt = "http://site:secret@pi"', "must be mqtt://HOST:PORT"),
        ('mqtt = "mqtt://site:1234/secret@pi"', "must be mqtt://HOST:PORT"),
        ('mqtt = ["pi", "mqtt://site:secret@pi:1883"]', "given twice"),
        ('[mqtt]\nurl = "pi"\nca_file = "ca.pem"', "write mqtts://"),
        ('[mqtt]\nurl = "pi"\ntopics = ["a/#/b"]', "# must come last"),
    ],
)
def test_a_mistake_names_the_file_and_the_cure_and_no_secret(tmp_path, text, explanation):
    with pytest.raises(SettingsError) as caught:
        load(tmp_path, text)

    message = str(caught.value).removeprefix(f"{tmp_path / 'site.toml'}: ")
    assert message != str(caught.value)
    assert explanation in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("flags", "explanation"),
    [
        (["--model", "m.tflite"], "give --mqtt"),
        (["--mqtt", "127.0.0.1", "--zones", "yard.geojson"], "give --model"),
        (["--mqtt", "127.0.0.1", "--model", "absent.tflite"], "absent.tflite"),
        (["--mqtt", "127.0.0.1", "--alias", "new"], "NEW=OLD"),
    ],
)
def test_run_refuses_to_start_in_one_line(flags, explanation):
    result = CliRunner().invoke(main, ["run", *flags])

    assert result.exit_code == 1
    assert explanation in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("ws://pi", (80, False, "/mqtt")),
        ("wss://pi/", (443, True, "/")),
        ("WSS://pi:8884/site?key=1", (8884, True, "/site?key=1")),
        ("mqtts://pi", (8883, True, None)),
    ],
)
def test_a_websocket_url_has_a_path(tmp_path, url, expected):
    [broker] = load(tmp_path, f'mqtt = "{url}"').mqtt
    assert (broker.port, broker.tls, broker.websocket_path) == expected


def test_a_ca_of_the_users_own_is_not_held_to_the_strict_rules_of_python_313(tmp_path, monkeypatch):
    def strict(**options):
        context = real(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        made.append(context)
        return context

    real, made = ssl.create_default_context, []
    monkeypatch.setattr(ssl, "create_default_context", strict)
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    for ca_file in (tmp_path / "ca.pem", None):
        Clients(BrokerSettings("mqtts://localhost", ca_file=ca_file))
    assert [bool(each.verify_flags & ssl.VERIFY_X509_STRICT) for each in made] == [False, True]
    assert all(each.check_hostname and each.verify_mode == ssl.CERT_REQUIRED for each in made)
