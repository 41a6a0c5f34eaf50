// Joins the feed, the map and the tabs.

import { recalled, remember } from "./address.js";
import { feed } from "./feed.js";
import { showVerdict } from "./live/health.js";
import * as live from "./live/tab.js";
import { $ } from "./lists.js";
import { announce, complain } from "./prompts.js";
import { request } from "./service.js";
import * as setUp from "./set-up/tab.js";
import { stage } from "./stage.js";
import * as survey from "./survey/tab.js";

// Each has `show`, `paint`, `tap` and `leave`.
const TABS = new Map([["live", live], ["survey", survey], ["set-up", setUp]]);
let chosen = TABS.has(recalled("tab")) ? recalled("tab") : "live";

const isOpen = () => chosen === "live" || feed.site?.editing === "allowed";
const openTab = () => (isOpen() ? TABS.get(chosen) : null);

function show() {
  showVerdict();
  for (const button of document.querySelectorAll("nav button")) button.ariaCurrent = button.value === chosen;
  for (const name of TABS.keys()) $(name).hidden = !(name === chosen && isOpen());
  $("unlock").hidden = isOpen() || feed.site?.editing !== "locked";
  $("no-editing").hidden = isOpen() || feed.site?.editing !== "off";
  const wantedHeard = feed.wantsHeard;
  feed.wantsHeard = chosen !== "live" && isOpen();
  if (feed.wantsHeard && !wantedHeard) feed.askForHeard();
  if (!feed.status) return;
  openTab()?.show();
  stage.redraw();
}

function choose(name) {
  if (name !== chosen && feed.status) openTab()?.leave();
  chosen = name;
  remember("tab", name === "live" ? null : name);
  show();
}

stage.paint = (context, sheet) => feed.status && openTab()?.paint(context, sheet);
feed.addEventListener("site", () => stage.map.on("click", (event) => openTab()?.tap(event)), { once: true });
feed.addEventListener("news", show);
feed.addEventListener("events", ({ detail }) => chosen === "live" && announce(detail));
addEventListener("unhandledrejection", ({ reason }) => complain(reason));

document.querySelector("nav").onclick = ({ target }) => target.value && choose(target.value);
$("verdict").onclick = () => {
  feed.select(null);
  choose("live");
  $("service-part").scrollIntoView();
};
$("unlock").onsubmit = async (event) => {
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target));
  event.target.reset();
  await request("./", { method: "POST", body }).catch((error) => error.status === 401 || Promise.reject(error));
  if ((await (await request("map/site")).json()).editing === "allowed") feed.renew();
  else complain({ message: "That is not the admin token." });
};
