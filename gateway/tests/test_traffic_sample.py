from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_gateway.survey import traffic
from radiofix_gateway.survey.store import SurveyStore
from radiofix_gateway.survey.traffic import HOUR, Sampler

PLACED = (Reading("north", -80.0, latitude=51.0, longitude=4.0),)
NOON = 1_800_014_400.0


def sampled(sampler, frames, arrived=NOON + 77):
    sampler.add((frame, arrived) for frame in frames)
    return sampler.take()


def test_a_sampled_frame_tells_neither_its_device_nor_its_minute():
    frames = [
        Frame(PLACED, "van", NOON + 70, 12, 9, name="Ann's van", adr=True),
        Frame(PLACED, "van", truth=Truth(51.0, 4.0)),
        Frame((Reading("an access point", -60.0),), "phone"),
    ]
    assert sampled(Sampler(), frames) == [(Frame(PLACED, spreading_factor=9, adr=True), NOON)]


def test_after_the_first_frames_a_busy_device_leaves_room_for_the_others():
    sampler = Sampler()
    assert len(sampled(sampler, [Frame(PLACED, "busy")] * 9000)) == 2020
    assert len(sampled(sampler, [Frame(PLACED, f"{n}") for n in range(9000)])) == 180
    assert len(sampled(sampler, [Frame(PLACED, "busy")] * 9000, NOON + HOUR)) == 20


def test_the_newest_are_kept_and_go_with_their_period(cli, db, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_FRAMES", 3)
    with SurveyStore(db, create=True) as store:

        def hours():
            return [(frame.time - NOON) / HOUR for frame in store.traffic.frames()]

        store.traffic.add([(Frame(PLACED), NOON + n * HOUR) for n in range(5)])
        assert hours() == [2, 3, 4]
        cli("survey", "delete", "--db", db, "--since", "2027-01-15T16:30", "--yes")
        assert hours() == [2, 3]
        cli("survey", "delete", "--db", db, "--device", "van", "--yes")
        assert hours() == []
