// What has been surveyed so far, and where to go next.

import { disc, ink } from "../drawing/sheet.js";
import { feed } from "../feed.js";
import { $ } from "../lists.js";
import { ask, repeat } from "../service.js";
import { stage } from "../stage.js";
import { closeness, nextPlace, shares } from "./next-place.js";

const PAUSE = 3000; // milliseconds
const INSET = 0.1; // of a plan's sides, which are mostly margin

const inMetres = ({ x, y }) => L.point(x, y).divideBy(stage.ground.perMetre);
const metresOf = (point) => inMetres(stage.ground.project(point));

class Coverage {
  frames = null; // until the service has told
  enough = 10;
  #spots = []; // each is across, up, floor and frames
  #skipped = [];
  #floor = {};
  #next = {};

  askNow = repeat(PAUSE, async () => {
    if ($("survey").hidden || !feed.site.hasDatabase) return;
    const { frames, spots } = await ask("map/coverage");
    [this.frames, this.#spots, stage.spots] = [frames, spots, spots];
    feed.changed();
  });

  /** A point, null if the floor is covered, or undefined if nothing says how large it is. */
  next(here) {
    const { stamp: floor, areas, spots, close } = this.#shownFloor, stamp = `${floor} ${this.#skipped.length} ${here}`;
    if (stamp === this.#next.stamp) return this.#next.point;
    const skipped = this.#skipped.filter((spot) => stage.shows(spot[2])).map((spot) => ({ ...metresOf(spot), share: 1 }));
    const best = areas.length ? nextPlace(areas, [...spots, ...skipped], close, here && metresOf(here)) : undefined;
    const place = best && stage.map.unproject(L.point(best).multiplyBy(stage.ground.perMetre), 0);
    this.#next = { stamp, point: place && [place.lng, place.lat] };
    return this.#next.point;
  }

  skip() {
    this.#skipped.push([...this.#next.point, stage.floor]);
    feed.changed();
  }

  paint(context, sheet) {
    const { spots, close } = this.#shownFloor, radius = Math.max((close / 2) * stage.pixelsPerMetre, 5);
    for (const { point, share } of spots) {
      const pixel = stage.pixel(point);
      sheet.keys.add("coverage");
      if (!sheet.shows(pixel, radius)) continue;
      disc(context, pixel, share < 1 ? 0.6 * radius : radius);
      ink(context, { fill: sheet.colour(share < 1 ? "warn" : "good"), alpha: 0.45 });
    }
  }

  /** Its areas and spots in metres. */
  get #shownFloor() {
    const stamp = `${feed.site.edition} ${stage.floor} ${this.frames} ${feed.receivers.length}`;
    if (stamp === this.#floor.stamp) return this.#floor;
    const spots = this.#spots.filter((spot) => stage.shows(spot[2])).map((point) => ({ ...metresOf(point), point, frames: point[3] }));
    const areas = this.#areas().map((rings) => rings.map((ring) => ring.map(inMetres)));
    const close = closeness(L.bounds([stage.bounds.getNorthWest(), stage.bounds.getSouthEast()].map(({ lng, lat }) => metresOf([lng, lat]))));
    shares(spots, close, this.enough).forEach((share, index) => (spots[index].share = share));
    return (this.#floor = { stamp, areas, spots, close });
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
