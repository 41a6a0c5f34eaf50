// Asking the service, and its clock.

const PATIENCE = 15000; // milliseconds

export class Refusal extends Error {
  constructor(status, body) {
    super(body?.details?.decode ?? body?.error?.message ?? `The service answers ${status}.`);
    this.status = status;
  }
}

export async function request(path, options = {}) {
  const response = await fetch(path, { signal: AbortSignal.timeout(PATIENCE), ...options }).catch((cause) => {
    throw new Error("No answer from the service.", { cause });
  });
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => null));
  return response;
}

export async function ask(path, query) {
  return (await request(query ? `${path}?${new URLSearchParams(query)}` : path)).json();
}

export async function tell(path, body, method = "PUT") {
  return (await request(path, { method, body: JSON.stringify(body) })).json();
}

/** Runs the job, with a pause after each end, so nothing queues up. Gives a function that cuts the pause short. */
export function repeat(pause, job) {
  let wake = () => {}, isDue = false;
  setTimeout(async () => {
    for (;;) {
      isDue = false;
      if (!document.hidden) await job().catch(console.warn);
      if (!isDue) await new Promise((resolve) => setTimeout((wake = resolve), pause));
    }
  });
  return () => {
    isDue = true;
    wake();
  };
}

/** A phone's own may be minutes off, and a survey places frames by time. In seconds. */
export const clock = {
  offset: 0,
  doubt: Infinity,
  now: () => Date.now() / 1000 + clock.offset,

  /** The quickest answer tells best, unless a later one shows that a clock has been set. */
  learn(theirs, asked, answered) {
    const doubt = (answered - asked) / 2000, offset = theirs - asked / 1000 - doubt;
    if (doubt >= 0 && (doubt < clock.doubt || Math.abs(offset - clock.offset) > doubt + clock.doubt)) {
      Object.assign(clock, { offset, doubt });
    }
  },
};
