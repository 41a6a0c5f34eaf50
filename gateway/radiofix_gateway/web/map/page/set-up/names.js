// Naming devices.

import { feed } from "../feed.js";
import { $, showLiveRows } from "../lists.js";
import { question } from "../prompts.js";
import { matcher, squeezed } from "../search.js";
import { tell } from "../service.js";
import { ago, byName, keyOf, nameOf } from "../words.js";

const MAX_ROWS = 100;

export async function rename(device, old) {
  const name = await question(`Name of ${device}`, "Save", old === device ? "" : old, false);
  if (name === null) return;
  await tell("map/names", { device, name });
  feed.askNow();
}

/** Rows for the devices that match the field's text, by name. */
export function deviceRows(devices, field, act) {
  const matches = matcher(field.value);
  return devices.filter((each) => matches(squeezed(each.device), squeezed(nameOf(each))))
    .sort((a, b) => byName(nameOf(a), nameOf(b))).slice(0, MAX_ROWS).map((each) => ({
      key: keyOf(each.device),
      name: nameOf(each),
      tone: each.age < 60 ? "var(--good)" : "var(--quiet)",
      time: each.age !== undefined && ago(each.age),
      note: each.name && each.device,
      act: () => act(each),
    }));
}

export function showNames() {
  const heard = new Set(feed.heard.map(({ device }) => keyOf(device)));
  const earlier = [...feed.devices.values()].filter(({ key }) => !heard.has(key)).map(({ id, name }) => ({ device: id, name: name === id ? null : name }));
  showLiveRows("naming", deviceRows([...feed.heard, ...earlier], $("find-unnamed"), (each) => rename(each.device, nameOf(each))));
}

$("find-unnamed").oninput = () => feed.changed();
