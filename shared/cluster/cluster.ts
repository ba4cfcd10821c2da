import * as z from 'zod';
import { isRecord } from '../core/json.js';
import type { Kind } from './kinds.js';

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
  /** At most this many on the first page, which tells cheaply how long the list is. */
  readonly firstPageSize?: number | undefined;
}

export interface Page {
  readonly items: readonly KubeObject[];
  /** True again in mid-list when the page token expired and the list started over. */
  readonly first: boolean;
  /** How many objects follow, where the server says. */
  readonly remaining: number | undefined;
  /** Where a watch takes over. Undefined when the API is not installed. */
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
  /** Changes after a version, until the stream ends or is aborted. `follow` keeps one going for good. */
  watch(kind: Kind, query: Query, resourceVersion: string, signal: AbortSignal): AsyncIterable<WatchEvent>;
  create(kind: Kind, object: KubeObject): Promise<KubeObject>;
  /** A JSON merge patch, conditional on its `metadata.resourceVersion`. */
  patch(kind: Kind, ref: Ref, patch: KubeObject): Promise<KubeObject>;
  delete(kind: Kind, ref: Ref, preconditions: Preconditions): Promise<void>;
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
