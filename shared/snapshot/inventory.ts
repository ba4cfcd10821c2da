import { isDeepStrictEqual } from 'node:util';
import type * as z from 'zod';
import type { KubeObject } from '../cluster/cluster.js';
import { type Autoscaler, autoscalerSchema } from '../core/protect/vertical-autoscaler.js';
import type { MemoryConfig } from '../core/kube/memory-config.js';
import { parsePodSource, type PodSource } from '../core/analysis/pod-source.js';
import { type PodUsage, podUsageSchema } from '../core/kube/pod-metrics.js';
import { type Parsed, parseWith } from '../core/base/json.js';
import {
  type EventTrace,
  eventTraceSchema,
  mayHaveTrace,
  type PodTrace,
  podTraceSchema,
} from '../core/kills/traces.js';
import { CUSTOM, isCustom, type Kind, nameOf } from '../core/kube/kinds.js';
import { type CustomSource, parseCustomSource } from '../core/audit/custom-source.js';
import { type MemoryTarget, memoryTargetsSchema } from '../core/protect/autoscaler.js';
import { type Node, nodeSchema } from '../core/kube/node.js';
import { isWorkloadKind } from '../core/kube/workload.js';
import { type Warning, warningSchema } from '../core/protect/refusal.js';
import { compareText } from '../core/base/text.js';

/** Parsed objects by namespace. As with kubectl apply, the last of two namesakes counts. */
class Store<T> {
  private readonly byNamespace = new Map<string, Map<string, T>>();

  /** Gives the objection, if there is one. */
  put(kind: Kind, { metadata: { namespace = '', name } }: KubeObject, parsed: Parsed<T>): string | undefined {
    if (!parsed.ok) return parsed.problem;
    const objects = this.byNamespace.get(namespace) ?? new Map<string, T>();
    this.byNamespace.set(namespace, objects.set(`${kind}/${name}`, parsed.value));
    return undefined;
  }

  forget(kind: Kind, { metadata: { namespace = '', name } }: KubeObject): void {
    this.byNamespace.get(namespace)?.delete(`${kind}/${name}`);
  }

  get namespaces(): string[] {
    return [...this.byNamespace.keys()];
  }

  in(namespace: string): Iterable<T> {
    return this.byNamespace.get(namespace)?.values() ?? [];
  }

  /** In an order that does not depend on how they were read. */
  all(): T[] {
    const sorted = <Value>(map: ReadonlyMap<string, Value>): Value[] =>
      [...map].sort(([a], [b]) => compareText(a, b)).map(([, value]) => value);
    return sorted(this.byNamespace).flatMap(sorted);
  }
}

/** The numerous kinds. Each object is parsed once, as it arrives, and only what is judged is kept. */
export class Inventory {
  readonly sources = new Store<PodSource>();
  readonly warnings = new Store<Warning>();
  readonly podTraces = new Store<PodTrace>();
  readonly eventTraces = new Store<EventTrace>();
  readonly nodes = new Store<Node>();
  readonly usage = new Store<PodUsage>();
  readonly autoscalers = new Store<Autoscaler>();
  readonly memoryTargets = new Store<MemoryTarget[]>();
  readonly custom = new Store<CustomSource>();
  private lastConfig: MemoryConfig | undefined;

  /** Undefined for a kind that is not kept here. The function gives its objection to an object, if it has one. */
  readerOf(kind: Kind): ((object: KubeObject) => string | undefined) | undefined {
    const into =
      <T>(store: Store<T>, schema: z.ZodType<T>) =>
      (object: KubeObject) =>
        store.put(kind, object, parseWith(schema, object));
    if (isWorkloadKind(kind))
      return (object) =>
        this.sources.put(kind, object, this.shared(parsePodSource(kind, object))) ??
        (kind === 'Pod' ? this.trace(object) : undefined);
    if (isCustom(kind))
      return (object) => this.custom.put(kind, object, parseCustomSource(nameOf(kind), object, CUSTOM.get(kind)));
    if (kind === 'HorizontalPodAutoscaler') return into(this.memoryTargets, memoryTargetsSchema);
    if (kind === 'Event')
      return (object) => into(this.warnings, warningSchema)(object) ?? into(this.eventTraces, eventTraceSchema)(object);
    if (kind === 'Node') return into(this.nodes, nodeSchema);
    if (kind === 'PodMetrics') return into(this.usage, podUsageSchema);
    return kind === 'VerticalPodAutoscaler' ? into(this.autoscalers, autoscalerSchema) : undefined;
  }

  private trace(pod: KubeObject): string | undefined {
    if (mayHaveTrace(pod)) return this.podTraces.put('Pod', pod, parseWith(podTraceSchema, pod));
    this.podTraces.forget('Pod', pod);
    return undefined;
  }

  /** A workload's pods are listed together, so one copy of their config can serve them all. */
  private shared(parsed: Parsed<PodSource>): Parsed<PodSource> {
    if (!parsed.ok) return parsed;
    const { memoryConfig } = parsed.value;
    if (this.lastConfig === undefined || !isDeepStrictEqual(memoryConfig, this.lastConfig))
      this.lastConfig = memoryConfig;
    return { ok: true, value: { ...parsed.value, memoryConfig: this.lastConfig } };
  }
}
