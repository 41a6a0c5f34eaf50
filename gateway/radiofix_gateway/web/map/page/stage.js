// The map: its floor, what it shows of the site, and its coordinates. A point is across and up, as the service has it.

import { recalled, remember } from "./address.js";
import { Ground } from "./drawing/ground.js";
import { Sheet } from "./drawing/sheet.js";
import { feed } from "./feed.js";
import { $, setText, showOptions } from "./lists.js";

const AROUND_DEGREES = 3000, AROUND_METRES = 40; // metres shown where nothing says how large the site is
const FAR = 50e3; // metres, past which a gateway's coordinates are not of this site
const STRAYS = 0.25; // of the model's places, which may lie round the plans without widening the view
const MARGIN = [15, 50]; // pixels, clear of the controls

export const latLng = ([across, up]) => L.latLng(up, across);

class Stage {
  floor = 0; // an index into the site's floors
  paint = () => {}; // the open tab's
  spots = []; // points of the survey so far
  #extent;
  #fitted; // the view that showed the whole site

  use(site) {
    const crs = site.geographic ? L.CRS.EPSG3857 : L.CRS.Simple;
    if (this.map && this.map.options.crs !== crs) return location.reload();
    if (!this.map) this.#makeMap(crs);
    this.ground.use(site, this.bounds.getCenter());
    const extent = JSON.stringify([site.plans.map(({ corners }) => corners), site.survey.length > 0 || site.centre]);
    if (extent !== this.#extent) this.fit();
    this.#extent = extent;
    showOptions($("floor"), site.floors.map((floor, index) => [index, `Floor ${floor}`]));
    $("floor").hidden = site.floors.length < 2;
    this.showFloor(Math.max(site.floors.map(String).indexOf(recalled("floor")), 0));
    setText($("credit"), site.tiles && site.tilesCredit);
  }

  get bounds() {
    const { survey, plans, centre, geographic } = feed.site;
    const paper = L.latLngBounds(plans.flatMap(({ corners: [a, b, c] }) => [a, b, c, [b[0] + c[0] - a[0], b[1] + c[1] - a[1]]]).map(latLng));
    const beyond = survey.map(latLng).filter((place) => !plans.length || !paper.contains(place));
    if (plans.length || survey.length) return beyond.length > STRAYS * survey.length ? paper.extend(L.latLngBounds(beyond)) : paper;
    const receivers = feed.receivers.map(({ place }) => place).filter((place) => place && this.metres(place, centre) < FAR);
    const known = (this.spots.length ? this.spots : receivers).map(latLng);
    const around = (middle, side) => (geographic ? middle.toBounds(side) : L.latLngBounds([-side / 2, side / 2].map((by) => [middle.lat + by, middle.lng + by])));
    if (known.length > 1) return around(known[0], AROUND_METRES).extend(known).pad(0.2);
    return around(latLng(centre), geographic ? AROUND_DEGREES : AROUND_METRES);
  }

  /** A site with neither plan nor model grows as it is heard and surveyed. The view follows, until it is moved. */
  follow() {
    const { survey, plans } = feed.site;
    if (survey.length || plans.length || this.#fitted !== this.#view) return;
    if (Math.abs(this.map.getBoundsZoom(this.bounds) - this.map.getZoom()) > 1 || !this.map.getBounds().contains(this.bounds.pad(-0.1))) this.fit();
  }

  fit() {
    this.map.invalidateSize({ pan: false }).fitBounds(this.bounds, { padding: MARGIN, animate: false });
    this.#fitted = this.#view;
  }

  /** Zooms out if it must, and never in. */
  include(bounds) {
    this.#resize();
    if (!this.map.getBounds().contains(bounds)) this.map.fitBounds(bounds, { padding: MARGIN, maxZoom: this.map.getZoom(), animate: false });
  }

  reveal(point) {
    this.#resize();
    this.map.panInside(latLng(point), { padding: MARGIN });
  }

  get #view() {
    return `${this.map.getZoom()} ${this.map.getPixelBounds().min}`;
  }

  /** The whole site stays in view beside the card. A bar that comes or goes moves nothing under a finger. */
  #resize() {
    const width = this.map.getSize().x, wasWhole = this.#fitted === this.#view;
    this.map.invalidateSize({ pan: false });
    if (wasWhole && width !== this.map.getSize().x) this.fit();
  }

  /** An index; null and -1, for every floor and for none, change nothing. */
  showFloor(index) {
    if (index === null || index < 0) return;
    $("floor").value = this.floor = this.ground.floor = index;
    remember("floor", feed.site.floors.length > 1 ? `${feed.site.floors[index]}` : null);
    this.ground.sheet.redraw();
    this.redraw();
  }

  shows(floor) {
    return floor === null || floor === this.floor;
  }

  redraw() {
    this.sheet?.redraw();
  }

  /** A point's pixel on the sheet that is being painted. */
  pixel(point) {
    return this.sheet.place(this.ground.project(point));
  }

  get pixelsPerMetre() {
    return this.ground.perMetre * this.sheet.scale;
  }

  metres(from, to) {
    return this.map.distance(latLng(from), latLng(to));
  }

  /** A point of the shown floor, as the service takes a place. */
  place([across, up]) {
    const { geographic, floors } = feed.site, floor = floors[this.floor];
    return geographic ? { latitude: +up.toFixed(7), longitude: +across.toFixed(7), floor } : { x: +across.toFixed(2), y: +up.toFixed(2), floor };
  }

  #makeMap(crs) {
    const zooms = crs === L.CRS.Simple ? { minZoom: -10, maxZoom: 9 } : { minZoom: 2, maxZoom: 24 };
    this.map = L.map("map", { crs, ...zooms, zoomSnap: 0.1, attributionControl: false, center: [0, 0], zoom: 2 });
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.map);
    this.ground = new Ground(this.map);
    this.sheet = new Sheet(this.map, (context, sheet) => {
      sheet.keys = new Set(this.ground.keys);
      this.paint(context, sheet);
      for (const entry of $("legend").querySelectorAll("[data-key]")) entry.classList.toggle("shown", sheet.keys.has(entry.dataset.key));
    });
    new ResizeObserver(() => this.#resize()).observe($("map"));
    $("fit").onclick = () => this.fit();
    $("floor").onchange = ({ target }) => {
      this.showFloor(Number(target.value));
      feed.changed();
    };
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.showFloor(this.floor);
  }
}

export const stage = new Stage();

feed.addEventListener("site", () => stage.use(feed.site));
feed.addEventListener("news", () => feed.site && stage.follow());
