import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { unescape } from 'node:querystring';
import * as z from 'zod';
import { pathOf } from '../cluster/api-cluster.js';
import type { Call } from '../cluster/api-error.js';
import { decompressed, type Transport } from '../cluster/transport.js';
import { InputError, messageOf } from '../core/base/errors.js';
import { isRecord, parseJson } from '../core/base/json.js';

export interface ServerOptions {
  /** Added to every query. */
  readonly matchers?: readonly string[];
  /** As `Name: value`. */
  readonly headers?: readonly string[];
  /** Absent where no cluster is read. */
  readonly transport?: Transport | undefined;
}

export interface Sample {
  readonly labels: Readonly<Record<string, string | undefined>>;
  readonly value: number;
}

export interface QueryResult {
  readonly samples: readonly Sample[];
  /** With any, data may be missing. */
  readonly warnings: readonly string[];
}

/** Gives the body of a successful answer, and throws the cause of any other. */
type Send = (search: URLSearchParams, deadlineMs: number, stop: AbortSignal) => Promise<string>;

const GREETING_DEADLINE_MS = 10_000;
const QUERY_DEADLINE_MS = 120_000;
const SERVICE = /^([a-z0-9-]+)\/((?:https:)?[a-z0-9-]+:[a-z0-9-]+)((?:\/[\w-][\w.-]*)*)\/?$/;
const HEADER = /^([\w!#$%&'*+.^`|~-]+): *([ -~]*)$/;

// z.record would copy each of the tens of thousands of label sets.
const labelsSchema = z.custom<Sample['labels']>(
  (value) => isRecord(value) && Object.values(value).every((each) => typeof each === 'string'),
);
const answerSchema = z.object({
  status: z.literal('success'),
  warnings: z.array(z.string()).default([]),
  isPartial: z.boolean().optional(),
  data: z.object({
    result: z.array(z.object({ metric: labelsSchema, value: z.tuple([z.number(), z.string()]) })),
  }),
});
const errorSchema = z.object({ error: z.string() });

/** Any server with Prometheus's query API. No message of it holds a credential. */
export class Prometheus {
  readonly title: string;
  readonly matchers: readonly string[];
  private readonly send: Send;
  private readonly secrets: string[];
  private readonly stop = new AbortController();

  /** `address` is a URL, or NAMESPACE/SERVICE:PORT[/PATH] for a Service that is reached through the API server. */
  constructor(address: string, { matchers = [], headers = [], transport }: ServerOptions = {}) {
    const fields = Object.fromEntries(headers.map(parseHeader));
    const url = parseUrl(address);
    if (url?.username || url?.password) fields.authorization ??= basicLogin(url);
    this.matchers = matchers;
    this.title = url ? url.origin + url.pathname.replace(/\/$/, '') : address;
    this.send = url ? direct(this.title, url.searchParams, fields) : throughApiServer(address, fields, transport);
    const inUrl = url
      ? [url.password, unescape(url.password), ...[...url.searchParams.values()].flatMap(spellingsOf)]
      : [];
    this.secrets = [...Object.values(fields).flatMap((value) => [value, value.replace(/^\S+ /, '')]), ...inUrl];
  }

  /** Finds a server that is down, silent or something else, without the long wait that a real query is allowed. */
  async greet(): Promise<void> {
    await this.query('vector(1)', Date.now(), GREETING_DEADLINE_MS);
  }

  /** An instant query. */
  async query(expression: string, time: number, deadlineMs = QUERY_DEADLINE_MS): Promise<QueryResult> {
    // VictoriaMetrics would otherwise round the time, to answer from its cache.
    const search = new URLSearchParams({ query: expression, time: String(Math.floor(time / 1000)), nocache: '1' });
    const body = await this.send(search, deadlineMs, this.stop.signal).catch((error: unknown) =>
      this.fail(messageOf(error)),
    );
    const answer = parseJson(answerSchema, body);
    if (!answer.ok) this.fail("its answer is not that of Prometheus's query API; check the port and the path");
    const { data, warnings, isPartial } = answer.value;
    return {
      samples: data.result
        .map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }))
        .filter(({ value }) => Number.isFinite(value)),
      warnings: [...warnings, ...(isPartial ? ['the answer is partial'] : [])].map((each) => this.redacted(each)),
    };
  }

  /** Ends the queries that are under way, which would keep the process alive. */
  close(): void {
    this.stop.abort();
  }

  private fail(cause: string): never {
    throw new PrometheusError(`cannot query ${this.title}: ${this.redacted(cause)}`);
  }

  /** A proxy may quote the request that it turns away. */
  private redacted(text: string): string {
    return this.secrets
      .filter(({ length }) => length > 3)
      .reduce((rest, each) => rest.replaceAll(each, '***'), text)
      .slice(0, 500);
  }
}

class PrometheusError extends Error {
  override readonly name = 'PrometheusError';
}

// No error below quotes its input, which may hold a credential.

function parseUrl(address: string): URL | undefined {
  const url = /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (url && (url.pathname + url.hash).includes('@'))
    throw new InputError('a password in --prometheus must have its / and # written as %2F and %23');
  return url;
}

function parseHeader(text: string): [string, string] {
  const [, name, value = ''] = HEADER.exec(text.trim()) ?? [];
  if (name === undefined) throw new InputError('write --prometheus-header like "X-Scope-OrgID: platform", in ASCII');
  return [name.toLowerCase(), value];
}

function throughApiServer(address: string, headers: Record<string, string>, transport: Transport | undefined): Send {
  const [, namespace, service, prefix] = SERVICE.exec(address) ?? [];
  if (service === undefined)
    throw new InputError('write --prometheus like http://localhost:9090, or like monitoring/prometheus-operated:9090');
  if (transport === undefined) throw new InputError(`${address} is reached through a cluster; with files, give a URL`);
  if ('authorization' in headers)
    throw new InputError(`the API server passes no Authorization header on to ${address}; give the store's own URL`);
  const call: Call = { verb: 'get', kind: 'Service', namespace, name: service, subresource: 'proxy' };
  const base = `${pathOf({ ...call, name: undefined })}/${service}/proxy${prefix}/api/v1/query`;
  return (search, deadlineMs, signal) =>
    transport.text({ call, path: `${base}?${search.toString()}`, headers, deadlineMs, signal, isQuiet: true });
}

function spellingsOf(value: string): string[] {
  return [value, new URLSearchParams({ value }).toString().replace('value=', '')];
}

function basicLogin({ username, password }: URL): string {
  return `Basic ${Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64')}`;
}

function direct(base: string, own: URLSearchParams, headers: Record<string, string>): Send {
  return async (search, deadlineMs, stop) => {
    const url = `${base}/api/v1/query?${new URLSearchParams([...own, ...search]).toString()}`;
    const signal = AbortSignal.timeout(deadlineMs);
    const [status, body] = await get(url, headers, AbortSignal.any([signal, stop])).catch((cause: unknown) => {
      throw new Error(
        signal.aborted
          ? `no answer within ${deadlineMs / 1000} s`
          : `no answer (${messageOf(cause) || 'the connection failed'})`,
      );
    });
    if (status >= 200 && status < 300) return body;
    const said = parseJson(errorSchema, body);
    throw new Error(`it answered ${status}${said.ok ? `: ${said.value.error}` : adviceFor(status)}`);
  };
}

/** Follows no redirect, which would carry the headers to another server. `fetch` is much slower to warm up. */
async function get(url: string, own: Record<string, string>, signal: AbortSignal): Promise<[number, string]> {
  const headers = { 'user-agent': 'headroom', ...own, 'accept-encoding': 'gzip' };
  const response = await new Promise<http.IncomingMessage>((resolve, reject) =>
    (url.startsWith('https:') ? https : http).get(url, { headers, signal }, resolve).on('error', reject),
  );
  return [response.statusCode ?? 0, await text(decompressed(response))];
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403) return '; give its login with --prometheus-header';
  return status < 500 ? '; check the port and the path' : '';
}
