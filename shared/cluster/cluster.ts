import * as z from 'zod';
import { isRecord } from '../core/base/json.js';
import type { Kind } from '../core/kube/kinds.js';

/** An object as the API sends it. The core's schemas give it meaning. */
export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: {
    readonly name?: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly [field: string]: unknown;
  };
  readonly [field: string]: unknown;
}

const identifiers = ['name', 'namespace', 'uid', 'resourceVersion'];

export function isKubeObject(value: unknown): value is KubeObject {
  if (!isRecord(value)) return false;
  const { metadata } = value;
  return (
    isRecord(metadata) && identifiers.every((key) => metadata[key] === undefined || typeof metadata[key] === 'string')
  );
}

/** Checks without copying, since lists are large. */
export const kubeObjectSchema = z.custom<KubeObject>(isKubeObject, 'expected an object with metadata');

export interface Ref {
  readonly name: string;
  readonly namespace?: string | undefined;
}

export interface Query {
  /** All namespaces when absent. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  /** Fields that must have these values, such as `{ type: 'Warning' }`. */
  readonly fields?: Readonly<Record<string, string>> | undefined;
  /** A shorter deadline for each request than the usual. */
  readonly deadlineMs?: number | undefined;
  /** At most this many on the first page, which tells cheaply how long the list is. */
  readonly firstPageSize?: number | undefined;
}

/** Some objects of a list: as many as one request gives, or fewer where they are large. */
export interface Page {
  readonly items: readonly KubeObject[];
  /** True again in mid-list when the page token expired and the list started over. */
  readonly first: boolean;
  /** How many objects follow, where the server says. */
  readonly remaining: number | undefined;
  /** Where a watch takes over; empty in the middle of a request. Undefined when the API is not installed. */
  readonly resourceVersion: string | undefined;
}

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: KubeObject;
}

export interface Preconditions {
  readonly uid: string | undefined;
  readonly resourceVersion: string | undefined;
}

/** All that Headroom asks of a cluster. Every failure is an ApiError. */
export interface Cluster {
  get(kind: Kind, ref: Ref): Promise<KubeObject | undefined>;
  list(kind: Kind, query?: Query): AsyncIterable<Page>;
  /**
   * Changes after a version, until the stream ends or is aborted. A bookmark comes first, to show that it is open.
   * `listAndWatch` keeps one going for good.
   */
  watch(kind: Kind, query: Query, resourceVersion: string, signal: AbortSignal): AsyncIterable<WatchEvent>;
  create(kind: Kind, object: KubeObject): Promise<KubeObject>;
  /** A JSON merge patch, conditional on its `metadata.resourceVersion`. */
  patch(kind: Kind, ref: Ref, patch: KubeObject): Promise<KubeObject>;
  delete(kind: Kind, ref: Ref, preconditions: Preconditions): Promise<void>;
  /** Those of these kinds whose API group is served. Where this is missing, every kind is. */
  readonly served?: <T extends Kind>(kinds: readonly T[]) => Promise<T[]>;
  /** The minor version of Kubernetes, where there is a server. */
  readonly minorVersion?: () => Promise<number | undefined>;
  /** Runs a pod through admission, and gives the result without storing it. Missing where there is no server. */
  readonly dryRunPod?: (namespace: string, pod: object) => Promise<KubeObject>;
}

export async function listAll(cluster: Cluster, kind: Kind, query?: Query): Promise<KubeObject[]> {
  let objects: KubeObject[] = [];
  for await (const page of cluster.list(kind, query))
    objects = page.first ? [...page.items] : objects.concat(page.items);
  return objects;
}

export function refOf({ metadata }: KubeObject): Ref {
  return { name: metadata.name ?? '', namespace: metadata.namespace };
}
