import type { KubeObject, Page, Query } from '../../shared/cluster/cluster.js';
import type { Kind } from '../../shared/cluster/kinds.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import type { AuditInput, Gap } from '../../shared/core/audit/index.js';
import type { Settings } from '../../shared/core/settings.js';

/** A copy of what was read. A list that failed fails here again, so the functions doubt what they would doubt. */
export class Snapshot extends MemoryCluster {
  readonly failures = new Map<Kind, unknown>();
  private readonly inhabited = new Set<string>();

  override async *list(kind: Kind, query?: Query): AsyncGenerator<Page> {
    if (this.failures.has(kind)) throw this.failures.get(kind);
    yield* super.list(kind, query);
  }

  override load(kind: Kind, object: KubeObject): KubeObject {
    if (object.metadata.namespace) this.inhabited.add(object.metadata.namespace);
    return super.load(kind, object);
  }

  /** Adds a bare Namespace wherever an object lives in one that is not known. */
  implyNamespaces(): void {
    const known = new Set(this.peek('Namespace').map(({ metadata }) => metadata.name));
    for (const name of this.inhabited) if (!known.has(name)) this.load('Namespace', { metadata: { name } });
  }
}

/** What an audit starts from, whether it was a cluster or files. */
export interface Scene extends Pick<AuditInput, 'originOf'> {
  readonly snapshot: Snapshot;
  readonly settings: Settings;
  /** Those that the snapshot's own lists do not show. */
  readonly gaps: readonly Gap[];
}
