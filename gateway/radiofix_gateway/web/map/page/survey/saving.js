// Keeps the outings in the browser, and tells the service until it has them.

import { feed } from "../feed.js";
import { $ } from "../lists.js";
import { clock, repeat, tell } from "../service.js";
import { Outing } from "./outing.js";

const PAUSE = 1000; // milliseconds
const KEY = "radiofix survey 1";

class Saving {
  outing = null;
  heard = null; // the device's last frame, with `at`, when it came
  problem = null;
  isListening = false; // the service keeps this device's frames
  #earlier; // outings with other devices that are not yet saved

  tellNow = repeat(PAUSE, () => this.#tell());

  constructor() {
    this.#load();
    addEventListener("storage", ({ key }) => key === KEY && this.#load()); // another tab has gone on with it
  }

  #load() {
    const { outing, earlier = [] } = JSON.parse(localStorage.getItem(KEY)) ?? {};
    this.outing = outing ? new Outing(outing) : null;
    this.#earlier = earlier.map((each) => new Outing(each));
  }

  /** Null for none. */
  carry(device) {
    if (this.outing?.unsaved.length) this.#earlier.push(this.outing);
    Object.assign(this, { outing: device && new Outing({ device }), heard: null, isListening: false });
    this.changed();
  }

  /** Call it after each change to the outing. */
  changed() {
    this.keep();
    this.tellNow();
    feed.changed();
  }

  keep() {
    localStorage.setItem(KEY, JSON.stringify({ outing: this.outing, earlier: this.#earlier }));
  }

  async #tell() {
    const { outing } = this, isWanted = outing && (!$("survey").hidden || outing.unsaved.length);
    if (feed.site?.editing !== "allowed" || !feed.site.hasDatabase || !(isWanted || this.#earlier.length)) return;
    try {
      for (; this.#earlier.length; this.#earlier.shift()) await send(this.#earlier[0]);
      const { heard } = isWanted ? await send(outing) : {};
      if (outing?.device === this.outing?.device) Object.assign(this, { heard: heard && { ...heard, at: clock.now() - heard.age }, isListening: true });
      this.problem = null;
    } catch (error) {
      this.problem = error;
    }
    this.keep();
    feed.changed();
  }
}

async function send(outing) {
  const legs = outing.news, answer = await tell("map/legs", { device: outing.device, legs });
  outing.take(legs, answer);
  return answer;
}

export const saving = new Saving();
