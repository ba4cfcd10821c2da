import { Gauge, type Registry } from 'prom-client';
import type { Coverage } from '../core/kube/coverage.js';
import { type Exposed, EXPOSURES } from '../core/kube/exposure.js';
import { LIMIT_LABEL, STATUSES, statusOf } from '../core/kube/identity.js';
import type { Namespace } from '../core/kube/objects.js';

/** What a resync has found in the targeted namespaces. */
export interface ResyncSummary {
  readonly namespaces: readonly {
    readonly namespace: Namespace;
    /** These two are undefined where the scan was partial. */
    readonly coverage: Coverage | undefined;
    readonly exposed: Exposed | undefined;
  }[];
  /** The nodes with an unsafe Talos that is not acknowledged. Undefined where no Node could be read. */
  readonly unsafeNodes: readonly string[] | undefined;
  readonly kills: readonly LastKill[];
  /** A kill before this time is no longer published. */
  readonly keptSince: number;
}

/** Its time is in milliseconds since the epoch. */
export interface LastKill {
  readonly labels: Readonly<Record<'namespace' | 'workload' | 'by', string>>;
  readonly time: number;
}

/** The state of the cluster. They are absent until this process has run a resync of scan. */
export class ClusterGauges {
  private readonly gauges: Record<'pods' | 'exposed' | 'namespaces' | 'status' | 'unsafeTalos' | 'lastKill', Gauge>;
  private targets: Map<string, Namespace> | undefined;
  /** A pod that is replaced takes the trace of its kill along, so this outlasts a resync. */
  private readonly kills = new Map<string, LastKill>();

  constructor(registry: Registry) {
    const gauge = (name: string, labelNames: string[], help: string): Gauge =>
      new Gauge({ name, help, labelNames, registers: [registry] });
    this.gauges = {
      pods: gauge(
        'headroom_pods',
        ['namespace', 'covered'],
        'Running pods of targeted namespaces, by whether their cgroup has a memory limit.',
      ),
      exposed: gauge(
        'headroom_pods_exposed',
        ['namespace', 'killer'],
        "Those that a killer could take for another pod's excess, or that are unmeasured.",
      ),
      namespaces: gauge('headroom_namespaces', ['status'], 'Targeted namespaces, by status.'),
      status: gauge(
        'headroom_namespace_status',
        ['namespace', 'status', 'admit'],
        "1 for a targeted namespace's status, with whether admit may give defaults there.",
      ),
      unsafeTalos: gauge(
        'headroom_unsafe_talos',
        ['node'],
        '1 for a node whose Talos kills any cgroup once every pod has a limit, unless that is acknowledged.',
      ),
      lastKill: gauge(
        'headroom_last_kill_timestamp_seconds',
        ['namespace', 'workload', 'by'],
        'When a pod of a targeted workload was last killed for memory, within the last day.',
      ),
    };
  }

  onResync({ namespaces, unsafeNodes, kills, keptSince }: ResyncSummary): void {
    const { pods, exposed, unsafeTalos } = this.gauges;
    for (const gauge of [pods, exposed, unsafeTalos]) gauge.reset();
    for (const {
      namespace: { name: namespace },
      coverage,
      exposed: counts,
    } of namespaces) {
      if (coverage === undefined || counts === undefined) continue;
      pods.set({ namespace, covered: 'true' }, coverage.covered);
      pods.set({ namespace, covered: 'false' }, coverage.pods - coverage.covered);
      for (const killer of EXPOSURES) exposed.set({ namespace, killer }, counts[killer]);
    }
    if (unsafeNodes?.length === 0) unsafeTalos.set(0);
    for (const node of unsafeNodes ?? []) unsafeTalos.set({ node }, 1);
    this.targets = new Map(namespaces.map(({ namespace }) => [namespace.name, namespace]));
    this.setStatuses(this.targets);
    this.setKills(kills, keptSince);
  }

  /** Takes a Namespace as a reconciliation has left it, so that the statuses follow the resync's writes and all later ones. */
  onNamespace(namespace: Namespace): void {
    const known = this.targets?.get(namespace.name);
    if (this.targets === undefined || labelsOf(known) === labelsOf(namespace)) return;
    if (statusOf(namespace) === undefined) this.targets.delete(namespace.name);
    else this.targets.set(namespace.name, namespace);
    this.setStatuses(this.targets);
  }

  private setStatuses(targets: ReadonlyMap<string, Namespace>): void {
    const { namespaces, status: each } = this.gauges;
    each.reset();
    for (const status of STATUSES) namespaces.set({ status }, 0);
    for (const [name, namespace] of targets) {
      const status = statusOf(namespace) ?? 'pending';
      namespaces.inc({ status });
      each.set({ namespace: name, status, admit: String(LIMIT_LABEL in namespace.labels) }, 1);
    }
  }

  private setKills(found: readonly LastKill[], keptSince: number): void {
    for (const kill of found) {
      const key = JSON.stringify(kill.labels);
      if (kill.time > (this.kills.get(key)?.time ?? 0)) this.kills.set(key, kill);
    }
    this.gauges.lastKill.reset();
    for (const [key, { labels, time }] of this.kills)
      if (time < keptSince) this.kills.delete(key);
      else this.gauges.lastKill.set(labels, time / 1000);
  }
}

function labelsOf(namespace: Namespace | undefined): string {
  return namespace && statusOf(namespace) ? `${statusOf(namespace)} ${LIMIT_LABEL in namespace.labels}` : '';
}
