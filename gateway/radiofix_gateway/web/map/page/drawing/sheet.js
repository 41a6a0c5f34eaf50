// A canvas that moves with the map. One for all devices is far lighter than a layer for each.

const MARGIN = 0.2; // of the map's size, painted beyond each edge for dragging

export class Sheet {
  #canvas = document.createElement("canvas");
  #overlay;
  #paint;
  #isAsked = false;
  #isZooming = false;

  constructor(map, paint) {
    [this.map, this.#paint] = [map, paint];
    this.#overlay = L.svgOverlay(this.#canvas, map.getBounds(), { pmIgnore: true }).addTo(map);
    // Leaflet stretches the last picture while it zooms.
    map.on("zoomstart zoomend", ({ type }) => (this.#isZooming = type === "zoomstart"));
    map.on("moveend zoomend resize", () => this.redraw());
  }

  redraw() {
    if (this.#isAsked) return;
    this.#isAsked = true;
    requestAnimationFrame(() => {
      this.#isAsked = false;
      if (!this.#isZooming) this.#draw();
    });
  }

  #draw() {
    const { map } = this, canvas = this.#canvas, context = canvas.getContext("2d"), density = Math.min(devicePixelRatio, 2);
    const margin = map.getSize().multiplyBy(MARGIN).round(), size = map.getSize().add(margin.multiplyBy(2));
    const corner = map.getPixelBounds().min.subtract(margin).round();
    this.#overlay.setBounds(L.latLngBounds(map.unproject(corner), map.unproject(corner.add(size))));
    Object.assign(this, { corner, size, margin, scale: 2 ** map.getZoom(), style: getComputedStyle(document.documentElement) });
    [canvas.width, canvas.height] = [size.x * density, size.y * density]; // which clears it
    context.scale(density, density);
    context.lineJoin = context.lineCap = "round";
    this.#paint(context, this);
  }

  /** From the map's pixels at zoom 0 to the canvas's. */
  place({ x, y }) {
    return { x: x * this.scale - this.corner.x, y: y * this.scale - this.corner.y };
  }

  shows({ x, y }, margin = 0) {
    return x > -margin && x < this.size.x + margin && y > -margin && y < this.size.y + margin;
  }

  colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  label(context, text, x, y, colour) {
    [x, y] = [Math.round(x), Math.round(y)];
    context.strokeStyle = this.colour("surveyed");
    context.lineWidth = 3.5;
    context.strokeText(text, x, y);
    context.fillStyle = colour;
    context.fillText(text, x, y);
  }
}

export function disc(context, { x, y }, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

export function line(context, points) {
  context.beginPath();
  for (const { x, y } of points) context.lineTo(x, y);
}

/** Of the present path. A fill or a stroke that is not given is left out. */
export function ink(context, { fill, stroke, width = 2, alpha = 1, dash = [] }) {
  context.globalAlpha = alpha;
  if (fill) {
    context.fillStyle = fill;
    context.fill("evenodd");
  }
  if (stroke) {
    Object.assign(context, { strokeStyle: stroke, lineWidth: width });
    context.setLineDash(dash);
    context.stroke();
    context.setLineDash([]);
  }
  context.globalAlpha = 1;
}
