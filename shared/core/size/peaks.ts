import type { WorkloadGroup } from '../analysis/workload-group.js';
import type { ReadError } from '../base/errors.js';
import { count } from '../base/text.js';
import type { EventTrace, PodTrace } from '../kills/traces.js';
import type { PodUsage } from '../kube/pod-metrics.js';
import { max, ONE, parseQuantity, type Quantity } from '../kube/quantity.js';
import type { ContainerHistory, History } from './history.js';
import { WorkloadIndex } from './workload-index.js';
import { memoryRequestOf } from '../kube/pod.js';

export interface Measurements {
  /** One sample of the pods that run now. */
  readonly usage: readonly PodUsage[];
  readonly history?: History | undefined;
  readonly podTraces?: readonly PodTrace[];
  readonly eventTraces?: readonly EventTrace[];
}

/** The most that a workload's container is known to have used. */
export interface Peak {
  memory: Quantity;
  readonly days: Set<number>;
  wasOomKilled: boolean;
}

/** As in "Container agent was using 1887436Ki, request is 0". */
const QUOTED_USE = /Container ([a-z0-9-]+) was using (\d+\w*)/g;
const NAMES_SHOWN = 3;

/** Each container's peak over all the pods of its workload, past ones included. */
export class Peaks {
  readonly gaps: ReadError[] = [];
  private readonly peaks = new Map<WorkloadGroup, Map<string, Peak>>();
  private readonly index: WorkloadIndex;
  /** What belongs to no known workload, and so might belong to any. */
  private readonly strays: ContainerHistory[] = [];
  /** The pods that the history has, as NAMESPACE/NAME. */
  private readonly recorded = new Set<string>();
  /** The containers, as NAMESPACE/POD/CONTAINER, that lack a sample on some day since their first. */
  private readonly interrupted = new Set<string>();

  constructor(
    private readonly groups: readonly WorkloadGroup[],
    private readonly measurements: Measurements,
  ) {
    const { usage, history, podTraces = [], eventTraces = [] } = measurements;
    this.index = new WorkloadIndex(groups, history?.owners);
    for (const { namespace, name, containers } of usage)
      for (const each of containers) this.note(namespace, name, each.name, each.memory);
    for (const trace of podTraces) this.noteDeaths(trace, history?.since ?? 0);
    for (const { meaning, namespace, pod, message } of eventTraces)
      if (meaning === 'eviction') this.noteEviction(namespace, pod, message);
    if (history !== undefined) this.noteHistory(history);
  }

  /** Undefined where nothing has measured it. */
  of(group: WorkloadGroup, container: string): Peak | undefined {
    const peak = this.peaks.get(group)?.get(container);
    return peak?.memory ? peak : undefined;
  }

  /** Why the true peak may be higher. Undefined where there is no reason to think so. */
  uncertaintyOf(group: WorkloadGroup, container: string): string | undefined {
    const [{ history }, peak] = [this.measurements, this.of(group, container)];
    if (history === undefined) return 'it rests on one sample';
    if (peak?.wasOomKilled) return 'it was OOM-killed, and the fatal peak is seldom sampled';
    if (history.gaps.length > 0) return 'the history has gaps';
    if (peak === undefined || peak.days.size < 2) return 'it has less than a day of history';
    const unseen = group.pods.find(({ namespace, name, node }) => node && !this.recorded.has(`${namespace}/${name}`));
    if (unseen !== undefined) return 'the history lacks a pod that runs now';
    if (group.pods.some(({ namespace, name }) => this.interrupted.has(`${namespace}/${name}/${container}`)))
      return 'a pod that runs now has days without samples';
    const isHigher = (stray: ContainerHistory): boolean =>
      stray.namespace === group.namespace &&
      stray.container === container &&
      BigInt(stray.peakBytes) * ONE > peak.memory;
    return this.strays.some(isHigher) ? 'a past pod of no known workload used more' : undefined;
  }

  /** The usage, with each of these workloads' pods at its peak. Its siblings can show that a pod is exposed, but not that it is safe. */
  usageAtPeak(): PodUsage[] {
    const seen = new Set([
      ...this.recorded,
      ...this.measurements.usage.map(({ namespace, name }) => `${namespace}/${name}`),
    ]);
    const atPeak = this.groups.flatMap((group) =>
      group.pods.flatMap(({ namespace, kind, name, stored }) => {
        const containers = stored.containers.flatMap((each) => {
          const peak = each.role === 'init' ? undefined : this.of(group, each.name);
          const counts = peak && (seen.has(`${namespace}/${name}`) || peak.memory > memoryRequestOf(each));
          return counts ? { name: each.name, memory: peak.memory } : [];
        });
        return containers.length === 0 ? [] : { namespace, kind, name, containers };
      }),
    );
    return [...this.measurements.usage, ...atPeak];
  }

  private noteHistory({ containers, gaps }: History): void {
    for (const each of containers) {
      this.recorded.add(`${each.namespace}/${each.pod}`);
      if (new Set(each.days).size <= Math.max(...each.days))
        this.interrupted.add(`${each.namespace}/${each.pod}/${each.container}`);
      const peaks = this.note(each.namespace, each.pod, each.container, BigInt(each.peakBytes) * ONE);
      if (peaks === undefined) this.strays.push(each);
      for (const peak of peaks ?? []) {
        for (const day of each.days) peak.days.add(day);
        peak.wasOomKilled ||= each.wasOomKilled === true;
      }
    }
    this.gaps.push(...gaps);
    const names = [...new Set(this.strays.map(({ namespace, pod }) => `${namespace}/${pod}`))];
    if (names.length > 0)
      this.gaps.push({
        message: `no workload is known for ${count(names.length, 'past pod')}, such as ${names.slice(0, NAMES_SHOWN).join(', ')}`,
      });
  }

  private noteDeaths({ namespace, name, eviction, terminations }: PodTrace, since: number): void {
    this.noteEviction(namespace, name, eviction?.message ?? '');
    for (const { container, isOomKilled, time = Infinity } of terminations)
      if (isOomKilled && time >= since)
        for (const peak of this.note(namespace, name, container, 0n) ?? []) peak.wasOomKilled = true;
  }

  private noteEviction(namespace: string, pod: string, message: string): void {
    for (const [, container = '', amount = ''] of message.matchAll(QUOTED_USE))
      this.note(namespace, pod, container, parseQuantity(amount) ?? 0n);
  }

  private note(namespace: string, pod: string, container: string, memory: Quantity): Peak[] | undefined {
    return this.index.of(namespace, pod)?.map((group) => {
      const own = this.peaks.get(group) ?? new Map<string, Peak>();
      const peak = own.get(container) ?? { memory, days: new Set(), wasOomKilled: false };
      peak.memory = max(peak.memory, memory);
      this.peaks.set(group, own.set(container, peak));
      return peak;
    });
  }
}
