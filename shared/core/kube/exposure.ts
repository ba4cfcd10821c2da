// Whether each of the three killers could take a running pod for another pod's excess.
import { hasMemoryMax, isGuaranteed } from './cgroup.js';
import type { PodUsage } from './pod-metrics.js';
import { memoryRequestOf, namesAnAmount, type PodSpec, requestOf, withRequests } from './pod.js';
import { max, min, type Quantity } from './quantity.js';
import type { Workload } from './workload.js';

export const KILLERS = ['talos', 'eviction', 'kernel'] as const;
export type Killer = (typeof KILLERS)[number];

export const EXPOSURES = [...KILLERS, 'unmeasured'] as const;
/** Counts of pods. One pod may be in several. */
export type Exposed = Readonly<Record<(typeof EXPOSURES)[number], number>>;

/** What the killers go by in a pod, apart from its use. */
export interface KillerFacts {
  readonly node: string | undefined;
  readonly hasMemoryMax: boolean;
  /** The request above which the kubelet evicts it early. Undefined for a pod that it never evicts. */
  readonly evictedAbove: Quantity | undefined;
  /** The request that sets each lasting container's oom_score_adj. Undefined where that is -997 whatever it requests. */
  readonly scoredBy: readonly (readonly [container: string, request: Quantity])[] | undefined;
}

type PodFields = Pick<
  Workload,
  'node' | 'isMirror' | 'isCritical' | 'isNodeCritical' | 'overhead' | 'allocated' | 'started'
>;

/** `spec` is the pod as its kubelet has it. */
export function killerFactsOf(pod: PodFields, spec: PodSpec, guaranteed = isGuaranteed(spec)): KillerFacts {
  const allocated = withRequests(spec, pod.allocated);
  const request = pod.isCritical || pod.isMirror ? undefined : requestOf(allocated);
  return {
    node: pod.node,
    hasMemoryMax: hasMemoryMax(spec),
    evictedAbove: request && request + (pod.overhead ?? 0n),
    scoredBy: pod.isNodeCritical || guaranteed ? undefined : scoredRequests(withRequests(allocated, pod.started)),
  };
}

function scoredRequests(pod: PodSpec): KillerFacts['scoredBy'] {
  const { containers, resources } = pod;
  // What a pod-level request has beyond the containers' own is shared out among them.
  const spare = namesAnAmount(resources)
    ? requestOf(pod) - requestOf({ containers, resources: { requests: {}, limits: {} } })
    : 0n;
  const share = spare > 0n ? spare / BigInt(containers.length) : 0n;
  const apps = containers.filter(({ role }) => role === 'app').map(memoryRequestOf);
  const smallestApp = min(apps[0] ?? 0n, ...apps);
  return containers
    .filter(({ role }) => role !== 'init')
    .map((each) => [each.name, share + max(memoryRequestOf(each), each.role === 'sidecar' ? smallestApp : 0n)]);
}

export function workingSetOf({ containers }: Pick<PodUsage, 'containers'>): Quantity {
  return containers.reduce((sum, { memory }) => sum + memory, 0n);
}

export type Exposure = Readonly<Record<keyof Exposed, boolean>>;

export function exposureOf(facts: KillerFacts, use: PodUsage['containers'], hasHandler: boolean): Exposure {
  const { evictedAbove, scoredBy = [] } = facts;
  const useOf = (container: string): Quantity => use.find(({ name }) => name === container)?.memory ?? 0n;
  return {
    talos: hasHandler && !facts.hasMemoryMax,
    eviction: evictedAbove !== undefined && workingSetOf({ containers: use }) > evictedAbove,
    kernel: scoredBy.some(([container, request]) => useOf(container) > request),
    unmeasured: use.length === 0 || scoredBy.some(([container]) => use.every(({ name }) => name !== container)),
  };
}

export function countExposed(parts: readonly (Exposure | Exposed)[]): Exposed {
  const total = (key: keyof Exposed): number => parts.reduce((sum, part) => sum + Number(part[key]), 0);
  return {
    talos: total('talos'),
    eviction: total('eviction'),
    kernel: total('kernel'),
    unmeasured: total('unmeasured'),
  };
}

/** Such as "Pods exposed: 3 to Talos, 1 to eviction, 4 to the kernel." */
export function describeExposed({ talos, eviction, kernel, unmeasured }: Exposed): string {
  const unknown = unmeasured === 0 ? '' : `; ${unmeasured} unmeasured`;
  return `Pods exposed: ${talos} to Talos, ${eviction} to eviction, ${kernel} to the kernel${unknown}.`;
}
