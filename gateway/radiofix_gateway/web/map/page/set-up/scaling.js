// From two points of a picture to where its corners lie. Its pixels count right and up from the bottom left.

const DEGREE = 111320; // metres; it cancels out but for the checks
const LARGEST = 200e3; // metres between the points

/** Upright, with the first point at `origin`. */
export function cornersInMetres(size, [first, second], distance, origin) {
  const [length] = numbers(distance.replace(",", "."), 1, "Give the distance as a number of metres, such as 12.5.");
  if (!(length > 0 && length < LARGEST)) throw new Error("Give the distance as a number of metres above 0.");
  const [x, y] = numbers(origin, 2, "Give A's x and y as two numbers, such as 0, 0.");
  const scale = length / Math.hypot(second[0] - first[0], second[1] - first[1]);
  return cornersOf(size).map(([right, up]) => [x + (right - first[0]) * scale, y + (up - first[1]) * scale]);
}

/** Scaled and turned, as longitudes and latitudes. */
export function cornersInDegrees(size, [first, second], firstPlace, secondPlace) {
  const [from, to] = [firstPlace, secondPlace].map(degrees), perEast = DEGREE * Math.cos((from[0] * Math.PI) / 180);
  const east = (to[1] - from[1]) * perEast, north = (to[0] - from[0]) * DEGREE, apart = Math.hypot(east, north);
  if (!(apart > 0 && apart < LARGEST)) throw new Error(`A and B would be ${Math.round(apart / 1000)} km apart. Check their coordinates.`);
  // The complex factor that takes the line on the picture to the line on the ground.
  const right = second[0] - first[0], up = second[1] - first[1], square = right ** 2 + up ** 2;
  const real = (east * right + north * up) / square, imaginary = (north * right - east * up) / square;
  return cornersOf(size).map(([x, y]) => [x - first[0], y - first[1]])
    .map(([x, y]) => [from[1] + (real * x - imaginary * y) / perEast, from[0] + (imaginary * x + real * y) / DEGREE]);
}

const cornersOf = ({ width, height }) => [[0, height], [width, height], [0, 0]];

function degrees(text) {
  const cure = "Give a latitude and a longitude in decimal degrees, such as 51.21940, 4.40250.";
  const signed = text.replace(/([\d.,]*\d)\s*°?\s*[SW]/gi, "-$1").replace(/°|(?<=[\d°]\s*)[NE]/gi, " ");
  const [latitude, longitude] = numbers(signed, 2, cure);
  if (Math.abs(latitude) > 85 || Math.abs(longitude) > 180) throw new Error(cure);
  return [latitude, longitude];
}

/** A comma parts them, unless a space or semicolon does. */
function numbers(text, wanted, cure) {
  const plain = text.replace(/\s*m\s*$/, "").replaceAll("−", "-").trim(), parts = plain.split(/\s*[;,]?\s[\s;,]*|;/);
  const values = (parts.length === wanted ? parts.map((part) => part.replace(",", ".")) : plain.split(",")).map((part) => Number(part || NaN));
  if (values.length !== wanted || !values.every(Number.isFinite)) throw new Error(cure);
  return values;
}
