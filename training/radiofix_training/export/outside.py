"""Calibrates the area map, on regions that are held out of the survey as if nobody had been there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.spatial import KDTree

from radiofix_edge.locator.power import FASTEST
from radiofix_edge.model.area import AreaMap
from radiofix_edge.model.features import Indices, demodulation_floor
from radiofix_edge.model.manifest import Area, Radius
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.disturbance import disturb
from radiofix_training.radio_map.area import Mapped, map_area

_REGIONS = 8  # each is the end of the site in one direction
_LEFT_OUT, _CLEAR = 0.2, 0.05  # of the site's length: a region, and the strip between it and the rest
_FRAMES = 500  # judged on each side of a cut
_LEAST_FRAMES = 10  # to fit on
_LOWERED = -12.0  # dB, at which the response to power is measured
_FALSE_ALARMS = 0.02  # the most of the held-out frames on surveyed ground that may be called outside
_CAUTION = 0.02  # the pull towards the usual weights
_HELD68, _HELD95 = 0.68, 0.9  # of the errors in the regions
_FACTORS = 0.9, 3.0  # the range of a radius, in spreads of the posterior
_ROUGH = 0.5  # the share of frames that are disturbed


class _Cut(NamedTuple):
    inside: Floats  # the signs of frames on the ground that was kept
    outside: Floats  # and of those in the region
    errors: Floats  # of the latter's positions
    spreads: Floats  # (frames, 2)


def calibrated_area(dataset: Dataset) -> Mapped:
    """The map of the whole survey. Where no region can be held out, it keeps its usual settings."""
    whole, cuts = map_area(dataset, np.arange(len(dataset.survey))), list(_cuts(dataset))
    whole = whole._replace(area=replace(whole.area, power_response=_power_response(dataset)))
    if not cuts:
        return whole
    inside, outside, errors, spreads = map(np.concatenate, zip(*cuts, strict=True))
    weights = np.concatenate([np.full(len(cut.outside), 1 / len(cut.outside) / len(cuts)) for cut in cuts])
    near, far = (
        _radius(errors / (spread + dataset.scale), weights, held, dataset.scale)
        for spread, held in zip(spreads.T, (_HELD68, _HELD95), strict=True)
    )
    odds = _fit_odds(whole.area, inside, outside, weights)
    return whole._replace(area=replace(whole.area, odds=odds, radius68=near, radius95=far))


def _radius(ratios: Floats, weights: Floats, held: float, scale: float) -> Radius:
    factor = float(np.clip(np.quantile(ratios, held, weights=weights, method="inverted_cdf"), *_FACTORS))
    return Radius(factor, factor * scale)


def _power_response(dataset: Dataset) -> tuple[float, float]:
    """Part of a fall in power is hidden, as the position moves to explain it and weak links go missing."""
    fit, held, _ = dataset.split.folds[0]
    mapped, links = map_area(dataset, fit), dataset.links.take(held[:: len(held) // _FRAMES + 1])
    area_map, shifts = AreaMap(mapped.area, mapped.tables), []
    for power in (0.0, _LOWERED):
        sent = links.louder(np.full(links.frames, power))
        is_lost = np.where(
            np.isnan(sent.snr),
            sent.rssi < links.rssi.min(),
            sent.snr < demodulation_floor(np.array(FASTEST, float)),
        )
        sent = sent.only(~is_lost)
        judged = area_map.judge(sent, np.zeros(links.frames), np.ones(links.frames, bool))
        shifts.append(judged.shifts[sent.counts() > 0])
    if min(map(len, shifts)) < _LEAST_FRAMES:
        return mapped.area.power_response
    full, lowered = (float(each.mean()) for each in shifts)
    return full, float(np.clip((lowered - full) / _LOWERED, 0.5, 1))


def _fit_odds(usual: Area, inside: Floats, outside: Floats, weights: Floats) -> tuple[float, float, float]:
    """A logistic regression in which both sides count alike, with a cap on its false alarms."""
    start = np.array(usual.odds)

    def cost(odds: Floats) -> float:
        losses = np.logaddexp(0, inside @ odds[:2] + odds[2]).mean() + weights @ np.logaddexp(
            0, -outside @ odds[:2] - odds[2]
        )
        return float(losses + _CAUTION * ((odds - start)[:2] ** 2).sum())

    odds = minimize(cost, start, bounds=[(0.5, None), (0, None), (None, None)]).x
    highest = -np.quantile(inside @ odds[:2], 1 - _FALSE_ALARMS)
    return float(odds[0]), float(odds[1]), float(min(odds[2], highest))


def _cuts(dataset: Dataset) -> Iterator[_Cut]:
    plan, folds, rng = dataset.places[:, :2], dataset.split.folds, dataset.rng(_REGIONS, 1)
    length = float(np.ptp(np.quantile(plan, [0.01, 0.99], axis=0), axis=0).max())
    for number, turn in enumerate(np.arange(_REGIONS) * 2 * np.pi / _REGIONS):
        along = plan @ [np.cos(turn), np.sin(turn)]
        start, end = np.quantile(along, [0.01, 0.99])
        is_kept = along < end - _LEFT_OUT * (end - start)
        fit, held = (rows[is_kept[rows]] for rows in folds[number % len(folds)][:2])
        if len(fit) < _LEAST_FRAMES or not len(held):
            continue
        beyond = np.flatnonzero(~is_kept)
        beyond = beyond[KDTree(np.unique(plan[is_kept], axis=0)).query(plan[beyond])[0] >= _CLEAR * length]
        if len(beyond):
            # A place counts once, so that parked vehicles do not decide.
            _, firsts = np.unique((plan[beyond] / dataset.scale * 4).round(), axis=0, return_index=True)
            held, beyond = (rng.permutation(rows)[:_FRAMES] for rows in (held, beyond[firsts]))
            yield from _cut(dataset, fit, held, beyond, rng)


def _cut(
    dataset: Dataset, fit: Indices, held: Indices, beyond: Indices, rng: np.random.Generator
) -> Iterator[_Cut]:
    mapped = map_area(dataset, fit)
    area_map, is_known = (
        AreaMap(mapped.area, mapped.tables),
        np.isin(np.arange(len(dataset.inputs.receivers)), dataset.links.take(fit).receiver),
    )
    judged = []
    for rows in (held, beyond):
        links = dataset.links.take(rows)
        links = links.only(is_known[links.receiver])
        heard = np.flatnonzero(links.counts())
        if not len(heard):
            return
        # Live frames are rougher than the survey's.
        links = disturb(links.take(heard), (rng.random(len(heard)) < _ROUGH).astype(np.float32), rng)
        judged.append(area_map.judge(links, np.zeros(len(heard)), np.zeros(len(heard), bool)))
    posterior, _ = area_map.place_outside(judged[1].elsewhere, dataset.scale)
    errors = np.linalg.norm(posterior.points[:, :2] - dataset.places[beyond[heard], :2], axis=1)
    yield _Cut(
        judged[0].signs.astype(float),
        judged[1].signs.astype(float),
        errors.astype(float),
        np.column_stack([posterior.spread68, posterior.spread95]).astype(float),
    )
