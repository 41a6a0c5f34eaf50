// Between the zones file's features and the map's layers, whose coordinates may differ.

import { feed } from "../feed.js";
import { latLng } from "../stage.js";
import { member, property, withMember, withProperty } from "./zones-file.js";

/** Whether the service has said how the file's coordinates lie on the map. */
export const canEdit = () => Boolean(feed.site.zoneFrame?.[1].every(Boolean));

/** Null for a shape that is neither a polygon nor a circle. */
export function layerOf(feature) {
  const geometry = member(feature, "geometry"), kind = `${member(geometry, "type")}`.toLowerCase();
  const [inFile, onMap] = feed.site.zoneFrame, options = { className: "zone-layer" };
  const places = () => mapped(member(geometry, "coordinates"), (point) => latLng(carried(point, inFile, onMap)));
  if (kind === "point") return L.circle(places(), { ...options, radius: parseFloat(`${property(feature, "radius")}`.replace(",", ".")) });
  if (kind !== "polygon" && kind !== "multipolygon") return null;
  const rings = places();
  return kind === "polygon" && isRectangle(rings) ? L.rectangle(rings[0], options) : L.polygon(rings, options);
}

/** An upright one, which stays so when a corner is dragged. */
function isRectangle([ring, hole]) {
  const kinds = (pick) => new Set(ring.map(pick)).size;
  return !hole && ring.length <= 5 && kinds(({ lat, lng }) => `${lat} ${lng}`) === 4 && kinds(({ lat }) => lat) === 2 && kinds(({ lng }) => lng) === 2;
}

export function withShapeOf(layer, feature) {
  const [inFile, onMap] = feed.site.zoneFrame, { type, coordinates } = layer.toGeoJSON(false).geometry;
  const digits = inFile[1][0] - inFile[0][0] < 1 ? 7 : 2; // a centimetre, in degrees or metres
  const inFileUnits = mapped(coordinates, (point) => carried(point, onMap, inFile).map((value) => +value.toFixed(digits)));
  const shaped = withMember(feature, "geometry", { type, coordinates: inFileUnits });
  return type === "Point" ? withProperty(shaped, "radius", +layer.getRadius().toFixed(2)) : shaped;
}

function mapped(coordinates, change) {
  return Array.isArray(coordinates[0]) ? coordinates.map((each) => mapped(each, change)) : change(coordinates.map(Number));
}

/** By the affine map that takes three points to three others. */
function carried([x, y], [from, fromA, fromB], [to, toA, toB]) {
  const [a, b, p] = [fromA, fromB, [x, y]].map((point) => [point[0] - from[0], point[1] - from[1]]);
  const area = a[0] * b[1] - a[1] * b[0], ofA = (p[0] * b[1] - p[1] * b[0]) / area, ofB = (a[0] * p[1] - a[1] * p[0]) / area;
  return [0, 1].map((axis) => to[axis] + ofA * (toA[axis] - to[axis]) + ofB * (toB[axis] - to[axis]));
}
