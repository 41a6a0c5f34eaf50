// One device's survey as legs: where it stood, or between which places it walked, from when until when.
// A frame gets a place only for a time that the surveyor has vouched for. Times are the service's, in seconds.

const LAPSE = 5; // seconds without a sight of the page, after which it asks what happened meanwhile
const WALKING = 0.8, SLOWEST = 0.15; // metres a second
const TURNING = 2, STAIRS = 20; // seconds to set off, and to change floor
const KEPT = 6 * 3600; // as long as the service keeps frames for them

/** It is plain data, so that it can be stored. A spot has a `point` on the map and a `place` for the service. */
export class Outing {
  device;
  legs = []; // each also has `count` once the service has told it, and `saved`, the version that it has
  walks = false;
  spot = null; // where the surveyor stands, or last tapped on a walk
  seen = 0; // when the page was last in sight
  hasLapsed = false;
  enough = 10;

  constructor(stored) {
    Object.assign(this, stored);
  }

  /** The leg of the present place, if it stands. */
  get stay() {
    return this.spot && !this.walks ? this.legs.at(-1) : undefined;
  }

  get isCollecting() {
    return Boolean(this.spot) && (this.walks || !(this.stay.count >= this.enough));
  }

  get last() {
    return this.legs.findLast(({ isUndone }) => !isUndone);
  }

  /** Gives false if a walk has been too slow to have been at an even pace. `metres` measures between points. */
  tap(spot, now, metres) {
    const from = this.spot, hadLapsed = this.hasLapsed || now - this.seen > LAPSE;
    this.#leaveTimeToWalk(spot, now, metres);
    Object.assign(this, { spot: { ...spot, time: now }, seen: now, hasLapsed: false });
    if (!this.walks) this.#add(spot, now, now);
    if (!this.walks || !from || hadLapsed || from.place.floor !== spot.place.floor) return true;
    if (metres(from.point, spot.point) < SLOWEST * (now - from.time)) return false;
    this.#add(from, from.time, now, spot);
    return true;
  }

  /** Call it about every second while the page is in sight. */
  tick(now) {
    this.legs = this.legs.filter((leg) => leg === this.stay || leg.ends > now - KEPT);
    if (!this.isCollecting || this.hasLapsed) return;
    this.hasLapsed = Math.abs(now - this.seen) > LAPSE;
    if (this.hasLapsed) return;
    this.seen = now;
    if (this.stay) this.#endAt(this.stay, now);
  }

  /** The surveyor says that the device stayed, or went on evenly, while the page was out of sight. */
  vouch(now) {
    Object.assign(this, { seen: now, hasLapsed: false });
    this.tick(now);
  }

  stop(walks = this.walks) {
    Object.assign(this, { spot: null, hasLapsed: false, walks });
  }

  undo() {
    const leg = this.last;
    this.stop();
    this.#endAt(leg, leg.starts);
    leg.isUndone = true;
  }

  get unsaved() {
    return this.legs.filter(({ version, saved }) => saved !== version);
  }

  /** What to send: the changed legs, and the last ones, whose counts may yet rise. */
  get news() {
    return [...new Set([...this.unsaved, ...this.legs.slice(-3)])]
      .map(({ id, version, from, to, starts, ends }) => ({ id, version, start: from.place, end: to?.place, starts, ends }));
  }

  /** The service's answer to `news`. It has this device's frames from `since` on. */
  take(news, { counts, enough, since }) {
    const versions = new Map(news.map(({ id, version }) => [id, version]));
    this.enough = enough;
    for (const leg of this.legs) {
      // After a restart the service counts only what it has heard since.
      if (leg.since !== since) Object.assign(leg, { since, earlier: leg.count ?? 0 });
      if (versions.has(leg.id)) Object.assign(leg, { saved: versions.get(leg.id), count: leg.earlier + counts[leg.id] });
    }
  }

  #add(from, starts, ends, to) {
    this.legs.push({ id: `${starts} ${Math.random()}`, version: 0, from, to, starts, ends });
  }

  #endAt(leg, ends) {
    if (ends !== leg.ends) Object.assign(leg, { ends, version: leg.version + 1 });
  }

  /** Whoever taps elsewhere has walked there, perhaps before the last place had enough. */
  #leaveTimeToWalk(spot, now, metres) {
    const leg = this.last;
    if (!leg || leg.to) return;
    const walk = TURNING + metres(leg.from.point, spot.point) / WALKING + (leg.from.place.floor === spot.place.floor ? 0 : STAIRS);
    if (leg === this.stay && !(leg.count >= this.enough)) this.#endAt(leg, Math.max(leg.starts, Math.min(leg.ends, now - walk)));
  }
}
