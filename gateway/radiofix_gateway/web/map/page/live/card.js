// The selected device.

import { feed } from "../feed.js";
import { $, setText, showLevels, showPairs } from "../lists.js";
import { clock } from "../service.js";
import { rename } from "../set-up/names.js";
import { ago, floorOf, metres, moment, percent } from "../words.js";
import { flagsOf } from "./devices.js";
import { past } from "./past.js";

export function showCard(device) {
  $("card").hidden = !device;
  if (!device) return;
  setText($("card-name"), device.name);
  setText($("card-state"), !past.isShown && flagsOf(device));
  past.show(device);
  $("present").hidden = past.isShown;
  Object.assign($("rename"), { hidden: feed.site.editing !== "allowed", onclick: () => rename(device.id, device.name) });

  const fix = device.position, { readings = [], readingCount = 0 } = feed.details ?? {};
  showPairs("facts", { "Device": device.name !== device.id && device.id, ...(fix ? factsOf(fix, device) : { "Last position": "none" }) });
  const unused = readingCount > fix?.receivers ? `, of which the model knows ${fix.receivers}` : "";
  setText($("heard-by"), readingCount && `Heard by ${readingCount}${unused}`);
  showLevels("receivers", readings);
}

function factsOf(fix, { sent, zones }) {
  return {
    "Last position": ago(clock.now() - sent),
    "Frame time": moment(fix.time),
    "Zones": feed.site.zones.length && (zones.join(", ") || (fix.likeliest_zone ? `perhaps ${fix.likeliest_zone}` : "none")),
    "Floor": floorOf(fix).replace("floor ", ""),
    "Degrees": fix.latitude !== undefined && `${fix.latitude.toFixed(5)}, ${fix.longitude.toFixed(5)}`,
    "Metres": [fix.x, fix.y, fix.z].filter(Number.isFinite).map((value) => value.toFixed(1)).join(", "),
    "Radius 68%, 95%": `${metres(fix.radius68)}, ${metres(fix.radius95)}`,
    "Outside the survey": fix.outside !== undefined && `${percent(fix.outside)} likely`,
  };
}
