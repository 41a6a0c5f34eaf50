// The best place to survey next. Points have x and y in metres.

const CANDIDATES = 1200;
const CLOSE = 3; // metres; nearer places sound alike
const FINEST = 1 / 25; // of the site's side, for the same on a large site
const WALK = 0.3; // of a metre of gap that each metre of walking costs

/** The distance within which places count as one, on a site of that box. */
export const closeness = (box) => Math.max(CLOSE, FINEST * Math.max(box.getSize().x, box.getSize().y));

/** Each spot's share of `enough`, by the `frames` in its square and the eight round it. */
export function shares(spots, close, enough) {
  const square = ({ x, y }, right = 0, up = 0) => `${Math.floor((2 * x) / close) + right} ${Math.floor((2 * y) / close) + up}`;
  const frames = new Map(), around = [-1, 0, 1].flatMap((right) => [-1, 0, 1].map((up) => [right, up]));
  for (const spot of spots) frames.set(square(spot), (frames.get(square(spot)) ?? 0) + spot.frames);
  return spots.map((spot) => Math.min(around.reduce((sum, step) => sum + (frames.get(square(spot, ...step)) ?? 0), 0) / enough, 1));
}

/**
 * `areas` are lists of rings; `spots` have a `share` of enough frames. An area that has no spot comes first, and
 * then the widest gap that is not too far away. Null once all is covered.
 */
export function nextPlace(areas, spots, close, here) {
  const boxes = areas.map(([outline]) => L.bounds(outline));
  const step = Math.sqrt(boxes.reduce((sum, box) => sum + box.getSize().x * box.getSize().y, 0) / CANDIDATES);
  const walk = (point) => (here ? distance(point, here) : 0);
  const empty = [], gaps = [];
  areas.forEach((rings, index) => {
    const box = boxes[index], inside = grid(box, Math.max(step, close / 3)).filter((point) => isInside(point, rings));
    const middle = least(inside, (point) => distance(point, box.getCenter()));
    if (middle && !spots.some((spot) => box.contains([spot.x, spot.y]) && isInside(spot, rings))) empty.push(middle);
    for (const point of inside) {
      const gap = spots.reduce((nearest, spot) => Math.min(nearest, distance(point, spot) + (close * (1 - spot.share)) / 2), Infinity);
      if (gap > close) gaps.push({ ...point, gap });
    }
  });
  return least(empty, walk) ?? least(gaps, (point) => WALK * walk(point) - point.gap) ?? null;
}

const distance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);

function least(points, cost) {
  return points.reduce((best, point) => (best && cost(best) <= cost(point) ? best : point), undefined);
}

/** The middles of its cells. */
function grid({ min, max }, step) {
  const along = (from, to) => {
    const cells = Math.min(Math.max(Math.round((to - from) / step), 1), CANDIDATES);
    return Array.from({ length: cells }, (_, index) => from + ((index + 0.5) * (to - from)) / cells);
  };
  return along(min.x, max.x).flatMap((x) => along(min.y, max.y).map((y) => ({ x, y })));
}

function isInside({ x, y }, rings) {
  const crossed = rings.flatMap((ring) => ring.filter((a, index) => {
    const b = ring.at(index - 1);
    return a.y > y !== b.y > y && x < a.x + ((y - a.y) * (b.x - a.x)) / (b.y - a.y);
  }));
  return crossed.length % 2 === 1;
}
