import type { Failure } from '../cluster/failure.js';
import type { ClusterReader } from '../cluster/cluster-reader.js';
import type { ObjectEvent } from './event.js';
import type { Context, FilterContext } from './context.js';
import type { FunctionSpec } from './function-spec.js';
import type { Outcome } from './outcome.js';

/** `cluster` is a full resync. `targets` only looks for namespaces that have become, or ceased to be, targeted. */
export type ResyncScope = 'cluster' | 'targets';

/** One look at the whole cluster, shared by the functions of a pass. It only picks the keys worth a reconciliation. */
export interface Resync {
  readonly context: Context;
  readonly scope: ResyncScope;
  /** For what could not be read, and so may hide work. */
  readonly failures: Failure[];
  /** Reads the settings when it is first asked for. */
  reader(): Promise<ClusterReader>;
}

export interface ReconcileOutcome extends Outcome {
  /** Asks for the function that this one follows to run again. */
  needsAnotherRound?: boolean;
  /** Asks for another reconciliation after this many milliseconds. */
  retryAfter?: number;
}

/** A function that the pipeline runs. A key is a namespace's name, or for reserve `namespace/name`. */
export interface Reconciler extends FunctionSpec {
  /** Where one process serves both, this function runs after that one whenever either is triggered. */
  readonly follows?: FunctionSpec['name'];
  /** Where to look after a change to one of its kinds. It makes no request, so most events end here. */
  keysFor(objectEvent: ObjectEvent, context: FilterContext): readonly string[] | ResyncScope;
  /** Whether the change may call for a withdrawal, which no backoff may delay. */
  isUrgent?(objectEvent: ObjectEvent): boolean;
  /** The keys that may need a write. Every write rests on the reconciliation's own reads. */
  findOutOfDate(resync: Resync): Promise<string[]>;
  /** Never throws. `followsFailure` says that the function it follows has just failed. */
  reconcile(context: Context, key: string, followsFailure: boolean): Promise<ReconcileOutcome>;
}
