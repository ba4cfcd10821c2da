import type { Failure } from '../cluster/failure.js';
import type { Gatherer } from '../cluster/gatherer.js';
import type { Hint } from './event.js';
import type { Context, FilterContext } from './context.js';
import type { Declaration } from './declaration.js';
import type { Outcome } from './outcome.js';

/** `cluster` is a full resync. `targets` only looks for namespaces that have become, or ceased to be, targeted. */
export type Extent = 'cluster' | 'targets';

/** One look at the whole cluster, shared by the functions of a pass. It only picks the keys worth a visit. */
export interface Survey {
  readonly context: Context;
  readonly extent: Extent;
  /** For what could not be read, and so may hide work. */
  readonly failures: Failure[];
  /** Reads the settings when it is first asked for. */
  gatherer(): Promise<Gatherer>;
}

export interface VisitOutcome extends Outcome {
  /** Asks for the function that this one follows to run again. */
  needsAnotherRound?: boolean;
  /** Asks for another visit after this many milliseconds. */
  retryAfter?: number;
}

/** A function that the pipeline runs. A key is a namespace's name, or for reserve `namespace/name`. */
export interface Reconciler extends Declaration {
  /** Where one process serves both, this function runs after that one whenever either is woken. */
  readonly follows?: Declaration['name'];
  /** Where to look after a change to one of its kinds. It makes no request, so most events end here. */
  keysFor(hint: Hint, context: FilterContext): readonly string[] | Extent;
  /** Whether the change may call for a withdrawal, which no backoff may delay. */
  isUrgent?(hint: Hint): boolean;
  /** The keys that may need a write. Every write rests on the visit's own reads. */
  findOutOfDate(survey: Survey): Promise<string[]>;
  /** Never throws. `inDoubt` says that the function it follows has just failed. */
  visit(context: Context, key: string, inDoubt: boolean): Promise<VisitOutcome>;
}
