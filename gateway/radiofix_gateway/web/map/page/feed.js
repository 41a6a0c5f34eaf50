// What the page knows of the service, kept up by asking what has changed.

import { squeezed } from "./search.js";
import { ask, clock, repeat } from "./service.js";
import { keyOf, nameOf } from "./words.js";

const PAUSE = 500, RECEIVERS_PAUSE = 4000, HEARD_PAUSE = 2000; // milliseconds
const HUES = ["#2f7de1", "#9b59d6", "#d6479b", "#4c9a2a", "#1599bd", "#c2701c", "#6a6ff0", "#a5694f"];

/** Sends "site" first and when what stands still changes, "news" after each answer or failure, and "events". */
class Feed extends EventTarget {
  site = null;
  devices = new Map(); // by key, the newest last; an unplaced one may never have had a position
  silent = new Set();
  unplaced = new Set();
  events = null;
  noFixes = [];
  receivers = [];
  heard = []; // whether or not they are placed
  wantsHeard = false;
  status = null;
  selected = null; // a key
  details = null; // of the selected device
  isOffline = false;
  #cursor;
  #fetched = 0; // devices with their whole trails

  askNow = repeat(PAUSE, () => this.#poll());
  askForReceivers = repeat(RECEIVERS_PAUSE, async () => {
    this.receivers = await ask("map/receivers");
    this.changed();
  });
  askForHeard = repeat(HEARD_PAUSE, async () => {
    if (!this.wantsHeard) return;
    this.heard = await ask("map/heard");
    this.changed();
  });

  constructor() {
    super();
    document.addEventListener("visibilitychange", () => this.renew()); // its trails would have gaps
  }

  changed() {
    this.dispatchEvent(new Event("news"));
  }

  renew() {
    this.#cursor = null;
    this.askNow();
  }

  select(key) {
    [this.selected, this.details] = [key, null];
    this.askNow();
    this.dispatchEvent(new Event("select"));
  }

  async #poll() {
    try {
      do {
        if (!this.#cursor) await this.#start();
        await this.#update();
      } while (!this.#cursor || this.#cursor.trails);
      this.isOffline = false;
    } catch (error) {
      if (error.status === 401) location.reload(); // for the sign-in form
      this.isOffline = true;
      throw error;
    } finally {
      this.changed();
    }
  }

  async #start() {
    this.site = await ask("map/site");
    this.#fetched = 0;
    this.#cursor = { since: 0, events: -1, trails: true };
    this.dispatchEvent(new Event("site"));
    this.askForReceivers();
  }

  async #update() {
    const cursor = this.#cursor, selected = this.selected, asked = Date.now();
    const news = await ask("map/live", { ...cursor, selected: selected ?? "" });
    clock.learn(news.now, asked, Date.now());
    if (news.edition !== this.site.edition) this.#cursor = null;
    if (cursor !== this.#cursor) return;
    if (cursor.events < 0) this.devices = new Map();
    for (const device of news.devices) this.#add(device, news.now, cursor.trails);
    if (news.events) this.#takeEvents(news);
    if (selected === this.selected) this.details = news.selected;
    this.status = news.status;
    this.noFixes = news.noFixes;
    // Where devices change faster than they are fetched there is always more, so the count ends the start.
    this.#fetched += news.devices.length;
    const trails = cursor.trails && news.more && this.#fetched < this.site.maxDevices;
    this.#cursor = { since: news.since, events: news.status.zone_events, trails };
    if (news.more && !trails) setTimeout(this.askNow, PAUSE / 5);
  }

  #takeEvents({ events, silent, unplaced }) {
    const known = new Set((this.events ?? events).map(({ id }) => id));
    this.dispatchEvent(new CustomEvent("events", { detail: events.filter(({ id }) => !known.has(id)).reverse() }));
    this.events = events;
    this.silent = new Set(silent.map(keyOf));
    this.unplaced = new Set(unplaced.map(({ device }) => keyOf(device)));
    for (const each of unplaced) if (!this.devices.has(keyOf(each.device))) this.#entry(each);
  }

  #add({ position, trail, age, zones }, now, isWholeTrail) {
    const device = this.#entry(position);
    const goesOn = !isWholeTrail && device.position?.floor === position.floor && device.key !== "unknown";
    const before = device.trail.at(-1), points = goesOn ? device.trail : [];
    for (let index = 0; index < trail.length; index += 2) points.push([trail[index], trail[index + 1]]);
    Object.assign(device, {
      position, zones, before,
      trail: points.slice(-this.site.trailPoints),
      sent: now - age,
      shown: performance.now(),
    });
  }

  #entry(named) {
    const key = keyOf(named.device), name = nameOf(named);
    const device = this.devices.get(key) ?? { key, id: named.device, colour: colourOf(key), trail: [], zones: [] };
    if (name !== device.name) Object.assign(device, { name, spellings: [key, name].map(squeezed) });
    this.devices.delete(key);
    this.devices.set(key, device);
    if (this.devices.size > this.site.maxDevices) this.devices.delete(this.devices.keys().next().value);
    return device;
  }
}

/** The same on every screen, and different for names that differ in their last digit. */
function colourOf(key) {
  return HUES[[...key].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 65521, 0) % HUES.length];
}

export const feed = new Feed();
