import {
  aggregate,
  type Container,
  isLimitFree,
  type PodSpec,
  type Violation,
  violationsOf,
  withApiDefaults,
  withMemoryDefaults,
} from './pod.js';
import type { Quantity } from './quantity.js';
import type { Defaults } from './settings.js';

export const BLOCKER_REASONS = [
  'RequestAboveDefault',
  'PodLimitBelowDefault',
  'PodRequestBelowDefault',
  'RejectedByDefault',
] as const;
export type BlockerReason = (typeof BLOCKER_REASONS)[number];

/** Something whose pods the default would get refused. */
export interface Blocker {
  readonly kind: string;
  readonly name: string;
  readonly container?: string;
  readonly reason: BlockerReason;
}

export interface PodBlocker {
  readonly reason: BlockerReason;
  readonly container?: string;
  /** The memory asked for, which orders blockers. */
  readonly request: Quantity;
}

/** Why the API server would refuse this pod under the default although it admits it without. Empty when it would not. */
export function podBlockers(pod: PodSpec, defaults: Defaults): PodBlocker[] {
  if (!pod.containers.some(isLimitFree)) return [];
  const violations = violationsOf(withMemoryDefaults(pod, defaults), 'memory');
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

export function blockerKey({ kind, name, container, reason }: Blocker): string {
  return JSON.stringify([kind, name, container ?? '', reason]);
}
