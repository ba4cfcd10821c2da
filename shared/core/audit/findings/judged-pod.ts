import type { Node } from '../../kube/node.js';
import { type Container, isLimitFree, type PodSpec } from '../../kube/pod.js';
import type { HeapValues } from '../../kube/heap.js';
import type { MemoryConfig } from '../../kube/memory-config.js';
import { successorOf, type WorkloadGroup } from '../../analysis/workload-group.js';

/** A template or a running pod that the default would change. */
export interface JudgedPod {
  readonly group: WorkloadGroup;
  /** Its resources when it is next created, before any default. */
  readonly pod: PodSpec;
  readonly limitFree: readonly Container[];
  readonly config: MemoryConfig;
  /** Where a custom resource keeps it. */
  readonly path?: string | undefined;
}

/** What a rule may look up beyond the pod. */
export interface Lookups {
  readonly configMap: (name: string) => HeapValues | undefined;
  readonly handlerOf: (runtimeClass: string) => string | undefined;
  readonly largestNode: () => Node | undefined;
}

/** The template first. Running pods show what webhooks add to it: sidecars, variables and volumes. */
export function judgedPods(group: WorkloadGroup): JudgedPod[] {
  if (group.model.isMirror) return [];
  return [group.template ?? [], group.others, group.pods].flat().flatMap((source) => {
    const pod = successorOf(group, source);
    const limitFree = pod.containers.filter(isLimitFree);
    return limitFree.length === 0 ? [] : { group, pod, limitFree, config: source.memoryConfig, path: source.path };
  });
}
