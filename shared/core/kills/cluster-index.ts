import type { Forecast } from '../analysis/forecast.js';
import { type OomHandler, oomHandlerOf } from '../kube/talos.js';
import { specUnder } from '../analysis/victims.js';
import { groupBy } from '../base/group-by.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import type { LimitRange } from '../kube/limit-range.js';
import type { Node } from '../kube/node.js';
import { type LocalObjectRef, Owners } from '../kube/owners.js';
import type { PodUsage } from '../kube/pod-metrics.js';
import type { PodSpec } from '../kube/pod.js';
import type { Workload } from '../kube/workload.js';
import type { Settings } from '../settings/settings.js';
import type { TalosLog } from './talos-log.js';
import type { EventTrace, PodTrace } from './traces.js';
import type { Killer } from '../kube/exposure.js';

export type Placed = Workload & { readonly namespace: string };

/** From Headroom's own metric, which names the workload, or from kube-state-metrics, which names the pod. */
export interface RememberedKill {
  readonly time: number | undefined;
  readonly namespace: string;
  readonly by: Killer;
  readonly workload?: LocalObjectRef;
  readonly pod?: string;
  readonly container?: string;
}

/** The first six are as in the audit's input. */
export interface KillsInput {
  readonly settings: Settings;
  readonly forecasts: readonly Forecast[];
  readonly limitRanges: readonly LimitRange[];
  readonly sources: readonly Placed[];
  readonly nodes: readonly Node[];
  readonly usage: readonly PodUsage[];
  readonly podTraces: readonly PodTrace[];
  readonly eventTraces: readonly EventTrace[];
  readonly logs?: readonly TalosLog[];
  /** What a metrics store remembers. */
  readonly remembered?: readonly RememberedKill[];
  readonly peaks?: readonly {
    readonly namespace: string;
    readonly pod: string;
    readonly container: string;
    readonly peakBytes: number;
  }[];
  /** Milliseconds since the epoch. A kill without a time is always listed. */
  readonly since?: number | undefined;
}

/** What Kubernetes adds to a controller's name to name its pod. */
const RANDOM_SUFFIX = /-[bcdfghjklmnpqrstvwxz2456789]{5}$/;

export const keyOf = (namespace: string, name: string): string => `${namespace}/${name}`;

/** The cluster as it is now, indexed for the questions that a kill raises. */
export class ClusterIndex {
  private readonly pods: ReadonlyMap<string, Placed>;
  private readonly uids: ReadonlyMap<string | undefined, Placed>;
  private readonly living: ReadonlyMap<string | undefined, readonly Placed[]>;
  private readonly nodes: ReadonlyMap<string | undefined, Node>;
  private readonly owners = new Map<string, Owners>();
  private readonly controllers = new Map<string, Placed['controller']>();

  constructor(readonly input: KillsInput) {
    const pods = input.sources.filter(({ kind }) => kind === 'Pod');
    const staticUids = new Map(input.podTraces.map((each) => [keyOf(each.namespace, each.name), each.staticUid]));
    this.pods = new Map(pods.map((pod) => [keyOf(pod.namespace, pod.name), pod]));
    this.uids = new Map([...this.pods].map(([key, pod]) => [staticUids.get(key) ?? pod.uid, pod]));
    this.living = groupBy(
      pods.filter(({ ended }) => ended === undefined),
      ({ node }) => node,
    );
    this.nodes = new Map([
      ...input.nodes.map((node) => [node.address ?? node.name, node] as const),
      ...input.nodes.map((node) => [node.name, node] as const),
    ]);
    for (const source of input.sources) {
      const { namespace, kind, name, controller } = source;
      this.ownersIn(namespace).add(source);
      if (controller && kind === 'Pod') this.controllers.set(keyOf(namespace, controller.name), controller);
      else if (['DaemonSet', 'ReplicaSet', 'Job'].includes(kind))
        this.controllers.set(keyOf(namespace, name), {
          kind,
          name,
          apiVersion: undefined,
          uid: undefined,
          controller: true,
        });
    }
  }

  pod(namespace: string, name: string): Placed | undefined {
    return this.pods.get(keyOf(namespace, name));
  }

  /** By the UID in its cgroup's name. */
  podWith(uid: string): Placed | undefined {
    return this.uids.get(uid);
  }

  /** By name or by address. */
  node(name: string): Node | undefined {
    return this.nodes.get(name);
  }

  handlerOn(node: string): OomHandler {
    return oomHandlerOf(this.node(node)?.osImage);
  }

  podsOn(node: string): readonly Placed[] {
    return this.living.get(node) ?? [];
  }

  specOf(pod: Placed): PodSpec {
    return specUnder(pod, this.input.settings, this.input.limitRanges);
  }

  /** Whether the handler has another pod to choose on that node. */
  hasOtherVictim(node: string, pod: Placed | undefined): boolean {
    return this.podsOn(node).some((each) => each !== pod && !hasMemoryMax(this.specOf(each)));
  }

  /** A pod that is gone is placed by its name: under the controller of that name, or else with its like, as `agent-*`. */
  ownersOf(namespace: string, name: string): { readonly workload: LocalObjectRef; readonly topOwner: LocalObjectRef } {
    const stem = name.replace(RANDOM_SUFFIX, '');
    const gone =
      stem === name ? { name } : { name: `${stem}-*`, controller: this.controllers.get(keyOf(namespace, stem)) };
    const pod = this.pod(namespace, name) ?? { kind: 'Pod', ...gone };
    const owners = this.ownersIn(namespace);
    return { workload: owners.workloadOf(pod), topOwner: owners.topOwnerOf(pod) };
  }

  private ownersIn(namespace: string): Owners {
    const owners = this.owners.get(namespace) ?? new Owners();
    this.owners.set(namespace, owners);
    return owners;
  }
}
