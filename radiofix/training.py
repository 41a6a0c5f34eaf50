"""A survey, or plain traffic, becomes a model."""

import math
from collections.abc import Mapping, Sequence
from typing import Unpack

from radiofix.reading import Period, Places, Source, Time, frames_in, places_in, places_kept_with, silent
from radiofix_edge.errors import SettingsError, needs_extra
from radiofix_edge.files.options import ReadKeywords, ReadOptions
from radiofix_edge.files.reader import Note
from radiofix_edge.locator.tracking import check_speed
from radiofix_edge.model import Model
from radiofix_training.data.survey import check_origin
from radiofix_training.recipe import DEFAULT, Recipe, refuse_unused


def train(
    survey: Source,
    *,
    receiver_positions: "Places | None" = None,
    since: Time | None = None,
    before: Time | None = None,
    quick: bool = False,
    seed: int = 0,
    aliases: Mapping[str, str] | None = None,
    speed: float | None = None,
    origin: tuple[float, float] | None = None,
    bearing: float = 0.0,
    max_size: float | None = None,
    force: bool = False,
    method: str = DEFAULT,
    networks: Sequence[str] | None = None,
    receivers: int | None = None,
    memory: int | None = None,
    hidden: int | None = None,
    activation: str | None = None,
    optimiser: str | None = None,
    learning_rate: float | None = None,
    coordinates: str | None = None,
    progress: bool = False,
    note: Note = silent,
    summary: Note | None = None,
    **reading: Unpack[ReadKeywords],
) -> Model:
    """Fit, quantise and calibrate a model of a site. It needs the `train` extra.

    The keywords are the flags of `radiofix train`. `progress` shows a bar. `note=print` says how the survey
    was read and split, and how good the model is; `summary` can take that last part instead.
    """
    with needs_extra("train", "training"):
        from radiofix_training.job import Job

    kinds = None if networks is None else (networks,) if isinstance(networks, str) else tuple(networks)
    recipe = Recipe(
        method, kinds, receivers, memory, hidden, activation, optimiser, learning_rate, coordinates
    )
    period = Period.of(since, before)
    check_speed(speed)
    check_origin(origin)
    recipe.check()
    refuse_unused([recipe])
    if max_size is not None and not max_size > 0:
        raise SettingsError(f"max_size is {max_size}; give megabytes above 0")
    job = Job(
        recipe=recipe,
        places=places_kept_with(survey) | places_in(receiver_positions, note),
        aliases=aliases or {},
        origin=origin,
        bearing=bearing,
        speed=speed,
        seed=seed,
        quick=quick,
        max_bytes=(max_size or math.inf) * 1e6,
        force=force,
        shows_progress=progress,
        note=note,
        summary=summary or note,
    )
    return job.run(frames_in(survey, ReadOptions.of(reading), note, period))
