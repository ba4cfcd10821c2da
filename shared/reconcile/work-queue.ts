/** Background work may take half of the workers. Urgent work does not wait out a backoff. */
export type Priority = 'background' | 'normal' | 'urgent';
const RANKS: Readonly<Record<Priority, number>> = { background: 0, normal: 1, urgent: 2 };

export interface WorkQueueOptions<Work, Result> {
  readonly workers: number;
  run(key: string, work: Work): Promise<Result>;
  /** Joins work that is added to a key with the work that waits there. Without it the later replaces the earlier. */
  merge?(waiting: Work, added: Work): Work;
  /** The wait before a key's next run, or undefined for none. `failures` counts the waits in a row before this. */
  backOff?(result: Result, failures: number): Promise<void> | undefined;
}

interface Waiting<Work, Result> {
  work: Work;
  priority: Priority;
  readonly result: Promise<Result>;
  readonly settle: (result: Promise<Result>) => void;
}

interface Entry<Work, Result> {
  waiting: Waiting<Work, Result> | undefined;
  isRunning: boolean;
  backoff: Promise<void> | undefined;
  failures: number;
}

/**
 * Keyed work, after client-go's workqueue: one run at a time for each key and at most one waiting, on a bounded number
 * of workers. Whoever adds work gets the result of the run that took it up, which began after it was added.
 */
export class WorkQueue<Work, Result> {
  private readonly entries = new Map<string, Entry<Work, Result>>();
  /** The keys that can run, oldest first. */
  private readonly ready = { foreground: new Set<string>(), background: new Set<string>() };
  private readonly running = { foreground: 0, background: 0 };

  constructor(private readonly options: WorkQueueOptions<Work, Result>) {}

  add(key: string, work: Work, priority: Priority = 'normal'): Promise<Result> {
    const entry = this.entries.get(key) ?? { waiting: undefined, isRunning: false, backoff: undefined, failures: 0 };
    this.entries.set(key, entry);
    const { waiting } = entry;
    if (waiting === undefined) {
      let settle: (result: Promise<Result>) => void = () => undefined;
      const result = new Promise<Result>((resolve) => (settle = resolve));
      entry.waiting = { work, priority, result, settle };
      this.update(key, entry);
      return result;
    }
    waiting.work = this.options.merge ? this.options.merge(waiting.work, work) : work;
    if (RANKS[priority] > RANKS[waiting.priority]) {
      waiting.priority = priority;
      this.update(key, entry);
    }
    return waiting.result;
  }

  /** Makes a key ready if it can run, and forgets it if nothing is left to remember. */
  private update(key: string, entry: Entry<Work, Result>): void {
    const { waiting, isRunning, backoff } = entry;
    if (isRunning || (backoff !== undefined && waiting?.priority !== 'urgent')) return;
    if (waiting === undefined) return void this.entries.delete(key);
    if (waiting.priority !== 'background') this.ready.background.delete(key);
    this.ready[waiting.priority === 'background' ? 'background' : 'foreground'].add(key);
    // Not at once, so that all that is added in this turn of the event loop shares the run.
    queueMicrotask(() => this.startRuns());
  }

  private startRuns(): void {
    const { workers } = this.options;
    for (const lane of ['foreground', 'background'] as const) {
      for (const key of this.ready[lane]) {
        const { foreground, background } = this.running;
        if (foreground + background >= workers || (lane === 'background' && background >= workers / 2)) break;
        this.ready[lane].delete(key);
        void this.run(key, lane);
      }
    }
  }

  private async run(key: string, lane: keyof typeof this.running): Promise<void> {
    const entry = this.entries.get(key);
    const waiting = entry?.waiting;
    if (entry === undefined || waiting === undefined) return;
    [entry.waiting, entry.backoff, entry.isRunning] = [undefined, undefined, true];
    this.running[lane]++;
    const running = (async () => this.options.run(key, waiting.work))();
    waiting.settle(running);
    const { backoff } = await running.then(
      (result) => ({ backoff: this.options.backOff?.(result, entry.failures) }),
      () => ({ backoff: undefined }),
    );
    this.running[lane]--;
    [entry.isRunning, entry.backoff, entry.failures] = [false, backoff, backoff ? entry.failures + 1 : 0];
    this.update(key, entry);
    queueMicrotask(() => this.startRuns());

    await backoff;
    // Urgent work may have run meanwhile.
    if (backoff === undefined || entry.backoff !== backoff) return;
    entry.backoff = undefined;
    this.update(key, entry);
  }
}

/** A read that callers who ask at the same time share. Each still gets one that began after it asked. */
export function sharedRead<Input, Result>(
  read: (input: Input) => Promise<Result>,
): (key: string, input: Input) => Promise<Result> {
  const queue = new WorkQueue<Input, Result>({ workers: 2, run: (_key, input) => read(input) });
  return (key, input) => queue.add(key, input);
}
