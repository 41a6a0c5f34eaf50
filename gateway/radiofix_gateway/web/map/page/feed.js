// Asks the service what has changed. The next question waits for the last answer, so nothing queues up.

const PAUSE = 500, RETRY = 2000, PATIENCE = 15000; // milliseconds
const HUES = ["#2f7de1", "#9b59d6", "#d6479b", "#4c9a2a", "#1599bd", "#c2701c", "#6a6ff0", "#a5694f"];

export const keyOf = (name) => name.toLowerCase();
export const nameOf = ({ name, device }) => name ?? device;

export class Feed {
  site = null;
  devices = new Map(); // by key, the newest last
  silent = new Set();
  events = [];
  noFixes = [];
  status = null;
  selected = null; // a key
  details = null; // of the selected device
  trouble = null;
  #cursor;
  #fetched = 0; // devices with their whole trails
  #wake = () => {};

  /** `onSite` comes first and after each new model or zones, `onNews` after each answer or failure. */
  async run({ onSite, onNews, onEvent }) {
    for (;;) {
      let pause = PAUSE;
      if (document.hidden) {
        this.#cursor = null; // its trails will have gaps
      } else {
        try {
          if (!this.#cursor) {
            await this.#start();
            onSite();
          }
          const more = await this.#update(onEvent);
          this.trouble = null;
          if (more && (!this.#cursor || this.#cursor.trails)) continue;
          if (more) pause = PAUSE / 5;
        } catch (error) {
          console.warn(error);
          this.trouble = error.cause === 401
            ? "Open this page again with ?key=TOKEN in its address."
            : "No answer from the service. These positions may be old.";
          pause = RETRY;
        }
        onNews();
      }
      await new Promise((wake) => setTimeout((this.#wake = wake), pause));
    }
  }

  select(key) {
    this.selected = this.devices.has(key) ? key : null;
    this.details = null;
    this.#wake();
  }

  async #start() {
    this.site = await ask("map/site");
    this.devices.clear();
    this.#fetched = 0;
    this.#cursor = { since: 0, events: -1, trails: true };
  }

  /** Whether there is more to fetch. */
  async #update(onEvent) {
    const cursor = this.#cursor, selected = this.selected;
    const name = this.devices.get(selected)?.position.device ?? "";
    const news = await ask(`map/live?${new URLSearchParams({ ...cursor, selected: name })}`);
    if (news.edition !== this.site.edition) {
      this.#cursor = null;
      return true;
    }
    const now = performance.now();
    for (const device of news.devices) this.#add(device, now, cursor.trails);
    if (news.events) {
      this.events = news.events;
      this.silent = new Set(news.silent.map(keyOf));
      if (cursor.events >= 0) onEvent(news.events[0]);
    }
    if (selected === this.selected) this.details = news.selected;
    this.status = news.status;
    this.noFixes = news.noFixes;
    // Where devices change faster than they are fetched there is always more, so the count ends the start.
    this.#fetched += news.devices.length;
    const trails = cursor.trails && news.more && this.#fetched < this.site.maxDevices;
    this.#cursor = { since: news.since, events: news.status.zone_events, trails };
    return news.more;
  }

  #add({ position, trail, age, zones }, now, wholeTrail) {
    const key = keyOf(position.device), old = this.devices.get(key);
    const goesOn = old && !wholeTrail && old.position.floor === position.floor && key !== "unknown";
    const points = goesOn ? old.trail : [];
    for (let index = 0; index < trail.length; index += 2) points.push([trail[index], trail[index + 1]]);
    this.devices.delete(key);
    this.devices.set(key, {
      key, position, zones,
      trail: points.slice(-this.site.trailPoints),
      before: old?.trail.at(goesOn ? -2 : -1),
      heard: now - age * 1000,
      shown: now,
      colour: old?.colour ?? colourOf(key),
    });
    if (this.devices.size > this.site.maxDevices) this.devices.delete(this.devices.keys().next().value);
  }
}

/** The same on every screen, and different for names that differ in their last digit. */
function colourOf(key) {
  return HUES[[...key].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 65521, 0) % HUES.length];
}

async function ask(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw new Error(response.statusText, { cause: response.status });
  return response.json();
}
