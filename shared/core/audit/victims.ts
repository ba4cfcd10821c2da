import { aggregate, type PodSpec, withApiDefaults } from '../pod.js';
import type { Quantity } from '../quantity.js';
import { hasMemoryMax, isBestEffort } from './cgroup.js';
import type { PodSource } from './pod-source.js';
import { compareText } from './subject.js';
import type { Handler } from './talos.js';
import { toBytes, type UsageOf } from './usage.js';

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
export interface Resident {
  readonly source: PodSource;
  readonly now: PodSpec;
  readonly after: PodSpec;
}

/** Talos's default ranking: the class's weight times the memory in use, and zero under a `memory.max`. */
const WEIGHTS = { BestEffort: 1, Burstable: 0.5 } as const;

/** The first to die comes first. */
export function rankVictims(
  residents: readonly Resident[],
  when: 'now' | 'after',
  { ordering }: Handler,
  usageOf: UsageOf,
): Victim[] {
  const byClass = (a: Victim, b: Victim): number => WEIGHTS[b.qosClass] - WEIGHTS[a.qosClass];
  return residents
    .filter((resident) => !hasMemoryMax(resident[when]))
    .map((resident) => toVictim(resident, resident[when], usageOf))
    .sort(
      (a, b) =>
        (ordering === 'class' ? byClass(a, b) : 0) ||
        b.score - a.score ||
        byClass(a, b) ||
        compareText(a.namespace, b.namespace) ||
        compareText(a.name, b.name),
    );
}

function toVictim({ source, now }: Resident, pod: PodSpec, usageOf: UsageOf): Victim {
  const measured = usageOf(source);
  const estimated = measured.length === 0;
  const memoryBytes = toBytes(estimated ? requestOf(now) : measured.reduce((sum, { memory }) => sum + memory, 0n));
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

function requestOf(pod: PodSpec): Quantity {
  const { containers, resources } = withApiDefaults(pod);
  return resources.requests.memory ?? aggregate(containers, 'requests', 'memory') ?? 0n;
}
