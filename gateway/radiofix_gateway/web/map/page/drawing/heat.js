// A posterior as a picture: its Gaussian blobs summed on a grid.

const CELLS = 128;
const REACH = 3; // standard deviations
const LOW = [255, 205, 60], HIGH = [225, 45, 40];

/** Blobs have x, y and weight. Gives the picture and the square that it covers, in the blobs' units. */
export function heatPicture(blobs, blur) {
  const bounds = L.bounds(blobs.map(({ x, y }) => [x, y]));
  const span = Math.max(bounds.getSize().x, bounds.getSize().y);
  blur = Math.max(blur, span / CELLS); // a narrower blob would fall between the cells
  const side = span + 2 * REACH * blur, cell = side / CELLS, sigma = blur / cell;
  const corner = bounds.getCenter().subtract([side / 2, side / 2]);

  const density = new Float32Array(CELLS * CELLS);
  const bell = (centre) =>
    Float32Array.from({ length: CELLS }, (_, index) => Math.exp(-(((index + 0.5 - centre) / sigma) ** 2) / 2));
  for (const { x, y, weight } of blobs) {
    const across = bell((x - corner.x) / cell);
    bell((y - corner.y) / cell).forEach((down, row) => {
      if (down < 1e-3) return;
      for (let column = 0; column < CELLS; column++) density[row * CELLS + column] += weight * down * across[column];
    });
  }

  const peak = density.reduce((most, value) => Math.max(most, value));
  const pixels = new ImageData(CELLS, CELLS);
  density.forEach((value, index) => {
    const share = value / peak;
    for (const channel of [0, 1, 2]) pixels.data[4 * index + channel] = LOW[channel] + (HIGH[channel] - LOW[channel]) * share;
    pixels.data[4 * index + 3] = 250 * Math.max(Math.sqrt(share) - 0.11, 0);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: CELLS, height: CELLS });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return { canvas, corner, side };
}
