import { randomUUID } from 'node:crypto';
import type { WatchEvent } from '../cluster/cluster.js';
import { infoOf, type Kind, nameOf } from '../core/kube/kinds.js';
import type { Message } from './message.js';
import { RESYNC } from '../reconcile/event.js';

/** A binary-mode CloudEvent, and one line of a recording. */
export interface WireEvent {
  readonly headers: Readonly<Record<string, string>>;
  /** JSON, or a string for a body that is not. */
  readonly body?: unknown;
}

const VERBS = { ADDED: 'add', MODIFIED: 'update', DELETED: 'delete', BOOKMARK: 'update' };
/** Knative sends the namespace of the source object. There is none here. */
const SOURCE_NAMESPACE = 'default';

function envelope(type: string, source: string): Record<string, string> {
  return {
    'ce-specversion': '1.0',
    'ce-id': randomUUID(),
    'ce-time': new Date().toISOString(),
    'ce-type': type,
    'ce-source': source,
    'kn-namespace': SOURCE_NAMESPACE,
  };
}

/** What an ApiServerSource in Resource mode sends, down to its subject, which is no usable API path. */
export function changeEvent(apiServer: string, kind: Kind, { type, object }: WatchEvent): WireEvent {
  const { plural, ...info } = infoOf(kind);
  const apiVersion = object.apiVersion ?? info.apiVersion;
  const { namespace = '' } = object.metadata;
  const name = encodeHeader(object.metadata.name ?? '');
  return {
    headers: {
      ...envelope(`dev.knative.apiserver.resource.${VERBS[type]}`, apiServer),
      'ce-subject': `/apis/${apiVersion}/namespaces/${namespace}/${plural}/${name}`,
      'ce-apiversion': apiVersion,
      'ce-kind': nameOf(kind),
      'ce-name': name,
      'ce-namespace': namespace,
      'content-type': 'application/json',
    },
    body: object,
  };
}

/** An Event's name may hold anything. The HTTP binding percent-encodes all but printable ASCII, and also " and %. */
export function encodeHeader(value: string): string {
  return value.replace(/[^!#$&-~]+/g, (text) => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&'));
}

/** The same event as an ApiServerSource in Reference mode sends it: without the object. */
export function asReference({ headers }: WireEvent): WireEvent {
  const type = (headers['ce-type'] ?? '').replace('.resource.', '.ref.');
  const [apiVersion, kind, name, namespace] = ['apiversion', 'kind', 'name', 'namespace'].map(
    (key) => headers[`ce-${key}`],
  );
  return { headers: { ...headers, 'ce-type': type }, body: { apiVersion, kind, name, namespace } };
}

/** What a PingSource sends. */
export function resyncEvent(): WireEvent {
  return { headers: envelope(RESYNC, `/apis/v1/namespaces/${SOURCE_NAMESPACE}/pingsources/headroom-resync`) };
}

export function toMessage({ headers, body }: WireEvent): Message {
  return {
    headers,
    body: body === undefined || body === null ? '' : typeof body === 'string' ? body : JSON.stringify(body),
  };
}
