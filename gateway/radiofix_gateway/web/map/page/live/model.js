// The model's error, and its versions.

import { feed } from "../feed.js";
import { $, showPairs, showRows } from "../lists.js";
import { question } from "../prompts.js";
import { ask, repeat, tell } from "../service.js";
import { counted, joined, metres, moment, percent } from "../words.js";

const PAUSE = 60000; // milliseconds; a new model asks at once

let folder = { versions: [], history: [] };

const askForVersions = repeat(PAUSE, async () => {
  folder = await ask("map/models");
  feed.changed();
});
feed.addEventListener("site", askForVersions);

export function showModel() {
  const { model, live_error: live, promised_error: promised } = feed.status, before = folder.history.at(-2);
  $("model-part").hidden = !(model || folder.versions.length);
  showPairs("errors", {
    "In use": model,
    "Mean error, promised": promised && metres(promised.mean),
    "Mean error, live": live ? `${metres(live.mean)} in ${counted(live.frames, "frame")}` : "no true position yet",
    "Within the 95% radius": live && percent(live.coverage95),
  });
  showRows("versions", folder.versions.toReversed().map(({ number, published, validation, note, active, intact }) => ({
    key: number,
    name: `Version ${number}${active ? ", active" : ""}`,
    tone: active ? "var(--good)" : "var(--line)",
    flag: !intact && "damaged",
    note: joined(moment(published), validation && `errs ${metres(validation.errors.mean)}`, note),
    buttons: [!active && intact && feed.site.editing === "allowed" && [number === before ? "Roll back" : "Use", () => use(number, number === before)]],
  })));
}

async function use(number, isRollback) {
  if ((await question(`Locate with version ${number} from now on?`, "Use it")) === null) return;
  await tell("map/models", { version: isRollback ? null : number }, "POST").finally(askForVersions);
}
