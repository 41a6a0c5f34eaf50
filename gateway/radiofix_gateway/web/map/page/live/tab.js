// The tab of devices: now, and in the past.

import { recalled, remember } from "../address.js";
import { paintNames } from "../drawing/names.js";
import { paintReceivers } from "../drawing/receivers.js";
import { feed } from "../feed.js";
import { $ } from "../lists.js";
import { latLng, stage } from "../stage.js";
import { isOutside } from "../words.js";
import { showCard } from "./card.js";
import { showDevices } from "./devices.js";
import { showHealth } from "./health.js";
import { deviceAt, floorIndex, paintDevices } from "./markers.js";
import { showModel } from "./model.js";
import { past } from "./past.js";

let wanted = null; // the keys that a search or filter leaves
let followed; // the selected device's floor, once it has been seen

feed.selected = recalled("device");

export function show() {
  const device = feed.devices.get(feed.selected), floor = device?.position && floorIndex(device.position);
  // After a reload the floor of the address holds.
  if (floor !== undefined && followed !== undefined && floor !== followed && !past.isShown) stage.showFloor(floor);
  const isFirst = followed === undefined && floor !== undefined;
  followed = floor;
  wanted = showDevices();
  showCard(device);
  showHealth();
  showModel();
  if (!isFirst || !device.trail.length || past.isShown) return;
  if (isOutside(device.position)) stage.include(stage.bounds.extend(latLng(device.trail.at(-1))));
  else stage.reveal(device.trail.at(-1));
}

export function paint(context, sheet) {
  const device = feed.devices.get(feed.selected), isPast = device && past.isShown;
  const from = !isPast && device?.trail.length && stage.shows(floorIndex(device.position)) && stage.pixel(device.trail.at(-1));
  const receivers = paintReceivers(context, sheet, from, from ? feed.details?.readings : []);
  paintNames(context, sheet, isPast ? past.paint(context, sheet, device) : paintDevices(context, sheet, wanted), receivers);
}

export function tap({ latlng }) {
  if (!past.isShown) feed.select(deviceAt(latlng) ?? null);
}

export function leave() {
  $("card").hidden = true;
  stage.map.getContainer().style.cursor = "";
}

feed.addEventListener("select", () => {
  const position = feed.devices.get(feed.selected)?.position;
  remember("device", feed.selected);
  past.choose(null);
  if (position) stage.showFloor(floorIndex(position));
  followed = undefined;
  feed.changed();
  $("card").scrollTop = 0;
});
feed.addEventListener("site", () => stage.map.on("mousemove", ({ latlng }) => {
  if (!$("live").hidden) stage.map.getContainer().style.cursor = !past.isShown && deviceAt(latlng) ? "pointer" : "";
}), { once: true });

$("close").onclick = () => feed.select(null);
document.addEventListener("keydown", ({ key, target }) => key === "Escape" && !$("card").hidden && !target.closest("dialog") && feed.select(null));
