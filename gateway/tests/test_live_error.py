import pytest

from radiofix_edge.answer import Answer, NoFix, Position
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.model.manifest import Errors
from radiofix_edge.site import Site
from radiofix_gateway.service.live_error import LiveScore
from radiofix_gateway.status import LiveError

SITE, PROMISED = Site(planar=True), Errors(100, 5, 4, 7, 10, 12)


def add(score, errors, places=None):
    places = places or [20.0 * n for n in range(len(errors))]
    fixes = (
        Position(device="a", x=x, y=error, radius68=5, radius95=11, receivers=3, model="m")
        for x, error in zip(places, errors, strict=True)
    )
    score.add([Frame((), truth=Truth(x=x, y=0.0)) for x in places], map(Answer, fixes))
    return score.figures(SITE)


def test_only_the_newest_frames_with_a_sound_truth_and_a_position_count():
    score, refusal = LiveScore(None), Answer(NoFix(device="a", reason="", receivers=0, model="m"))
    score.add([Frame((), truth=Truth(x=0.0, y=0.0)), Frame(())], [refusal] * 2)
    assert score.figures(SITE) == (None, None)
    assert add(score, [1, 2, 3, 14, 3e6]) == (LiveError(4, 5, 2.5, 0.75), None)
    assert add(score, [7] * 500) == (LiveError(500, 7, 7, 1), None)


@pytest.mark.parametrize(
    ("errors", "is_stale"),
    [([4, 15] * 30, True), ([4, 4, 4, 15] * 30, False), ([30] * 20, False)],
)
def test_a_model_is_stale_when_many_places_err_more_than_promised(errors, is_stale):
    assert bool(add(LiveScore(PROMISED), errors)[1]) == is_stale


def test_one_badly_placed_tracker_does_not_make_it_stale():
    score = LiveScore(PROMISED)
    add(score, [4] * 30)
    assert add(score, [40] * 400, [-50.0] * 400)[1] is None
