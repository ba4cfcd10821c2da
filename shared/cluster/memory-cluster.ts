import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../core/base/json.js';
import { formatTime } from '../core/base/text.js';
import { stringMapSchema } from '../core/kube/objects.js';
import { matchesSelector, parseSelector } from '../core/kube/selector.js';
import { ApiError, type Call } from './api-error.js';
import {
  type Cluster,
  isKubeObject,
  type KubeObject,
  type Page,
  type Preconditions,
  type Query,
  type Ref,
  refOf,
  type WatchEvent,
} from './cluster.js';
import { infoOf, type Kind } from '../core/kube/kinds.js';

/** One write: `before` is absent for a create and `after` for a delete. */
export interface Revision {
  readonly kind: Kind;
  readonly version: number;
  readonly before: KubeObject | undefined;
  readonly after: KubeObject | undefined;
}

const HISTORY_LENGTH = 1000;

/**
 * The Cluster in memory, for files, dry runs and simulation. It keeps the API's rules on versions, preconditions
 * and finalizers, and has no admission, defaulting or controllers. Stored objects are shared and never mutated.
 */
export class MemoryCluster implements Cluster {
  private readonly byKind = new Map<Kind, Map<string, KubeObject>>();
  private readonly listeners = new Set<(revision: Revision) => void>();
  private readonly history: Revision[] = [];
  private version = 0;

  constructor(private readonly now: () => Date = () => new Date()) {}

  /** Stores an object as it is, keeping its uid and timestamps, in place of any of that name. */
  load(kind: Kind, object: KubeObject): KubeObject {
    const { uid = `uid-${this.version + 1}`, creationTimestamp } = object.metadata;
    return this.store(kind, withMetadata(object, { uid, creationTimestamp: creationTimestamp ?? this.timestamp() }));
  }

  /** The objects as they are now, sorted by namespace and name. */
  peek(kind: Kind, query: Query = {}): KubeObject[] {
    const matches = matcherFor(query);
    return [...this.objectsOf(kind)]
      .filter(([, object]) => matches(object))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, object]) => object);
  }

  /** Calls back within every write. Returns a function that stops it. */
  subscribe(listener: (revision: Revision) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  get(kind: Kind, ref: Ref): Promise<KubeObject | undefined> {
    return Promise.resolve(this.objectsOf(kind).get(keyOf(kind, ref)));
  }

  async *list(kind: Kind, query: Query = {}): AsyncGenerator<Page> {
    yield await Promise.resolve({
      items: this.peek(kind, query),
      first: true,
      remaining: 0,
      resourceVersion: String(this.version),
    });
  }

  async *watch(kind: Kind, query: Query, resourceVersion: string, signal: AbortSignal): AsyncGenerator<WatchEvent> {
    const since = Number(resourceVersion);
    if (since < this.version - this.history.length)
      throw new ApiError({ verb: 'watch', kind }, 410, 'too old resource version');
    const matches = matcherFor(query);
    const queue = this.history.filter(({ version }) => version > since);
    let wake = (): void => undefined;
    const onAbort = (): void => wake();
    const unsubscribe = this.subscribe((revision) => {
      queue.push(revision);
      wake();
    });
    signal.addEventListener('abort', onAbort);
    try {
      yield { type: 'BOOKMARK', object: { metadata: { resourceVersion } } };
      while (!signal.aborted) {
        const revision = queue.shift();
        if (revision === undefined) await new Promise<void>((resolve) => (wake = resolve));
        const event = revision?.kind === kind ? toWatchEvent(revision, matches) : undefined;
        if (event !== undefined) yield event;
      }
    } finally {
      unsubscribe();
      signal.removeEventListener('abort', onAbort);
    }
  }

  create(kind: Kind, object: KubeObject): Promise<KubeObject> {
    return settle(() => {
      const { namespace, name = `${String(object.metadata.generateName)}${this.version + 1}` } = object.metadata;
      const call: Call = { verb: 'create', kind, namespace };
      if (infoOf(kind).namespaced) {
        const namespaceName = this.objectsOf('Namespace').get(namespace ?? '');
        if (namespaceName === undefined) throw new ApiError(call, 404, `namespace ${namespace} not found`);
        if (namespaceName.metadata.deletionTimestamp)
          throw new ApiError(call, 403, `namespace ${namespace} is being terminated`);
      }
      if (this.objectsOf(kind).has(keyOf(kind, { name, namespace })))
        throw new ApiError(call, 409, `${name} already exists`);
      return this.load(kind, withMetadata(object, { name, uid: undefined, creationTimestamp: undefined }));
    });
  }

  patch(kind: Kind, ref: Ref, patch: KubeObject): Promise<KubeObject> {
    return settle(() => {
      const call = { verb: 'patch', kind, ...ref } as const;
      const stored = this.current(call, patch.metadata);
      const patched = mergePatch(stored, patch);
      if (!isKubeObject(patched)) throw new ApiError(call, 422, 'the patch breaks the metadata');
      return this.update(kind, stored, patched);
    });
  }

  delete(kind: Kind, ref: Ref, preconditions: Preconditions): Promise<void> {
    return settle(() => {
      const stored = this.current({ verb: 'delete', kind, ...ref }, preconditions);
      // A Namespace stays terminating, as it does on a server without the namespace controller.
      if (kind !== 'Namespace' && !hasFinalizers(stored)) this.remove(kind, stored);
      else if (!stored.metadata.deletionTimestamp)
        this.store(kind, withMetadata(stored, { deletionTimestamp: this.timestamp() }));
    });
  }

  private current(call: Call & { kind: Kind }, expected: Partial<Preconditions>): KubeObject {
    const stored = this.objectsOf(call.kind).get(
      keyOf(call.kind, { name: call.name ?? '', namespace: call.namespace }),
    );
    if (stored === undefined) throw new ApiError(call, 404, 'not found');
    if (
      (['uid', 'resourceVersion'] as const).some(
        (field) => expected[field] && expected[field] !== stored.metadata[field],
      )
    ) {
      throw new ApiError(call, 409, 'the object has been modified');
    }
    return stored;
  }

  private update(kind: Kind, stored: KubeObject, wanted: KubeObject): KubeObject {
    const { uid, resourceVersion, creationTimestamp, deletionTimestamp } = stored.metadata;
    const next = withMetadata(
      { ...wanted, apiVersion: stored.apiVersion, kind },
      { uid, resourceVersion, creationTimestamp, deletionTimestamp },
    );
    if (isDeepStrictEqual(next, stored)) return stored;
    if (kind === 'Namespace' || !deletionTimestamp || hasFinalizers(next)) return this.store(kind, next);
    this.remove(kind, stored);
    return next;
  }

  private store(kind: Kind, object: KubeObject): KubeObject {
    const key = keyOf(kind, refOf(object));
    const before = this.objectsOf(kind).get(key);
    const after = withMetadata(
      { ...object, apiVersion: infoOf(kind).apiVersion, kind },
      { resourceVersion: String(++this.version) },
    );
    this.objectsOf(kind).set(key, after);
    this.record({ kind, version: this.version, before, after });
    return after;
  }

  private remove(kind: Kind, before: KubeObject): void {
    this.objectsOf(kind).delete(keyOf(kind, refOf(before)));
    this.record({ kind, version: ++this.version, before, after: undefined });
  }

  private record(revision: Revision): void {
    if (this.history.push(revision) > HISTORY_LENGTH) this.history.shift();
    for (const listener of this.listeners) listener(revision);
  }

  private objectsOf(kind: Kind): Map<string, KubeObject> {
    const objectsOf = this.byKind.get(kind) ?? new Map<string, KubeObject>();
    this.byKind.set(kind, objectsOf);
    return objectsOf;
  }

  private timestamp(): string {
    return formatTime(this.now().getTime());
  }
}

/** Does the work at once, and turns what it throws into a rejection. */
function settle<T>(work: () => T): Promise<T> {
  return new Promise((resolve) => resolve(work()));
}

function keyOf(kind: Kind, { name, namespace }: Ref): string {
  return infoOf(kind).namespaced ? `${namespace}/${name}` : name;
}

function withMetadata(object: KubeObject, fields: KubeObject['metadata']): KubeObject {
  const metadata = Object.entries({ ...object.metadata, ...fields }).filter(([, value]) => value !== undefined);
  return { ...object, metadata: Object.fromEntries(metadata) };
}

function hasFinalizers({ metadata }: KubeObject): boolean {
  return Array.isArray(metadata.finalizers) && metadata.finalizers.length > 0;
}

/** RFC 7386. */
function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function matcherFor({ namespace, labelSelector, fields = {} }: Query): (object: KubeObject) => boolean {
  const selector = labelSelector ? parseSelector(labelSelector) : undefined;
  const valueAt = (object: unknown, path: string): unknown =>
    path.split('.').reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), object);
  return (object) =>
    (namespace === undefined || object.metadata.namespace === namespace) &&
    (selector === undefined ||
      matchesSelector(selector, stringMapSchema.safeParse(object.metadata.labels).data ?? {})) &&
    Object.entries(fields).every(([path, value]) => valueAt(object, path) === value);
}

/** An object that starts or stops matching is added or deleted, as far as that watch can tell. */
function toWatchEvent(
  { before, after, version }: Revision,
  matches: (object: KubeObject) => boolean,
): WatchEvent | undefined {
  const matchedBefore = before !== undefined && matches(before);
  if (after !== undefined && matches(after)) return { type: matchedBefore ? 'MODIFIED' : 'ADDED', object: after };
  return matchedBefore
    ? { type: 'DELETED', object: withMetadata(before, { resourceVersion: String(version) }) }
    : undefined;
}
