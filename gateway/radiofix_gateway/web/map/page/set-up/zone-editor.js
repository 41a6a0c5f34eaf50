// Drawing, naming, moving and deleting zones, with Leaflet-Geoman. Each change is saved as it is made.

import { feed } from "../feed.js";
import { $, setText, showRows } from "../lists.js";
import { complain, question } from "../prompts.js";
import { stage } from "../stage.js";
import { byName, count } from "../words.js";
import { canEdit, layerOf, withShapeOf } from "./zone-layers.js";
import { changeZone, member, property, readZones, withProperty } from "./zones-file.js";

const MAX_ZONES = 1000; // of one floor that can be edited here
const HINTS = {
  Rectangle: "Tap two opposite corners.",
  Polygon: "Tap each corner, and the first again.",
  Circle: "Tap the middle, then the edge.",
};
const DRAFT = { className: "zone-draft" };
const SNAP = 10; // pixels

class Editor {
  onStart = () => {};
  isWaiting = () => false; // while another job has the map
  #plugIn = null;
  #asked = null; // the site and floor for which the file was read
  #zones = null; // each with its feature and layer
  #problem = "";
  #tool = null;
  #chosen = null;
  #isMoving = false;
  #saving = Promise.resolve();

  get task() {
    if (this.#tool) return [HINTS[this.#tool], [["Cancel", () => this.rest()]]];
    const zone = this.#chosen;
    return zone && [nameOf(zone), [
      zone.layer && ["Move", () => this.#choose(zone, !this.#isMoving), this.#isMoving],
      ["Rename", () => this.#rename(zone)],
      ["Delete", () => this.#delete(zone)],
      ["Done", () => this.rest()],
    ]];
  }

  show() {
    const wanted = `${feed.site.edition} ${stage.floor}`;
    if (wanted !== this.#asked) this.#read((this.#asked = wanted));
    for (const button of $("zone-tools").children) Object.assign(button, { disabled: !this.#zones, ariaPressed: button.value === this.#tool });
    const zones = this.#zones ?? [];
    setText($("zone-count"), zones.length && count(zones.length));
    setText($("zones-note"), this.#problem || (zones.length ? "" : "Choose a shape, and draw it on the map."));
    showRows("zones", zones.toSorted((a, b) => byName(nameOf(a), nameOf(b))).map((zone) => ({
      key: zone,
      name: nameOf(zone),
      tone: "var(--zone)",
      current: zone === this.#chosen,
      act: () => {
        this.#choose(zone);
        if (zone.layer) stage.include(zone.layer.getBounds());
      },
    })));
  }

  draw(tool) {
    this.rest();
    this.onStart();
    this.#tool = tool;
    const styles = { pathOptions: DRAFT, templineStyle: DRAFT, hintlineStyle: { ...DRAFT, dashArray: [5, 5] } };
    stage.map.pm.enableDraw(tool, { ...styles, tooltips: false, snapDistance: SNAP });
  }

  rest() {
    const layer = this.#chosen?.layer;
    if (this.#tool) stage.map.pm.disableDraw();
    layer?.pm.disableLayerDrag();
    layer?.pm.disable();
    layer?.getElement().classList.remove("chosen");
    this.#tool = this.#chosen = null;
    this.#redisplay();
  }

  close() {
    this.#use(null);
    this.#asked = null;
  }

  #redisplay() {
    queueMicrotask(() => feed.changed());
  }

  async #read(asked) {
    try {
      await (this.#plugIn ??= loadPlugIn().then(() => stage.map.on("pm:create", ({ layer }) => this.#add(layer))));
      await this.#saving;
      const features = (await readZones()).features.filter(isOnFloor);
      if (!canEdit()) throw new Error("To edit these zones here, save their file in EPSG:4326.");
      if (features.length > MAX_ZONES) throw new Error(`Over ${count(MAX_ZONES)} zones on one floor cannot be edited here.`);
      this.#problem = "";
      // After the editor's own change they are as it has them, and its work goes on.
      if (asked === this.#asked && JSON.stringify(features) !== JSON.stringify(this.#zones?.map(({ feature }) => feature))) this.#use(features);
    } catch (error) {
      this.#problem = error.message;
      this.#use(null);
    }
    this.#redisplay();
  }

  #use(features) {
    if (this.#chosen || !features) this.rest();
    for (const { layer } of this.#zones ?? []) layer?.remove();
    this.#zones = features?.map((feature) => this.#zoneOf(feature));
  }

  #zoneOf(feature) {
    const zone = { feature, layer: layerOf(feature)?.addTo(stage.map) };
    zone.layer?.on("click", () => !this.#tool && !this.isWaiting() && zone !== this.#chosen && this.#choose(zone));
    zone.layer?.on("pm:edit", () => this.#save(zone, withShapeOf(zone.layer, zone.feature)));
    return zone;
  }

  #choose(zone, isMoving = false) {
    this.rest();
    this.onStart();
    [this.#chosen, this.#isMoving] = [zone, isMoving];
    zone.layer?.bringToFront().getElement().classList.add("chosen");
    if (isMoving) zone.layer.pm.enableLayerDrag();
    else zone.layer?.pm.enable({ snapDistance: SNAP, removeLayerBelowMinVertexCount: false });
  }

  async #add(layer) {
    this.rest();
    const { floors, modelFloors } = feed.site, floor = modelFloors?.length === 0 && floors.length < 2 ? undefined : floors[stage.floor];
    const name = await question("Name of the zone", "Save", "");
    layer.remove();
    if (!name) return;
    const feature = withShapeOf(layer, { type: "Feature", properties: { name, floor } }), zone = this.#zoneOf(feature);
    this.#zones?.push(Object.assign(zone, { feature: null }));
    this.#save(zone, feature);
  }

  async #rename(zone) {
    const name = await question("Name of the zone", "Save", nameOf(zone));
    if (name) this.#save(zone, withProperty(zone.feature, "name", name));
  }

  async #delete(zone) {
    if ((await question(`Delete ${nameOf(zone)}?`, "Delete")) === null) return;
    this.rest();
    zone.layer?.remove();
    this.#zones = this.#zones?.filter((each) => each !== zone);
    this.#save(zone, null);
  }

  /** After a failure the editor shows the file as it is. */
  #save(zone, feature) {
    const before = zone.feature;
    if (JSON.stringify(before) === JSON.stringify(feature)) return;
    zone.feature = feature;
    this.#saving = this.#saving.then(() => changeZone(before, feature)).then(feed.askNow, (error) => {
      complain(error);
      this.close();
    });
    this.#redisplay();
  }
}

const nameOf = ({ feature }) => `${property(feature, "name") ?? ""}`;

function isOnFloor(feature) {
  const spelled = (floor) => `${Number.isFinite(+floor) ? +floor : floor}`.trim().toLowerCase();
  const { floors } = feed.site, floor = `${property(feature, "floor") ?? ""}`.trim();
  const index = floor ? floors.findIndex((each) => spelled(each) === spelled(floor)) : -1;
  return Boolean(member(feature, "geometry")) && (index < 0 || index === stage.floor);
}

/** Only now, since it is larger than all the rest of the page. */
async function loadPlugIn() {
  const load = (tag, fields) => new Promise((onload, fail) => {
    const onerror = () => fail(new Error("The editor could not be loaded. Reload the page."));
    document.head.append(Object.assign(document.createElement(tag), fields, { onload, onerror }));
  });
  await Promise.all([
    load("link", { rel: "stylesheet", href: "map/page/geoman/leaflet-geoman.css" }),
    load("script", { src: "map/page/geoman/leaflet-geoman.min.js" }),
  ]);
  L.PM.reInitLayer(stage.map);
}

export const editor = new Editor();

$("zone-tools").onclick = ({ target }) => target.value && editor.draw(target.value);
document.addEventListener("keydown", ({ key, target }) => key === "Escape" && editor.task && !target.closest("dialog") && editor.rest());
