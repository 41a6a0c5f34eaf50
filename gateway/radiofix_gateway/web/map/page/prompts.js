// What the page tells and asks in passing.

import { $, setText, showButtons } from "./lists.js";
import { VERBS, count, nameOf } from "./words.js";

const SHOWN = 8000; // milliseconds
const MAX_ALERTS = 4; // of one answer; twice as many may be up at once

/** The oldest first. */
export function announce(events) {
  const shown = events.length > MAX_ALERTS ? events.slice(1 - MAX_ALERTS) : events;
  if (shown !== events) popUp(["", `${count(events.length - shown.length)} earlier events are in the list`]);
  for (const event of shown) popUp([nameOf(event), VERBS[event.event], event.zone]);
}

export function complain({ message }) {
  popUp(["", sentence(message)]).className = "failure";
}

/** Of the service's words. A file's name at the start stays as it is. */
export const sentence = (text) => `${text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())}${/[.?]$/.test(text) ? "" : "."}`;

function popUp(texts) {
  const alert = $("alert").content.firstElementChild.cloneNode(true);
  texts.forEach((text, index) => setText(alert.children[index], text));
  $("alerts").append(alert);
  const room = $("stage").offsetHeight - 90; // pixels, clear of the map's controls
  while ($("alerts").children.length > 2 * MAX_ALERTS || ($("alerts").children.length > 1 && $("alerts").offsetHeight > room)) {
    $("alerts").firstChild.remove();
  }
  setTimeout(() => alert.remove(), SHOWN);
  return alert;
}

/** Gives the typed text, or null if the user cancels. Without a `value` there is no field. */
export function question(text, verb, value, required = true) {
  const dialog = $("question"), field = $("answer");
  setText($("question-text"), text);
  setText($("agree"), verb);
  Object.assign(field, { value: value ?? "", hidden: value === undefined, required: required && value !== undefined });
  dialog.returnValue = "";
  dialog.showModal();
  field.select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes" ? field.value.trim() : null)));
}

/** The line under the map that says what to do there. Without a text it goes. */
export function showTask(text, buttons = []) {
  $("task").hidden = !text;
  setText($("task-text"), text);
  showButtons($("task-buttons"), buttons);
}
