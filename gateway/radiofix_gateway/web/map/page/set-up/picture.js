// A plan's file, redrawn as a PNG of bounded size. Only pixels leave the browser, so nothing in it can run.

const MAX_FILE = 64 << 20, MAX_PNG = 8 << 20; // bytes; the latter is the service's limit
const MAX_SIDE = 3000; // pixels, which a phone can still draw smoothly

export async function readPicture(file) {
  if (file.size > MAX_FILE) throw new Error(`The file is over ${MAX_FILE >> 20} MB. Save a smaller picture.`);
  const image = new Image();
  image.src = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });
  await image.decode().catch(() => {
    throw new Error("That is not a picture. Save the plan as PNG, JPEG, WebP or SVG; of a PDF, take a screenshot.");
  });
  const largest = MAX_SIDE / Math.max(image.width, image.height);
  for (let scale = file.type === "image/svg+xml" ? largest : Math.min(largest, 1); ; scale *= 0.75) {
    const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale - 0.5) || 1);
    const canvas = Object.assign(document.createElement("canvas"), { width, height }), context = canvas.getContext("2d");
    context.fillStyle = "white";
    context.fillRect(0, 0, width, height);
    context.drawImage(image, 0, 0, width, height);
    const png = await new Promise((resolve) => canvas.toBlob(resolve));
    if (png.size <= MAX_PNG) return { canvas, png };
  }
}
