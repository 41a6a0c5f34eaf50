// Numbers, times and events as the page words them.

export const VERBS = {
  enter: "entered", leave: "left", silent: "fell silent",
  heard: "is heard again", unplaced: "cannot be placed", placed: "is placed again",
};
export const TONES = { enter: "good", leave: "warn", silent: "quiet", heard: "accent", unplaced: "warn", placed: "accent" };
const SURE = 0.9; // of a floor
const MAX_LABEL = 24; // characters

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
export const count = new Intl.NumberFormat("en").format;
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }).format;
const day = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" }).format;
const dayAndMinute = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

export const keyOf = (id) => id.toLowerCase();
export const nameOf = ({ name, device }) => name ?? device;
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const isOutside = (position) => position?.outside > 0.5;
export const isUnsureOfFloor = (position) => position?.floor_probability < SURE;

export function floorOf(position) {
  if (position?.floor === undefined) return "";
  return `floor ${position.floor}${isUnsureOfFloor(position) ? ` (${percent(position.floor_probability)} likely)` : ""}`;
}

export function metres(value) {
  return `${value < 10 ? value.toFixed(1) : count(Math.round(value))} m`;
}

export function moment(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? timeOfDay(date) : `${day(date)} ${timeOfDay(date)}`;
}

export function span(since, before) {
  return dayAndMinute.formatRange(new Date(since), new Date(before));
}

export function ago(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= 2 * size) ?? [];
  return unit ? `${Math.floor(seconds / size)} ${unit} ago` : "now";
}

/** Labels for the map, by name. Those that would be cut to the same text keep the words in which they differ. */
export function labels(names) {
  const alike = new Map();
  for (const name of new Set(names)) alike.set(shortened(name), [...(alike.get(shortened(name)) ?? []), name]);
  return new Map([...alike].flatMap(([label, group]) => group.map((name) => [name, group.length > 1 ? differing(name, group) : label])));
}

function differing(name, group) {
  const others = group.map((each) => each.split(" "));
  const kept = name.split(" ").map((word, index) => (index && others.every((words) => words[index] === word) ? "…" : word));
  return kept.filter((word, index) => word !== "…" || kept[index - 1] !== "…").join(" ");
}

/** A fleet's names and EUIs differ at their ends. */
function shortened(name) {
  if (/^[0-9a-f]{16}$/.test(name)) return `…${name.slice(-6)}`;
  const letters = [...name], half = MAX_LABEL / 2;
  return letters.length > MAX_LABEL ? `${letters.slice(0, half - 1).join("")}…${letters.slice(-half).join("")}` : name;
}
