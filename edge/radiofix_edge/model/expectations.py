"""Compares a frame with what the survey heard at the place where the frame seems to be."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Array, Indices, Links

_SURPRISE_STEP = 1 / 16  # nats
_LEVEL_SCATTER = 7.0  # dB, usual between a level and its local mean
_MAX_RESIDUAL = 12.0  # dB; one freak level must not drag a device's offset
_TAILS = 3.0  # nats, beyond which a level's misfit grows slowly
_BENEFIT_OF_DOUBT = 2  # links without surprise, so that one odd link does not refuse a small frame
_NEVER_HEARD = 5.0  # nats; a rarer receiver's usual level means nothing


class Fit(NamedTuple):
    """A value per frame."""

    shift: NDArray[np.float64]  # dB by which the levels exceed the survey's
    strangeness: NDArray[np.float64]  # nats of surprise a link


def encode_expectations(chances: Array, levels: Array) -> NDArray[np.uint8]:
    """For each anchor and receiver, a byte of surprise at hearing it and a byte of its level in -dBm."""
    surprises = np.minimum(-np.log(chances), 2 * _NEVER_HEARD)
    rare = surprises > _NEVER_HEARD
    table = [np.where(rare, np.ceil(surprises), surprises) / _SURPRISE_STEP, np.where(rare, 0, -levels)]
    return np.asarray(np.rint(np.stack(table, axis=-1)).clip(0, 255), np.uint8)


def decode_expectations(expectations: NDArray[np.uint8]) -> tuple[Array, Array]:
    """The chances and the levels. A level is NaN where the receiver is too rare to have one."""
    surprises, levels = np.moveaxis(expectations.astype(np.float32), -1, 0)
    surprises *= _SURPRISE_STEP
    return np.exp(-surprises), np.where(surprises > _NEVER_HEARD, np.float32(np.nan), -levels)


def compare(links: Links, expectations: NDArray[np.uint8], anchors: Indices) -> Fit:
    """`anchors` has one anchor per frame."""
    expected = expectations[anchors[links.frame], links.receiver].astype(np.float32)
    surprises = expected[:, 0] * _SURPRISE_STEP
    usual = surprises <= _NEVER_HEARD
    residuals = (links.rssi + expected[:, 1]) * usual
    # A link that is seldom heard is heard on its good days, which says little about the power.
    weights = np.exp(-surprises) * usual
    capped = np.minimum(np.maximum(residuals, -_MAX_RESIDUAL), _MAX_RESIDUAL)
    total_weights = np.bincount(links.frame, weights, links.frames) + 1e-3
    shift = np.bincount(links.frame, capped * weights, links.frames) / total_weights
    misfits = 0.5 * ((residuals - shift[links.frame] * usual) / _LEVEL_SCATTER) ** 2
    total = np.bincount(links.frame, surprises + _TAILS * np.log1p(misfits / _TAILS), links.frames)
    return Fit(shift, total / (links.counts() + _BENEFIT_OF_DOUBT))
