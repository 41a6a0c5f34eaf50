// How the service and the receivers are.

import { toneOf } from "../drawing/receivers.js";
import { feed } from "../feed.js";
import { $, fill, setText, showLiveRows, showPairs } from "../lists.js";
import { sentence } from "../prompts.js";
import { stage } from "../stage.js";
import { byName, count } from "../words.js";

const MAX_RECEIVERS = 200; // rows, those that need a look first
const RANKS = { bad: 0, quiet: 1, good: 2 };

/** The word in the heading and the banner, which every tab has. */
export function showVerdict() {
  const { status, isOffline } = feed, outages = status ? outagesOf(status) : [];
  const [verdict, tone] = isOffline ? ["Offline", "bad"] : !status ? ["Connecting", "muted"]
    : problemsOf(status).length ? ["Needs a look", "warn"] : ["Live", "good"];
  setText($("verdict"), verdict);
  $("verdict").style.setProperty("--tone", `var(--${tone})`);
  const trouble = isOffline ? "No answer from the service." : outages.slice(0, 2).join(" ");
  $("trouble").hidden = !trouble;
  setText($("trouble"), trouble && `${trouble} These positions may be old.`);
}

export function showHealth() {
  const { status, site } = feed, sources = Object.values({ ...status.brokers, ...status.ports });
  fill($("problems"), "problem", problemsOf(status).map((key) => ({ key })), (row, { key }) => setText(row, sentence(key)));
  showPairs("health", {
    "Positions": `${count(status.positions)} of ${count(status.frames)} frames`,
    "Unreadable messages": count(status.rejected),
    "Brokers and ports": sources.length && `${sources.filter(Boolean).length} of ${sources.length} connected`,
    "Waiting for the broker": status.spooled + status.events_waiting,
    "Survey frames stored": status.stored && count(status.stored),
    "Name": site.name,
    "Version": status.version,
  });
  showReceivers();
}

function showReceivers() {
  const receivers = feed.receivers.toSorted((a, b) => RANKS[toneOf(a)] - RANKS[toneOf(b)] || byName(a.name, b.name));
  const changed = receivers.filter((each) => toneOf(each) === "bad").length;
  setText($("receiver-count"), `${count(receivers.length)}${changed ? `, ${count(changed)} to look at` : ""}`);
  showLiveRows("receiver-health", receivers.slice(0, MAX_RECEIVERS).map((receiver) => ({
    key: receiver.name,
    name: receiver.name,
    tone: `var(--${toneOf(receiver)})`,
    time: receiver.state === "ok" && "fine",
    [toneOf(receiver) === "bad" ? "flag" : "note"]: receiver.text,
    act: receiver.place && (() => {
      stage.showFloor(receiver.floor);
      stage.reveal(receiver.place);
    }),
  })));
}

function outagesOf({ brokers, ports }) {
  const down = (kind, sources) => Object.keys(sources).filter((name) => !sources[name]).map((name) => `The ${kind} ${name} is not connected.`);
  return [...down("broker", brokers), ...down("port", ports)];
}

function isUndrawn() {
  const [device] = feed.devices.values();
  return Boolean(device?.position) && !device.trail.length;
}

function problemsOf(status) {
  const lost = status.failed + status.answers_dropped + status.survey_dropped;
  return [
    ...outagesOf(status),
    !status.model && "There is no model yet, so any positions are rough.",
    status.model_problem,
    status.zone_problem,
    status.database_problem,
    status.delivery_problem,
    status.history_problem,
    status.alert_problem,
    status.stale_reason,
    status.moved_receivers.length && `Moved or changed: ${status.moved_receivers.join(", ")}`,
    status.silent_receivers.length && `No longer heard: ${status.silent_receivers.join(", ")}`,
    status.unknown_receivers.length && `Not in the model: ${status.unknown_receivers.join(", ")}`,
    lost && `${count(lost)} frames or answers were lost. The log says why.`,
    isUndrawn() && "Positions are in degrees and the plans in metres, so devices are drawn only once there is a survey's model.",
    stage.ground.hasBadPlan && "A floor plan cannot be shown. Check that its file is a picture.",
    stage.ground.hasBadTiles && "This browser cannot fetch the map's tiles.",
  ].filter(Boolean);
}
