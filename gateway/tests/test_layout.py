import pytest

from radiofix_edge.errors import RadiofixError
from radiofix_edge.frame import Truth
from radiofix_gateway.layout.store import LayoutStore, Plan

FORMAT_1 = """{"version": 1, "receivers": {"west": {"x": 1.0, "y": 2.0, "floor": 0}},
    "names": {"tag": "cart"},
    "plans": [{"corners": [[0, 9], [9, 9], [0, 0]], "in_degrees": false, "floor": 0, "picture": "0a"}]}"""


def test_format_1_opens_and_a_change_keeps_the_rest_for_its_user_alone(tmp_path):
    (tmp_path / "layout.json").write_text(FORMAT_1)
    LayoutStore(tmp_path).set_name("00-80-00-00-00-00-FE-36", "box")
    layout = LayoutStore(tmp_path).layout
    assert layout.plans == (Plan(((0, 9), (9, 9), (0, 0)), False, 0, "0a"),)
    assert layout.receivers == {"west": Truth(x=1, y=2, floor=0)}
    assert layout.names == {"tag": "cart", "008000000000fe36": "box"}
    assert (tmp_path / "layout.json").stat().st_mode & 0o077 == 0


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (tmp_path / "layout.json").write_text('{"version": 2, "plans": 7}')
    with pytest.raises(RadiofixError, match="layout"):
        LayoutStore(tmp_path)
    assert (tmp_path / "layout.json").exists()


def test_a_damaged_file_is_set_aside(tmp_path):
    (tmp_path / "layout.json").write_text(FORMAT_1[:50])
    assert not LayoutStore(tmp_path).layout.plans
    assert (tmp_path / "layout.broken").read_text() == FORMAT_1[:50]
