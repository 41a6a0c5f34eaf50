// What moves: devices with their radii and trails, and the selected one's posterior.

import { nameOf } from "./feed.js";
import { heatPicture } from "./heat.js";
import { Sheet, disc, shortened } from "./sheet.js";

const CROWD = 40; // devices in view, past which radii, trails and names would hide each other
const GLIDE = matchMedia("(prefers-reduced-motion)").matches ? 1 : 350; // milliseconds
const FINGER = 22; // pixels

export class Markers {
  #feed;
  #ground;
  #onCrowd;
  #shown = [];
  #heat = {};

  constructor(map, feed, ground, onCrowd) {
    [this.#feed, this.#ground, this.#onCrowd] = [feed, ground, onCrowd];
    this.sheet = new Sheet(map, (context, sheet) => feed.site && this.#paint(context, sheet));
  }

  /** The key of the device at a point of the map's layer. */
  at(point) {
    const near = this.#shown.filter((device) => point.distanceTo(device) < FINGER);
    return near.sort((a, b) => point.distanceTo(a) - point.distanceTo(b))[0]?.key;
  }

  #paint(context, sheet) {
    const feed = this.#feed, floor = feed.site.floors[this.#ground.floor], quiet = sheet.colour("quiet");
    const place = (point) => sheet.place(this.#ground.project(point));
    const shown = (this.#shown = []);
    for (const device of feed.devices.values()) {
      const spot = place(device.trail.at(-1));
      if (device.position.floor === floor && sheet.shows(spot)) {
        shown.push({ ...device, ...spot, colour: feed.silent.has(device.key) ? quiet : device.colour });
      }
    }
    const crowded = shown.length > CROWD, selected = shown.filter(({ key }) => key === feed.selected);
    const detailed = crowded ? selected : shown;
    this.#onCrowd(crowded);
    if (!crowded) this.#glide(shown, place);

    if (crowded) {
      context.globalAlpha = selected.length ? 0.45 : 1;
      for (const device of shown) paintDot(context, device, 3);
      context.globalAlpha = 1;
    }
    this.#paintHeat(context, sheet);
    for (const device of detailed) {
      paintRadii(context, device, this.#ground.perMetre * sheet.scale, device.key === feed.selected);
      paintTrail(context, device, device.trail.slice(0, -1).map(place));
    }
    const rim = sheet.colour("panel");
    for (const device of detailed) paintDot(context, device, 6, rim);
    for (const device of selected) paintDot(context, device, 8, rim);
    paintNames(context, sheet, [...new Set([...selected, ...detailed])]);
  }

  #glide(devices, place) {
    for (const device of devices) {
      const left = 1 - (performance.now() - device.shown) / GLIDE;
      if (left <= 0 || !device.before) continue;
      const from = place(device.before);
      device.x += (from.x - device.x) * left ** 2;
      device.y += (from.y - device.y) * left ** 2;
      this.sheet.redraw();
    }
  }

  #paintHeat(context, sheet) {
    const details = this.#feed.details, ground = this.#ground;
    if (!details) return;
    const stamp = `${this.#feed.site.edition} ${details.change} ${ground.floor}`;
    if (stamp !== this.#heat.stamp) {
      const blobs = details.blobs.filter((blob) => blob[2] === ground.floor)
        .map((blob) => ({ ...ground.project(blob), weight: blob[3] }));
      const share = blobs.reduce((sum, { weight }) => sum + weight, 0);
      this.#heat = { stamp, share, ...(blobs.length && heatPicture(blobs, details.blur * ground.perMetre)) };
    }
    const { canvas, corner, side, share } = this.#heat;
    if (!canvas) return;
    const { x, y } = sheet.place(corner);
    context.globalAlpha = Math.min(Math.sqrt(share), 1); // fainter on a floor where it is less likely
    context.drawImage(canvas, x, y, side * sheet.scale, side * sheet.scale);
    context.globalAlpha = 1;
  }
}

function paintRadii(context, device, pixelsPerMetre, isSelected) {
  context.fillStyle = context.strokeStyle = device.colour;
  context.lineWidth = isSelected ? 1.75 : 1;
  context.beginPath();
  disc(context, device, device.position.radius68 * pixelsPerMetre);
  context.globalAlpha = isSelected ? 0 : 0.09;
  context.fill();
  context.globalAlpha = isSelected ? 1 : 0.55;
  context.stroke();
  if (isSelected) {
    context.beginPath();
    disc(context, device, device.position.radius95 * pixelsPerMetre);
    context.setLineDash([4, 6]);
    context.stroke();
    context.setLineDash([]);
  }
  context.globalAlpha = 1;
}

function paintTrail(context, device, earlier) {
  context.strokeStyle = device.colour;
  context.lineWidth = 2;
  earlier.forEach((from, index) => {
    const to = earlier[index + 1] ?? device;
    context.globalAlpha = 0.08 + 0.72 * ((index + 1) / earlier.length) ** 2;
    context.beginPath();
    context.moveTo(from.x, from.y);
    context.lineTo(to.x, to.y);
    context.stroke();
  });
  context.globalAlpha = 1;
}

function paintDot(context, device, radius, rim) {
  context.beginPath();
  disc(context, device, radius);
  context.fillStyle = device.colour;
  context.fill();
  if (!rim) return;
  context.strokeStyle = rim;
  context.lineWidth = 2;
  context.stroke();
}

/** Each goes on the first side of its dot where it covers no dot and no earlier name, or else is left out. */
function paintNames(context, sheet, devices) {
  context.font = "500 12px system-ui, sans-serif";
  const taken = devices.map(({ x, y }) => L.bounds([x - 6, y - 6], [x + 6, y + 6]));
  for (const { x, y, position } of devices) {
    const name = shortened(nameOf(position)), { width } = context.measureText(name);
    const box = [[11, -7], [-11 - width, -7], [-width / 2, -24], [-width / 2, 10]]
      .map(([right, down]) => L.bounds([x + right, y + down], [x + right + width, y + down + 14]))
      .find((side) => !taken.some((other) => other.overlaps(side)));
    if (!box) continue;
    taken.push(box);
    sheet.label(context, name, box.min.x, box.max.y - 3, sheet.colour("text"));
  }
}
