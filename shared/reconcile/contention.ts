/** The values that a write leaves, by label, annotation or `limitRange`. Null is absent. */
export type WrittenValues = Readonly<Record<string, string | null>>;

/** A write may be repeated this often at once, as when a person deletes the LimitRange to see what happens. */
const FREE_REPEATS = 6;
const FIRST_WAIT_MS = 2000;
/** The default period of the resync. */
const LONGEST_WAIT_MS = 300_000;
/** A write that has stood this long was not fought over. */
const PEACE_MS = 60_000;
const FORGOTTEN_AFTER_MS = 3 * LONGEST_WAIT_MS;

interface History {
  readonly written: WrittenValues;
  readonly wroteAt: number;
  readonly repeats: number;
  readonly repeatedAt: number;
  wasHeldBack: boolean;
  isReported: boolean;
}

export interface Repeat {
  /** How long it must still wait, in milliseconds. */
  readonly wait: number;
  /** Whether it has been repeated so often that it is no longer worth an Event. */
  readonly isContested: boolean;
  /** True the first time that a write has to wait. */
  readonly isNews: boolean;
}

/**
 * Notices that another controller undoes this process's writes, and makes it wait longer and longer before it repeats
 * them. It is only a brake: a process that forgets it is as correct, and slows down again within seconds.
 */
export class Contention {
  /** By namespace, the least recently written first. */
  private readonly histories = new Map<string, History>();

  /** Undefined unless `wanted` would restore something that this process wrote. `current` is what is there now. */
  check(namespace: string, wanted: WrittenValues, current: WrittenValues, now: number): Repeat | undefined {
    const history = this.histories.get(namespace);
    const restores = ([key, value]: [string, string | null]): boolean => {
      const earlier = history?.written[key];
      // A stripped hold is made anew under another id.
      return earlier === value || (typeof earlier === 'string' && value !== null && current[key] === undefined);
    };
    if (history === undefined || !Object.entries(wanted).some(restores)) return undefined;
    const excess = history.repeats - FREE_REPEATS;
    if (excess < 0) return { wait: 0, isContested: false, isNews: false };
    const wait = Math.max(0, history.repeatedAt + Math.min(FIRST_WAIT_MS * 4 ** excess, LONGEST_WAIT_MS) - now);
    const isNews = wait > 0 && !history.isReported;
    if (wait > 0) history.wasHeldBack = history.isReported = true;
    return { wait, isContested: history.wasHeldBack || now - history.repeatedAt < PEACE_MS, isNews };
  }

  record(namespace: string, written: WrittenValues, isRepeat: boolean, now: number): void {
    const old = this.histories.get(namespace);
    const isAtPeace = old === undefined || (!old.wasHeldBack && now - old.repeatedAt > PEACE_MS);
    this.histories.delete(namespace);
    this.histories.set(namespace, {
      written: { ...old?.written, ...written },
      wroteAt: now,
      repeats: (isAtPeace ? 0 : old.repeats) + Number(isRepeat),
      repeatedAt: isRepeat ? now : (old?.repeatedAt ?? now),
      wasHeldBack: !isRepeat && old?.wasHeldBack === true,
      isReported: !isAtPeace && old.isReported,
    });
    for (const [name, { wroteAt }] of this.histories) {
      if (now - wroteAt < FORGOTTEN_AFTER_MS) break;
      this.histories.delete(name);
    }
  }
}
