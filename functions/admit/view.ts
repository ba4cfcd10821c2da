import type { Cluster, Query } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { parseObject, readList, readNamespace } from '../../shared/cluster/read.js';
import type { NamespaceFacts } from '../../shared/core/admit/namespace.js';
import { messageOf } from '../../shared/core/base/errors.js';
import type { Kind } from '../../shared/core/kube/kinds.js';
import { limitRangeSchema } from '../../shared/core/kube/limit-range.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import { isNamespaceName } from '../../shared/core/kube/selector.js';
import { resourceQuotaSchema } from '../../shared/core/protect/foreign.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { SETTINGS_QUERY, storedSettingsIn } from '../../shared/reconcile/settings-source.js';
import type { Log } from '../../shared/telemetry/log.js';
import type { Metrics } from '../../shared/telemetry/metrics.js';
import { Store, UnsafeNodes, type Watched } from './store.js';

/** A watch can miss changes without failing, as after etcd is restored, and admit has no resync to make up for it. */
const RELIST_SECONDS = 300;
/** Anyone who can reach admit can name a namespace that it does not know. */
const MAX_LOOKUPS = 16;

type Governed = Omit<NamespaceFacts, 'settings' | 'areNodesSafe'>;

/** What admit knows of the cluster, kept current by watches so that a pod costs no API request. */
export class ClusterView {
  private readonly namespaces = new Store((object) => parseObject('Namespace', namespaceSchema, object));
  private readonly limitRanges = new Store((object) => parseObject('LimitRange', limitRangeSchema, object));
  private readonly quotas = new Store((object) => parseObject('ResourceQuota', resourceQuotaSchema, object));
  private readonly nodes = new UnsafeNodes();
  private readonly storedSettings = new Store((object) => storedSettingsIn(object).settings);
  private readonly lookups = new Map<string, Promise<Governed | undefined>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly own: Settings,
  ) {}

  /** The settings and the nodes are not waited for, since reading them may not be allowed. */
  get isSynced(): boolean {
    return this.namespaces.isSynced && this.limitRanges.isSynced && this.quotas.isSynced;
  }

  /** Undefined where there is no such namespace. Throws while the cluster's settings are invalid. */
  async factsOf(name: string): Promise<NamespaceFacts | undefined> {
    const namespace = this.namespaces.get('', name);
    const governed = namespace
      ? { namespace, limitRanges: this.limitRanges.all(name), quotas: this.quotas.all(name) }
      : await this.lookUp(name);
    const settings = this.storedSettings.all(SETTINGS_QUERY.namespace)[0] ?? this.own;
    return governed && { ...governed, settings, areNodesSafe: this.nodes.areAllSafe };
  }

  /** A namespace's first pod can overtake the news of the Namespace itself. */
  private lookUp(name: string): Promise<Governed | undefined> | undefined {
    const running = this.lookups.get(name);
    if (running !== undefined || this.lookups.size >= MAX_LOOKUPS || !isNamespaceName(name)) return running;
    const lookup = this.read(name).finally(() => this.lookups.delete(name));
    this.lookups.set(name, lookup);
    return lookup;
  }

  private async read(name: string): Promise<Governed | undefined> {
    const [namespace, limitRanges, quotas] = await Promise.all([
      readNamespace(this.cluster, name),
      readList(this.cluster, 'LimitRange', limitRangeSchema, { namespace: name }),
      readList(this.cluster, 'ResourceQuota', resourceQuotaSchema, { namespace: name }),
    ]);
    const [gap] = [...limitRanges.gaps, ...quotas.gaps];
    if (gap !== undefined) throw new Error(gap.message);
    return namespace && { namespace, limitRanges: limitRanges.items, quotas: quotas.items };
  }

  /** Until the signal. */
  async watch({ log, metrics }: { log: Log; metrics: Metrics }, signal: AbortSignal): Promise<void> {
    const keep = (kind: Kind, store: Watched, query?: Query): Promise<void> =>
      listAndWatch(
        this.cluster,
        kind,
        {
          query,
          relistSeconds: RELIST_SECONDS,
          onWatching: () => metrics.setWatchUp(kind, true),
          onSync: (objects) => store.reset(objects),
          onChange: ({ type, object }) => store.update(object, type !== 'DELETED'),
          onError: (error) => {
            metrics.setWatchUp(kind, false);
            log.warn({ kind }, `${messageOf(error)}; retrying`);
          },
        },
        signal,
      );
    await Promise.all([
      keep('Namespace', this.namespaces),
      keep('LimitRange', this.limitRanges),
      keep('ResourceQuota', this.quotas),
      keep('Node', this.nodes),
      keep('ConfigMap', this.storedSettings, SETTINGS_QUERY),
    ]);
  }
}
