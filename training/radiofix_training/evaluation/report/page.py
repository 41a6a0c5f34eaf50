"""Puts the report together."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from radiofix_edge.model import Model
from radiofix_edge.zones.zones import Zones
from radiofix_training.distances import metres
from radiofix_training.evaluation.figures import Evaluation
from radiofix_training.evaluation.report import charts
from radiofix_training.evaluation.report.places import Square, pool_errors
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
        self.sample = Sample()

    def render(self, figures: Evaluation, scores: Scores) -> str:
        model, site = self._model, self._model.manifest.site
        places = pool_errors(model, scores)
        areas = self._zones.areas if self._zones else []
        maps = [
            (places.levels[level], charts.error_map(places, level, site, figures.mean, areas))
            for level in sorted({square.level for square in places.squares})
        ]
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
            distribution=charts.error_distribution(scores),
            coverage=charts.radius_coverage(scores),
            places=places,
            maps=maps,
            worths=receiver_worths(model, self.sample.frames, self._aliases),
        )

    def _position(self, square: Square) -> str:
        site, (x, y) = self._model.manifest.site, square.at
        if site.planar:
            return f"x {x:.1f}, y {y:.1f}"
        return "{:.5f}, {:.5f}".format(*site.point_in_degrees(x, y))
