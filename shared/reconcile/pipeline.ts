import { type Failure, failureOf } from '../cluster/failure.js';
import { Gatherer } from '../cluster/gatherer.js';
import { groupBy } from '../core/base/group-by.js';
import { hintOf, type IncomingEvent } from './event.js';
import type { Context } from './context.js';
import { emptyOutcome, failedOutcome, logFailures, mayPass, mergeOutcomes, type Outcome } from './outcome.js';
import type { Extent, Reconciler, Survey, VisitOutcome } from './reconciler.js';
import { type Priority, WorkQueue } from './work-queue.js';

export type Progress = (done: number, total: number) => void;

/** The functions that were woken for a key. With an extent it is a survey, and otherwise a visit. */
interface Job {
  readonly woken: ReadonlySet<Reconciler>;
  readonly extent?: Extent;
  readonly progress?: Progress | undefined;
}

/** A survey gives up its worker before the visits that it asked for are done, so its outcome comes later. */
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
    run: (key, job) => (job.extent === undefined ? this.visit(key, job) : this.survey(job.extent, job)),
    merge: (waiting, added) => ({ ...waiting, woken: new Set([...waiting.woken, ...added.woken]) }),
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
    const hint = hintOf(event);
    if (hint && this.context.untargeted.canIgnore(hint, this.context.settings.last))
      return Promise.resolve(emptyOutcome());
    const outcomes: Promise<Outcome>[] = [];
    for (const each of this.functions) {
      const woken = new Set([each]);
      if (each.resyncsOn.includes(event.type)) outcomes.push(this.addSurvey({ woken, extent: 'cluster' }));
      if (hint === undefined || !(each.wakesOn.includes(hint.kind) || each.alsoTakes?.includes(hint.kind))) continue;
      const keys = each.keysFor(hint, this.context);
      if (typeof keys === 'string') outcomes.push(this.addSurvey({ woken, extent: keys }));
      else for (const key of keys) outcomes.push(this.add(key, { woken }, each.isUrgent?.(hint) ? 'urgent' : 'normal'));
    }
    return Promise.all(outcomes).then(mergeOutcomes);
  };

  /** Every function over the whole cluster. Never throws. */
  resync(progress?: Progress): Promise<Outcome> {
    return this.addSurvey({ woken: new Set(this.functions), extent: 'cluster', progress });
  }

  private addSurvey(job: Job): Promise<Outcome> {
    // No visit's key begins with a slash.
    return this.add(`/${job.extent}`, job, 'normal');
  }

  private add(key: string, job: Job, priority: Priority): Promise<Outcome> {
    return this.queue.add(key, job, priority).then(({ outcome }) => outcome, failedOutcome);
  }

  private async survey(extent: Extent, { woken, progress }: Job): Promise<Run> {
    const { context } = this;
    const failures: Failure[] = [];
    let gatherer: Promise<Gatherer> | undefined;
    const survey: Survey = {
      context,
      extent,
      failures,
      gatherer: () => (gatherer ??= context.settings.read().then((settings) => new Gatherer(context, settings))),
    };
    const found = await Promise.all(
      [...woken].map(async (each) => {
        const keys = await each.findOutOfDate(survey).catch((error: unknown) => void failures.push(failureOf(error)));
        return (keys ?? []).map((key) => ({ key, each }));
      }),
    );
    failures.push(...((await gatherer?.catch(() => undefined))?.failures ?? []));

    const wakes = groupBy(found.flat(), ({ key }) => key);
    let done = 0;
    const visits = [...wakes].map(([key, wakers]) =>
      this.add(key, { woken: new Set(wakers.map(({ each }) => each)) }, 'background').finally(() =>
        progress?.(++done, wakes.size),
      ),
    );
    const own = { changes: [], failures };
    return { outcome: Promise.all(visits).then((rest) => mergeOutcomes([own, ...rest])), shouldBackOff: mayPass(own) };
  }

  private async visit(key: string, { woken }: Job): Promise<Run> {
    const visits: VisitOutcome[] = [];
    for (const each of this.functions) {
      if (this.functions.some(({ follows }) => follows === each.name)) continue;
      const first = this.functions.find(({ name }) => name === each.follows);
      if (first !== undefined && (woken.has(first) || woken.has(each)))
        visits.push(...(await this.takeTurns(key, first, each)));
      else if (woken.has(each)) visits.push(await each.visit(this.context, key, false));
    }
    const retryAfter = Math.max(...visits.map((each) => each.retryAfter ?? 0));
    if (retryAfter > 0) void this.retry(key, woken, retryAfter);
    const outcome = mergeOutcomes(visits);
    return { outcome, shouldBackOff: mayPass(outcome) };
  }

  private async takeTurns(key: string, first: Reconciler, second: Reconciler): Promise<VisitOutcome[]> {
    const visits: VisitOutcome[] = [];
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const before = await first.visit(this.context, key, false);
      const after = await second.visit(this.context, key, before.failures.length > 0);
      visits.push(before, after);
      if (!after.needsAnotherRound || before.changes.length + after.changes.length === 0) return visits;
    }
    return [...visits, failedOutcome(`did not settle in ${MAX_ROUNDS} rounds; something else keeps changing it`, key)];
  }

  /** Nobody waits for this work, so its failures are logged here. A process that ends first leaves it to the resync. */
  private async retry(key: string, woken: Job['woken'], milliseconds: number): Promise<void> {
    if (this.retrying.has(key)) return;
    this.retrying.add(key);
    await this.context.wakeAfter(milliseconds);
    this.retrying.delete(key);
    logFailures(await this.add(key, { woken }, 'background'), this.context.log);
  }
}
