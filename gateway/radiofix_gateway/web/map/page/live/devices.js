// The lists of devices, events and frames without a fix.

import { feed } from "../feed.js";
import { $, setText, showLiveRows, showOptions } from "../lists.js";
import { matcher, squeezed } from "../search.js";
import { clock } from "../service.js";
import { TONES, VERBS, ago, byName, count, floorOf, isOutside, isUnsureOfFloor, joined, keyOf, metres, moment, nameOf } from "../words.js";

const PAGE = 100; // rows
const HOUR = 3600;

const isSilent = ({ key }) => feed.silent.has(key);
const isUnplaced = ({ key }) => feed.unplaced.has(key);
const isAway = ({ position }) => isOutside(position);
const ageOf = ({ sent }) => clock.now() - sent;
const first = (test) => (a, b) => test(b) - test(a);

const FILTERS = {
  "All devices": () => true,
  "Silent": isSilent,
  "Unplaced": isUnplaced,
  "Outside the survey": isAway,
  "Placed in the last hour": (device) => ageOf(device) < HOUR,
  "Not placed for an hour": (device) => !(ageOf(device) < HOUR),
  "Not placed for a day": (device) => !(ageOf(device) < 24 * HOUR),
  "In no zone": ({ zones }) => !zones.length,
};
const SORTS = {
  "By name": () => 0,
  "Newest first": (a, b) => (b.sent ?? 0) - (a.sent ?? 0),
  "Oldest first": (a, b) => (a.sent ?? 0) - (b.sent ?? 0),
  "By zone": (a, b) => !a.zones.length - !b.zones.length || byName(a.zones[0], b.zones[0]),
  "Silent first": first(isSilent),
  "Unplaced first": first(isUnplaced),
  "Outside first": first(isAway),
};

let rows = PAGE;
let named = []; // as last sorted by name, since sorting that again is quick

/** What needs a look, in words. */
export function flagsOf(device) {
  return joined(isSilent(device) && "silent", isUnplaced(device) && "cannot be placed", isAway(device) && "probably outside the survey",
    isUnsureOfFloor(device.position) && floorOf(device.position));
}

/** Gives the keys that the search and the filter leave, or null for all. */
export function showDevices() {
  const zones = [...new Set(feed.site.zones.map(({ name }) => name))].sort(byName);
  showOptions($("filter"), [...Object.keys(FILTERS).map((each) => [each, each]), ...zones.map((zone) => [`=${zone}`, `In ${zone}`])]);
  showOptions($("sort"), Object.keys(SORTS).map((each) => [each, each]));
  const filter = $("filter").value, passes = FILTERS[filter] ?? (({ zones }) => zones.includes(filter.slice(1)));
  const matches = matcher($("find").value), foundZones = new Set(zones.filter((zone) => matches(squeezed(zone))));

  named = [...new Set([...named.filter((device) => feed.devices.get(device.key) === device), ...feed.devices.values()])];
  named.sort((a, b) => byName(a.name, b.name));
  const found = named.filter((device) => passes(device) && (matches(...device.spellings) || device.zones.some((zone) => foundZones.has(zone))));
  showLiveRows("devices", found.sort(SORTS[$("sort").value]).slice(0, rows).map(deviceRow));

  const isAll = found.length === named.length;
  setText($("device-count"), isAll ? count(named.length) : `${count(found.length)} of ${count(named.length)}`);
  setText($("devices-note"), !found.length && (named.length ? "No device matches." : "No position yet."));
  $("more").hidden = found.length <= rows;
  setText($("more"), `Show ${count(Math.min(found.length - rows, PAGE))} more`);
  showEvents();
  return isAll ? null : new Set(found.map(({ key }) => key));
}

function deviceRow(device) {
  const { key, name, position, zones, colour } = device;
  return {
    key, name,
    tone: isSilent(device) || isUnplaced(device) ? "var(--quiet)" : colour,
    time: position && ago(ageOf(device)),
    flag: flagsOf(device),
    note: position && (isUnplaced(device) ? position.likeliest_zone && `last in ${position.likeliest_zone}` : placeOf(position, zones)),
    current: key === feed.selected,
    act: selecting(key),
  };
}

function placeOf(position, zones) {
  const zone = zones.join(", ") || (position.likeliest_zone && `perhaps ${position.likeliest_zone}`);
  return joined(`± ${metres(position.radius68)}`, !isUnsureOfFloor(position) && floorOf(position), zone);
}

function showEvents() {
  const nameNow = (named) => feed.devices.get(keyOf(named.device))?.name ?? nameOf(named);
  $("events-part").hidden = !(feed.site.zones.length || feed.events.length);
  showLiveRows("events", feed.events.map((event) => ({ ...eventRow(event), name: nameNow(event), act: selecting(keyOf(event.device)) })));
  $("no-fixes-part").hidden = !feed.noFixes.length;
  setText($("no-fix-count"), count(feed.status.no_fixes));
  showLiveRows("no-fixes", feed.noFixes.map((each) => ({
    key: JSON.stringify([each.device, each.reason]),
    name: nameNow(each),
    time: ago(each.age),
    note: each.times > 1 ? `${each.reason}, ${count(each.times)} times` : each.reason,
    act: selecting(keyOf(each.device)),
  })));
}

export function eventRow({ id, event, zone, time }) {
  return { key: id, tone: `var(--${TONES[event]})`, time: moment(time), note: `${VERBS[event]} ${zone ?? ""}`.trim() };
}

function selecting(key) {
  return feed.devices.has(key) ? () => feed.select(key) : null;
}

for (const id of ["find", "filter", "sort"]) {
  $(id).oninput = () => {
    rows = PAGE;
    feed.changed();
    $("devices").scrollTop = 0;
  };
}
$("more").onclick = () => {
  rows += PAGE;
  feed.changed();
  $("devices").children[rows - PAGE]?.scrollIntoView({ block: "nearest" });
};
