"""Setting up a simulated site in Chromium: plans, receivers, names and zones."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from hil_tests.harness import care_home
from hil_tests.harness.care_home import CORNERS, HEIGHT, MARGIN, WIDTH, Radio
from hil_tests.harness.phone import call
from hil_tests.harness.screen import both_sizes, start, visit
from hil_tests.harness.yard import crossings, stay, write_zones
from radiofix_edge.site import great_circle
from radiofix_gateway.survey.store import SurveyStore

SCRIPT = "<script>fetch('/map/names', {method: 'PUT'}); parent.document.title = 1</script>"
VIEWER, ADMIN = "correct-horse-battery", "staple-and-another-horse"


def new_site(rig, *flags, **options):
    return start(rig, "--db", rig.folder / "site.db", *flags, model=rig.folder / "models", **options)


def choose_plan(screen, picture, *points):
    """Points are in the building's metres."""
    screen.press("Add a plan")
    screen["[name=picture]"].set_input_files(picture)
    expect(screen["#plan-step"]).to_contain_text("Tap a point A")
    for x, y in points:
        box = screen["#plan-map canvas"].bounding_box()
        right, up = (x + MARGIN) / WIDTH, (y + MARGIN) / HEIGHT
        screen.tap_pixel(box["x"] + right * box["width"], box["y"] + (1 - up) * box["height"])


def zones_of(port):
    features = call(port, "GET", "/zones.geojson").json["features"]
    return {each["properties"].get("name"): each for each in features}


def box_of(feature):
    ring = np.array(feature["geometry"]["coordinates"][0])
    return [*ring.min(axis=0), *ring.max(axis=0)]


def draw(screen, tool, name, *points):
    screen.press(tool)
    for point in points:
        screen.tap(*point)
        screen.page.wait_for_timeout(350)  # or two taps are a double one
    screen.answer(name)
    expect(screen.row("#zones", name)).to_be_visible()


@both_sizes
def test_plans_receivers_and_names(rig, browser, size):
    observer, service, port = new_site(rig)
    Radio(observer).send("70B3D57ED0001234", (3, 3))
    plan = care_home.write_plan(rig.folder / "plan.svg", SCRIPT)

    with visit(browser, port, size=size) as screen:
        screen.press("Set-up")
        screen.look_at("set-up-empty")
        for floor in ("0", "Attic"):
            choose_plan(screen, plan, (0, 0), (36, 0))
            screen["[name=floor]"].fill(floor)
            screen["[name=distance]"].fill("36,0 m")
            screen.look_at("plan")
            screen.press("Save", "#plan-dialog")
            expect(screen.row("#plans", f"Floor {floor}")).to_be_visible()
        expect(screen["#floor option:checked"]).to_have_text("Floor Attic")

        screen.touch(screen.row("#placing", "north").get_by_text("Place", exact=True))
        screen.tap(12, 15)
        expect(screen.row("#placing", "north")).to_contain_text("placed · floor Attic")
        screen.touch(screen.row("#naming", "70b3d57ed0001234"))
        screen.look_at("name")
        screen.answer("Mrs Øst <b>")
        expect(screen["#naming bdi"]).to_have_text(["Mrs Øst <b>"])
        screen.look_at("set-up")
        assert screen.page.title() == "radiofix"

    assert service.stop() == 0
    service.start()
    plans = call(port, "GET", "/map/site").json["plans"]
    assert np.array([each["corners"] for each in plans]) == pytest.approx(np.array([CORNERS] * 2), abs=0.3)
    assert call(port, "GET", f"/{plans[0]['url']}").body.startswith(b"\x89PNG")
    with SurveyStore(str(rig.folder / "site.db")) as store:
        place = store.receivers.all()["north"]
    assert ((place.x, place.y), place.floor) == (pytest.approx((12, 15), abs=0.2), "Attic")
    Radio(observer).send("70b3d57ed0001234", (3, 3), 2)
    service.wait_for(lambda: call(port, "GET", "/map/heard").json, "the device")
    assert call(port, "GET", "/map/heard").json[0]["name"] == "Mrs Øst <b>"


def test_a_plan_is_turned_onto_the_globe_and_mistakes_are_named(rig, browser):
    _, _, port = new_site(rig)
    (rig.folder / "plan.pdf").write_bytes(b"%PDF-1.7")
    with visit(browser, port, "#tab=set-up") as screen:
        screen.press("Add a plan")
        screen["[name=picture]"].set_input_files(rig.folder / "plan.pdf")
        expect(screen["#plan-problem"]).to_contain_text("That is not a picture")
        screen.press("Cancel", "#plan-dialog")

        choose_plan(screen, care_home.write_plan(rig.folder / "plan.svg"), (0, 0), (36, 0))
        screen["[name=units]"].select_option("degrees")
        screen["[name=first]"].fill("33.9° S, 18.4° E")
        for second, problem in (("18.4, -33.9", "km apart"), ("north", "decimal degrees")):
            screen["[name=second]"].fill(second)
            screen.press("Save", "#plan-dialog")
            expect(screen["#plan-problem"]).to_contain_text(problem)
        screen["[name=second]"].fill("-33,899676; 18,4")  # 36 m to the north
        screen.look_at("plan-globe")
        screen.press("Save", "#plan-dialog")
        expect(screen.row("#plans", "The site")).to_be_visible()
        screen.look_at("on-the-globe")
        top_left, top_right, low_left = (
            each[::-1] for each in call(port, "GET", "/map/site").json["plans"][0]["corners"]
        )
        assert great_circle(top_left, top_right) == pytest.approx(WIDTH, abs=0.3)
        assert great_circle(top_left, low_left) == pytest.approx(HEIGHT, abs=0.3)
        assert (top_right[0] > top_left[0], top_left[1] < 18.4 < low_left[1]) == (True, True)

        screen.press("Remove", "#plans")
        screen.answer()
        expect(screen["#plans li"]).to_have_count(0)
    assert not [*rig.folder.glob("state/**/*.png")]


@both_sizes
def test_zones_are_drawn_named_moved_and_deleted(rig, browser, size):
    _, _, port = new_site(rig)
    care_home.put_plan(port)

    def has_box(name, box):
        return name in (zones := zones_of(port)) and box_of(zones[name]) == pytest.approx(box, abs=0.3)

    with visit(browser, port, "#tab=set-up", size) as screen:
        draw(screen, "Rectangle", "Room 1", (0, 0), (6, 7))
        draw(screen, "Outline", "<i>Lounge</i>", (18, 9), (30, 9), (30, 16), (18, 9))
        draw(screen, "Circle", "Door", (30, 3), (33, 3))
        screen.until(lambda: "Door" in zones_of(port))
        assert has_box("Room 1", [0, 0, 6, 7])
        assert has_box("<i>Lounge</i>", [18, 9, 30, 16])
        assert zones_of(port)["Door"]["properties"]["radius"] == pytest.approx(3, abs=0.3)

        screen.tap(3, 3)
        screen.look_at("zones")
        screen.press("Move", "#task")
        screen.drag((3, 3), (9, 3))
        screen.until(lambda: has_box("Room 1", [6, 0, 12, 7]))
        screen.press("Move", "#task")
        expect(screen["#task [aria-pressed=false]"]).to_have_text("Move")
        screen.drag((12, 7), (15, 5))
        screen.until(lambda: has_box("Room 1", [6, 0, 15, 5]))
        screen.press("Rename", "#task")
        screen.answer("Room 2")
        screen.until(lambda: has_box("Room 2", [6, 0, 15, 5]))

        screen.touch(screen.row("#zones", "Door"))
        screen.press("Delete", "#task")
        screen.answer()
        screen.until(lambda: [*zones_of(port)] == ["Room 2", "<i>Lounge</i>"])
        expect(screen["#alerts li"]).to_have_count(0)


def test_the_editor_keeps_what_others_wrote_and_its_zones_raise_events(rig, browser):
    path = write_zones(rig.folder / "zones.geojson")
    file = json.loads(path.read_text()) | {"owner": "QGIS"}
    file["features"][0]["properties"] = {"NAME": "west", "colour": "red"}
    path.write_text(json.dumps(file))
    observer, _, port = start(rig, "--zones", path)

    with visit(browser, port, "#tab=set-up") as screen:
        screen.touch(screen.row("#zones", "west"))
        screen.press("Rename", "#task")
        file["features"][1]["properties"]["name"] = "dock"  # another zone, while the question is open
        path.write_text(json.dumps(file))
        screen.answer("gate")
        expect(screen["#zones bdi"]).to_have_text(["dock", "gate"])
        file["features"][0]["properties"]["NAME"] = "gate"
        screen.until(lambda: json.loads(path.read_text()) == file)

        screen.touch(screen.row("#zones", "gate"))
        screen.press("Rename", "#task")
        file["features"][0]["properties"]["NAME"] = "theirs"  # the same zone
        path.write_text(json.dumps(file))
        screen.answer("mine")
        expect(screen["#alerts"]).to_contain_text("Somebody else has changed this zone")
        expect(screen["#zones bdi"]).to_have_text(["dock", "theirs"])
        assert json.loads(path.read_text()) == file

        screen.press("Whole site")
        draw(screen, "Rectangle", "pen", (4.2798, 51.2902), (4.2835, 51.2934))
        screen.until(lambda: "pen" in zones_of(port))
        assert box_of(zones_of(port)["pen"]) == pytest.approx([4.2798, 51.2902, 4.2835, 51.2934], abs=3e-5)
    observer.send(stay("van", "west"))
    observer.status(zone_events=2)
    assert sorted(crossings(observer.bodies("zone"))) == ["enter pen", "enter theirs"]


@both_sizes
def test_signing_in_and_unlocking(rig, browser, size):
    tokens = {"RADIOFIX_HTTP_TOKEN": VIEWER, "RADIOFIX_HTTP_ADMIN_TOKEN": ADMIN}
    _, _, port = new_site(rig, env=tokens)

    with visit(browser, port, "#tab=set-up", size) as screen:
        for token in ("wrong", VIEWER):
            screen.look_at("sign-in")
            screen["#token"].fill(token)
            with screen.page.expect_navigation():
                screen.press("Sign in")
        screen["#unlock input"].fill(VIEWER)
        screen.press("Unlock")
        expect(screen["#alerts"]).to_have_text("That is not the admin token.")
        expect(screen["#set-up"]).to_be_hidden()
        screen.look_at("locked")
        screen["#unlock input"].fill(ADMIN)
        screen.press("Unlock")
        expect(screen["#add-plan"]).to_be_visible()
