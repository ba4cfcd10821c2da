import type { ReadError } from '../base/errors.js';
import type { ObjectRef } from '../kube/object-ref.js';
import type { LocalObjectRef } from '../kube/owners.js';

/** One container of one pod, which may be gone. */
export interface ContainerHistory {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  /** Its largest working set. */
  readonly peakBytes: number;
  /** The days on which it has a sample, counted back from the end of the period. */
  readonly days: readonly number[];
  readonly wasOomKilled?: boolean;
}

/** What a metrics store remembers of the targeted namespaces. */
export interface History {
  /** The start of the period, in milliseconds since the epoch. */
  readonly since: number;
  readonly containers: readonly ContainerHistory[];
  /** The controllers of pods, ReplicaSets and Jobs, where kube-state-metrics has recorded them. */
  readonly owners: readonly (ObjectRef & { readonly owner: LocalObjectRef })[];
  /** With any, a peak may be missing. */
  readonly gaps: readonly ReadError[];
}
