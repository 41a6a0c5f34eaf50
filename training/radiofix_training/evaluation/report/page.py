"""Puts the report together."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress
from pathlib import Path

import jinja2
import numpy as np

from radiofix_edge.frame import Frame
from radiofix_edge.locator.batches import batches
from radiofix_edge.locator.health import ReceiverHealth
from radiofix_edge.model import Model
from radiofix_edge.model.features import Features
from radiofix_edge.scoring import true_points
from radiofix_edge.zones.zones import Zones
from radiofix_training.distances import metres
from radiofix_training.evaluation.figures import Evaluation
from radiofix_training.evaluation.report import charts
from radiofix_training.evaluation.report.comparison import Baselines
from radiofix_training.evaluation.report.hearing import Hearing
from radiofix_training.evaluation.report.maps import draw_maps
from radiofix_training.evaluation.report.places import pool_errors
from radiofix_training.evaluation.report.receivers import list_receivers
from radiofix_training.evaluation.report.stations import find_stations
from radiofix_training.evaluation.report.worth import Sample, receiver_worths
from radiofix_training.evaluation.scores import Scores
from radiofix_training.evaluation.zones import describe_delay


class Report:
    def __init__(
        self,
        model: Model,
        model_name: str,
        survey: str,
        zones: Zones | None,
        tracking: bool,
        aliases: Mapping[str, str],
    ) -> None:
        self._model, self._model_name, self._zones = model, model_name, zones
        self._tracking, self._aliases = tracking, aliases
        # The page is for passing on, and a database's URL may hold a password.
        self._survey = "a survey database" if "://" in survey else Path(survey).name
        self._features, self._stations = Features(model.manifest.inputs, aliases), find_stations(model)
        self._sample, self._hearing = Sample(), Hearing(model, self._features)
        self._baselines = Baselines(model, self._stations)

    def passing(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Takes what it needs from the frames that will be scored, on their way to the locator."""
        for batch in batches(self._sample.passing(frames)):
            truth = true_points(self._model.manifest.site, [frame.truth for frame in batch])
            is_scored = ~np.isnan(truth[:, 0])
            if scored := list(compress(batch, is_scored)):
                links = self._features.links(scored)
                self._baselines.add(links, truth[is_scored])
                self._hearing.add(scored, links, truth[is_scored])
            yield from batch

    def render(self, figures: Evaluation, scores: Scores, health: ReceiverHealth) -> str:
        model, site = self._model, self._model.manifest.site
        places, comparison = pool_errors(model, scores), self._baselines.beside(scores)
        receivers = list_receivers(model, self._stations, self._hearing, health, places)
        areas = self._zones.areas if self._zones else []
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("radiofix_training.evaluation.report", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {
            "metres": metres,
            "share": "{:.1%}".format,
            "number": "{:,}".format,
            "delay": describe_delay,
            "position": self._position,
        }
        return environment.get_template("page.html").render(
            model=model,
            model_name=self._model_name,
            survey=self._survey,
            tracking=self._tracking,
            figures=figures,
            distribution=charts.error_distribution(comparison),
            coverage=charts.radius_coverage(scores),
            places=places,
            maps=draw_maps(places, site, figures.mean, areas, receivers.rows),
            comparison=comparison,
            stated=int(self._stations.is_stated.sum()),
            receivers=receivers,
            worths=receiver_worths(model, self._sample.frames, self._aliases),
        )

    def _position(self, at: tuple[float, float]) -> str:
        site, (x, y) = self._model.manifest.site, at
        if site.planar:
            return f"x {x:.1f}, y {y:.1f}"
        return "{:.5f}, {:.5f}".format(*site.point_in_degrees(x, y))
