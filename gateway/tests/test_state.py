import pytest

from radiofix_edge.errors import RadiofixError
from radiofix_gateway.service.state import StateFolder, open_state
from radiofix_gateway.settings import BrokerSettings, Settings


def test_a_set_up_finds_its_name_again_and_others_get_their_own(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    north, south = (Settings(mqtt=(BrokerSettings(host),)) for host in ("north", "south"))
    first, second = open_state(north, None), open_state(north, None)
    first.close()

    assert len({first.name, second.name, open_state(south, None).name}) == 3
    assert open_state(north, None).name == first.name


def test_a_second_service_of_the_same_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    open_state(Settings(name="yard"), None)

    with pytest.raises(RadiofixError, match="its own --name"):
        open_state(Settings(name="yard"), None)


@pytest.mark.parametrize(("content", "cause"), [('{"version": 2}', "newer"), ('{"vers', "damaged")])
def test_a_newer_or_damaged_folder_is_refused_and_left_alone(tmp_path, content, cause):
    (tmp_path / "service.json").write_text(content)

    with pytest.raises(RadiofixError, match=f"service.json: .*{cause}"):
        StateFolder(tmp_path)

    assert (tmp_path / "service.json").read_text() == content
