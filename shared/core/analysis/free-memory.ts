import type { Node } from '../kube/node.js';
import type { Quantity } from '../kube/quantity.js';
import { runningSpec } from '../kube/workload.js';
import type { PodSource } from './pod-source.js';
import { requestOf } from '../kube/pod.js';

/** What is left to request on a node that runs these pods. Undefined where its size is not known. */
export function freeMemory({ allocatable: { memory } }: Node, pods: readonly PodSource[]): Quantity | undefined {
  return memory === undefined
    ? undefined
    : pods.reduce((rest, pod) => rest - requestOf(runningSpec(pod)) - (pod.overhead ?? 0n), memory);
}
