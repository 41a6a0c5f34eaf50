// The page's lists. Names come from the network, so they are only ever set as text.

const AIMING = 1000; // milliseconds after the pointer has moved over a list
const WEAKEST = -130, STRONGEST = -40; // dBm at the ends of a receiver's bar

export const $ = (id) => document.getElementById(id);

let pointed = {};
for (const kind of ["pointermove", "pointerdown"]) {
  addEventListener(kind, ({ target }) => (pointed = { target, until: performance.now() + AIMING }));
}

export function setText(element, text) {
  if (element.textContent !== (text || "")) element.textContent = text || "";
}

/** Each row has a `key` and a `name`, and may have `tone`, `time`, `flag`, `note`, `current`, `act` and `buttons`. */
export function showRows(id, rows) {
  fill($(id), "row", rows, writeRow);
}

/** The same, for rows that come and go by themselves. They wait while somebody is about to choose one. */
export function showLiveRows(id, rows) {
  const list = $(id), isAimedAt = performance.now() < pointed.until && list.contains(pointed.target);
  if (!list.children.length || !(isAimedAt || list.querySelector(":focus-visible"))) return showRows(id, rows);
  const fresh = new Map(rows.map((row) => [row.key, row]));
  for (const element of list.children) if (fresh.has(element.key)) writeRow(element, fresh.get(element.key));
}

function writeRow({ children: [button, others] }, { name, tone = "var(--quiet)", time, flag, note, current, act, buttons = [] }) {
  const [, title, when, { children: [warning, rest] }] = button.children;
  for (const [element, text] of [[title, name], [when, time], [warning, flag], [rest, note]]) setText(element, text);
  Object.assign(button, { onclick: act, disabled: !act, ariaCurrent: Boolean(current) });
  button.style.setProperty("--tone", tone);
  showButtons(others, buttons);
}

/** Each is a label, what it does, and perhaps whether it is pressed. Those that are false are left out. */
export function showButtons(parent, buttons) {
  fill(parent, "button", buttons.filter(Boolean).map(([key, act, pressed]) => ({ key, act, pressed })), (button, { key, act, pressed }) => {
    setText(button, key);
    Object.assign(button, { onclick: act, ariaPressed: pressed ?? null });
  });
}

/** Pairs without a value are left out. */
export function showPairs(id, pairs) {
  const filled = Object.entries(pairs).filter(([, value]) => value).map(([key, value]) => ({ key, value }));
  fill($(id), "pair", filled, ({ children }, { key, value }) => [key, `${value}`].forEach((text, index) => setText(children[index], text)));
}

export function showLevels(id, readings) {
  fill($(id), "level", readings.map((reading, key) => ({ ...reading, key })), ({ children: [name, bar, level] }, { receiver, rssi }) => {
    setText(name, receiver);
    bar.firstChild.style.width = `${Math.max(4, Math.min(100, (100 * (rssi - WEAKEST)) / (STRONGEST - WEAKEST)))}%`;
    setText(level, `${Math.round(rssi)} dBm`);
  });
}

/** Pairs of a value and a label. They are rewritten only on a change, which would close an open menu. */
export function showOptions(select, options) {
  if (select.written === JSON.stringify(options)) return;
  const { value } = select;
  select.written = JSON.stringify(options);
  select.replaceChildren(...options.map(([each, label]) => new Option(label, each, false, `${each}` === value)));
}

/** An element stays with its item's key, so that the focus and a click under way survive an update. */
export function fill(list, template, items, write) {
  const wanted = new Map(items.map((item) => [item.key, item])), old = new Map();
  for (const element of [...list.children]) {
    if (wanted.has(element.key)) old.set(element.key, element);
    else element.remove();
  }
  let next = list.firstElementChild;
  for (const [key, item] of wanted) {
    const element = old.get(key) ?? Object.assign($(template).content.firstElementChild.cloneNode(true), { key });
    // Moving an element would take its focus, so those before it move.
    while (element !== next && element.contains(document.activeElement)) {
      next = next.nextElementSibling;
      list.append(next.previousElementSibling);
    }
    if (element === next) next = next.nextElementSibling;
    else list.insertBefore(element, next);
    write(element, item);
  }
}
