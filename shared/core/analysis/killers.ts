// The order in which the kubelet and the kernel would take a node's pods. Talos's is in victims.ts.
import { compareText } from '../base/text.js';
import { type KillerFacts, workingSetOf } from '../kube/exposure.js';
import type { Node } from '../kube/node.js';
import type { PodUsage } from '../kube/pod-metrics.js';
import { max, min, type Quantity } from '../kube/quantity.js';
import type { PodSource } from './pod-source.js';

export interface PodName {
  readonly namespace: string;
  readonly pod: string;
}

export interface MeasuredPod {
  readonly source: PodSource;
  readonly facts: KillerFacts;
  /** Empty where it is not measured. */
  readonly use: PodUsage['containers'];
  readonly isBestEffort: boolean;
}

const PROTECTED_SCORE = -997n;

function ranked(pods: readonly MeasuredPod[], keysOf: (pod: MeasuredPod) => readonly number[]): PodName[] {
  return pods
    .filter(({ use }) => use.length > 0)
    .map((pod) => ({ keys: keysOf(pod), name: { namespace: pod.source.namespace, pod: pod.source.name } }))
    .sort(
      (a, b) =>
        b.keys.map((key, index) => key - (a.keys[index] ?? 0)).find(Boolean) ??
        (compareText(a.name.namespace, b.name.namespace) || compareText(a.name.pod, b.name.pod)),
    )
    .map(({ name }) => name);
}

/** Pods above their request first, then those of lower priority, then by how far they are above it. */
export function evictionOrder(pods: readonly MeasuredPod[]): PodName[] {
  return ranked(
    pods.filter(({ facts }) => facts.evictedAbove !== undefined),
    ({ source, facts, use }) => {
      const excess = workingSetOf({ containers: use }) - (facts.evictedAbove ?? 0n);
      return [Number(excess > 0n), -(source.priority ?? 0), Number(excess)];
    },
  );
}

/** When the memory for pods runs out, if each container were one process. Empty where the node's size is not known. */
export function kernelOrder(pods: readonly MeasuredPod[], { capacity, allocatable }: Node): PodName[] {
  const size = capacity.memory;
  if (!size) return [];
  // /kubepods also has the eviction threshold, which a Node does not show.
  const total = allocatable.memory ?? size;
  return ranked(pods, (pod) => [
    Math.max(...pod.use.map(({ name, memory }) => Number(memory + (oomScoreAdj(pod, name, size) * total) / 1000n))),
  ]);
}

function oomScoreAdj({ facts, isBestEffort }: MeasuredPod, container: string, capacity: Quantity): bigint {
  if (facts.scoredBy === undefined) return PROTECTED_SCORE;
  if (isBestEffort) return 1000n;
  const [, request = 0n] = facts.scoredBy.find(([name]) => name === container) ?? [];
  return min(max(1000n - (1000n * request) / capacity, 3n), 999n);
}
