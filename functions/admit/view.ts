import { isRefusal } from '../../shared/cluster/api-error.js';
import type { Cluster, KubeObject, Query } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import type { Kind } from '../../shared/core/kube/kinds.js';
import { parseObject } from '../../shared/cluster/read.js';
import { messageOf } from '../../shared/core/errors.js';
import { type LimitRange, limitRangeSchema } from '../../shared/core/kube/limit-range.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import type { Labels } from '../../shared/core/kube/selector.js';
import { type ResourceQuota, resourceQuotaSchema } from '../../shared/core/protect/foreign.js';
import type { Settings } from '../../shared/core/settings.js';
import type { Log } from '../../shared/telemetry/log.js';
import { SETTINGS_QUERY, storedSettingsIn } from '../../shared/reconcile/settings-source.js';
import type { Metrics } from '../../shared/telemetry/metrics.js';

/** A watch can miss changes without failing, as after etcd is restored, and admit has no resync to make up for it. */
const RELIST_SECONDS = 300;

/** The watched objects of one kind, by namespace and name. An object is parsed when a pod first needs it. */
class Store<T> {
  isSynced = false;
  private readonly byNamespace = new Map<string, Map<string, () => T>>();

  constructor(private readonly parse: (object: KubeObject) => T) {}

  get(namespace: string, name: string): T | undefined {
    return this.byNamespace.get(namespace)?.get(name)?.();
  }

  all(namespace: string): T[] {
    return [...(this.byNamespace.get(namespace)?.values() ?? [])].map((value) => value());
  }

  reset(objects: readonly KubeObject[]): void {
    this.byNamespace.clear();
    for (const object of objects) this.update(object, true);
    this.isSynced = true;
  }

  update(object: KubeObject, exists: boolean): void {
    const { namespace = '', name = '' } = object.metadata;
    const store = this.byNamespace.get(namespace) ?? new Map<string, () => T>();
    let value: T | undefined;
    if (exists) store.set(name, () => (value ??= this.parse(object)));
    else store.delete(name);
    if (store.size > 0) this.byNamespace.set(namespace, store);
    else this.byNamespace.delete(namespace);
  }
}

/** What admit knows of the cluster, kept current by watches so that a pod costs no API request. */
export class ClusterView {
  private readonly namespaces = new Store((object) => parseObject('Namespace', namespaceSchema, object).labels);
  private readonly limitRanges = new Store((object) => parseObject('LimitRange', limitRangeSchema, object));
  private readonly quotas = new Store((object) => parseObject('ResourceQuota', resourceQuotaSchema, object));
  /** The roles of an earlier release do not grant them. */
  private areQuotasForbidden = false;
  private readonly storedSettings = new Store((object) => storedSettingsIn(object).settings);

  constructor(private readonly own: Settings) {}

  /** The settings are not waited for: they only choose the default request, and reading them may not be allowed. */
  get isSynced(): boolean {
    return this.namespaces.isSynced && this.limitRanges.isSynced && (this.quotas.isSynced || this.areQuotasForbidden);
  }

  labelsOf(namespace: string): Labels | undefined {
    return this.namespaces.get('', namespace);
  }

  limitRangesIn(namespace: string): LimitRange[] {
    return this.limitRanges.all(namespace);
  }

  quotasIn(namespace: string): ResourceQuota[] {
    return this.quotas.all(namespace);
  }

  /** Throws while the cluster's settings are invalid. */
  settings(): Settings {
    return this.storedSettings.all(SETTINGS_QUERY.namespace)[0] ?? this.own;
  }

  /** Until the signal. */
  async watch(cluster: Cluster, { log, metrics }: { log: Log; metrics: Metrics }, signal: AbortSignal): Promise<void> {
    const keep = (kind: Kind, store: Store<unknown>, query?: Query): Promise<void> =>
      listAndWatch(
        cluster,
        kind,
        {
          query,
          relistSeconds: RELIST_SECONDS,
          onWatching: () => metrics.setWatchUp(kind, true),
          onSync: (objects) => store.reset(objects),
          onChange: ({ type, object }) => store.update(object, type !== 'DELETED'),
          onError: (error) => {
            metrics.setWatchUp(kind, false);
            if (kind !== 'ResourceQuota' || !isRefusal(error))
              return log.warn({ kind }, `${messageOf(error)}; retrying`);
            if (!this.areQuotasForbidden) log.warn({ kind }, `${messageOf(error)}; until then, ratios ignore quotas`);
            this.areQuotasForbidden = true;
          },
        },
        signal,
      );
    await Promise.all([
      keep('Namespace', this.namespaces),
      keep('LimitRange', this.limitRanges),
      keep('ResourceQuota', this.quotas),
      keep('ConfigMap', this.storedSettings, SETTINGS_QUERY),
    ]);
  }
}
