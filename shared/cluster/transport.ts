import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import * as z from 'zod';
import { messageOf } from '../core/base/errors.js';
import { parseJson } from '../core/base/json.js';
import { ApiError, type Call } from './api-error.js';
import { CredentialCache } from './credentials/credential-cache.js';
import type { Credentials } from './credentials/credentials.js';
import type { KubeconfigSource } from './credentials/kubeconfig.js';

export interface TransportOptions {
  /** For one request, its answer included. */
  readonly deadlineMs?: number;
  /** Told of every request, with code 0 where no answer came. */
  readonly observe?: (call: Call, code: number, seconds: number) => void;
  /** Told once of each warning that the server sends, such as of a policy that is not enforced yet. */
  readonly onWarning?: (warning: string) => void;
}

export interface Request {
  readonly call: Call;
  readonly path: string;
  readonly body?: unknown;
  readonly deadlineMs?: number;
  readonly signal?: AbortSignal;
  /** A 429 goes to the caller, who has to look at the cluster again before it asks again. */
  readonly reportsBusy?: boolean;
  /** The server's warnings are about a pod that nobody wrote, and are not passed on. */
  readonly isQuiet?: boolean;
  /** Makes a patch a strategic one, which merges containers by their names. */
  readonly mergesLists?: boolean;
  /** A user to impersonate. A kubeconfig that impersonates keeps its own, since that may be meant to limit its rights. */
  readonly as?: string | undefined;
  /** For a server behind the API server's proxy. */
  readonly headers?: Readonly<Record<string, string>>;
}

const METHODS = {
  get: 'GET',
  list: 'GET',
  watch: 'GET',
  create: 'POST',
  patch: 'PATCH',
  delete: 'DELETE',
};
const DEFAULT_DEADLINE_MS = 30_000;
/** Further requests wait for a connection. Watches hold theirs for good, so they are counted apart. */
const MAX_CONNECTIONS = 48;
const WARNINGS_REMEMBERED = 1000;
const ATTEMPTS = 5;
const MAX_RETRY_AFTER_SECONDS = 10;

const statusSchema = z.object({ message: z.string() });

/** Authenticated requests over kept-alive connections, with deadlines and the retries that are always safe. */
export class Transport {
  private readonly agents = new Map<'requests' | 'watches', http.Agent>();
  private readonly limit = pLimit(MAX_CONNECTIONS);
  private readonly warnings = new Set<string>();
  readonly credentials: CredentialCache;

  constructor(
    source: KubeconfigSource,
    private readonly options: TransportOptions = {},
  ) {
    this.credentials = new CredentialCache(source);
  }

  /** The whole body of a successful answer. */
  text(request: Request): Promise<string> {
    return text(this.stream(request));
  }

  /** The body of a successful answer, as it arrives. An empty chunk comes first, as soon as the answer has begun. */
  async *stream(request: Request): AsyncGenerator<Buffer> {
    for (let attempt = 1; ; attempt++) {
      const credentials = await this.credentials.get();
      const release = request.call.verb === 'watch' ? undefined : await this.turn();
      const started = performance.now();
      let exchange: Exchange | undefined;
      let code = 0;
      let retryInSeconds = 0;
      try {
        exchange = this.send(request, credentials);
        const response = await exchange.response;
        code = response.statusCode ?? 0;
        if (!request.isQuiet) this.reportWarnings(response);
        if (code >= 200 && code < 300) {
          const chunks: AsyncIterable<Buffer, void, undefined> = decompressed(response);
          yield Buffer.alloc(0);
          return yield* chunks;
        }
        retryInSeconds = await this.delayAfterRefusal(request, response, attempt, credentials);
      } catch (error) {
        // The server may close an idle connection just as it is used. Our writes are conditional, so repeating is safe.
        const isWorthRepeating = code === 0 && attempt < ATTEMPTS && exchange?.hitStaleConnection();
        if (!isWorthRepeating) throw failureOf(error, request, exchange, credentials);
      } finally {
        exchange?.finish();
        release?.();
        this.options.observe?.(request.call, code, (performance.now() - started) / 1000);
      }
      await pauseFor(retryInSeconds, request);
    }
  }

  /** Throws where the request is not to be repeated. */
  private async delayAfterRefusal(
    request: Request,
    response: IncomingMessage,
    attempt: number,
    credentials: Credentials,
  ): Promise<number> {
    const { statusCode: code = 0 } = response;
    const body = await text(decompressed(response));
    const seconds = code === 429 && request.reportsBusy ? undefined : this.retryDelay(response, attempt, credentials);
    if (seconds === undefined) throw new ApiError(request.call, code, describeAnswer(response, body));
    return seconds;
  }

  close(): void {
    for (const agent of this.agents.values()) agent.destroy();
  }

  /** Waits here and not in the agent, so that a request's deadline runs only from its turn on. Gives the release. */
  private turn(): Promise<() => void> {
    return new Promise((begin) => void this.limit(() => new Promise<void>((release) => begin(release))));
  }

  private reportWarnings({ headersDistinct }: IncomingMessage): void {
    for (const header of headersDistinct.warning ?? []) {
      const warning = /^299 \S+ "(.*)"/.exec(header)?.[1]?.replace(/\\(.)/g, '$1');
      if (warning === undefined || this.warnings.has(warning)) continue;
      if (this.warnings.size >= WARNINGS_REMEMBERED) this.warnings.clear();
      this.warnings.add(warning);
      // Node reads headers as Latin-1, and the server writes UTF-8.
      this.options.onWarning?.(Buffer.from(warning, 'latin1').toString());
    }
  }

  private agentFor({ verb }: Call, credentials: Credentials): http.Agent {
    const use = verb === 'watch' ? 'watches' : 'requests';
    const maxSockets = verb === 'watch' ? Infinity : MAX_CONNECTIONS;
    const agent = this.agents.get(use) ?? credentials.createAgent({ keepAlive: true, maxSockets });
    this.agents.set(use, agent);
    return agent;
  }

  private retryDelay(
    { statusCode = 0, headers }: IncomingMessage,
    attempt: number,
    used: Credentials,
  ): number | undefined {
    if (statusCode === 401 && attempt === 1) {
      this.credentials.forget(used);
      return 0;
    }
    const asked = Number(headers['retry-after'] ?? NaN);
    if (attempt >= ATTEMPTS || !(statusCode === 429 || (statusCode >= 500 && asked >= 0))) return undefined;
    return Math.min(asked >= 0 ? asked : 1, MAX_RETRY_AFTER_SECONDS);
  }

  private send({ call, path, body, signal, ...request }: Request, credentials: Credentials): Exchange {
    const { server, options } = credentials;
    const isPlain = server.protocol === 'http:';
    // With a string, Node would write the headers as UTF-8 too, and those of impersonation are encoded already.
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const outgoing = (isPlain ? http : https).request(server, {
      ...options,
      agent: this.agentFor(call, credentials),
      method: METHODS[call.verb],
      path: server.pathname.replace(/\/$/, '') + path,
      signal,
      headers: {
        ...request.headers,
        ...(request.as !== undefined && { 'impersonate-user': request.as }),
        ...Object.fromEntries(Object.entries(options.headers ?? {})),
        accept: 'application/json',
        ...(!credentials.disableCompression && { 'accept-encoding': 'gzip' }),
        'user-agent': 'headroom',
        ...(payload !== undefined && {
          'content-type':
            call.verb === 'patch'
              ? `application/${request.mergesLists ? 'strategic-' : ''}merge-patch+json`
              : 'application/json',
          'content-length': Buffer.byteLength(payload),
        }),
      },
    });
    const deadlineMs = request.deadlineMs ?? this.options.deadlineMs ?? DEFAULT_DEADLINE_MS;
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      outgoing.destroy(new Error('deadline'));
      // Without a socket, as behind a silent proxy, destroying it would tell nobody.
      if (outgoing.socket === null) outgoing.emit('error', new Error('deadline'));
    }, deadlineMs);
    return {
      response: new Promise((resolve, reject) => outgoing.on('response', resolve).on('error', reject).end(payload)),
      hitStaleConnection: () => outgoing.reusedSocket && !timedOut && !signal?.aborted,
      explain: (error) =>
        timedOut ? `timed out after ${deadlineMs / 1000} s` : messageOf(error) || 'connection failed',
      finish() {
        clearTimeout(timer);
        // For a reader that left early. It does nothing once the answer has been read to its end.
        outgoing.destroy();
      },
    };
  }
}

async function pauseFor(seconds: number, { signal }: Request): Promise<void> {
  if (seconds > 0) await sleep(seconds * 1000 * (1 + Math.random() / 4), undefined, { signal });
}

function failureOf(
  error: unknown,
  { call }: Request,
  exchange: Exchange | undefined,
  { server }: Credentials,
): unknown {
  if (error instanceof ApiError || exchange === undefined) return error;
  const advice = 'check that the API server is up and that the kubeconfig points at it';
  return new ApiError(call, 0, `no answer from ${server.origin} (${exchange.explain(error)}); ${advice}`);
}

interface Exchange {
  readonly response: Promise<IncomingMessage>;
  hitStaleConnection(): boolean;
  explain(error: unknown): string;
  finish(): void;
}

export function decompressed(response: IncomingMessage): Readable {
  if (response.headers['content-encoding'] !== 'gzip') return response;
  // An error reaches the reader through the last stream.
  return pipeline(response, createGunzip({ chunkSize: 256 * 1024 }), () => undefined);
}

/** Most refusals are a Status, but those of priority and fairness, and of proxies, are plain text. */
function describeAnswer({ statusCode, statusMessage }: IncomingMessage, body: string): string {
  const status = parseJson(statusSchema, body);
  const text = status.ok ? status.value.message : body.trim().slice(0, 200);
  return `${statusCode} ${statusMessage}${text === '' ? '' : `: ${text}`}`;
}
