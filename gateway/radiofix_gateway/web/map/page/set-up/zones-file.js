// The zones file. Each change is to one feature, and all else in the file stays as others wrote it.

import { request } from "../service.js";

const TRIES = 4;

/** A shapefile's layer has NAME. */
export function spelledIn(members, key) {
  const spellings = Object.keys(members ?? {}).filter((each) => each.trim().toLowerCase() === key);
  return spellings.find((each) => members[each] !== null) ?? spellings[0] ?? key;
}

export const member = (members, key) => members?.[spelledIn(members, key)];
export const property = (feature, key) => member(member(feature, "properties"), key);

export function withMember(members, key, value) {
  return { ...members, [spelledIn(members, key)]: value };
}

export function withProperty(feature, key, value) {
  return withMember(feature, "properties", withMember(member(feature, "properties"), key, value));
}

export async function readZones() {
  const response = await request("zones.geojson");
  const content = await response.json().catch(() => {
    throw new Error("The zones file is not valid JSON. Mend or delete it.");
  });
  const isLoose = Array.isArray(content) || member(content, "geometry") !== undefined;
  const collection = isLoose ? { type: "FeatureCollection", features: [content].flat() } : content;
  return { collection, features: member(collection, "features") ?? [], tag: response.headers.get("ETag") };
}

/** Without `before` it adds, and without `after` it deletes. It fails if somebody else has changed that very feature. */
export async function changeZone(before, after) {
  for (let tries = 1; ; tries++) {
    const { collection, features, tag } = await readZones(), text = JSON.stringify(before);
    const index = before ? features.findIndex((each) => JSON.stringify(each) === text) : features.length;
    if (index < 0) throw new Error("Somebody else has changed this zone meanwhile, so your change was not saved.");
    const body = JSON.stringify(withMember(collection, "features", features.toSpliced(index, 1, ...(after ? [after] : []))));
    try {
      return await request("zones.geojson", { method: "PUT", body, headers: { "If-Match": tag } });
    } catch (error) {
      if (error.status !== 412 || tries === TRIES) throw error;
    }
  }
}
