import type { Defaults } from '../settings.js';
import { hasMemoryMax } from './cgroup.js';
import { type Family, successorOf } from './family.js';
import { admitted } from './forecast.js';
import type { PodSource } from './pod-source.js';

export const VERDICTS = ['protected', 'on-restart', 'exposed', 'static'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** The worst of its pods decides. Without pods, the template stands for one that was created before any default. */
export function verdictOf(family: Family, defaults: Defaults | undefined): Verdict {
  const { model, pods } = family;
  if (model.isMirror) return 'static';
  const unlimited = withoutMemoryMax(pods.length > 0 ? pods : [model]);
  if (unlimited.length === 0) return 'protected';
  return unlimited.every((pod) => hasMemoryMax(admitted(successorOf(family, pod), defaults)))
    ? 'on-restart'
    : 'exposed';
}

export function withoutMemoryMax(pods: readonly PodSource[]): PodSource[] {
  return pods.filter(({ stored }) => !hasMemoryMax(stored));
}
