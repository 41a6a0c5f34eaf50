"""`models publish` tells another site's model from a new one of the same site."""

from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from radiofix_edge.frame import Truth
from radiofix_edge.model import Model, pack_model
from radiofix_edge.model.manifest import Receiver
from radiofix_edge.site import Site
from radiofix_gateway.models.folder import ModelFolder, OtherSiteError
from radiofix_gateway.models.sites import site_difference

PLAN = Site(planar=True)
SYDNEY = -33.87, 151.21


@pytest.fixture(scope="module")
def model(yard_model):
    """The yard's model, with another site or centre, with receivers renamed, or with one place for them."""
    yard = Model.load(yard_model)
    graph = yard.data[: yard.data.index(b"radiofix.json") - 30]  # where the zip's first header starts

    def changed(kept=slice(None), place="as it is", aliased=False, **fields):
        old = yard.manifest.inputs.receivers
        new = [each if each in old[kept] else replace(each, name=f"new-{each.name}") for each in old]
        new = [each if place == "as it is" else replace(each, place=place) for each in new]
        aliases = {each.name: f"new-{each.name}" for each in old} if aliased else {}
        inputs = replace(yard.manifest.inputs, receivers=tuple(new), aliases=aliases)
        manifest = replace(yard.manifest, inputs=inputs, **fields)
        return Model(pack_model(graph, manifest, yard.tables), "changed")

    return changed


@pytest.mark.parametrize(
    ("active", "new", "cause"),
    [
        ({}, {"site": Site(False, (51.293, 4.288))}, None),
        ({}, {"kept": slice(1)}, None),
        ({}, {"kept": slice(0), "aliased": True}, None),
        ({"method": "physical"}, {"site": PLAN}, None),
        ({"method": "physical"}, {"site": PLAN, "place": None, "kept": slice(1, None)}, None),
        ({"site": PLAN}, {"site": PLAN, "centre": (700.0, -300.0)}, None),
        ({}, {"site": Site(False, SYDNEY)}, r"lie 16,\d+ km apart"),
        ({}, {"site": Site(False, (51.4, 4.28))}, "lie 12 km apart"),
        ({}, {"site": Site(True, SYDNEY)}, "km apart"),
        ({"site": PLAN}, {"site": PLAN, "place": Truth(*SYDNEY)}, "km apart"),
        ({"site": PLAN}, {"site": PLAN, "centre": (590e3, 5683e3)}, "x and y lie"),
        ({}, {"kept": slice(0)}, "no receiver in common"),
        ({}, {"site": PLAN, "place": None, "kept": slice(1)}, "give only"),
    ],
)
def test_only_another_site_is_refused(model, tmp_path, active, new, cause):
    folder, first, second = ModelFolder(tmp_path), model(**active), model(**new)
    folder.publish(first, 0)
    if cause:
        with pytest.raises(OtherSiteError, match=cause):
            folder.publish(second, 0)
        assert len(folder.index().versions) == len(list(tmp_path.glob("versions/*"))) == 1
    folder.publish(second, 0, force=bool(cause))
    assert folder.active().id == second.id


def test_two_networks_on_one_ground_differ_although_both_number_their_stations(model):
    yard, random = model(), np.random.default_rng(0)
    inputs = replace(
        yard.manifest.inputs, receivers=tuple(Receiver(f"BS {n}", 0.2, "lora") for n in range(30))
    )

    def heard_from(stations):
        away = np.linalg.norm(yard.tables.anchors[:, None, :2] - stations, axis=-1)
        surprises = (away / 5 + random.normal(0, 10, away.shape)).clip(0, 160).astype(np.uint8)
        tables = yard.tables._replace(expectations=np.stack([surprises, surprises], axis=-1))
        return SimpleNamespace(manifest=replace(yard.manifest, inputs=inputs), tables=tables)

    stations = random.uniform(-500, 500, (30, 2))
    moved = np.vstack([stations[:-2], -stations[-2:]])
    assert site_difference(heard_from(stations), heard_from(moved)) is None
    assert "heard at other places" in site_difference(heard_from(stations), heard_from(stations[::-1]))


def test_the_command_refuses_until_it_is_forced(cli, model, yard_model, tmp_path):
    model(site=Site(False, SYDNEY)).save(far := tmp_path / "far.tflite")
    publish = "models", "publish", "--dir", tmp_path / "models"
    cli(*publish, yard_model)
    cli(*publish, far, fails="another site")
    cli(*publish, far, "--no-activate", fails="--force")
    assert "is active" in cli(*publish, far, "--force").stdout
    cli(*publish, yard_model, "--no-activate")  # mends a stored version
    cli(*publish, yard_model, fails="another site")

    ModelFolder(tmp_path / "models").path.joinpath("versions", f"{Model.load(far).id}.tflite").unlink()
    cli(*publish, yard_model)  # a lost active version bars nothing
