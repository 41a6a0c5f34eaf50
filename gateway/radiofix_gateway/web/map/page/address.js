// What a reload or a link keeps: the tab, floor, device and period, after the # of the address.

const kept = new URLSearchParams(location.hash.slice(1));

export const recalled = (key) => kept.get(key);

export function remember(key, value) {
  if (kept.get(key) === (value ?? null)) return;
  if (value === null || value === undefined) kept.delete(key);
  else kept.set(key, value);
  write();
}

/** Without the query, since it may hold the token, which a cookie now stands for. */
function write() {
  history.replaceState(null, "", `${location.pathname}${`${kept}` && "#"}${kept}`);
}

write();
addEventListener("hashchange", () => location.reload());
