"""The physical model's error, where some of the traffic has true positions."""

import numpy as np
from sklearn.model_selection import GroupKFold

from radiofix_edge.model.area import strongest_links
from radiofix_edge.model.manifest import Errors
from radiofix_edge.model.posterior import decode_scores
from radiofix_training.data.traffic import Traffic
from radiofix_training.distances import error_statistics
from radiofix_training.methods.physical.self_calibration import SOFTNESS, self_calibrate

_FOLDS = 4
_BLOCKS = 12  # along the site; a block is held out whole, as nearby frames are nearly copies


def held_out_errors(traffic: Traffic, seed: int) -> Errors | None:
    """None where too few places have truth."""
    known = np.flatnonzero(~np.isnan(traffic.truth[:, 0]))
    truth = traffic.truth[known]
    if len(known) < _FOLDS or not (length := np.ptp(truth, axis=0).max()):
        return None
    blocks = np.unique((truth / length * _BLOCKS).round(), axis=0, return_inverse=True)[1].ravel()
    if blocks.max() < _FOLDS - 1:
        return None
    errors = np.zeros(len(known))
    for _, held in GroupKFold(_FOLDS).split(known, groups=blocks):
        hidden = traffic.truth.copy()
        hidden[known[held]] = np.nan
        calibration = self_calibrate(traffic.points, traffic.links, hidden, seed)
        heard = strongest_links(traffic.links.take(known[held]), uses_snr=False)
        anchors = np.vstack([calibration.anchors.T, np.zeros((2, len(calibration.anchors)))])
        posterior = decode_scores(
            calibration.scores(heard, len(held)).astype(np.float32), anchors, SOFTNESS * calibration.spacing
        )
        errors[held] = np.linalg.norm(posterior.points[:, :2] - truth[held], axis=1)
    _, spots, sizes = np.unique(truth, axis=0, return_inverse=True, return_counts=True)
    return error_statistics(errors, 1 / sizes[spots.ravel()])
