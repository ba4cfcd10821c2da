interface Lane<T> {
  readonly running: Promise<T>;
  waiting?: Promise<T>;
}

/** For each key one run at a time and at most one waiting. Every caller gets a run that began after it asked. */
export class Coalescer<T> {
  private readonly lanes = new Map<string, Lane<T>>();

  run(key: string, work: () => Promise<T>): Promise<T> {
    const lane = this.lanes.get(key);
    if (lane === undefined) return this.start(key, work);
    const next = (): Promise<T> => this.start(key, work);
    lane.waiting ??= lane.running.then(next, next);
    return lane.waiting;
  }

  private start(key: string, work: () => Promise<T>): Promise<T> {
    const lane: Lane<T> = { running: work() };
    this.lanes.set(key, lane);
    const release = (): void => {
      if (lane.waiting === undefined) this.lanes.delete(key);
    };
    lane.running.then(release, release);
    return lane.running;
  }
}
