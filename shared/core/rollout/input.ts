import type { Finding } from '../audit/findings/rules.js';
import type { Victim } from '../analysis/victims.js';
import type { Parsed } from '../base/json.js';
import type { LimitRange } from '../kube/limit-range.js';
import type { Node } from '../kube/node.js';
import type { LocalObjectRef } from '../kube/owners.js';
import type { Assessment } from '../protect/assess.js';
import type { Defaults } from '../kube/defaults.js';
import type { Budget } from './budget.js';
import type { Controller } from './controller.js';
import type { RolloutPod } from './pod.js';
import type { Action, IncludableReason, Target } from './step.js';
import type { ResourceQuota } from '../protect/foreign.js';
import type { Scalers } from '../protect/requests.js';

export interface RolloutNamespace extends Pick<Assessment, 'namespace' | 'settings' | 'isScanned'> {
  /** Headroom's LimitRange there, and the blockers of the default that it gives now. */
  readonly ours: Assessment['managed'];
  readonly standingBlockers: Assessment['currentBlockers'];
  /** Ours and anyone else's. */
  readonly limitRanges: readonly LimitRange[];
  readonly quotas?: readonly ResourceQuota[];
  /** Without our LimitRange: the default that admit gives, or in a dry run that enforcing would give, or why none. */
  readonly otherDefault?: { readonly from: 'admit' | 'enforcing'; readonly value: Parsed<Defaults> } | undefined;
}

export interface RolloutNode extends Node {
  /** The first to die comes first. */
  readonly victims: readonly Victim[];
}

/** What the API server made of a dry run. `covered` says that the step would reach its aim. */
export type DryRunResult =
  | { readonly result: 'covered' | 'uncovered'; readonly lacksRaises?: boolean }
  | { readonly result: 'refused'; readonly why: string };

export interface RolloutInput {
  /** The namespaces to work in. */
  readonly namespaces: readonly RolloutNamespace[];
  /** Other namespaces' pods too, since they share the nodes. */
  readonly pods: readonly RolloutPod[];
  readonly controllers: readonly Controller[];
  readonly budgets: readonly Budget[];
  /** The PersistentVolumeClaims that are being deleted, and wait only for their pods to go. */
  readonly deletedClaims?: readonly { readonly namespace: string; readonly name: string }[];
  readonly nodes: readonly RolloutNode[];
  /** The audit's warnings about what each namespace's default would change, under the workload that each concerns. */
  readonly sideEffects: readonly Finding[];
  /** No request that one of these reads or sets is raised. */
  readonly scalers?: Scalers;
  /** By `dryRunKey`. An action that has not been tried is planned as if its dry run had passed. */
  readonly trials?: ReadonlyMap<string, DryRunResult>;
  readonly include?: readonly IncludableReason[];
  /** Narrows the plan and its coverage to some of the namespaces' pods. */
  readonly selects?: (pod: RolloutPod, workload: LocalObjectRef) => boolean;
  /** In milliseconds. Without it no restart counts as recent. */
  readonly now?: number;
  /** From the plan that this one repeats, since its steps take the evidence away. */
  readonly refusing?: ReadonlySet<string | undefined>;
  /** The `podKey` of each pod outside this plan that the same run is about to cover. */
  readonly upcoming?: ReadonlySet<string>;
}

/** One dry run stands for all the pods of a controller. */
export function dryRunKey({ pod, reason }: Pick<Target, 'pod'> & { readonly reason?: string }, action: Action): string {
  const aim = reason === 'BelowRequest' ? [reason] : [];
  return [action, pod.namespace, pod.controller?.kind, pod.controller?.name, ...aim].join('/');
}
