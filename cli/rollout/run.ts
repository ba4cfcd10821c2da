import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, isStaleWrite } from '../../shared/cluster/api-error.js';
import { messageOf } from '../../shared/core/base/errors.js';
import { dryRunKey } from '../../shared/core/rollout/input.js';
import { defaultPause, overlapFor } from '../../shared/core/rollout/progress.js';
import { type ActionStep, isAction, podKey, skip, type Step } from '../../shared/core/rollout/step.js';
import { stackOfBug } from '../../shared/cluster/stack.js';
import { tell } from '../output/terminal.js';
import { begin, finish, type Outcome } from './action.js';
import { Lease } from './lease.js';
import type { Plan, Planner } from './planner.js';
import type { Clients } from './dry-run.js';
import { readRelapse } from './wait.js';

export interface Bounds {
  readonly max: number;
  /** This and `pause` are in seconds. */
  readonly timeout: number;
  readonly pause: number | undefined;
}

const RETRY_SECONDS = 2;
/** How many of the latest steps must still hold before the next is taken. */
const WATCHED_STEPS = 5;

/** Whether it is skipped only for a pod that has had less than a step's time to start or to stop. */
function isSettling(step: Step, { timeout }: Bounds): boolean {
  return step.action === 'skip' && Date.now() - (step.settlingSince ?? -Infinity) < timeout * 1000;
}

/** A run that was killed has left a step half-done, and its siblings would all be skipped as Unhealthy. */
export async function settledPlan(planner: Planner, bounds: Bounds): Promise<Plan> {
  const deadline = Date.now() + bounds.timeout * 1000;
  for (let round = 0; ; round++) {
    const plan = await planner.plan();
    const settling = plan.steps.find((step) => isSettling(step, bounds));
    if (settling === undefined || Date.now() >= deadline) return plan;
    if (round === 0)
      tell(`Waiting up to ${bounds.timeout} s for pods that start or stop in ${settling.pod.namespace}.`);
    await sleep(Math.min(2 ** round, 15) * 1000);
  }
}

/** Takes the steps of a plan one at a time, until one fails for good or `stop` is aborted. */
export class Run {
  /** The controllers whose budget was waited for in vain, so that their other pods ask only once. */
  private readonly blocked = new Set<string>();
  private readonly lease: Lease;
  private lastSaid = '';

  constructor(
    private readonly clients: Clients,
    private readonly planner: Planner,
    private readonly bounds: Bounds,
    private readonly stop: AbortSignal,
  ) {
    this.lease = new Lease(clients.cluster);
  }

  async takeAll(steps: readonly Step[]): Promise<Outcome[]> {
    await this.lease.acquire();
    return this.takeInTurn(steps).finally(() => this.lease.release());
  }

  private async takeInTurn(steps: readonly Step[]): Promise<Outcome[]> {
    const actions = steps.filter(isAction);
    const outcomes = new Map<Step, Outcome>();
    let done = 0;
    for (const [index, step] of actions.entries()) {
      if (done >= this.bounds.max || this.stop.aborted || (await this.markRelapse(outcomes))) break;
      tell(`[${index + 1}/${actions.length}] ${step.action} ${step.pod.namespace}/${step.pod.name}`);
      const upcoming = new Set(actions.slice(index + 1, index + this.bounds.max - done).map(({ pod }) => podKey(pod)));
      const outcome = await this.take(step, upcoming).catch((error: unknown): Outcome => ({
        step,
        result: 'failed',
        note: stackOfBug(error) ?? messageOf(error),
      }));
      outcomes.set(step, outcome);
      const { step: taken, result, note = `${taken.reason}: ${taken.message}` } = outcome;
      tell(`  ${isAction(taken) ? result : 'skipped'}: ${note}`);
      if (result === 'failed' && !outcome.isUndone) break;
      if (result !== 'done') continue;
      done++;
      await this.pauseAfter(taken);
    }
    await this.markRelapse(outcomes);
    return steps.map((step) => outcomes.get(step) ?? { step, result: 'not-run' });
  }

  /** The last step gets its pause too, or a first try on one pod would watch nothing. */
  private async pauseAfter(step: Step): Promise<void> {
    const minimum = step.action === 'evict' ? (step.controller?.minReadySeconds ?? 0) : 0;
    const seconds = Math.max(this.bounds.pause ?? defaultPause(step), minimum);
    if (seconds > 0) tell(`  waiting: ${seconds} s, to see that it stays up`);
    await this.wait(seconds);
  }

  /** A pod that outgrows its new limit is Ready at first. Its step then counts as failed after all. */
  private async markRelapse(outcomes: Map<Step, Outcome>): Promise<boolean> {
    const latest = [...outcomes].filter(([, { covered }]) => covered).slice(-WATCHED_STEPS);
    for (const [planned, { step, covered }] of latest) {
      const relapse = covered && (await readRelapse(this.clients.cluster, covered));
      if (covered === undefined || relapse === undefined) continue;
      const note = `pod ${covered.name} ${relapse} under its new limit`;
      outcomes.set(planned, { step, result: 'failed', note });
      tell(`  failed: ${note}`);
      return true;
    }
    return false;
  }

  /** Every attempt starts from a fresh read, since what a budget waited for may have changed everything else. */
  private async take(planned: ActionStep, upcoming: ReadonlySet<string>): Promise<Outcome> {
    const notRun = (note: string): Outcome => ({ step: planned, result: 'not-run', note });
    const deadline = Date.now() + this.bounds.timeout * 1000;
    do {
      const step = await this.planner.judgeAgain(planned, upcoming);
      const isLast = Date.now() >= deadline;
      if (this.stop.aborted) break;
      if (step === undefined) return notRun('by now it is gone, covered or no longer targeted');
      if (step.action === 'skip') {
        if (isLast || !isSettling(step, this.bounds)) return { step, result: 'not-run' };
        this.waiting(step.message);
        continue;
      }
      if (step.action !== planned.action && step.action !== 'resize')
        return notRun(`by now it takes the action ${step.action}, which was not in the plan`);
      const outcome = await this.attempt(step, isLast);
      if (outcome !== undefined) return outcome;
    } while (await this.wait(RETRY_SECONDS));
    return notRun('the run was stopped');
  }

  /** Undefined where the step could not begin, and is worth another try. */
  private async attempt(step: ActionStep, isLast: boolean): Promise<Outcome | undefined> {
    const overlap = this.bounds.pause === 0 ? 0 : overlapFor(step);
    try {
      await this.lease.renew();
      await begin(this.clients, step, overlap);
    } catch (error) {
      const isRefused = step.action === 'evict' && error instanceof ApiError && error.code === 429;
      if (isRefused && (isLast || this.blocked.has(dryRunKey(step, 'evict')))) return this.giveUp(step, error);
      if (isLast || !(isRefused || isStaleWrite(error))) throw error;
      this.waiting(messageOf(error));
      return undefined;
    }
    const outcome = await finish(this.clients, step, this.bounds.timeout + overlap, (why) => this.waiting(why));
    if (overlap > 0) await this.clients.actions.endOverlap({ namespace: step.pod.namespace, name: step.workload.name });
    return outcome;
  }

  private giveUp(step: ActionStep, { detail }: ApiError): Outcome {
    this.blocked.add(dryRunKey(step, 'evict'));
    const why = skip(
      'BudgetBlocked',
      `Its eviction was never allowed (${detail}).`,
      'Add a replica, or loosen the budget.',
    );
    return { step: { ...step, action: 'skip', ...why }, result: 'not-run' };
  }

  private waiting(why: string): void {
    if (why !== this.lastSaid) tell(`  waiting: ${why}`);
    this.lastSaid = why;
  }

  /** False once the run is to stop. */
  private wait(seconds: number): Promise<boolean> {
    return sleep(seconds * 1000, true, { signal: this.stop }).catch(() => false);
  }
}
