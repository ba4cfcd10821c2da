import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { parseJson } from '../core/json.js';
import { listOf, optional } from '../core/objects.js';
import { ApiError, type Call, hasCode } from './api-error.js';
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
import { type Kind, KINDS } from './kinds.js';
import type { KubeconfigSource } from './kubeconfig.js';
import { Transport, type TransportOptions } from './transport.js';

const PAGE_SIZE = 500;
/** Only a guess at the token, which counts once the parsed page agrees. */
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
  items: listOf(kubeObjectSchema),
});

const watchLineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK']), object: kubeObjectSchema }),
  z.object({ type: z.literal('ERROR'), object: z.object({ code: z.number(), message: z.string().default('') }) }),
]);

/** The Cluster on the Kubernetes API. Credentials are loaded with the first request. */
export class ApiCluster implements Cluster {
  private readonly transport: Transport;

  constructor(source: KubeconfigSource, options?: TransportOptions) {
    this.transport = new Transport(source, options);
  }

  /** The API server's address. Fails now where the kubeconfig is unusable. */
  async connect(): Promise<string> {
    return (await this.transport.credentials()).server.origin;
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

  async *list(kind: Kind, query: Query = {}): AsyncGenerator<Page, void, undefined> {
    const call: Call = { verb: 'list', kind, namespace: query.namespace };
    const { apiVersion, optional } = KINDS[kind];
    const firstPageSize = Math.min(query.firstPageSize ?? PAGE_SIZE, PAGE_SIZE);
    const fetchPage = (token: string | undefined): Promise<string> => {
      const limit = token === undefined ? firstPageSize : PAGE_SIZE;
      return this.transport.text({ call, path: pathOf(call) + searchOf(query, { limit, continue: token }) });
    };
    let token: string | undefined;
    let ahead: { token: string; text: Promise<string> } | undefined;
    for (let restarts = 0; ;) {
      const first = token === undefined;
      let page: z.infer<typeof listSchema>;
      try {
        const text = await (ahead !== undefined && ahead.token === token ? ahead.text : fetchPage(token));
        // The server builds the next page while this one is parsed. Not after a short one, which may be all that is wanted.
        const next = first && firstPageSize < PAGE_SIZE ? undefined : CONTINUE_TOKEN.exec(text.slice(0, 2048))?.[1];
        ahead = next === undefined ? undefined : { token: next, text: fetchPage(next) };
        if (ahead !== undefined) await Promise.race([ahead.text.catch(() => undefined), setImmediate()]);
        page = parseAnswer(call, listSchema, text);
      } catch (error) {
        if (first && optional && hasCode(error, 404))
          return yield { items: [], first, remaining: 0, resourceVersion: undefined };
        if (first || !hasCode(error, 410) || ++restarts > LIST_RESTARTS) throw error;
        token = ahead = undefined;
        continue;
      }
      token = page.metadata.continue || undefined;
      yield {
        // The items of built-in kinds come without these two.
        items: page.items.map((item) => Object.assign(item, { apiVersion, kind })),
        first,
        remaining: token === undefined ? 0 : page.metadata.remainingItemCount,
        resourceVersion: page.metadata.resourceVersion ?? '',
      };
      if (token === undefined) return;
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
    let unfinished = '';
    try {
      for await (const chunk of this.transport.stream({ call, path: pathOf(call) + search, deadlineMs, signal })) {
        const lines = (unfinished + chunk).split('\n');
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

  private async exchange(call: Call, body?: unknown): Promise<KubeObject> {
    return parseAnswer(call, kubeObjectSchema, await this.transport.text({ call, path: pathOf(call), body }));
  }
}

function typed(kind: Kind, object: KubeObject): KubeObject {
  return { ...object, apiVersion: KINDS[kind].apiVersion, kind };
}

function parseAnswer<T>(call: Call, schema: z.ZodType<T>, text: string): T {
  const parsed = parseJson(schema, text);
  if (parsed.ok) return parsed.value;
  throw new ApiError(call, 0, `the answer is not what a Kubernetes API server sends (${parsed.problem})`);
}

function pathOf({ kind, namespace, name }: Call): string {
  const { apiVersion, plural, namespaced } = KINDS[kind];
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
