import copy
import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from radiofix_edge import timeline
from radiofix_edge.answer import Position
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator import Locator
from radiofix_edge.locator.messages import NO_KNOWN_RECEIVER, NO_READINGS, UNLIKE_THE_SURVEY
from radiofix_edge.model import Model
from radiofix_training.evaluation.scores import score
from radiofix_training.simulator.drift import with_readings


@pytest.fixture(scope="module")
def model(yard_model):
    return Model.load(yard_model)


@pytest.fixture(scope="module")
def frames(yard):
    return list(read_frames(yard / "test.jsonl", ReadOptions(), lambda _: None))


def messages(model, frames, **settings):
    return [answer.message for answer in Locator(model, **settings).locate(frames)]


def scores(model, frames, **settings):
    return score(model.manifest.site, frames, Locator(model, **settings).locate(frames))


def weaker(reading):
    return replace(reading, rssi=reading.rssi - 9, snr=None)


def test_tracking_helps_and_radii_hold_with_and_without_it(model, frames):
    tracked, alone = scores(model, frames), scores(model, frames, tracking=False)
    assert np.nanmean(tracked.errors) < np.nanmean(alone.errors) < 50
    for each in (tracked, alone):
        assert each.fixed.mean() >= 0.99
        assert 0.55 < each.coverage(each.radius68) < 0.85
        assert each.coverage(each.radius95) > 0.9
        assert each.tighter_half_mean() < np.nanmean(each.errors)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_answers_do_not_depend_on_batches_even_while_offsets_change(model, frames, size):
    frames, piecewise = with_readings(frames, weaker), Locator(model)
    pieces = (piecewise.locate(frames[start : start + size]) for start in range(0, len(frames), size))
    assert [answer.message for answer in itertools.chain(*pieces)] == messages(model, frames)


def test_a_quiet_devices_offset_is_learned(model, frames):
    frames = with_readings(frames, weaker)
    assert np.median([fix.offset for fix in Locator(model).fixes(frames)[-60:]]) <= -3
    assert not any(fix.offset for fix in Locator(model, tracking=False).fixes(frames))


def test_truth_counter_clock_and_device_do_not_move_an_untracked_fix(model, frames):
    bare = [Frame(frame.readings, spreading_factor=frame.spreading_factor, adr=frame.adr) for frame in frames]
    full, anonymous = messages(model, frames, tracking=False), messages(model, bare)
    assert [replace(each, device="unknown", time=None, counter=None) for each in full] == anonymous


def test_frames_without_snr_or_spreading_factor_are_still_located(model, frames):
    bare = with_readings(frames, lambda reading: replace(reading, snr=None))
    bare = [replace(frame, spreading_factor=None) for frame in bare]
    assert np.nanmean(scores(model, bare).errors) < 1.15 * np.nanmean(scores(model, frames).errors)


def test_refusals_give_their_reason(model):
    names = [receiver.name for receiver in model.manifest.inputs.receivers]
    impossible = tuple(
        Reading(name, rssi) for name, rssi in zip(names, itertools.cycle([-5, -150]), strict=False)
    )
    answers = messages(model, [Frame(()), Frame((Reading("stranger", -90),)), Frame(impossible)])
    assert [answer.reason for answer in answers[:2]] == [NO_READINGS, NO_KNOWN_RECEIVER]
    assert answers[2].outside > 0.5
    without_area = copy.copy(model)
    without_area.manifest = replace(model.manifest, area=None)
    assert messages(without_area, [Frame(impossible)])[0].reason == UNLIKE_THE_SURVEY


def test_a_replaced_gateway_is_reported_until_it_has_an_alias(model, frames):
    old = max(model.manifest.inputs.receivers, key=lambda receiver: receiver.share).name
    renamed = with_readings(frames, lambda r: replace(r, receiver="new") if r.receiver == old else r)
    unaware = Locator(model)
    unaware.locate(renamed)
    health = unaware.receiver_health()
    assert (health.silent, health.unknown) == ([old], ["new"])
    assert messages(model, renamed, aliases={"NEW": old}) == messages(model, frames)


def test_the_longest_silent_device_is_forgotten_first(model, frames, monkeypatch):
    monkeypatch.setattr(timeline, "MAX_DEVICES", 2)
    names = ["a", "b", "A", "a", "c", "a", "b"]
    stream = [replace(frames[6 * row], device=name, time=float(row)) for row, name in enumerate(names)]
    tracked, alone = messages(model, stream), messages(model, stream, tracking=False)
    assert [first == second for first, second in zip(tracked, alone, strict=True)] == [1, 1, 0, 0, 1, 0, 1]


def test_a_belief_is_centred_on_its_position_and_as_wide_as_its_radius(model, frames):
    rng, shares = np.random.default_rng(0), []
    for position, belief, _ in Locator(model).locate(frames, beliefs=True):
        if isinstance(position, Position):
            places = belief.points + rng.normal(0, belief.blur, belief.points.shape)
            centre = model.manifest.site.to_metres(position.latitude, position.longitude)
            shares.append(belief.weights @ (np.linalg.norm(places - centre, axis=1) <= position.radius68))
    assert 0.58 < np.mean(shares) < 0.78
