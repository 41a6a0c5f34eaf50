"""From the dataset to the bytes of a model file, the same way for every method."""

import copy

import keras
import numpy as np
import tensorflow as tf
from msgspec.structs import replace

from radiofix_edge.errors import InputError
from radiofix_edge.model import Model, pack_model
from radiofix_edge.model.manifest import Manifest, Validation
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.levelling import highest_power
from radiofix_training.data.traffic import Traffic
from radiofix_training.data.worth import centre_error
from radiofix_training.distances import error_statistics
from radiofix_training.export.calibration import FoldModels, calibrate
from radiofix_training.export.outside import calibrated_area
from radiofix_training.export.quantising import export_int8
from radiofix_training.methods.candidate import Candidate, Method
from radiofix_training.methods.physical.method import physical_candidate
from radiofix_training.progress import Progress, share_of

_FITTING = 0.85  # the share of the job
_INT8_PRICE = 1.01  # the most that 8-bit activations may add to the mean error


def train_model(dataset: Dataset, method: Method, speed: float | None, progress: Progress) -> bytes:
    """The radii and the errors come from int8 fold models, which never saw the frames that they locate."""
    start_afresh(dataset.seed)
    *candidates, final = method(dataset, share_of(progress, _FITTING))

    fold_models, wide = quantise_folds(dataset, candidates)
    folds = FoldModels(dataset, fold_models)
    progress((1 - _FITTING) / 2)
    manifest, tracked_mean = calibrate(dataset, folds, final.manifest, speed)
    errors = folds.errors(folds.fixes(manifest))
    if not dataset.by_place[~np.isnan(errors)].any():
        raise InputError("no two places of the survey share a receiver; survey the ground between them too")
    validation = Validation(
        dataset.split.description,
        error_statistics(errors, dataset.by_place),
        _float_error(dataset, fold_models, candidates, manifest),
        tracked_mean,
        places=round(dataset.by_place.sum()),
        centre_mean=centre_error(dataset),
        frame_mean=error_statistics(errors, dataset.by_frame).mean,
    )
    area, area_tables = calibrated_area(dataset)
    manifest = replace(
        manifest,
        validation=validation,
        area=area,
        power=highest_power(dataset.survey.frames),
        averages_standing=True,
    )
    neighbours = final.tables.neighbours if manifest.neighbours_share else None
    tables = final.tables._replace(area=area_tables, neighbours=neighbours)
    data = quantised(final._replace(manifest=manifest, tables=tables), wide).data
    progress((1 - _FITTING) / 2)
    return data


def start_afresh(seed: int) -> None:
    keras.backend.clear_session()  # layer names end up in the file
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()


def quantise_folds(dataset: Dataset, candidates: list[Candidate]) -> tuple[list[Model], bool]:
    """Also says whether their activations need 16 bits, as a point does where it is fine beside the site."""
    fold_models = [quantised(candidate, wide=False) for candidate in candidates]
    manifest = candidates[0].manifest
    if manifest.output == "scores":
        return fold_models, False
    float_mean = _float_error(dataset, fold_models, candidates, manifest)
    if _mean_error(dataset, fold_models, manifest) <= float_mean * _INT8_PRICE:
        return fold_models, False
    return [quantised(candidate, wide=True) for candidate in candidates], True


def before_quantisation(model: Model, candidate: Candidate) -> Model:
    unrounded = copy.copy(model)
    unrounded.network = candidate.in_float
    return unrounded


def _float_error(
    dataset: Dataset, fold_models: list[Model], candidates: list[Candidate], manifest: Manifest
) -> float:
    return _mean_error(dataset, list(map(before_quantisation, fold_models, candidates)), manifest)


def _mean_error(dataset: Dataset, fold_models: list[Model], manifest: Manifest) -> float:
    folds = FoldModels(dataset, fold_models)
    return error_statistics(folds.errors(folds.fixes(manifest)), dataset.by_place).mean


def quantised(candidate: Candidate, wide: bool) -> Model:
    flatbuffer = export_int8(candidate.network, candidate.examples, candidate.last_step, wide)
    return Model(pack_model(flatbuffer, candidate.manifest, candidate.tables), "the new model")


def train_physical(traffic: Traffic, speed: float | None, seed: int, room: float) -> bytes:
    start_afresh(seed)
    return quantised(physical_candidate(traffic, speed, seed, room), wide=False).data
