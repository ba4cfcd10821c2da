import pLimit from 'p-limit';
import pMap from 'p-map';
import { Coalescer } from '../shared/runtime/coalescer.js';
import type { Context } from '../shared/runtime/context.js';
import { hintOf, type IncomingEvent } from '../shared/runtime/event.js';
import type { NamespaceFunction, Scope } from '../shared/runtime/namespace-function.js';
import { emptyOutcome, failedOutcome, mergeOutcomes, type Outcome } from '../shared/runtime/outcome.js';
import { Survey } from '../shared/runtime/survey.js';

type Name = NamespaceFunction['name'];
type Wakes = Map<string, Set<Name>>;
export type Progress = (done: number, total: number) => void;

/** The longest honest path, from a foreign policy back to a default, takes three rounds. */
const MAX_ROUNDS = 6;
/** One event's share is less than the whole, so that a blocker does not queue behind a resync. */
const VISITS_PER_EVENT = 6;
const VISITS_PER_PROCESS = 16;
/** When this many events came in during one run, more are on their way, and the next run waits to take them too. */
const BURST = 8;
const PAUSE_PER_CALLER_MS = 25;
const LONGEST_PAUSE_MS = 600;

/** Takes events to whichever of scan, apply and cleanup this process serves, one run at a time for each namespace. */
export class Pipeline {
  private readonly sweeps = new Coalescer<Outcome>();
  private readonly runs = new Coalescer<Outcome>();
  /** What the next run of each namespace has been woken for. */
  private readonly wakes: Wakes = new Map();
  private readonly callers = new Map<string, number>();
  private readonly limit = pLimit(VISITS_PER_PROCESS);

  constructor(
    private readonly context: Context,
    private readonly functions: readonly NamespaceFunction[],
  ) {}

  readonly handle = async (event: IncomingEvent): Promise<Outcome> => {
    const hint = hintOf(event);
    const scopeOf = async (each: NamespaceFunction): Promise<Scope> =>
      each.sweepsOn.includes(event.type) ? 'cluster' : hint === undefined ? [] : each.scopeOf(hint, this.context);

    const outcomes: Outcome[] = [];
    const sweepers: NamespaceFunction[] = [];
    const wakes: Wakes = new Map();
    for (const each of this.functions) {
      try {
        const scope = await scopeOf(each);
        if (scope === 'cluster') sweepers.push(each);
        else for (const namespace of scope) wake(wakes, namespace, each.name);
      } catch (error) {
        outcomes.push(failedOutcome(error));
      }
    }
    if (wakes.size > 0) outcomes.push(await this.visitAll(wakes));
    if (sweepers.length > 0)
      outcomes.push(await this.sweeps.run(sweepers.map(({ name }) => name).join(), () => this.sweep(sweepers)));
    return outcomes.length === 0 ? emptyOutcome() : mergeOutcomes(outcomes);
  };

  /** Every function over the whole cluster. Never throws. */
  resync(progress?: Progress): Promise<Outcome> {
    return this.sweep(this.functions, progress);
  }

  private async sweep(functions: readonly NamespaceFunction[], progress?: Progress): Promise<Outcome> {
    const wakes: Wakes = new Map();
    const failed: Outcome[] = [];
    try {
      const survey = new Survey(this.context, await this.context.settings.read());
      const results = await Promise.allSettled(
        functions.map(async (each) => {
          for (const namespace of await each.suspects(survey)) wake(wakes, namespace, each.name);
        }),
      );
      for (const result of results) if (result.status === 'rejected') failed.push(failedOutcome(result.reason));
      for (const gap of survey.gaps) failed.push(failedOutcome(gap));
    } catch (error) {
      return failedOutcome(error);
    }
    return mergeOutcomes([...failed, await this.visitAll(wakes, progress)]);
  }

  private async visitAll(wakes: Wakes, progress?: Progress): Promise<Outcome> {
    let done = 0;
    const visit = async ([namespace, names]: [string, Set<Name>]): Promise<Outcome> => {
      for (const name of names) wake(this.wakes, namespace, name);
      this.callers.set(namespace, (this.callers.get(namespace) ?? 0) + 1);
      const outcome = await this.runs.run(namespace, () => this.runWhenDue(namespace));
      progress?.(++done, wakes.size);
      return outcome;
    };
    return mergeOutcomes(await pMap(wakes, visit, { concurrency: VISITS_PER_EVENT }));
  }

  private async runWhenDue(namespace: string): Promise<Outcome> {
    const callers = this.callers.get(namespace) ?? 0;
    if (callers >= BURST) await this.context.pause(Math.min(callers * PAUSE_PER_CALLER_MS, LONGEST_PAUSE_MS));
    return this.limit(() => this.run(namespace));
  }

  private async run(namespace: string): Promise<Outcome> {
    this.callers.delete(namespace);
    const woken = this.wakes.get(namespace) ?? new Set();
    this.wakes.delete(namespace);
    const outcomes: Outcome[] = [];
    if (woken.has('scan') || woken.has('apply')) outcomes.push(...(await this.settle(namespace)));
    if (woken.has('cleanup')) outcomes.push(await this.visit('cleanup', namespace));
    return mergeOutcomes(outcomes);
  }

  /** Where both are served, apply always follows a fresh scan, and they take turns until apply has nothing to write. */
  private async settle(namespace: string): Promise<Outcome[]> {
    const takeTurns = this.find('scan') !== undefined && this.find('apply') !== undefined;
    const outcomes: Outcome[] = [];
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const scanned = await this.visit('scan', namespace);
      const applied = await this.visit('apply', namespace, scanned.failures.length > 0);
      outcomes.push(scanned, applied);
      if (!takeTurns || applied.changes.length === 0 || applied.failures.length > 0) return outcomes;
    }
    return [
      ...outcomes,
      failedOutcome(`did not settle in ${MAX_ROUNDS} rounds; something else keeps changing it`, namespace),
    ];
  }

  private async visit(name: Name, namespace: string, inDoubt = false): Promise<Outcome> {
    return (await this.find(name)?.visit(this.context, namespace, inDoubt)) ?? emptyOutcome();
  }

  private find(name: Name): NamespaceFunction | undefined {
    return this.functions.find((each) => each.name === name);
  }
}

function wake(wakes: Wakes, namespace: string, name: Name): void {
  wakes.set(namespace, (wakes.get(namespace) ?? new Set<Name>()).add(name));
}
