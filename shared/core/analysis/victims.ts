import { type LimitRange, memoryDefaultsOf } from '../kube/limit-range.js';
import { specOnNode, type Workload } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import { type PodSpec, requestOf } from '../kube/pod.js';
import { hasMemoryMax, isBestEffort } from '../kube/cgroup.js';
import type { PodSource } from './pod-source.js';
import { compareText } from '../base/text.js';
import type { OomHandler } from '../kube/talos.js';
import { workingSetOf } from '../kube/exposure.js';
import { type PodUsage, toBytes } from '../kube/pod-metrics.js';

/** A pod that the OOM handler can choose. */
export interface Victim {
  readonly namespace: string;
  readonly name: string;
  readonly qosClass: 'BestEffort' | 'Burstable';
  readonly memoryBytes: number;
  /** True where `memoryBytes` is its request, for want of a measurement. */
  readonly estimated: boolean;
  readonly score: number;
  readonly static: boolean;
}

/** A pod on a node, with its resources as the kubelet has them now and after a restart. */
export interface PodOnNode {
  readonly source: PodSource;
  readonly now: PodSpec;
  readonly after: PodSpec;
}

/** Talos's default ranking: the class's weight times the memory in use, and zero under a `memory.max`. */
const WEIGHTS = { BestEffort: 1, Burstable: 0.5 } as const;

/** The first to die comes first. */
export function rankVictims(
  podsOnNodes: readonly PodOnNode[],
  when: 'now' | 'after',
  { ordering, isAbsent }: OomHandler,
  measure: (pod: PodSource) => PodUsage | undefined,
): Victim[] {
  const byClass = (a: Victim, b: Victim): number => WEIGHTS[b.qosClass] - WEIGHTS[a.qosClass];
  return podsOnNodes
    .filter((podOnNode) => !isAbsent && !hasMemoryMax(podOnNode[when]))
    .map((podOnNode) => toVictim(podOnNode, podOnNode[when], measure(podOnNode.source)))
    .sort(
      (a, b) =>
        (ordering === 'class' ? byClass(a, b) : 0) ||
        b.score - a.score ||
        byClass(a, b) ||
        compareText(a.namespace, b.namespace) ||
        compareText(a.name, b.name),
    );
}

function toVictim({ source, now }: PodOnNode, pod: PodSpec, usage: PodUsage | undefined): Victim {
  const measured = usage?.cgroup?.current ?? (usage?.containers.length ? workingSetOf(usage) : undefined);
  const estimated = measured === undefined;
  const memoryBytes = toBytes(measured ?? requestOf(now));
  const qosClass = isBestEffort(pod) ? 'BestEffort' : 'Burstable';
  return {
    namespace: source.namespace,
    name: source.name,
    qosClass,
    memoryBytes,
    estimated,
    score: WEIGHTS[qosClass] * memoryBytes,
    static: source.isMirror ?? false,
  };
}

/** Requests say little about use, and a pod without one would score zero. */
export function isOrderUnknown(victims: readonly Victim[]): boolean {
  return victims.length > 1 && victims.every(({ estimated }) => estimated);
}

/** The only pod of the lowest class is first whatever it uses. */
export function isFirstKnown(victims: readonly Victim[], { ordering }: Pick<OomHandler, 'ordering'>): boolean {
  return !isOrderUnknown(victims) || (ordering === 'class' && victims[0]?.qosClass !== victims[1]?.qosClass);
}

/** A pod's resources as its kubelet has them, in a cluster with these LimitRanges. */
export function specUnder(
  pod: Workload & { readonly namespace: string },
  configured: Defaults,
  limitRanges: readonly LimitRange[],
): PodSpec {
  const own = pod.isMirror ? limitRanges.filter(({ metadata }) => metadata.namespace === pod.namespace) : [];
  return specOnNode(pod, [configured, ...memoryDefaultsOf(own)]);
}
