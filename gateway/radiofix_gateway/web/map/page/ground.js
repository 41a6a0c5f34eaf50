// What stands still: floor plans, the surveyed area and zones.

import { Sheet, disc, shortened } from "./sheet.js";

const EQUATOR = 40075017; // metres
const UNSURVEYED = 3000; // metres shown round the first gateway, where there is no model
const SPACING_SAMPLES = 200;
const LEAST_LABELLED = 50; // pixels across a zone

export class Ground {
  floor = 0; // an index into the site's floors
  #site;
  #survey = [];
  #zones = [];
  #plans = [];
  #tiles;

  constructor(map) {
    this.map = map;
    this.sheet = new Sheet(map, (context, sheet) => this.#site && this.#paint(context, sheet));
  }

  /** From the service's coordinates to the map's pixels at zoom 0. */
  project([across, up]) {
    return this.map.project([up, across], 0);
  }

  get bounds() {
    const places = [...this.#site.survey, ...this.#site.plans.flatMap((plan) => plan.corners)];
    if (!places.length) return L.latLng((this.#site.centre ?? [0, 0]).toReversed()).toBounds(UNSURVEYED);
    return L.latLngBounds(places.map(([across, up]) => [up, across]));
  }

  use(site, onBadPlan) {
    this.#site = site;
    const latitude = (this.bounds.getCenter().lat * Math.PI) / 180;
    this.perMetre = site.geographic ? 256 / (EQUATOR * Math.cos(latitude)) : 1;
    this.#survey = site.survey.map((place) => ({ ...this.project(place), floor: place[2] }));
    this.reach = spacing(this.#survey);
    this.#zones = site.zones.map((zone) => {
      const rings = zone.rings.map((ring) => ring.map((place) => this.project(place)));
      return { ...zone, rings, bounds: L.bounds(rings[0]) };
    });
    this.#plans = site.plans.map(({ url, floor, corners }) => {
      const image = Object.assign(new Image(), { src: url, onload: () => this.sheet.redraw(), onerror: onBadPlan });
      return { image, floor, corners: corners.map((place) => this.project(place)) };
    });
    if (site.tiles !== this.#tiles?.options.url) {
      this.#tiles?.remove();
      // Public tile servers demand a referrer. The origin alone holds no token.
      const options = { url: site.tiles, maxNativeZoom: 19, maxZoom: 30, referrerPolicy: "origin" };
      this.#tiles = site.tiles ? L.tileLayer(site.tiles, options).addTo(this.map) : undefined;
    }
    this.sheet.redraw();
  }

  #paint(context, sheet) {
    const own = this.#plans.filter((plan) => plan.floor === this.floor);
    const plans = own.length ? own : this.#plans.filter((plan) => plan.floor === null);
    for (const plan of plans) paintPlan(context, sheet, plan);
    this.#paintSurvey(context, sheet, plans.length || this.#tiles);
    for (const zone of this.#zones) {
      if (zone.floor === null || zone.floor === this.floor) paintZone(context, sheet, zone);
    }
  }

  #paintSurvey(context, sheet, overPicture) {
    const radius = Math.max(this.reach * sheet.scale, 2);
    const places = this.#survey.filter(({ floor }) => floor === this.floor).map((place) => sheet.place(place));
    const shown = places.filter((place) => sheet.shows(place, radius));
    const fill = (colour, size) => {
      context.fillStyle = sheet.colour(colour);
      for (const place of shown) {
        context.beginPath();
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
  context.globalAlpha = 0.35;
  context.fillStyle = sheet.colour("surveyed");
  context.fillRect(0, 0, 1, 1);
  context.restore();
}

function paintZone(context, sheet, { name, rings, bounds }) {
  const centre = sheet.place(bounds.getCenter()), size = bounds.getSize().multiplyBy(sheet.scale);
  if (!sheet.shows(centre, Math.max(size.x, size.y))) return;
  context.beginPath();
  for (const ring of rings) {
    ring.map((corner) => sheet.place(corner)).forEach(({ x, y }, index) => context[index ? "lineTo" : "moveTo"](x, y));
    context.closePath();
  }
  context.fillStyle = context.strokeStyle = sheet.colour("zone");
  context.globalAlpha = 0.07;
  context.fill("evenodd");
  context.globalAlpha = 1;
  context.lineWidth = 1.75;
  context.stroke();
  if (size.x < LEAST_LABELLED) return;
  const top = rings[0].filter(({ y }) => (y - bounds.min.y) * sheet.scale < 2);
  const { x, y } = sheet.place(L.bounds(top).getCenter());
  context.font = "600 13px system-ui, sans-serif";
  context.textAlign = "center";
  sheet.label(context, shortened(name), x, y + 19, sheet.colour("zone"));
}
