// Placing receivers on the map.

import { feed } from "../feed.js";
import { $, showRows } from "../lists.js";
import { question } from "../prompts.js";
import { tell } from "../service.js";
import { stage } from "../stage.js";
import { byName, joined } from "../words.js";

const MAX_ROWS = 500;

class Placing {
  onStart = () => {};
  #receiver = null;

  get task() {
    return this.#receiver && [`Tap where ${this.#receiver} is.`, [["Cancel", () => this.start(null)]]];
  }

  start(receiver) {
    if (receiver === this.#receiver) return;
    this.#receiver = receiver;
    if (receiver) this.onStart();
    queueMicrotask(() => feed.changed());
  }

  at(point) {
    const receiver = this.#receiver;
    this.start(null);
    return save(receiver, stage.place(point));
  }

  show() {
    showRows("placing", feed.receivers.toSorted((a, b) => byName(a.name, b.name)).slice(0, MAX_ROWS).map(({ name, place, floor, own }) => ({
      key: name,
      name,
      tone: place ? "var(--good)" : "var(--quiet)",
      note: own ? joined("placed", floor in feed.site.floors && `floor ${feed.site.floors[floor]}`) : place ? "at its own coordinates" : "not placed",
      current: name === this.#receiver,
      buttons: [[place ? "Move" : "Place", () => this.start(name)], own && ["Clear", () => save(name, null)]],
    })));
  }
}

async function save(receiver, place) {
  await tell("map/receivers", { receiver, place });
  feed.askForReceivers();
}

export const placing = new Placing();

$("add-receiver").onclick = async () => placing.start((await question("The receiver's id, as in its frames", "Place it", "")) || null);
