import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { InputError, messageOf } from '../core/errors.js';
import { parseJson } from '../core/json.js';
import { ApiError, type Call } from './api-error.js';
import type { Credentials } from './credentials.js';
import type { KubeconfigSource } from './kubeconfig.js';

export interface TransportOptions {
  /** For one request, its answer included. */
  readonly deadlineMs?: number;
  /** Told of every request, with code 0 where no answer came. */
  readonly observe?: (call: Call, code: number, seconds: number) => void;
}

export interface Request {
  readonly call: Call;
  readonly path: string;
  readonly body?: unknown;
  readonly deadlineMs?: number;
  readonly signal?: AbortSignal;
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
const ATTEMPTS = 5;
const MAX_RETRY_AFTER_SECONDS = 10;
/** Loading runs an exec plugin, if there is one, so it is not done for every request. A 401 reloads at once. */
const CREDENTIALS_LIFETIME_MS = 60_000;

const statusSchema = z.object({ message: z.string() });

/** Authenticated requests over kept-alive connections, with deadlines and the retries that are always safe. */
export class Transport {
  private readonly agents = { http: new http.Agent({ keepAlive: true }), https: new https.Agent({ keepAlive: true }) };
  private loaded: { readonly at: number; readonly credentials: Promise<Credentials> } | undefined;
  private firstServer: string | undefined;

  constructor(
    private readonly source: KubeconfigSource,
    private readonly options: TransportOptions = {},
  ) {}

  credentials(): Promise<Credentials> {
    if (this.loaded === undefined || Date.now() - this.loaded.at > CREDENTIALS_LIFETIME_MS) {
      const credentials = this.load();
      this.loaded = { at: Date.now(), credentials };
      credentials.catch(() => (this.loaded = undefined));
    }
    return this.loaded.credentials;
  }

  /** The whole body of a successful answer. */
  async text(request: Request): Promise<string> {
    let text = '';
    for await (const chunk of this.stream(request)) text += chunk;
    return text;
  }

  /** The body of a successful answer, as it arrives. */
  async *stream(request: Request): AsyncGenerator<string> {
    for (let attempt = 1; ; attempt++) {
      const { server, options } = await this.credentials();
      const started = performance.now();
      const exchange = this.send(request, { server, options });
      let code = 0;
      let retryInSeconds: number | undefined;
      try {
        const response = await exchange.response;
        code = response.statusCode ?? 0;
        const chunks: AsyncIterable<string, void, undefined> = response.setEncoding('utf8');
        if (code >= 200 && code < 300) return yield* chunks;
        let body = '';
        for await (const chunk of chunks) body += chunk;
        retryInSeconds = this.retryDelay(response, attempt);
        if (retryInSeconds === undefined) throw new ApiError(request.call, code, describeAnswer(response, body));
      } catch (error) {
        if (error instanceof ApiError) throw error;
        // The server may close an idle connection just as it is used. Our writes are conditional, so repeating is safe.
        if (code !== 0 || !exchange.hitStaleConnection() || attempt >= ATTEMPTS) {
          const advice = 'check that the API server is up and that the kubeconfig points at it';
          throw new ApiError(
            request.call,
            0,
            `no answer from ${server.origin} (${exchange.explain(error)}); ${advice}`,
          );
        }
      } finally {
        exchange.finish();
        this.options.observe?.(request.call, code, (performance.now() - started) / 1000);
      }
      if (retryInSeconds)
        await sleep(retryInSeconds * 1000 * (1 + Math.random() / 4), undefined, { signal: request.signal });
    }
  }

  close(): void {
    this.agents.http.destroy();
    this.agents.https.destroy();
  }

  private async load(): Promise<Credentials> {
    const { loadCredentials } = await import('./credentials.js');
    const credentials = await loadCredentials(this.source);
    this.firstServer ??= credentials.server.href;
    // `kubectl config use-context` in another terminal must not turn a running process on another cluster.
    if (credentials.server.href === this.firstServer) return credentials;
    throw new InputError(
      `the kubeconfig no longer points at ${this.firstServer}; start again, with --context to pin it`,
    );
  }

  private retryDelay({ statusCode = 0, headers }: IncomingMessage, attempt: number): number | undefined {
    if (statusCode === 401 && attempt === 1) {
      this.loaded = undefined;
      return 0;
    }
    const asked = Number(headers['retry-after'] ?? NaN);
    if (attempt >= ATTEMPTS || !(statusCode === 429 || (statusCode >= 500 && asked >= 0))) return undefined;
    return Math.min(asked >= 0 ? asked : 1, MAX_RETRY_AFTER_SECONDS);
  }

  private send({ call, path, body, signal, ...request }: Request, { server, options }: Credentials): Exchange {
    const isPlain = server.protocol === 'http:';
    const payload = body === undefined ? undefined : JSON.stringify(body);
    const outgoing = (isPlain ? http : https).request(server, {
      ...options,
      agent: options.agent ?? (isPlain ? this.agents.http : this.agents.https),
      method: METHODS[call.verb],
      path: server.pathname.replace(/\/$/, '') + path,
      signal,
      headers: {
        ...Object.fromEntries(Object.entries(options.headers ?? {})),
        accept: 'application/json',
        'user-agent': 'headroom',
        ...(payload !== undefined && {
          'content-type': call.verb === 'patch' ? 'application/merge-patch+json' : 'application/json',
          'content-length': Buffer.byteLength(payload),
        }),
      },
    });
    const deadlineMs = request.deadlineMs ?? this.options.deadlineMs ?? DEFAULT_DEADLINE_MS;
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      outgoing.destroy(new Error('deadline'));
    }, deadlineMs);
    return {
      response: new Promise((resolve, reject) => outgoing.on('response', resolve).on('error', reject).end(payload)),
      hitStaleConnection: () => outgoing.reusedSocket && !timedOut && !signal?.aborted,
      explain: (error) =>
        timedOut ? `timed out after ${deadlineMs / 1000} s` : messageOf(error) || 'connection failed',
      finish: () => clearTimeout(timer),
    };
  }
}

interface Exchange {
  readonly response: Promise<IncomingMessage>;
  hitStaleConnection(): boolean;
  explain(error: unknown): string;
  finish(): void;
}

/** Most refusals are a Status, but those of priority and fairness, and of proxies, are plain text. */
function describeAnswer({ statusCode, statusMessage }: IncomingMessage, body: string): string {
  const status = parseJson(statusSchema, body);
  const text = status.ok ? status.value.message : body.trim().slice(0, 200);
  return `${statusCode} ${statusMessage}${text === '' ? '' : `: ${text}`}`;
}
