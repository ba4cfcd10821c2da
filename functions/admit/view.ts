import type { Cluster, KubeObject, Query } from '../../shared/cluster/cluster.js';
import { follow } from '../../shared/cluster/follow.js';
import type { Kind } from '../../shared/cluster/kinds.js';
import { understand } from '../../shared/cluster/read.js';
import { messageOf } from '../../shared/core/errors.js';
import { type LimitRange, limitRangeSchema } from '../../shared/core/limit-range.js';
import { namespaceSchema } from '../../shared/core/objects.js';
import type { Labels } from '../../shared/core/selector.js';
import type { Settings } from '../../shared/core/settings.js';
import type { Log } from '../../shared/runtime/log.js';
import { SETTINGS_QUERY, storedSettingsIn } from '../../shared/runtime/settings-source.js';

/** The watched objects of one kind, by namespace and name. An object is understood when a pod first needs it. */
class Shelf<T> {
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
    const shelf = this.byNamespace.get(namespace) ?? new Map<string, () => T>();
    let value: T | undefined;
    if (exists) shelf.set(name, () => (value ??= this.parse(object)));
    else shelf.delete(name);
    if (shelf.size > 0) this.byNamespace.set(namespace, shelf);
    else this.byNamespace.delete(namespace);
  }
}

/** What admit knows of the cluster, kept current by watches so that a pod costs no API request. */
export class ClusterView {
  private readonly namespaces = new Shelf((object) => understand('Namespace', namespaceSchema, object).labels);
  private readonly limitRanges = new Shelf((object) => understand('LimitRange', limitRangeSchema, object));
  private readonly storedSettings = new Shelf((object) => storedSettingsIn(object).settings);

  constructor(private readonly own: Settings) {}

  /** The settings are not waited for: they only choose the default request, and reading them may not be allowed. */
  get isSynced(): boolean {
    return this.namespaces.isSynced && this.limitRanges.isSynced;
  }

  labelsOf(namespace: string): Labels | undefined {
    return this.namespaces.get('', namespace);
  }

  limitRangesIn(namespace: string): LimitRange[] {
    return this.limitRanges.all(namespace);
  }

  /** Throws while the cluster's settings are invalid. */
  settings(): Settings {
    return this.storedSettings.all(SETTINGS_QUERY.namespace)[0] ?? this.own;
  }

  /** Until the signal. */
  async follow(cluster: Cluster, log: Log, signal: AbortSignal): Promise<void> {
    const keep = (kind: Kind, shelf: Shelf<unknown>, query?: Query): Promise<void> =>
      follow(
        cluster,
        kind,
        {
          query,
          onSync: (objects) => shelf.reset(objects),
          onChange: ({ type, object }) => shelf.update(object, type !== 'DELETED'),
          onError: (error) => log.warn({ kind }, `${messageOf(error)}; retrying`),
        },
        signal,
      );
    await Promise.all([
      keep('Namespace', this.namespaces),
      keep('LimitRange', this.limitRanges),
      keep('ConfigMap', this.storedSettings, SETTINGS_QUERY),
    ]);
  }
}
