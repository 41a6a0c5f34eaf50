// The periods that one tap chooses, in the browser's time zone. Each gives its start and end.

const EVENING = 18, MORNING = 8; // o'clock

const at = (now, days, hours = 0) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, hours);

const PERIODS = new Map([
  ["Last night", (now) => [at(now, -1, EVENING), new Date(Math.min(at(now, 0, MORNING), now))]],
  ["Last hour", (now) => [new Date(now - 3600e3), now]],
  ["Today", (now) => [at(now, 0), now]],
  ["Yesterday", (now) => [at(now, -1), at(now, 0)]],
  ["7 days", (now) => [new Date(now - 7 * 86400e3), now]],
]);

export const PERIOD_NAMES = [...PERIODS.keys()];

/** Of a name, or of two times with a / between them. Null for anything else. */
export function periodOf(text, now) {
  const ends = PERIODS.get(text)?.(now) ?? text?.split("/").map((time) => new Date(time));
  return ends?.length === 2 && ends[0] < ends[1] ? ends : null;
}

/** As a datetime-local field has it. */
export function localTime(date) {
  return new Date(date - date.getTimezoneOffset() * 60e3).toISOString().slice(0, 16);
}
