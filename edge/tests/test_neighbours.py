import numpy as np
from msgspec.structs import replace

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model, pack_model
from radiofix_edge.model.features import Features
from radiofix_edge.model.manifest import Inputs, Receiver, Scale
from radiofix_edge.model.neighbours import Neighbours, NeighbourTables, strengths_of

FEATURES = Features(Inputs(tuple(Receiver(f"{n}", 0.1) for n in range(100)), (Scale(None, -100, -30),)))


def heard_at(x):
    return Frame(tuple(Reading(f"{n}", -35.0 - 4 * abs(n - x)) for n in range(100) if abs(n - x) < 15))


def test_the_way_leads_to_the_likest_frames_and_no_farther_than_the_spread_allows():
    frames, receivers, strengths = strengths_of(FEATURES, FEATURES.links([heard_at(x) for x in range(100)]))
    table = np.zeros((100, 100), np.uint8)
    table[receivers, frames] = strengths
    neighbours = Neighbours(FEATURES, NeighbourTables(np.outer(range(100), [1, 0, 0]).astype("f"), table))
    links = FEATURES.links([heard_at(40), heard_at(40), Frame(())])
    ways = neighbours.ways(links, np.full((3, 3), [50, 0, 0], "f"), np.array([100, 10, 100], "f"))
    assert np.allclose(ways, [(-10, 0, 0), (-7, 0, 0), (0, 0, 0)], atol=0.05)


def test_a_model_file_keeps_its_neighbours_and_they_move_the_fix(yard_model):
    plain = Model.load(yard_model)
    receivers = plain.manifest.inputs.receivers
    far_east = NeighbourTables(np.array([[1e5, 0, 0]], "f"), np.full((len(receivers), 1), 50, np.uint8))
    flatbuffer = plain.data[: plain.data.rindex(b"PK\x03\x04", 0, plain.data.index(b"radiofix.json"))]
    data = pack_model(
        flatbuffer, replace(plain.manifest, neighbours_share=0.4), plain.tables._replace(neighbours=far_east)
    )
    frame = Frame(tuple(Reading(each.name, -95.0) for each in receivers))
    (before,), (after,) = (Locator(model).fixes([frame]) for model in (plain, Model(data, "hedged")))
    assert 0 < after.estimate.x - before.estimate.x < before.estimate.radius95 / 2
