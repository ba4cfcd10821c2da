import {
  aggregate,
  type Container,
  isLimitFree,
  type PodSpec,
  type Violation,
  violationsOf,
  withApiDefaults,
  withMemoryDefaults,
} from '../kube/pod.js';
import { formatQuantity, type Quantity } from '../kube/quantity.js';
import type { Workload } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';

/** These would meet a per-pod default just the same. */
const HARM_REASONS = [
  'DeniedByPolicy',
  'AutoscalerReadsRequest',
  'AutoscalerScalesLimit',
  'UsageAboveDefault',
  'HeapAboveDefault',
  'MemoryVolumeAboveDefault',
  'GuestSizedFromLimit',
  'ReadsDefault',
] as const;

export const BLOCKER_REASONS = [
  'RequestAboveDefault',
  'PodLimitBelowDefault',
  'PodRequestBelowDefault',
  'RejectedByDefault',
  ...HARM_REASONS,
] as const;
export type BlockerReason = (typeof BLOCKER_REASONS)[number];

export function harmsPerPod({ reason }: Pick<Blocker, 'reason'>): boolean {
  return HARM_REASONS.some((each) => each === reason);
}

/** Something whose pods the default would get refused or killed, or scaled. */
export interface Blocker {
  readonly kind: string;
  readonly name: string;
  readonly container?: string;
  readonly reason: BlockerReason;
  /** Such as "it requests 40Gi; the default limit is 32Gi". A stored scan may lack it. */
  readonly figures?: string;
  /** The custom resource that makes this workload, such as "Prometheus main". */
  readonly owner?: string;
  /** The field to edit, in `owner` or else in the object itself. */
  readonly path?: string;
}

export interface PodBlocker {
  readonly reason: BlockerReason;
  readonly container?: string;
  /** The memory asked for, which orders blockers. */
  readonly request: Quantity;
}

/** Why the API server would refuse this pod under the default although it admits it without. Empty when it would not. */
export function podBlockers(pod: PodSpec, defaults: Defaults, minor?: number): PodBlocker[] {
  if (!pod.containers.some(isLimitFree)) return [];
  const violations = violationsOf(withMemoryDefaults(pod, defaults, minor), 'memory');
  if (violations.length === 0) return [];
  const plain = withApiDefaults(pod);
  if (violationsOf(plain, 'memory').length + violationsOf(plain, 'cpu').length > 0) return [];
  return violations.map((violation) => toBlocker(violation, plain.containers));
}

function toBlocker(violation: Violation, containers: readonly Container[]): PodBlocker {
  if (!('container' in violation)) {
    return { reason: 'PodRequestBelowDefault', request: aggregate(containers, 'requests', 'memory') ?? 0n };
  }
  return {
    reason: violation.rule === 'RequestAboveLimit' ? 'RequestAboveDefault' : 'PodLimitBelowDefault',
    container: violation.container.name,
    request: violation.container.requests.memory ?? 0n,
  };
}

/** The figures that make a pod's blocker one. */
export function figuresOf(
  { reason, request }: PodBlocker,
  { pod, asks }: Pick<Workload, 'pod' | 'asks'>,
  defaults: Defaults,
  minor?: number,
): string {
  const { limits, requests } = withMemoryDefaults(pod, defaults, minor).resources;
  const limit = `the default limit is ${formatQuantity(defaults.limit)}`;
  if (reason === 'RequestAboveDefault') return `${asks ?? `it requests ${formatQuantity(request)}`}; ${limit}`;
  if (reason === 'PodLimitBelowDefault') return `the pod's limit is ${formatQuantity(limits.memory ?? 0n)}; ${limit}`;
  const total = aggregate(withMemoryDefaults(pod, defaults).containers, 'requests', 'memory') ?? 0n;
  const room =
    total > (requests.memory ?? 0n)
      ? `the pod requests ${formatQuantity(requests.memory ?? 0n)}`
      : `the pod's limit is ${formatQuantity(limits.memory ?? 0n)}`;
  return (
    `${room}; with the default request of ` +
    `${formatQuantity(defaults.request)} its containers would request ${formatQuantity(total)}`
  );
}

/** What a blocker is stored and shown as. */
export function plainBlocker({ kind, name, container, reason, figures, owner, path }: Blocker): Blocker {
  return { kind, name, container, reason, figures, owner, path };
}

export function blockerKey({ kind, name, container, reason, path }: Blocker): string {
  return JSON.stringify([kind, name, container ?? '', reason, path]);
}
