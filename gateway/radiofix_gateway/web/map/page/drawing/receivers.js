// Receivers on the map, and lines to those that heard a device.

import { feed } from "../feed.js";
import { stage } from "../stage.js";
import { keyOf } from "../words.js";
import { ink, line } from "./sheet.js";

const CROWD = 30; // in view, past which only those that hear, or need a look, are named

export const toneOf = ({ state }) => (state === "ok" ? "good" : state === "new" ? "quiet" : "bad");

/** Gives those that want a name. A line is the thicker, the stronger its reading. */
export function paintReceivers(context, sheet, from = null, readings = []) {
  const levels = new Map(readings.map(({ receiver, rssi }) => [keyOf(receiver), rssi])), strongest = Math.max(...levels.values());
  const placed = feed.receivers.filter(({ place }) => place).map((each) => ({ ...each, ...stage.pixel(each.place), level: levels.get(keyOf(each.name)) }));
  const shown = placed.filter((each) => each.level !== undefined || (stage.shows(each.floor) && sheet.shows(each)));
  for (const receiver of from ? shown.filter(({ level }) => level !== undefined) : []) {
    line(context, [from, receiver]);
    const width = Math.max(3 + (receiver.level - strongest) / 12, 0.75), dash = stage.shows(receiver.floor) ? [] : [2, 6];
    ink(context, { stroke: sheet.colour("muted"), width, alpha: 0.5, dash });
  }
  for (const receiver of shown) {
    const { x, y } = receiver, tone = toneOf(receiver);
    receiver.nameColour = tone === "bad" ? "bad" : "muted";
    line(context, [{ x, y: y - 8 }, { x: x + 8, y: y + 6 }, { x: x - 8, y: y + 6 }]);
    context.closePath();
    const alpha = stage.shows(receiver.floor) ? 1 : 0.35;
    ink(context, { fill: sheet.colour(tone === "good" ? "text" : tone), stroke: sheet.colour("panel"), width: 1.5, alpha });
    sheet.keys.add("receiver");
  }
  return shown.length > CROWD ? shown.filter((each) => each.level !== undefined || toneOf(each) === "bad").slice(0, CROWD) : shown;
}
