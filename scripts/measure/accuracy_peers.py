"""The peers of `accuracy`: nearest neighbours and extra trees, with smoothing, and the weighted centroid."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from radiofix_edge.scoring import true_points
from radiofix_training.evaluation.baselines import Knn

GAINS = (1.0, 0.7, 0.5, 0.3, 0.2)
FAMILIES = ("plain", "powed", "extra trees")
FALLS = (5, 10, 20, 40)  # dB in which a receiver's pull falls tenfold


def best_peer(survey, frames):
    """The winner is picked on the frames that it is scored on, which flatters it."""
    tracked = any(frame.device and frame.time is not None for frame in frames)
    results = [
        (_errors(survey, frames, points, gain), family, name, gain)
        for family in FAMILIES
        for name, points in _fit(survey, family)(frames).items()
        for gain in (GAINS if tracked else GAINS[:1])
    ]
    errors, family, variant, gain = min(results, key=lambda result: result[0].mean())
    name = variant + (", smoothed" if gain < 1 else "")
    figures = [errors.mean(), *np.percentile(errors, [50, 90])]
    return {"name": name, "family": family, "variant": variant, "gain": gain, "errors": figures}


def peer_errors(survey, peer, cases):
    """The mean error of one peer on each list of frames."""
    locate = _fit(survey, peer["family"])
    return {
        name: _errors(survey, frames, locate(frames)[peer["variant"]], peer["gain"]).mean()
        for name, frames in cases.items()
    }


def best_centroid(points, frames, truth):
    """The mean error with the fall that suits these frames best. `points` has each receiver's x and y."""
    errors = []
    for frame, place in zip(frames, truth, strict=True):
        if heard := [reading for reading in frame.readings if reading.receiver in points]:
            pulls = 10 ** np.outer(1 / np.array(FALLS), [reading.rssi for reading in heard])
            centroids = pulls @ [points[reading.receiver] for reading in heard] / pulls.sum(axis=1)[:, None]
            errors.append(np.linalg.norm(centroids - place, axis=1))
    return float(np.mean(errors, axis=0).min())


def _fit(survey, family):
    knn = Knn(survey, powed=family == "powed")
    if family != "extra trees":
        suffix = ", powed" if family == "powed" else ""
        return lambda frames: {f"{count}-NN{suffix}": points for count, points in knn.locate(frames).items()}
    trees = ExtraTreesRegressor(100, max_features=0.3, random_state=0)
    trees.fit(knn.levels(survey.frames), survey.points)
    return lambda frames: {family: trees.predict(knn.levels(frames))}


def _errors(survey, frames, points, gain):
    points, latest = points.copy(), {}
    for row, frame in enumerate(frames):
        if frame.device and not np.isnan(points[row, 0]):
            latest[frame.device] = points[row] = gain * points[row] + (1 - gain) * latest.get(
                frame.device, points[row]
            )
    errors = np.linalg.norm(points - true_points(survey.site, [frame.truth for frame in frames]), axis=1)
    return errors[~np.isnan(errors)]
