// Devices on the map, with their radii and trails, and the selected one's posterior.

import { heatPicture } from "../drawing/heat.js";
import { disc, ink, line } from "../drawing/sheet.js";
import { feed } from "../feed.js";
import { stage } from "../stage.js";
import { isOutside, isUnsureOfFloor } from "../words.js";

const CROWD = 40; // devices in view, past which radii, trails and names would hide each other
const GLIDE = matchMedia("(prefers-reduced-motion)").matches ? 1 : 350; // milliseconds
const FINGER = 22; // pixels

let shown = [];
let heat = {};

/** Null for a position that has no floor. */
export function floorIndex({ floor }) {
  return floor === undefined ? null : feed.site.floors.indexOf(floor);
}

export function deviceAt({ lng, lat }) {
  const point = L.point(stage.pixel([lng, lat])), near = shown.filter((marker) => point.distanceTo(marker) < FINGER);
  return near.sort((a, b) => point.distanceTo(a) - point.distanceTo(b))[0]?.key;
}

/** Those that are not `wanted` are faint. Gives the ones that want a name. */
export function paintDevices(context, sheet, wanted) {
  const quiet = sheet.colour("quiet"), others = [];
  shown = [];
  for (const device of feed.devices.values()) {
    const { key, name, position, trail } = device;
    if (!trail.length || !stage.shows(floorIndex(position))) continue;
    const { x, y } = stage.pixel(trail.at(-1));
    const marker = { key, name, position, device, x, y, colour: feed.silent.has(key) ? quiet : device.colour, isUnplaced: feed.unplaced.has(key) };
    if (sheet.shows(marker)) (!wanted || wanted.has(key) || key === feed.selected ? shown : others).push(marker);
  }
  const isCrowded = shown.length > CROWD, selected = shown.filter(({ key }) => key === feed.selected);
  const detailed = isCrowded ? selected : shown;
  if (isCrowded) sheet.keys.add("crowded");
  else glide(shown);

  paintSpecks(context, sheet, others, 0.2);
  if (isCrowded) paintSpecks(context, sheet, shown, selected.length ? 0.45 : 1);
  paintHeat(context, sheet);
  for (const marker of detailed) {
    paintRadii(context, sheet, marker, marker.key === feed.selected);
    paintTrail(context, marker, marker.device.trail.slice(0, -1).map((point) => stage.pixel(point)));
  }
  for (const marker of detailed) paintDot(context, sheet, marker, 6);
  for (const marker of selected) paintDot(context, sheet, marker, 8);
  return [...new Set([...selected, ...detailed])];
}

function paintSpecks(context, sheet, markers, alpha) {
  context.globalAlpha = alpha;
  for (const marker of markers) {
    if (alpha === 1 && (marker.isUnplaced || isOutside(marker.position))) {
      paintDot(context, sheet, marker, 4);
    } else {
      disc(context, marker, 3);
      context.fillStyle = marker.colour;
      context.fill();
    }
  }
  context.globalAlpha = 1;
}

/** A diamond where it was last placed, a ring if it is outside, and half full on an unsure floor. */
export function paintDot(context, sheet, { x, y, colour, position, isUnplaced }, radius) {
  const rim = sheet.colour("panel"), kind = isUnplaced ? "unplaced" : isOutside(position) ? "outside" : isUnsureOfFloor(position) && "unsure";
  sheet.keys.add(kind);
  if (kind === "unplaced") {
    line(context, [[0, -1], [1, 0], [0, 1], [-1, 0], [0, -1]].map(([right, down]) => ({ x: x + 1.4 * radius * right, y: y + 1.4 * radius * down })));
    return ink(context, { fill: sheet.colour("warn"), stroke: rim });
  }
  disc(context, { x, y }, radius);
  ink(context, kind ? { fill: rim, stroke: colour, width: kind === "outside" ? radius / 2 : 1.5 } : { fill: colour, stroke: rim });
  if (kind !== "unsure") return;
  context.beginPath();
  context.arc(x, y, radius, 0, Math.PI);
  ink(context, { fill: colour });
}

export function paintRadii(context, sheet, marker, isSelected) {
  const { colour, position, isUnplaced } = marker;
  if (isUnplaced) return; // they held for an earlier time
  disc(context, marker, position.radius68 * stage.pixelsPerMetre);
  if (!isSelected && !isOutside(position)) ink(context, { fill: colour, alpha: 0.09 });
  ink(context, { stroke: colour, width: isSelected ? 1.75 : 1, alpha: isSelected ? 1 : 0.55 });
  sheet.keys.add("radius");
  if (!isSelected) return;
  disc(context, marker, position.radius95 * stage.pixelsPerMetre);
  ink(context, { stroke: colour, width: 1.75, dash: [4, 6] });
  sheet.keys.add("selected");
}

function paintTrail(context, marker, earlier) {
  earlier.forEach((from, index) => {
    line(context, [from, earlier[index + 1] ?? marker]);
    ink(context, { stroke: marker.colour, alpha: 0.08 + 0.72 * ((index + 1) / earlier.length) ** 2 });
  });
}

function glide(markers) {
  for (const marker of markers) {
    const left = 1 - (performance.now() - marker.device.shown) / GLIDE;
    if (left <= 0 || !marker.device.before) continue;
    const from = stage.pixel(marker.device.before);
    marker.x += (from.x - marker.x) * left ** 2;
    marker.y += (from.y - marker.y) * left ** 2;
    stage.redraw();
  }
}

function paintHeat(context, sheet) {
  const { details, site } = feed, { ground, floor } = stage;
  if (!details || feed.unplaced.has(feed.selected)) return;
  const stamp = `${site.edition} ${details.change} ${floor}`;
  if (stamp !== heat.stamp) {
    const blobs = details.blobs.filter((blob) => blob[2] === floor).map((blob) => ({ ...ground.project(blob), weight: blob[3] }));
    const share = blobs.reduce((sum, { weight }) => sum + weight, 0);
    heat = { stamp, share, ...(blobs.length && heatPicture(blobs, details.blur * ground.perMetre)) };
  }
  const { canvas, corner, side, share } = heat;
  if (!canvas) return;
  const { x, y } = sheet.place(corner);
  context.globalAlpha = Math.min(Math.sqrt(share), 1); // fainter on a floor where it is less likely
  context.drawImage(canvas, x, y, side * sheet.scale, side * sheet.scale);
  context.globalAlpha = 1;
}
