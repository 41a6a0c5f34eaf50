"""The radio map of some of the survey's frames, as sources of evidence and as a network."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit

from radiofix_edge.model.features import Array, Features, Indices, Links
from radiofix_edge.model.manifest import Manifest
from radiofix_edge.model.neighbours import NeighbourTables, strengths_of
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.disturbance import disturb
from radiofix_training.data.links import multiply, sparse_channel, sparse_rows
from radiofix_training.methods.candidate import Candidate
from radiofix_training.methods.default.evidence import Evidence, evidence_of, silence_of
from radiofix_training.methods.default.graph import LIKENESS, STEEPNESS, assemble
from radiofix_training.methods.default.layout import Layout
from radiofix_training.methods.default.usual import EXEMPLARS, NO_LAYER, Source
from radiofix_training.radio_map import exemplars
from radiofix_training.radio_map.anchors import cells_of, choose_anchors
from radiofix_training.radio_map.kriging import Kriging
from radiofix_training.radio_map.smoothing import knot_levels, make_tables, smooth_survey

_EXAMPLES, _EXPORTED_EXAMPLES = 2000, 300
_NEGLIGIBLE = 0.1  # a weight of the exemplars that is not worth their time and room


class Estimator:
    def __init__(self, dataset: Dataset, layout: Layout, rows: Indices) -> None:
        self._dataset, self._layout, self._rows = dataset, layout, rows
        self._features = features = Features(layout.inputs)
        links, places = dataset.links.take(rows), dataset.places[rows]
        cells = cells_of(dataset, rows)
        self.anchors = choose_anchors(dataset, cells, layout.anchors)
        self._layers = smooth_survey(dataset, features, links, cells, self.anchors)
        nearest = KDTree(dataset.in_scales(self.anchors)).query(dataset.in_scales(cells.places))[1]
        visits = np.bincount(nearest, cells.counts, len(self.anchors))
        self._others = [Evidence("own visits", {}, np.log1p(visits).astype(np.float32))]
        kriging = Kriging(dataset, cells, self.anchors)
        for channel in ("relative", "shape"):
            kernel, bias = kriging.discriminant(sparse_channel(features, links, channel))
            self._others.append(Evidence(f"kriged {channel}", {channel: kernel}, bias))
        kernel, bias = kriging.discriminant(self._per_receiver(links, features.level(links)))
        self._others.append(Evidence("kriged level", {"level_bins": kernel}, bias, is_loud=True))
        self._exemplars = None
        if layout.exemplars:
            own = sparse_channel(features, links, exemplars.CHANNEL)
            self._exemplars = exemplars.find_exemplars(dataset, own, places, self.anchors, layout.exemplars)

    def scores(
        self, links: Links, is_wanted: Callable[[Source], bool] = lambda _: True
    ) -> Iterator[tuple[Source, Array]]:
        """(frames, anchors), by each source."""
        features = self._features
        level = features.level(links)

        @cache
        def rows(channel: str, is_flat: bool, is_loud: bool) -> sparse.csr_array:
            if is_flat and channel == "level_bins":
                return self._per_receiver(links, level if is_loud else np.ones_like(level))
            found = sparse_channel(features, links, channel)
            return (
                found.multiply(np.tile(knot_levels(features), len(features.low))).tocsr()
                if is_loud
                else found
            )

        for source, evidence in self._evidence():
            if not is_wanted(source):
                continue
            total = np.zeros((links.frames, len(self.anchors)), np.float32) + np.float32(evidence.bias)
            for channel, block in evidence.weights.items():
                total += multiply(
                    rows(channel, block.ndim == 2, evidence.is_loud), block.reshape(-1, len(self.anchors))
                )
            yield source, total
        if self._exemplars is not None and is_wanted(EXEMPLARS):
            cosines = np.max(
                [multiply(rows(exemplars.CHANNEL, True, False), each) for each in self._exemplars], 0
            )
            yield EXEMPLARS, LIKENESS * expit(STEEPNESS * (cosines - 1))

    def candidate(self, weights: Mapping[Source, float]) -> Candidate:
        dataset, features, count = self._dataset, self._features, len(self.anchors)
        kernel, bias = np.zeros((features.width, count), np.float32), np.zeros(count, np.float32)
        for source, evidence in self._evidence():
            if not (weight := np.float32(weights[source])):
                continue
            loudness = knot_levels(features)[:, None] if evidence.is_loud else np.float32(1)
            for channel, block in evidence.weights.items():
                own = kernel[features.blocks[channel]].reshape(len(block), -1, count)
                own += block.reshape(len(block), -1, count) * (weight * loudness)
            bias += weight * evidence.bias
        examples, share = self._examples(), weights.get(EXEMPLARS, 0.0)
        start = features.blocks["relative"].start
        network = assemble(
            kernel[start:], bias, self._exemplars if share > _NEGLIGIBLE else None, share, examples
        )
        highest = np.argsort(network(examples).numpy().max(axis=1))[-10:]
        examples = np.concatenate([examples[:_EXPORTED_EXAMPLES], examples[highest]])
        manifest = Manifest(
            method="default", site=dataset.survey.site, inputs=features.inputs, centre=dataset.centre
        )
        tables = make_tables(features, self.anchors, self._layers)._replace(neighbours=self._neighbours())
        return Candidate(network, examples, manifest, tables)

    def _neighbours(self) -> NeighbourTables | None:
        if not self._layout.neighbours:
            return None
        dataset, rows = self._dataset, self._rows
        luck = dataset.rng().random(len(rows)) * np.sqrt(dataset.groups.crowds[rows])
        rows = rows[np.argsort(luck)[: self._layout.neighbours]]  # shuffled, so that they tell no route
        frames, receivers, strengths = strengths_of(self._features, dataset.links.take(rows))
        table = np.zeros((len(self._features.low), len(rows)), np.uint8)
        table[receivers, frames] = strengths
        return NeighbourTables(dataset.places[rows, :3], table)

    def _evidence(self) -> Iterator[tuple[Source, Evidence]]:
        for number, layer in enumerate(self._layers):
            yield from (((each.kind, number), each) for each in evidence_of(self._features, layer))
            if number and "silence" in self._features.blocks:
                yield ("silence", number), silence_of(self._features, layer, self._dataset.links)
        yield from (((each.kind, NO_LAYER), each) for each in self._others)

    def _per_receiver(self, links: Links, values: Array) -> sparse.csr_array:
        return sparse_rows([(links.frame, links.receiver, values)], (links.frames, len(self._features.low)))

    def _examples(self) -> Array:
        rng = self._dataset.rng(len(self._rows))
        chances = 1 / self._dataset.groups.crowds[self._rows]
        links = self._dataset.links.take(rng.choice(self._rows, _EXAMPLES, p=chances / chances.sum()))
        return self._features(disturb(links, 4 * rng.random(_EXAMPLES, np.float32) ** 2, rng))
