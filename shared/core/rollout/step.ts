import type { LocalObjectRef } from '../kube/owners.js';
import type { PodSpec, Requests } from '../kube/pod.js';
import { shellCommand } from '../base/shell.js';
import type { Defaults } from '../kube/defaults.js';
import type { Controller } from './controller.js';
import type { RolloutPod } from './pod.js';

/** Replacing such a pod cannot help, or nothing would bring it back. */
const FINAL_REASONS = ['Static', 'NoController', 'Job', 'NoDefault', 'WouldBeRefused'] as const;
export const INCLUDABLE_REASONS = [
  'OperatorOwned',
  'SingleReplica',
  'Unhealthy',
  'BudgetBlocked',
  'OptedOut',
  'NearLimit',
  'NoRoom',
  'SideEffect',
  'NodeAtRisk',
  'ServesMounts',
  'LocalData',
  'NoQuorumGuard',
  'NoBenefit',
  'RaisedInPlace',
] as const;
export const SKIP_REASONS = [...FINAL_REASONS, ...INCLUDABLE_REASONS] as const;
export type SkipReason = (typeof SKIP_REASONS)[number];
export type IncludableReason = (typeof INCLUDABLE_REASONS)[number];

export type Action = 'resize' | 'restart' | 'evict';

export interface Skip {
  readonly reason: SkipReason;
  /** Why, and the safe way to do it by hand. */
  readonly message: string;
  /** Where the cause is a pod that is starting or stopping, and so may pass by itself: since when. */
  readonly settlingSince?: number | undefined;
}

/** Every skip comes with the safe way to cover that pod by hand. */
export function skip(reason: SkipReason, why: string, byHand: string): Skip {
  return { reason, message: `${why} ${byHand}` };
}

/** The command that lifts a reason for one workload, and for no other. */
export function including({ pod, workload }: Target, reason: IncludableReason, ...more: string[]): string {
  return `"${shellCommand('headroom', 'rollout', `${pod.namespace}/${workload.name}`, '--include', reason, ...more)}"`;
}

/** A pod that is uncovered or requests too little, and what it belongs to. */
export interface Target {
  readonly pod: RolloutPod;
  /** What holds its template, or else its controller. */
  readonly workload: LocalObjectRef;
  readonly owner: LocalObjectRef;
  /** The workload's object, where that is a built-in one. */
  readonly controller: Controller | undefined;
  /** The workload's running pods, this one among them. */
  readonly replicas: readonly RolloutPod[];
}

export interface ActionStep extends Target {
  readonly action: Action;
  /** The second is for a pod that has nothing to gain but a higher request. */
  readonly reason: 'PredatesDefault' | 'BelowRequest';
  /** What the setting `requests` gives the pod in place, or gives its successor. */
  readonly raises: Requests;
  /** Set where the successor gets a request from that setting, even one that this pod has already. */
  readonly successorIsRaised?: boolean;
  readonly message: string;
  readonly defaults: Defaults;
  /** Set where the default comes from admit, which does not see a resize. */
  readonly isPerPod?: boolean;
  /** Set where an earlier run has restarted the Deployment already, so that only the end of the step is left. */
  readonly isUnderWay?: boolean;
  /** The pod that the step leads to, before any default. */
  readonly next: PodSpec;
}

export interface SkipStep extends Target, Skip {
  readonly action: 'skip';
}

export type Step = ActionStep | SkipStep;

export function isAction(step: Step): step is ActionStep {
  return step.action !== 'skip';
}

/** A StatefulSet's successor has the same name. */
export function podKey({ namespace, name, uid }: RolloutPod): string {
  return `${namespace}/${name}/${uid}`;
}
