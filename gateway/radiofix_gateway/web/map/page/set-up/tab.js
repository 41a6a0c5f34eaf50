// The tab for plans, zones, receivers and names.

import { paintNames } from "../drawing/names.js";
import { paintReceivers } from "../drawing/receivers.js";
import { showTask } from "../prompts.js";
import { showNames } from "./names.js";
import { showPlans } from "./plans.js";
import { placing } from "./receivers.js";
import { editor } from "./zone-editor.js";

export function show() {
  showPlans();
  showNames();
  placing.show();
  editor.show();
  showTask(...(placing.task ?? editor.task ?? []));
}

export function paint(context, sheet) {
  paintNames(context, sheet, paintReceivers(context, sheet));
}

export function tap({ latlng }) {
  if (placing.task) placing.at([latlng.lng, latlng.lat]);
}

export function leave() {
  placing.start(null);
  editor.close();
  showTask();
}

// One job at a time has the map.
placing.onStart = () => editor.rest();
editor.onStart = () => placing.start(null);
editor.isWaiting = () => Boolean(placing.task);
