import * as z from 'zod';
import { infoOf, type Kind, knownKind } from '../core/kube/kinds.js';
import { isNamespaceName } from '../core/kube/selector.js';
import type { Outcome } from './outcome.js';

export const RESYNC = 'dev.knative.sources.ping';
export const CLEANUP_REQUESTED = 'dev.headroom.cleanup.requested';
export const RESERVE_REQUESTED = 'dev.headroom.reserve.requested';
export const CHANGED = 'dev.headroom.changed';

/** The attributes of a CloudEvent that Headroom reads. None of it is trusted. */
export interface IncomingEvent {
  readonly type: string;
  readonly apiversion?: string | undefined;
  readonly kind?: string | undefined;
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
  /** Where a dead letter should have gone, and the answer it got. */
  readonly knativeerrordest?: string | undefined;
  readonly knativeerrorcode?: string | undefined;
  readonly data?: unknown;
}

export type EventHandler = (event: IncomingEvent) => Promise<Outcome>;

/** Word from an ApiServerSource that an object changed. It says where to look and nothing more. */
export interface ObjectEvent {
  readonly kind: Kind;
  readonly name: string;
  /** The namespace concerned: a Namespace's own name, and empty for other cluster-scoped kinds. */
  readonly namespace: string;
  /** Undefined in Reference mode. */
  readonly object: unknown;
  readonly isUpdate: boolean;
}

const API_SERVER_EVENT = /^dev\.knative\.apiserver\.(resource|ref)\.(add|update|delete)$/;

const text = z.string().optional().catch(undefined);
const names = { name: text, namespace: text };
const bodySchema = z
  .object({ apiVersion: text, kind: text, ...names, metadata: z.object(names).optional().catch(undefined) })
  .catch({});

/** Undefined for an event about anything else. */
export function objectEventOf(event: IncomingEvent): ObjectEvent | undefined {
  const [, mode, verb] = API_SERVER_EVENT.exec(event.type) ?? [];
  if (mode === undefined) return undefined;
  const { apiVersion, name = '', ...named } = namesIn(event);
  const kind = knownKind(named.kind, apiVersion);
  if (kind === undefined) return undefined;
  const isInNamespace = kind === 'Namespace' || infoOf(kind).namespaced;
  const namespace = kind === 'Namespace' ? name : isInNamespace ? (named.namespace ?? '') : '';
  if (isInNamespace && !isNamespaceName(namespace)) return undefined;
  return { kind, name, namespace, object: mode === 'resource' ? event.data : undefined, isUpdate: verb === 'update' };
}

/** From the event's extensions. The body is read only for what they lack. */
function namesIn({
  apiversion,
  kind,
  name,
  namespace,
  data,
}: IncomingEvent): Omit<z.infer<typeof bodySchema>, 'metadata'> {
  const isComplete = kind !== undefined && name !== undefined && namespace !== undefined;
  const { metadata = {}, ...body } = isComplete ? {} : bodySchema.parse(data);
  return {
    apiVersion: apiversion ?? body.apiVersion,
    kind: kind ?? body.kind,
    name: name ?? metadata.name ?? body.name,
    namespace: namespace ?? metadata.namespace ?? body.namespace,
  };
}
