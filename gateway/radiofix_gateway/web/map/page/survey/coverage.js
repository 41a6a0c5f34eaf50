// What has been surveyed so far, and where to go next.

import { disc, ink } from "../drawing/sheet.js";
import { feed } from "../feed.js";
import { $ } from "../lists.js";
import { ask, repeat } from "../service.js";
import { stage } from "../stage.js";
import { nextPlace } from "./next-place.js";

const PAUSE = 3000; // milliseconds
const REACH = 1.5; // metres that a spot is drawn to cover, on a plan
const INSET = 0.1; // of a plan's sides, which are mostly margin

class Coverage {
  frames = 0;
  enough = 10;
  #spots = []; // each is across, up, floor and frames
  #skipped = [];
  #next = {};

  askNow = repeat(PAUSE, async () => {
    if ($("survey").hidden || !feed.site.hasDatabase) return;
    const { frames, spots } = await ask("map/coverage");
    [this.frames, this.#spots] = [frames, spots];
    feed.changed();
  });

  /** A point, null if the floor is covered, or undefined if nothing says how large it is. */
  next(here) {
    const stamp = JSON.stringify([feed.site.edition, stage.floor, this.frames, this.#skipped.length, here]);
    if (stamp !== this.#next.stamp) this.#next = { stamp, point: this.#choose(here) };
    return this.#next.point;
  }

  skip() {
    this.#skipped.push([...this.#next.point, stage.floor, this.enough]);
    feed.changed();
  }

  paint(context, sheet) {
    const radius = Math.max(REACH * stage.pixelsPerMetre, 5);
    for (const spot of this.#spots.filter((each) => stage.shows(each[2]))) {
      const pixel = stage.pixel(spot), isEnough = spot[3] >= this.enough;
      sheet.keys.add("coverage");
      if (!sheet.shows(pixel, radius)) continue;
      disc(context, pixel, isEnough ? radius : 0.6 * radius);
      ink(context, { fill: sheet.colour(isEnough ? "good" : "warn"), alpha: 0.45 });
    }
  }

  #choose(here) {
    const { perMetre } = stage.ground, inMetres = ({ x, y }) => L.point(x / perMetre, y / perMetre);
    const at = (point) => inMetres(stage.ground.project(point));
    const spots = [...this.#spots, ...this.#skipped].filter((spot) => stage.shows(spot[2]))
      .map((spot) => ({ ...at(spot), share: Math.min(spot[3] / this.enough, 1) }));
    const areas = this.#areas().map((rings) => rings.map((ring) => ring.map(inMetres)));
    if (!areas.length) return undefined;
    const best = nextPlace(areas, spots, here && at(here));
    if (!best) return null;
    const { lng, lat } = stage.map.unproject([best.x * perMetre, best.y * perMetre], 0);
    return [lng, lat];
  }

  /** The zones, or else the plan, or else the box round all that is known; in the map's pixels at zoom 0. */
  #areas() {
    const { zones, plans } = stage.ground;
    if (zones.length) return zones.map(({ rings }) => rings);
    const square = [[INSET, INSET], [1 - INSET, INSET], [1 - INSET, 1 - INSET], [INSET, 1 - INSET]];
    const inset = ({ corners: [start, right, down] }) => [square.map(([a, b]) => start.add(right.subtract(start).multiplyBy(a)).add(down.subtract(start).multiplyBy(b)))];
    if (plans.length) return plans.map(inset);
    const surveyed = [...feed.site.survey, ...this.#spots];
    const known = feed.site.survey.length ? surveyed : [...surveyed, ...feed.receivers.map(({ place }) => place).filter(Boolean)];
    if (known.length < 3) return [];
    const box = L.bounds(known.map((point) => stage.ground.project(point)));
    return [[[box.getTopLeft(), box.getTopRight(), box.getBottomRight(), box.getBottomLeft()]]];
  }
}

export const coverage = new Coverage();
