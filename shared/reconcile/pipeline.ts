import { type Failure, failureOf } from '../cluster/failure.js';
import { ClusterReader } from '../cluster/cluster-reader.js';
import { groupBy } from '../core/base/group-by.js';
import { objectEventOf, type IncomingEvent } from './event.js';
import type { Context } from './context.js';
import { emptyOutcome, failedOutcome, logFailures, isRetryable, mergeOutcomes, type Outcome } from './outcome.js';
import type { ResyncScope, Reconciler, Resync, ReconcileOutcome } from './reconciler.js';
import { type Priority, WorkQueue } from './work-queue.js';

export type Progress = (done: number, total: number) => void;

/** The functions that were triggered for a key. With a scope it is a resync, and otherwise a reconciliation. */
interface Job {
  readonly triggered: ReadonlySet<Reconciler>;
  readonly scope?: ResyncScope;
  readonly progress?: Progress | undefined;
}

/** A resync gives up its worker before the reconciliations that it asked for are done, so its outcome comes later. */
interface Run {
  readonly outcome: Outcome | Promise<Outcome>;
  readonly shouldBackOff: boolean;
}

/** Each reads up to four lists at a time, which together stays within the cap on connections. */
const WORKERS = 12;
const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 3000;
/** The longest honest path, from a foreign policy back to a default, takes three rounds. */
const MAX_ROUNDS = 6;

/** Takes events to the functions that this process serves, through one queue. */
export class Pipeline {
  private readonly retrying = new Set<string>();
  private readonly queue = new WorkQueue<Job, Run>({
    workers: WORKERS,
    run: (key, job) => (job.scope === undefined ? this.reconcile(key, job) : this.findWork(job.scope, job)),
    merge: (waiting, added) => ({ ...waiting, triggered: new Set([...waiting.triggered, ...added.triggered]) }),
    backOff: ({ shouldBackOff }, failures) =>
      shouldBackOff ? this.context.pause(Math.min(FIRST_BACKOFF_MS * 2 ** failures, LONGEST_BACKOFF_MS)) : undefined,
  });

  /** `functions` run in this order. */
  constructor(
    private readonly context: Context,
    private readonly functions: readonly Reconciler[],
  ) {}

  /** Not `async`, so that nothing holds on to the event's body while its work waits. */
  readonly handle = (event: IncomingEvent): Promise<Outcome> => {
    const objectEvent = objectEventOf(event);
    if (objectEvent && this.context.untargeted.canIgnore(objectEvent, this.context.settings.last))
      return Promise.resolve(emptyOutcome());
    const outcomes: Promise<Outcome>[] = [];
    for (const each of this.functions) {
      const triggered = new Set([each]);
      if (each.resyncsOn.includes(event.type)) outcomes.push(this.addResync({ triggered, scope: 'cluster' }));
      if (
        objectEvent === undefined ||
        !(each.watches.includes(objectEvent.kind) || each.alsoTakes?.includes(objectEvent.kind))
      )
        continue;
      const keys = each.keysFor(objectEvent, this.context);
      if (typeof keys === 'string') outcomes.push(this.addResync({ triggered, scope: keys }));
      else
        for (const key of keys)
          outcomes.push(this.add(key, { triggered }, each.isUrgent?.(objectEvent) ? 'urgent' : 'normal'));
    }
    return Promise.all(outcomes).then(mergeOutcomes);
  };

  /** Every function over the whole cluster. Never throws. */
  resync(progress?: Progress): Promise<Outcome> {
    return this.addResync({ triggered: new Set(this.functions), scope: 'cluster', progress });
  }

  private addResync(job: Job): Promise<Outcome> {
    // No reconciliation's key begins with a slash.
    return this.add(`/${job.scope}`, job, 'normal');
  }

  private add(key: string, job: Job, priority: Priority): Promise<Outcome> {
    return this.queue.add(key, job, priority).then(({ outcome }) => outcome, failedOutcome);
  }

  private async findWork(scope: ResyncScope, { triggered, progress }: Job): Promise<Run> {
    const { context } = this;
    const failures: Failure[] = [];
    let reader: Promise<ClusterReader> | undefined;
    const resync: Resync = {
      context,
      scope,
      failures,
      reader: () => (reader ??= context.settings.read().then((settings) => new ClusterReader(context, settings))),
    };
    const found = await Promise.all(
      [...triggered].map(async (each) => {
        const keys = await each.findOutOfDate(resync).catch((error: unknown) => void failures.push(failureOf(error)));
        return (keys ?? []).map((key) => ({ key, each }));
      }),
    );
    failures.push(...((await reader?.catch(() => undefined))?.failures ?? []));

    const byKey = groupBy(found.flat(), ({ key }) => key);
    let done = 0;
    const outcomes = [...byKey].map(([key, entries]) =>
      this.add(key, { triggered: new Set(entries.map(({ each }) => each)) }, 'background').finally(() =>
        progress?.(++done, byKey.size),
      ),
    );
    const own = { changes: [], failures };
    return {
      outcome: Promise.all(outcomes).then((rest) => mergeOutcomes([own, ...rest])),
      shouldBackOff: isRetryable(own),
    };
  }

  private async reconcile(key: string, { triggered }: Job): Promise<Run> {
    const outcomes: ReconcileOutcome[] = [];
    for (const each of this.functions) {
      if (this.functions.some(({ follows }) => follows === each.name)) continue;
      const first = this.functions.find(({ name }) => name === each.follows);
      if (first !== undefined && (triggered.has(first) || triggered.has(each)))
        outcomes.push(...(await this.takeTurns(key, first, each)));
      else if (triggered.has(each)) outcomes.push(await each.reconcile(this.context, key, false));
    }
    const retryAfter = Math.max(...outcomes.map((each) => each.retryAfter ?? 0));
    if (retryAfter > 0) void this.retry(key, triggered, retryAfter);
    const outcome = mergeOutcomes(outcomes);
    return { outcome, shouldBackOff: isRetryable(outcome) };
  }

  private async takeTurns(key: string, first: Reconciler, second: Reconciler): Promise<ReconcileOutcome[]> {
    const outcomes: ReconcileOutcome[] = [];
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const before = await first.reconcile(this.context, key, false);
      const after = await second.reconcile(this.context, key, before.failures.length > 0);
      outcomes.push(before, after);
      if (!after.needsAnotherRound || before.changes.length + after.changes.length === 0) return outcomes;
    }
    return [
      ...outcomes,
      failedOutcome(`did not settle in ${MAX_ROUNDS} rounds; something else keeps changing it`, key),
    ];
  }

  /** Nobody waits for this work, so its failures are logged here. A process that ends first leaves it to the resync. */
  private async retry(key: string, triggered: Job['triggered'], milliseconds: number): Promise<void> {
    if (this.retrying.has(key)) return;
    this.retrying.add(key);
    await this.context.waitInBackground(milliseconds);
    this.retrying.delete(key);
    logFailures(await this.add(key, { triggered }, 'background'), this.context.log);
  }
}
