// What stands still: floor plans, the surveyed area and zones.

import { labels } from "../words.js";
import { Sheet, disc, ink } from "./sheet.js";

const EQUATOR = 40075017; // metres
const SPACING_SAMPLES = 200;
const ROUND = 50; // corners, past which a zone is a circle or the like
const LABEL_SIZES = [13, 9]; // pixels; the larger that fits

export class Ground {
  floor = 0; // an index into the site's floors
  hasBadPlan = false;
  hasBadTiles = false;
  #site;
  #survey = [];
  #zones = [];
  #plans = [];
  #tiles;
  #hasTiles = false; // on the screen

  constructor(map) {
    this.map = map;
    this.sheet = new Sheet(map, (context, sheet) => this.#site && this.#paint(context, sheet));
  }

  /** From the service's coordinates to the map's pixels at zoom 0. */
  project([across, up]) {
    return this.map.project([up, across], 0);
  }

  /** Of the legend. */
  get keys() {
    return [this.#survey.length && !this.#isOverPicture && "surveyed", this.#zones.length && "zone"];
  }

  /** Those of the floor. */
  get plans() {
    const own = this.#plans.filter((plan) => plan.floor === this.floor);
    return own.length ? own : this.#plans.filter((plan) => plan.floor === null);
  }

  get #isOverPicture() {
    return this.#hasTiles || this.plans.some(({ image }) => image.naturalWidth);
  }

  use(site, centre) {
    this.#site = site;
    const latitude = (centre.lat * Math.PI) / 180;
    this.perMetre = site.geographic ? 256 / (EQUATOR * Math.cos(latitude)) : 1;
    this.#survey = site.survey.map((place) => ({ ...this.project(place), floor: place[2] }));
    this.reach = spacing(this.#survey);
    const short = labels(site.zones.map(({ name }) => name));
    this.#zones = site.zones.map((zone) => {
      const rings = zone.rings.map((ring) => ring.map((place) => this.project(place)));
      return { ...zone, label: short.get(zone.name), rings, bounds: L.bounds(rings[0]) };
    });
    const loaded = new Map(this.#plans.filter(({ image }) => image.naturalWidth).map(({ url, image }) => [url, image]));
    this.hasBadPlan = false;
    this.#plans = site.plans.map(({ url, floor, corners }) => {
      const handlers = { onload: () => this.sheet.redraw(), onerror: () => (this.hasBadPlan = true) };
      const image = loaded.get(url) ?? Object.assign(new Image(), { src: url, ...handlers });
      return { url, image, floor, corners: corners.map((place) => this.project(place)) };
    });
    if ((site.tiles ?? undefined) !== this.#tiles?.options.url) this.#useTiles(site.tiles);
    this.sheet.redraw();
  }

  /** Zones of the floor, with rings in the map's pixels at zoom 0. */
  get zones() {
    return this.#zones.filter(({ floor }) => floor === null || floor === this.floor);
  }

  #useTiles(url) {
    this.#tiles?.remove();
    this.#hasTiles = this.hasBadTiles = false;
    // Public tile servers demand a referrer. The origin alone holds no token.
    this.#tiles = url ? L.tileLayer(url, { url, maxNativeZoom: 19, maxZoom: 30, referrerPolicy: "origin" }) : undefined;
    let hasFailed = false;
    this.#tiles?.on({
      loading: () => (hasFailed = false),
      tileerror: () => (hasFailed = true),
      load: () => {
        [this.#hasTiles, this.hasBadTiles] = [!hasFailed, hasFailed];
        this.sheet.redraw();
      },
    }).addTo(this.map);
  }

  #paint(context, sheet) {
    for (const plan of this.plans) paintPlan(context, sheet, plan);
    this.#paintSurvey(context, sheet, this.#isOverPicture);
    for (const zone of this.zones) paintZone(context, sheet, zone);
  }

  #paintSurvey(context, sheet, overPicture) {
    const radius = Math.max(this.reach * sheet.scale, 2);
    const places = this.#survey.filter(({ floor }) => floor === this.floor).map((place) => sheet.place(place));
    const shown = places.filter((place) => sheet.shows(place, radius));
    const fill = (colour, size) => {
      context.fillStyle = sheet.colour(colour);
      for (const place of shown) {
        disc(context, place, size);
        context.fill();
      }
    };
    if (!overPicture) {
      fill("line", radius + 1.5);
      fill("surveyed", radius);
    }
    context.globalAlpha = overPicture ? 0.7 : 0.3;
    fill("quiet", overPicture ? 1.5 : 1);
    context.globalAlpha = 1;
  }
}

/** The radius at which discs round the surveyed places close up. */
function spacing(places) {
  const step = Math.ceil(places.length / SPACING_SAMPLES);
  const gaps = places.filter((_, index) => index % step === 0).map((place) =>
    places.reduce((least, { x, y, floor }) =>
      floor === place.floor ? Math.min(least, Math.hypot(x - place.x, y - place.y) || Infinity) : least, Infinity));
  const known = gaps.filter(Number.isFinite).sort((a, b) => a - b);
  return 1.4 * (known[Math.floor(known.length * 0.8)] ?? 0);
}

function paintPlan(context, sheet, { image, corners }) {
  if (!image.complete || !image.naturalWidth) return;
  const [start, right, down] = corners.map((corner) => sheet.place(corner));
  context.save();
  context.transform(right.x - start.x, right.y - start.y, down.x - start.x, down.y - start.y, start.x, start.y);
  context.fillStyle = "white"; // plans are drawn for paper, and often transparent
  context.fillRect(0, 0, 1, 1);
  context.drawImage(image, 0, 0, 1, 1);
  context.globalAlpha = Number(sheet.colour("veil"));
  context.fillStyle = sheet.colour("surveyed");
  context.fillRect(0, 0, 1, 1);
  context.restore();
}

function paintZone(context, sheet, { label, rings, bounds }) {
  const centre = sheet.place(bounds.getCenter()), size = bounds.getSize().multiplyBy(sheet.scale);
  if (!sheet.shows(centre, Math.max(size.x, size.y))) return;
  context.beginPath();
  for (const ring of rings) {
    ring.map((corner) => sheet.place(corner)).forEach(({ x, y }, index) => context[index ? "lineTo" : "moveTo"](x, y));
    context.closePath();
  }
  ink(context, { fill: sheet.colour("zone"), alpha: 0.07 });
  ink(context, { stroke: sheet.colour("zone"), width: 1.75 });
  const fits = LABEL_SIZES.find((height) => {
    context.font = `600 ${height}px system-ui, sans-serif`;
    return context.measureText(label).width < size.x + (height === LABEL_SIZES[0] ? -8 : 2);
  });
  if (!fits) return;
  // Under a level top edge, where it covers no device in the middle.
  const top = L.bounds(rings[0].filter(({ y }) => (y - bounds.min.y) * sheet.scale < 2)), isLevel = top.getSize().x > bounds.getSize().x / 2;
  const { x, y } = sheet.place(isLevel ? top.getCenter() : rings[0].reduce((sum, corner) => sum.add(corner)).divideBy(rings[0].length));
  context.textAlign = "center";
  const isRound = rings[0].length > ROUND;
  sheet.label(context, label, x, y + (isLevel ? 1.4 : 0.4) * fits - (isRound ? size.y / 3 : 0), sheet.colour("zone"));
}
