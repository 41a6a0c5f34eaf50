// The tab for surveying with a phone.

import { paintNames } from "../drawing/names.js";
import { paintReceivers } from "../drawing/receivers.js";
import { disc, ink, line } from "../drawing/sheet.js";
import { feed } from "../feed.js";
import { $, setText, showLevels, showLiveRows } from "../lists.js";
import { complain, sentence } from "../prompts.js";
import { clock } from "../service.js";
import { deviceRows } from "../set-up/names.js";
import { stage } from "../stage.js";
import { ago, counted, metres, nameOf } from "../words.js";
import { coverage } from "./coverage.js";
import { saving } from "./saving.js";

const TICK = 1000; // milliseconds

let next; // the point to go to
let wasCollecting = false, wakeLock = null;

const usesGps = () => Boolean(saving.heard?.hasTruth) && !saving.outing.spot;
const hasGround = () => feed.site.geographic || feed.site.plans.length > 0 || Boolean(feed.site.modelFloors);

/** Where the device is, on this floor. */
function here() {
  const { spot } = saving.outing;
  return usesGps() ? saving.heard.place : spot && spot.floor === stage.floor ? spot.point : null;
}

export function show() {
  const { hasDatabase } = feed.site, { outing } = saving;
  $("no-database").hidden = hasDatabase;
  $("choosing").hidden = !hasDatabase || Boolean(outing);
  $("outing").hidden = !hasDatabase || !outing;
  stage.map.doubleClickZoom.disable();
  showButtons(hasDatabase && outing);
  if (!hasDatabase) return;
  if (outing) showOuting(outing);
  else showLiveRows("heard", deviceRows(feed.heard, $("find-heard"), ({ device }) => saving.carry(device)));
}

/** Under the map, where a thumb reaches both. */
function showButtons(outing) {
  $("vouch").hidden = !outing?.hasLapsed;
  $("marking").hidden = !outing || outing.hasLapsed || usesGps();
  const wasOut = document.body.classList.contains("surveying");
  if (document.body.classList.toggle("surveying", Boolean(outing)) !== wasOut) {
    stage.fit();
    coverage.askNow();
  }
  if (!outing) return;
  [$("stand").ariaPressed, $("walk").ariaPressed] = [!outing.walks, outing.walks];
  [$("stop").disabled, $("undo").disabled] = [!outing.isCollecting, !outing.last];
}

function showOuting(outing) {
  const { heard, problem } = saving, { stay, enough, walks, isCollecting } = outing;
  setText($("carried"), nameOf(heard ?? outing));
  setText($("carried-age"), heard ? `heard ${ago(clock.now() - heard.at)}` : "not heard yet");
  setText($("step"), stepOf(outing));
  Object.assign($("progress"), { max: enough, value: stay?.count ?? 0, hidden: walks || usesGps(), className: stay && !isCollecting ? "enough" : "" });
  setText($("survey-problem"), problem ? `${sentence(problem.message)}${problem.status === 400 ? "" : " Go on: your marks are kept here, and sent later."}`
    : outing.spot && heard?.hasTruth && "Its last frame has a position of its own, which is stored in place of your mark.");

  coverage.enough = enough;
  next = (stay && isCollecting) || coverage.frames === null ? undefined : coverage.next(here());
  const way = next && here() ? `${metres(stage.metres(here(), next))} from here` : "on the map";
  setText($("next"), next ? `Best next: the dashed ring, ${way}.` : next === null && "This floor is covered. Another pass on another day helps most.");
  $("skip").hidden = !next;
  setText($("hearing-count"), heard && `Heard by ${counted(heard.readings.length, "receiver")}`);
  showLevels("hearing", heard?.readings ?? []);
  setText($("survey-total"), coverage.frames !== null && `The survey has ${counted(coverage.frames, "frame")}. When it is done, radiofix retrain makes the model.`);

  if (wasCollecting && stay && !isCollecting) {
    navigator.vibrate?.(200);
    coverage.askNow();
  }
  wasCollecting = isCollecting;
}

function stepOf({ spot, stay, walks, hasLapsed, isCollecting, enough, last }) {
  if (hasLapsed) return walks ? "Did you walk straight on, evenly, since your last tap?" : "Has the device stayed at this place all the time?";
  if (usesGps()) return saving.heard.place ? "It has a GPS, so its frames are stored as you go." : "Its GPS gives degrees, and this site is in metres. Carry another.";
  if (!hasGround()) return "First add a plan, under Set-up.";
  if (!spot) return walks ? "Tap where you start, and walk at once." : "Tap where you stand.";
  if (walks) return `Walk evenly. Tap at each turn, and at the end.${last?.ends === spot.time && last.count !== undefined ? ` Last stretch: ${counted(last.count, "frame")}.` : ""}`;
  if (!isCollecting) return `Enough here: ${counted(stay.count, "frame")}. Go on, and tap where you stand.`;
  return saving.problem ? `Stay here for about ${enough} frames.` : `Stay here: ${stay.count ?? 0} of ${enough} frames.`;
}

export function paint(context, sheet) {
  coverage.paint(context, sheet);
  const { outing, heard } = saving, accent = sheet.colour("accent"), from = outing && here() && stage.pixel(here());
  for (const leg of outing?.legs ?? []) {
    if (leg.isUndone || leg.from.floor !== stage.floor) continue;
    if (leg.to) line(context, [leg.from, leg.to].map(({ point }) => stage.pixel(point)));
    else disc(context, stage.pixel(leg.from.point), 2);
    ink(context, { stroke: accent, alpha: 0.7 });
  }
  paintNames(context, sheet, paintReceivers(context, sheet, from, from ? heard?.readings : []));
  if (outing && next) {
    disc(context, stage.pixel(next), 13);
    ink(context, { stroke: sheet.colour("next"), width: 3, dash: [5, 6] });
    sheet.keys.add("next");
  }
  if (!from) return;
  disc(context, from, 8);
  ink(context, { fill: accent, stroke: sheet.colour("panel") });
}

export function tap({ latlng: { lng, lat } }) {
  const { outing, isListening } = saving, point = [lng, lat];
  if (!outing || !feed.site.hasDatabase || usesGps() || !hasGround()) return;
  if (!isListening && !outing.legs.length) return complain({ message: "The service does not know of this survey yet. Try again." });
  const wasEven = outing.tap({ point, floor: stage.floor, place: stage.place(point) }, clock.now(), (a, b) => stage.metres(a, b));
  if (!wasEven) complain({ message: "That stretch took too long for an even walk, so it is left out. Walk on from here." });
  keepScreenOn();
  saving.changed();
}

export function leave() {
  showButtons(null);
  stage.map.doubleClickZoom.enable();
  wakeLock?.release();
}

/** Browsers allow it only over HTTPS and on localhost. */
async function keepScreenOn() {
  if (wakeLock?.released !== false) wakeLock = await navigator.wakeLock?.request().catch(() => null);
}

function undo(outing) {
  if (outing.last.earlier) throw new Error("The service has restarted since that mark. Take it out with radiofix survey delete.");
  outing.undo();
}

// Apart from the requests, which may hang while the connection is lost.
setInterval(() => {
  if (document.hidden || $("survey").hidden || !saving.outing || !feed.status) return;
  saving.outing.tick(clock.now());
  saving.keep();
  feed.changed();
}, TICK);

for (const [id, act] of Object.entries({
  "stand": (outing) => outing.walks && outing.stop(false),
  "walk": (outing) => outing.walks || outing.stop(true),
  "stop": (outing) => outing.stop(),
  "vouch-no": (outing) => outing.stop(),
  "vouch-yes": (outing) => outing.vouch(clock.now()),
  "undo": undo,
})) {
  $(id).onclick = async () => {
    act(saving.outing);
    saving.changed();
    setTimeout(coverage.askNow, TICK / 2);
  };
}
$("change-device").onclick = () => saving.carry(null);
$("skip").onclick = () => coverage.skip();
$("find-heard").oninput = () => feed.changed();
