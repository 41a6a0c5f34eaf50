// Names beside things on the map.

import { labels } from "../words.js";

/** Each goes on the first side of its thing where it covers no thing and no earlier name, or else is left out. */
export function paintNames(context, sheet, ...kinds) {
  const things = kinds.flatMap((kind) => {
    const short = labels(kind.map(({ name }) => name));
    return kind.map((thing) => ({ ...thing, label: short.get(thing.name) }));
  });
  context.font = "500 12px system-ui, sans-serif";
  const taken = things.map(({ x, y }) => L.bounds([x - 6, y - 6], [x + 6, y + 6]));
  const inView = L.bounds(sheet.margin, sheet.size.subtract(sheet.margin));
  for (const { x, y, label, nameColour = "text" } of things) {
    const { width } = context.measureText(label);
    const free = [[11, -7], [-11 - width, -7], [-width / 2, -24], [-width / 2, 10]]
      .map(([right, down]) => L.bounds([x + right, y + down], [x + right + width, y + down + 14]))
      .filter((side) => !taken.some((other) => other.overlaps(side)));
    const box = free.find((side) => inView.contains(side)) ?? free[0];
    if (!box) continue;
    taken.push(box);
    sheet.label(context, label, box.min.x, box.max.y - 3, sheet.colour(nameColour));
  }
}
