import { StringDecoder } from 'node:string_decoder';
import * as z from 'zod';
import { parseJson } from '../core/base/json.js';
import { listOf, optional } from '../core/kube/objects.js';
import { ApiError, type Call, hasCode, isPath } from './api-error.js';
import {
  type Cluster,
  type KubeObject,
  kubeObjectSchema,
  type Page,
  type Preconditions,
  type Query,
  type Ref,
  type WatchEvent,
} from './cluster.js';
import { infoOf, isCustom, type Kind, nameOf } from '../core/kube/kinds.js';
import { candidateVersions, type Groups, groupsSchema, minorVersionSchema } from './discovery.js';
import type { KubeconfigSource } from './credentials/kubeconfig.js';
import { ListDecoder } from './list-decoder.js';
import { Transport, type TransportOptions } from './transport.js';

const PAGE_SIZE = 500;
/** Objects are handed on, and so can be let go, as soon as they come to this much JSON. */
const BATCH_BYTES = 128 * 1024;
/** Only a guess at the token, which counts once the whole page has been read and agrees. */
const CONTINUE_TOKEN = /"continue":"([\w-]+)"/;
const LIST_RESTARTS = 3;
/** The server ends each watch after this long, so a longer silence means the connection is dead. */
const WATCH_SECONDS = 120;
const WATCH_GRACE_SECONDS = 15;

const listSchema = z.object({
  metadata: z.object({
    resourceVersion: optional(z.string()),
    continue: optional(z.string()),
    remainingItemCount: optional(z.number()),
  }),
  items: listOf(z.never()),
});

const watchLineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']), object: kubeObjectSchema }),
  z.object({ type: z.literal('ERROR'), object: z.object({ code: z.number(), message: z.string().default('') }) }),
]);

type VersionedQuery = Query & { readonly apiVersion: string };

/** A request that is under way. Its body waits in the connection until it is read. */
interface PageRequest {
  readonly call: Call;
  readonly token: string | undefined;
  readonly isShort: boolean;
  readonly begun: Promise<unknown>;
  readonly chunks: AsyncGenerator<Buffer>;
}

/** The Cluster on the Kubernetes API. Credentials are loaded with the first request. */
export class ApiCluster implements Cluster {
  readonly transport: Transport;
  private groups: Groups = new Map();
  /** The API version under which each custom kind was last listed. */
  private readonly versions = new Map<Kind, string>();

  constructor(source: KubeconfigSource, options?: TransportOptions) {
    this.transport = new Transport(source, options);
  }

  /** The API server's address. Fails now where the kubeconfig is unusable. */
  async connect(): Promise<string> {
    return (await this.transport.credentials.get()).server.origin;
  }

  close(): void {
    this.transport.close();
  }

  async get(kind: Kind, ref: Ref): Promise<KubeObject | undefined> {
    // These would name the collection, or another path altogether.
    if (['', '.', '..'].includes(ref.name)) return undefined;
    try {
      return await this.exchange({ verb: 'get', kind, ...ref });
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }

  readonly served = async <T extends Kind>(kinds: readonly T[]): Promise<T[]> => {
    const groups = (this.groups = await this.describe('/apis', groupsSchema));
    return kinds.filter((kind) => candidateVersions(kind, groups).length > 0);
  };

  readonly minorVersion = (): Promise<number | undefined> => this.describe('/version', minorVersionSchema);

  readonly dryRunPod = async (namespace: string, pod: object): Promise<KubeObject> => {
    const call: Call = { verb: 'create', kind: 'Pod', namespace };
    const body = { ...pod, apiVersion: 'v1', kind: 'Pod' };
    const answer = await this.transport.text({ call, path: `${pathOf(call)}?dryRun=All`, body, isQuiet: true });
    return parseAnswer(call, kubeObjectSchema, answer);
  };

  /** A custom kind is listed under the versions that `served` last found. */
  async *list(kind: Kind, query: Query = {}): AsyncGenerator<Page, void, undefined> {
    const { apiVersion, optional } = infoOf(kind);
    const known = this.versions.get(kind);
    const versions = isCustom(kind) ? candidateVersions(kind, this.groups) : [apiVersion];
    for (const version of versions.toSorted((a, b) => Number(b === known) - Number(a === known))) {
      let isServed = false;
      try {
        for await (const page of this.listVersion(kind, { ...query, apiVersion: version })) {
          if (isCustom(kind)) this.versions.set(kind, version);
          isServed = true;
          yield page;
        }
        return;
      } catch (error) {
        if (isServed || !optional || !hasCode(error, 404)) throw error;
      }
    }
    yield { items: [], first: true, remaining: 0, resourceVersion: undefined };
  }

  private async *listVersion(kind: Kind, query: VersionedQuery): AsyncGenerator<Page, void, undefined> {
    let page = this.requestPage(kind, query);
    for (let restarts = 0; ;) {
      try {
        const next = yield* this.readPage(kind, query, page);
        if (next === undefined) return;
        page = next;
      } catch (error) {
        if (page.token === undefined || !hasCode(error, 410) || ++restarts > LIST_RESTARTS) throw error;
        page = this.requestPage(kind, query);
      }
    }
  }

  private requestPage(kind: Kind, query: VersionedQuery, token?: string): PageRequest {
    const call: Call = { verb: 'list', kind, namespace: query.namespace };
    const limit = token === undefined ? Math.min(query.firstPageSize ?? PAGE_SIZE, PAGE_SIZE) : PAGE_SIZE;
    const path = pathOf(call, query.apiVersion) + searchOf(query, { limit, continue: token });
    const chunks = this.transport.stream({ call, path, deadlineMs: query.deadlineMs });
    const begun = chunks.next();
    // It is awaited only if the page is read.
    begun.catch(() => undefined);
    return { call, token, isShort: limit < PAGE_SIZE, begun, chunks };
  }

  /** Yields the objects of one request as they arrive, and returns the request for the next page. */
  private async *readPage(
    kind: Kind,
    query: VersionedQuery,
    { call, token, isShort, begun, chunks }: PageRequest,
  ): AsyncGenerator<Page, PageRequest | undefined, undefined> {
    // The items of built-in kinds come without these two.
    const typeMeta = { apiVersion: query.apiVersion, kind: nameOf(kind) };
    // An Event's managedFields hold the only times that the server wrote.
    const decoder = new ListDecoder(kind === 'Event');
    let first = token === undefined;
    let batch = { items: [] as KubeObject[], bytes: 0 };
    let ahead: PageRequest | undefined;
    let next: PageRequest | undefined;
    try {
      await begun;
      for await (const chunk of chunks) {
        for (const text of decoder.push(chunk)) {
          if (batch.bytes >= BATCH_BYTES) {
            yield { items: batch.items, first, remaining: undefined, resourceVersion: '' };
            [batch, first] = [{ items: [], bytes: 0 }, false];
          }
          batch.items.push(Object.assign(parseAnswer(call, kubeObjectSchema, text), typeMeta));
          batch.bytes += text.length;
        }
        // The server builds the next page while this one is read. Not after a short one, which may be all that is wanted.
        const guess = ahead || isShort ? undefined : CONTINUE_TOKEN.exec(decoder.envelope())?.[1];
        if (guess !== undefined) ahead = this.requestPage(kind, query, guess);
      }
      const { metadata } = parseAnswer(call, listSchema, decoder.envelope());
      const remaining = metadata.continue ? metadata.remainingItemCount : 0;
      yield { items: batch.items, first, remaining, resourceVersion: metadata.resourceVersion ?? '' };
      if (!metadata.continue) return undefined;
      return (next = ahead?.token === metadata.continue ? ahead : this.requestPage(kind, query, metadata.continue));
    } finally {
      if (ahead !== next) void ahead?.chunks.return(undefined).catch(() => undefined);
    }
  }

  async *watch(kind: Kind, query: Query, resourceVersion: string, signal: AbortSignal): AsyncGenerator<WatchEvent> {
    const call: Call = { verb: 'watch', kind, namespace: query.namespace };
    const search = searchOf(query, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion,
      timeoutSeconds: WATCH_SECONDS,
    });
    const deadlineMs = (WATCH_SECONDS + WATCH_GRACE_SECONDS) * 1000;
    const decoder = new StringDecoder();
    let unfinished = '';
    try {
      for await (const chunk of this.transport.stream({
        call,
        path: pathOf(call, this.versions.get(kind)) + search,
        deadlineMs,
        signal,
      })) {
        if (chunk.length === 0) yield { type: 'BOOKMARK', object: { metadata: { resourceVersion } } };
        const lines = (unfinished + decoder.write(chunk)).split('\n');
        unfinished = lines.pop() ?? '';
        for (const line of lines.filter((each) => each !== '')) {
          const event = parseAnswer(call, watchLineSchema, line);
          if (event.type === 'ERROR') throw new ApiError(call, event.object.code, event.object.message);
          yield event;
        }
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  create(kind: Kind, object: KubeObject): Promise<KubeObject> {
    return this.exchange({ verb: 'create', kind, namespace: object.metadata.namespace }, typed(kind, object));
  }

  patch(kind: Kind, ref: Ref, patch: KubeObject): Promise<KubeObject> {
    return this.exchange({ verb: 'patch', kind, ...ref }, patch);
  }

  async delete(kind: Kind, ref: Ref, preconditions: Preconditions): Promise<void> {
    const call: Call = { verb: 'delete', kind, ...ref };
    // Without a name this would delete the whole collection.
    if (ref.name === '') throw new ApiError(call, 404, 'no name given');
    await this.transport.text({
      call,
      path: pathOf(call),
      body: { apiVersion: 'v1', kind: 'DeleteOptions', preconditions },
    });
  }

  private async describe<T>(path: '/apis' | '/version', schema: z.ZodType<T>): Promise<T> {
    const call: Call = { verb: 'get', kind: path };
    return parseAnswer(call, schema, await this.transport.text({ call, path: pathOf(call) }));
  }

  private async exchange(call: Call, body?: unknown): Promise<KubeObject> {
    return parseAnswer(call, kubeObjectSchema, await this.transport.text({ call, path: pathOf(call), body }));
  }
}

function typed(kind: Kind, object: KubeObject): KubeObject {
  return { ...object, apiVersion: infoOf(kind).apiVersion, kind };
}

export function parseAnswer<T>(call: Call, schema: z.ZodType<T>, text: string): T {
  const parsed = parseJson(schema, text);
  if (parsed.ok) return parsed.value;
  throw new ApiError(call, 0, `the answer is not what a Kubernetes API server sends (${parsed.problem})`);
}

export function pathOf({ kind, namespace, name }: Call, version?: string): string {
  if (isPath(kind)) return kind;
  const { plural, namespaced, ...info } = infoOf(kind);
  const apiVersion = version ?? info.apiVersion;
  const scope = namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

function searchOf({ labelSelector, fields = {} }: Query, more: Record<string, string | number | undefined>): string {
  const fieldSelector = Object.entries(fields)
    .map(([field, value]) => `${field}=${value.replace(/[\\,=]/g, '\\$&')}`)
    .join(',');
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries({ labelSelector, fieldSelector, ...more })) {
    if (value) search.set(key, String(value));
  }
  return `?${search.toString()}`;
}
