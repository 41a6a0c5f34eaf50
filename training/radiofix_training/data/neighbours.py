"""A plain search for the frames that sound most alike, which sizes up a survey before there is a model."""

from msgspec.structs import replace
from sklearn.neighbors import NearestNeighbors

from radiofix_edge.model.features import Features, Indices, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.site import Floats
from radiofix_training.data.links import sparse_channel

CHANNELS = ("level", "relative", "shape")


class Neighbours:
    def __init__(self, inputs: Inputs, links: Links, channel: str = CHANNELS[0]) -> None:
        self._features, self._links = Features(replace(inputs, channels=(channel,))), links

    def nearest(self, known: Indices, asked: Indices, count: int) -> tuple[Floats, Indices]:
        """For each of the asked frames, how unlike it the likest known ones are, and which they are."""
        first, second = (
            sparse_channel(self._features, self._links.take(rows), self._features.inputs.channels[0])
            for rows in (known, asked)
        )
        search = NearestNeighbors(n_neighbors=min(count, len(known)), algorithm="brute").fit(first)
        distances, found = search.kneighbors(second)
        return distances, known[found]
