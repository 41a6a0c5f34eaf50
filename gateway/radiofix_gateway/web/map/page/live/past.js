// Where the selected device was: its track and events over a period.

import { recalled, remember } from "../address.js";
import { disc, ink, line } from "../drawing/sheet.js";
import { feed } from "../feed.js";
import { $, setText, showButtons, showRows } from "../lists.js";
import { complain, sentence } from "../prompts.js";
import { ask, clock } from "../service.js";
import { latLng, stage } from "../stage.js";
import { counted, floorOf, isOutside, joined, metres, moment, percent, span } from "../words.js";
import { eventRow } from "./devices.js";
import { paintDot, paintRadii } from "./markers.js";
import { PERIOD_NAMES, localTime, periodOf } from "./periods.js";

const RECENT = 30; // steps before the chosen one that are drawn bold
const LEAST_SHARE = 0.1; // of the time, for a zone to be named

const now = () => new Date(clock.now() * 1000);
const timeOf = (step) => Date.parse(step.position.time);

class Past {
  #period = periodOf(recalled("period"), now()) && recalled("period");
  #asked = null; // the query
  #track = null;

  get isShown() {
    return Boolean(this.#period);
  }

  choose(period) {
    [this.#period, this.#asked, this.#track] = [period, null, null];
    remember("period", period);
    if (!period?.includes("/")) $("own-period").hidden = true;
    feed.changed();
  }

  show(device) {
    const isOwn = !$("own-period").hidden || Boolean(this.#period?.includes("/"));
    showButtons($("periods"), feed.site.hasHistory ? [
      ["Now", () => feed.select(device.key), !this.#period && !isOwn],
      ...PERIOD_NAMES.map((name) => [name, () => this.choose(name), name === this.#period && !isOwn]),
      ["Other", () => this.#offerOwn(), isOwn],
    ] : []);
    $("past").hidden = !this.#period;
    if (this.#period && !this.#asked) this.#fetch(device);
  }

  /** Gives what wants a name. */
  paint(context, sheet, { name, colour }) {
    const steps = this.#track?.steps ?? [], chosen = Number($("scrub").value);
    const pixels = steps.map(({ place, floor }) => place && stage.shows(floor) && stage.pixel(place));
    pixels.forEach((pixel, index) => {
      if (!pixel) return;
      const isRecent = index <= chosen && index > chosen - RECENT;
      line(context, [pixels[index - 1] || { x: pixel.x + 0.5, y: pixel.y }, pixel]);
      ink(context, { stroke: sheet.colour("accent"), width: isRecent ? 3 : 2, alpha: isRecent ? 0.8 : 0.25 });
      sheet.keys.add("track");
    });
    for (const event of this.#track?.events ?? []) {
      if (!event.zone || !pixels[event.step]) continue;
      disc(context, pixels[event.step], 4);
      ink(context, { fill: sheet.colour(event.event === "enter" ? "good" : "warn"), stroke: sheet.colour("panel"), width: 1 });
    }
    if (!pixels[chosen]) return [];
    const marker = { ...pixels[chosen], name, colour, position: steps[chosen].position };
    paintRadii(context, sheet, marker, false);
    paintDot(context, sheet, marker, 8);
    return [marker];
  }

  scrubTo(index) {
    const { position, place, floor } = this.#track.steps[index];
    $("scrub").value = index;
    const zone = joined(position.likeliest_zone, isOutside(position) && "probably outside the survey");
    setText($("past-step"), ($("scrub").ariaValueText = joined(moment(position.time), zone, floorOf(position), `± ${metres(position.radius68)}`)));
    stage.showFloor(floor);
    if (place) stage.reveal(place);
    stage.redraw();
  }

  #offerOwn() {
    const form = $("own-period"), ends = periodOf(this.#period ?? "Today", now()) ?? [now(), now()];
    [form.since.value, form.before.value] = ends.map(localTime);
    form.hidden = false;
    feed.changed();
  }

  async #fetch(device) {
    const [since, before] = (periodOf(this.#period, now()) ?? [now(), now()]).map((end) => end.toISOString());
    const query = (this.#asked = { device: device.id, since, before });
    $("past-steps").hidden = true;
    showRows("past-events", []);
    setText($("past-summary"), "Looking…");
    const track = await ask("map/past", query).catch((error) => ({ error }));
    if (query !== this.#asked) return;
    setText($("past-summary"), track.error ? sentence(track.error.message) : summary(track, since, before));
    if (track.error) return;
    this.#track = track;
    for (const event of track.events) event.step = Math.max(track.steps.findLastIndex((step) => timeOf(step) <= Date.parse(event.time)), 0);
    showRows("past-events", track.events.map((event) => {
      const { note, ...row } = eventRow(event);
      return { ...row, name: note, act: track.steps.length ? () => this.scrubTo(event.step) : null };
    }));
    if (track.steps.length) this.#showSteps(track, device, query);
  }

  #showSteps({ steps, count }, device, query) {
    $("past-steps").hidden = false;
    Object.assign($("scrub"), { max: steps.length - 1, hidden: steps.length < 2 });
    for (const form of ["csv", "gpx"]) {
      const hidden = !count || (form === "gpx" && steps[0].position.latitude === undefined);
      Object.assign($(`export-${form}`), { href: `history.${form}?${new URLSearchParams(query)}`, download: `${device.name}.${form}`, hidden });
    }
    const places = steps.filter(({ place }) => place).map(({ place }) => latLng(place));
    if (places.length) stage.include(L.latLngBounds(places));
    this.scrubTo(steps.length - 1);
  }
}

function summary({ steps, count }, since, before) {
  const period = span(since, before);
  if (!count) return `${period}: no position.${steps.length ? " This is the last one before." : ""}`;
  const times = new Map(), whole = timeOf(steps.at(-1)) - timeOf(steps[0]);
  steps.slice(0, -1).forEach((step, index) => {
    const zone = step.position.likeliest_zone ? `in ${step.position.likeliest_zone}` : isOutside(step.position) && "outside the survey";
    if (zone) times.set(zone, (times.get(zone) ?? 0) + (timeOf(steps[index + 1]) - timeOf(step)) / whole);
  });
  const zones = [...times].filter(([, share]) => share >= LEAST_SHARE).sort((a, b) => b[1] - a[1]).slice(0, 3);
  const stays = zones.map(([zone, share]) => `${percent(share)} ${zone}`).join(", ");
  return `${period}: ${counted(count, "position")}.${stays && ` By time: ${stays}.`}`;
}

export const past = new Past();

$("scrub").oninput = ({ target }) => past.scrubTo(Number(target.value));
$("own-period").onsubmit = (event) => {
  event.preventDefault();
  const period = ["since", "before"].map((end) => new Date(event.target[end].value).toISOString()).join("/");
  if (periodOf(period)) past.choose(period);
  else complain({ message: "The period must end after it starts." });
};
