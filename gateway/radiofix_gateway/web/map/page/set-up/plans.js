// Adding and removing floor plans.

import { remember } from "../address.js";
import { feed } from "../feed.js";
import { $, setText, showOptions, showRows } from "../lists.js";
import { question, sentence } from "../prompts.js";
import { request } from "../service.js";
import { stage } from "../stage.js";
import { readPicture } from "./picture.js";
import { cornersInDegrees, cornersInMetres } from "./scaling.js";

const WAYS = { metres: "Scale it by a distance", degrees: "Place it on the globe" };
const UPLOAD_PATIENCE = 120000; // milliseconds
const LEAST_APART = 10; // pixels of the picture

const form = $("plan-form");
let map, layers, picture, pins = [];

export function showPlans() {
  const { plans, floors } = feed.site;
  showRows("plans", plans.map(({ url, floor, uploaded }) => ({
    key: url,
    name: floor === null ? "The site" : `Floor ${floors[floor]}`,
    tone: "var(--good)",
    note: !uploaded && "from the service's settings",
    current: plans.length > 1 && floor === stage.floor,
    act: () => {
      stage.showFloor(floor);
      stage.fit();
      feed.changed();
    },
    buttons: [uploaded && ["Remove", () => remove(floors[floor])]],
  })));
}

async function remove(floor) {
  if ((await question("Remove this plan? Zones and the survey stay.", "Remove")) === null) return;
  await request(`map/plans?${new URLSearchParams(floor === undefined ? {} : { floor })}`, { method: "DELETE" });
  feed.askNow();
}

function open() {
  const { floors, plans, planUnits } = feed.site;
  form.reset();
  showOptions(form.units, planUnits.map((units) => [units, WAYS[units]]));
  form.floor.value = plans.some(({ floor }) => floor === stage.floor) ? "" : floors[stage.floor] ?? "";
  Object.assign(form.floor, { required: floors.length > 0, placeholder: floors.length ? "Such as 1" : "Empty if there is only one" });
  $("plan-dialog").showModal();
  if (!map) {
    map = L.map("plan-map", { crs: L.CRS.Simple, minZoom: -6, maxZoom: 3, zoomSnap: 0.1, attributionControl: false, doubleClickZoom: false });
    layers = L.layerGroup().addTo(map.setView([0, 0], 0).on("click", ({ latlng }) => picture && pin(latlng)));
  }
  use(null);
}

function use(chosen) {
  [picture, pins] = [chosen, []];
  layers.clearLayers();
  showForm();
  if (!picture) return;
  const bounds = [[0, 0], [picture.canvas.height, picture.canvas.width]];
  layers.addLayer(L.svgOverlay(picture.canvas, bounds, { pmIgnore: true }));
  map.invalidateSize().fitBounds(bounds, { animate: false, padding: [14, 14] });
}

/** After the second, a tap moves the nearer. */
function pin(latlng) {
  if (pins.length < 2) {
    const icon = L.divIcon({ className: "pin", html: "AB"[pins.length], iconSize: [26, 26] });
    pins.push(L.marker(latlng, { icon, draggable: true, pmIgnore: true }).addTo(layers));
  } else {
    pins.toSorted((a, b) => map.distance(a.getLatLng(), latlng) - map.distance(b.getLatLng(), latlng))[0].setLatLng(latlng);
  }
  showForm();
}

function showForm(problem) {
  const inMetres = form.units.value === "metres";
  for (const [id, isUsed] of [["in-metres", inMetres], ["in-degrees", !inMetres]]) $(id).hidden = $(id).disabled = !isUsed;
  const steps = inMetres
    ? ["Tap a point A that every floor has, such as a corner of the building.", "Tap a far point B whose distance from A you know."]
    : ["Tap a point A whose coordinates you know.", "Tap a far point B whose coordinates you know."];
  setText($("plan-step"), picture ? steps[pins.length] ?? "Drag A or B to correct it. Then fill in the rest." : "Choose a picture.");
  setText($("plan-problem"), problem && sentence(problem.message));
  $("plan-save").disabled = pins.length < 2;
}

async function save() {
  const points = pins.map((each) => each.getLatLng()).map(({ lng, lat }) => [lng, lat]), inDegrees = form.units.value === "degrees";
  if (map.distance(...pins.map((each) => each.getLatLng())) < LEAST_APART) throw new Error("Put A and B farther apart.");
  const corners = inDegrees
    ? cornersInDegrees(picture.canvas, points, form.first.value, form.second.value)
    : cornersInMetres(picture.canvas, points, form.distance.value, form.origin.value);
  const floor = form.floor.value.trim() || null, query = new URLSearchParams({ plan: JSON.stringify({ corners, in_degrees: inDegrees, floor }) });
  $("plan-save").disabled = true;
  await request(`map/plans?${query}`, { method: "PUT", body: picture.png, signal: AbortSignal.timeout(UPLOAD_PATIENCE) });
  $("plan-dialog").close();
  remember("floor", floor);
  feed.askNow();
}

$("add-plan").onclick = open;
$("plan-cancel").onclick = () => $("plan-dialog").close();
form.units.onchange = () => showForm();
form.picture.onchange = ({ target: { files: [file] } }) => {
  use(null);
  if (file) readPicture(file).then(use, showForm);
};
form.onsubmit = (event) => {
  event.preventDefault();
  save().catch(showForm);
};
