import * as z from 'zod';
import { type Cluster, type KubeObject, listAll, type Query } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { parseObject, readNamespace } from '../../shared/cluster/read.js';
import type { NamespaceFacts } from '../../shared/core/admit/namespace.js';
import { messageOf } from '../../shared/core/base/errors.js';
import type { Kind } from '../../shared/core/kube/kinds.js';
import { limitRangeSchema } from '../../shared/core/kube/limit-range.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import { isNamespaceName } from '../../shared/core/kube/selector.js';
import { unsafeTalosIn } from '../../shared/core/kube/talos.js';
import { resourceQuotaSchema } from '../../shared/core/protect/foreign.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { SETTINGS_QUERY, storedSettingsIn } from '../../shared/reconcile/settings-source.js';
import type { Log } from '../../shared/telemetry/log.js';
import type { Metrics } from '../../shared/telemetry/metrics.js';

/** A watch can miss changes without failing, as after etcd is restored, and admit has no resync to make up for it. */
const RELIST_SECONDS = 300;
/** Anyone who can reach admit can name a namespace that it does not know. */
const MAX_LOOKUPS = 16;

const osImageSchema = z.object({ status: z.object({ nodeInfo: z.object({ osImage: z.string() }) }) });

type Governed = Omit<NamespaceFacts, 'settings' | 'areNodesSafe'>;

/** The watched objects of one kind, by namespace and name. An object is parsed when a pod first needs it. */
class Store<T> {
  isSynced = false;
  private readonly byNamespace = new Map<string, Map<string, () => T>>();

  /** `trim` keeps what is needed of a large object. */
  constructor(
    private readonly parse: (object: KubeObject) => T,
    private readonly trim = (object: KubeObject): KubeObject => object,
  ) {}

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
    const kept = this.trim(object);
    if (exists) store.set(name, () => (value ??= this.parse(kept)));
    else store.delete(name);
    if (store.size > 0) this.byNamespace.set(namespace, store);
    else this.byNamespace.delete(namespace);
  }
}

/** What admit knows of the cluster, kept current by watches so that a pod costs no API request. */
export class ClusterView {
  private readonly namespaces = new Store((object) => parseObject('Namespace', namespaceSchema, object));
  private readonly limitRanges = new Store((object) => parseObject('LimitRange', limitRangeSchema, object));
  private readonly quotas = new Store((object) => parseObject('ResourceQuota', resourceQuotaSchema, object));
  private readonly osImages = new Store(
    (object) => osImageSchema.safeParse(object).data?.status.nodeInfo.osImage ?? '',
    (object) => ({ metadata: {}, ...osImageSchema.safeParse(object).data }),
  );
  private readonly storedSettings = new Store((object) => storedSettingsIn(object).settings);
  private readonly lookups = new Map<string, Promise<Governed | undefined>>();
  private areNodesSafe = false;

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
    return governed && { ...governed, settings, areNodesSafe: this.areNodesSafe };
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
    const list = async <T>(kind: Kind, schema: z.ZodType<T>): Promise<T[]> =>
      (await listAll(this.cluster, kind, { namespace: name })).map((object) => parseObject(kind, schema, object));
    const [namespace, limitRanges, quotas] = await Promise.all([
      readNamespace(this.cluster, name),
      list('LimitRange', limitRangeSchema),
      list('ResourceQuota', resourceQuotaSchema),
    ]);
    return namespace && { namespace, limitRanges, quotas };
  }

  /** Until the signal. */
  async watch({ log, metrics }: { log: Log; metrics: Metrics }, signal: AbortSignal): Promise<void> {
    const judgeNodes = (kind: Kind): void => {
      if (kind === 'Node') this.areNodesSafe = unsafeTalosIn(this.osImages.all('')) === undefined;
    };
    const keep = (kind: Kind, store: Store<unknown>, query?: Query): Promise<void> =>
      listAndWatch(
        this.cluster,
        kind,
        {
          query,
          relistSeconds: RELIST_SECONDS,
          onWatching: () => metrics.setWatchUp(kind, true),
          onSync: (objects) => (store.reset(objects), judgeNodes(kind)),
          onChange: ({ type, object }) => (store.update(object, type !== 'DELETED'), judgeNodes(kind)),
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
      keep('Node', this.osImages),
      keep('ConfigMap', this.storedSettings, SETTINGS_QUERY),
    ]);
  }
}
