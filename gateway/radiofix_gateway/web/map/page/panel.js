// The lists beside the map. Names come from the network, so they are only ever set as text.

import { keyOf, nameOf } from "./feed.js";

const MAX_ROWS = 100;
const SURE = 0.9; // of a floor
const WEAKEST = -130, STRONGEST = -40; // dBm at the ends of a receiver's bar
const VERBS = {
  enter: "entered", leave: "left", silent: "fell silent",
  heard: "is heard again", unplaced: "cannot be placed", placed: "is placed again",
};
const TONES = { enter: "good", leave: "warn", silent: "quiet", heard: "accent", unplaced: "warn", placed: "accent" };
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const count = new Intl.NumberFormat("en").format;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }).format;
const day = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" }).format;

export const $ = (id) => document.getElementById(id);

export function showPanel(feed, notices) {
  showHealth(feed, notices);
  if (!feed.status) return;
  showDevices(feed);
  showCard(feed);
  $("zone-key").hidden = !feed.site.zones.length;
  $("events-part").hidden = !(feed.site.zones.length || feed.events.length);
  showRows("events", feed.events.map((event) => ({
    device: event.device,
    name: nameOf(event),
    tone: `var(--${TONES[event.event]})`,
    time: moment(event.time),
    note: `${VERBS[event.event]} ${event.zone ?? ""}`,
  })));
  setText($("no-fix-count"), count(feed.status.no_fixes));
  showRows("no-fixes", feed.noFixes.map(({ device, reason, age, times }) => ({
    device,
    name: feed.devices.get(keyOf(device))?.position.name ?? device,
    tone: "var(--quiet)",
    time: ago(age),
    note: times > 1 ? `${reason}, ${count(times)} times` : reason,
  })));
}

let alertTimer;

export function showAlert(event) {
  const alert = $("alert");
  [nameOf(event), VERBS[event.event], event.zone ?? ""].forEach((text, index) => setText(alert.children[index], text));
  alert.hidden = false;
  clearTimeout(alertTimer);
  alertTimer = setTimeout(() => (alert.hidden = true), 6000);
}

function showDevices(feed) {
  const wanted = keyOf($("find").value.trim());
  const found = [...feed.devices.values()]
    .filter(({ key, position, zones }) => [key, nameOf(position), ...zones].some((text) => keyOf(text).includes(wanted)))
    .sort((a, b) => byName(nameOf(a.position), nameOf(b.position)));
  showRows("devices", found.slice(0, MAX_ROWS).map(({ key, position, zones, heard, colour }) => ({
    device: position.device,
    name: nameOf(position),
    tone: feed.silent.has(key) ? "var(--quiet)" : colour,
    time: since(heard),
    note: [
      feed.silent.has(key) && "silent",
      `± ${metres(position.radius68)}`,
      position.outside > 0.5 && "outside the survey",
      position.floor !== undefined && `floor ${position.floor}${doubt(position)}`,
      zones.join(", ") || (position.likeliest_zone && `perhaps ${position.likeliest_zone}`),
    ].filter(Boolean).join(" · "),
    current: key === feed.selected,
  })));
  setText($("device-count"), count(feed.devices.size));
  const none = wanted ? "No device matches." : "No position yet.";
  const more = found.length > MAX_ROWS ? `${count(found.length - MAX_ROWS)} more. Type to find one.` : "";
  setText($("devices-note"), found.length ? more : none);
}

function showCard(feed) {
  const device = feed.devices.get(feed.selected);
  $("card").hidden = !device;
  document.body.classList.toggle("selecting", Boolean(device));
  if (!device) return;
  const fix = device.position, { readings = [], readingCount = 0 } = feed.details ?? {};
  setText($("card-name"), nameOf(fix));
  $("card-name").title = nameOf(fix);
  showPairs("facts", {
    "Device": fix.name && fix.device,
    "Last position": `${since(device.heard)}${feed.silent.has(device.key) ? ", silent" : ""}`,
    "Frame time": moment(fix.time),
    "Degrees": fix.latitude !== undefined && `${fix.latitude.toFixed(5)}, ${fix.longitude.toFixed(5)}`,
    "Metres": [fix.x, fix.y, fix.z].filter(Number.isFinite).map((value) => value.toFixed(1)).join(", "),
    "Floor": `${fix.floor ?? ""}${doubt(fix)}`,
    "Radius 68%, 95%": `${metres(fix.radius68)}, ${metres(fix.radius95)}`,
    "Outside the survey": fix.outside !== undefined && `${Math.round(100 * fix.outside)}% likely`,
    "Zones": feed.site.zones.length && (device.zones.join(", ") || "none"),
  });
  const unused = readingCount > fix.receivers ? `, of which the model knows ${fix.receivers}` : "";
  setText($("heard-by"), readingCount ? `Heard by ${readingCount}${unused}` : "");
  fill("receivers", "receiver", readings, (row, { receiver, rssi }) => {
    const [name, bar, level] = row.children;
    setText(name, receiver);
    bar.firstChild.style.width = `${Math.max(4, Math.min(100, (100 * (rssi - WEAKEST)) / (STRONGEST - WEAKEST)))}%`;
    setText(level, `${Math.round(rssi)} dBm`);
  });
}

function showHealth({ status, site, trouble }, notices) {
  const problems = status ? [...problemsOf(status), ...notices] : [];
  const [verdict, tone] = trouble ? ["Offline", "bad"] : problems.length ? ["Needs a look", "warn"] : ["Live", "good"];
  setText($("verdict"), verdict);
  $("verdict").style.setProperty("--tone", `var(--${tone})`);
  $("trouble").hidden = !trouble;
  setText($("trouble"), trouble ?? "");
  if (!status) return;
  fill("problems", "problem", problems, setText);
  const sources = Object.values({ ...status.brokers, ...status.ports });
  showPairs("health", {
    "Positions": `${count(status.positions)} of ${count(status.frames)} frames`,
    "Unreadable messages": count(status.rejected),
    "Brokers and ports": sources.length && `${sources.filter(Boolean).length} of ${sources.length} connected`,
    "Waiting for the broker": status.spooled + status.events_waiting,
    "Survey frames stored": status.stored && count(status.stored),
    "Model": status.model,
    "Mean error, live": status.live_error && `${metres(status.live_error.mean)} in ${count(status.live_error.frames)} frames`,
    "Mean error, promised": status.promised_error && metres(status.promised_error.mean),
    "Name": site.name,
    "Version": status.version,
  });
}

function problemsOf(status) {
  const down = Object.entries({ ...status.brokers, ...status.ports }).filter(([, isUp]) => !isUp);
  const lost = status.failed + status.answers_dropped + status.survey_dropped;
  return [
    ...down.map(([name]) => `${name} is not connected.`),
    !status.model && "There is no model yet, so any positions are rough.",
    status.model_problem,
    status.zone_problem,
    status.database_problem,
    status.delivery_problem,
    status.history_problem,
    status.alert_problem,
    status.stale_reason,
    status.moved_receivers.length && `Moved or changed: ${status.moved_receivers.join(", ")}`,
    status.silent_receivers.length && `No longer heard: ${status.silent_receivers.join(", ")}`,
    status.unknown_receivers.length && `Not in the model: ${status.unknown_receivers.join(", ")}`,
    lost && `${count(lost)} frames or answers were lost. The log says why.`,
  ].filter(Boolean);
}

function showRows(id, rows) {
  fill(id, "row", rows, ({ firstChild: button }, { device, name, tone, time, note, current = false }) => {
    [name, time, note].forEach((text, index) => setText(button.children[index + 1], text));
    button.dataset.key = keyOf(device);
    button.ariaCurrent = current;
    button.style.setProperty("--tone", tone);
  });
}

/** Pairs without a value are left out. */
function showPairs(id, pairs) {
  fill(id, "pair", Object.entries(pairs).filter(([, value]) => value), (row, pair) =>
    pair.forEach((text, index) => setText(row.children[index], `${text}`)));
}

/** Rows are kept and rewritten, so that the focus and a click under way survive an update. */
function fill(id, template, items, write) {
  const list = $(id);
  while (list.children.length > items.length) list.lastChild.remove();
  while (list.children.length < items.length) list.append($(template).content.cloneNode(true));
  items.forEach((item, index) => write(list.children[index], item));
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function doubt({ floor_probability: chance }) {
  return chance < SURE ? ` (${Math.round(100 * chance)}% likely)` : "";
}

function metres(value) {
  return `${value < 10 ? value.toFixed(1) : count(Math.round(value))} m`;
}

function moment(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(date) : `${day(date)} ${clock(date)}`;
}

function since(heard) {
  return ago((performance.now() - heard) / 1000);
}

function ago(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= 2 * size) ?? [];
  return unit ? `${Math.floor(seconds / size)} ${unit} ago` : "now";
}
