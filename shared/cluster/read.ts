import type * as z from 'zod';
import type { Identity } from '../core/kube/identity.js';
import { parseWith } from '../core/base/json.js';
import { isManaged, type LimitRange, limitRangeSchema } from '../core/kube/limit-range.js';
import { type Namespace, namespaceSchema } from '../core/kube/objects.js';
import { formatSelector, type Selector } from '../core/kube/selector.js';
import {
  helmReleaseSchema,
  type Installs,
  packageNamespaces,
  packageSchema,
  packageSourceSchema,
  releaseNamespaces,
} from '../core/protect/targets.js';
import type { Cluster, KubeObject, Query } from './cluster.js';
import type { Kind } from '../core/kube/kinds.js';
import { type Failure, failureOf } from './failure.js';

/** What a list gave, and what it could not. */
export interface Listing<T> {
  readonly items: readonly T[];
  readonly gaps: readonly Failure[];
}

function notUnderstood(kind: Kind, { metadata }: KubeObject, problem: string): string {
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name} cannot be understood (${problem})`;
}

export function parseObject<T>(kind: Kind, schema: z.ZodType<T>, object: KubeObject): T {
  const parsed = parseWith(schema, object);
  if (parsed.ok) return parsed.value;
  throw new Error(notUnderstood(kind, object, parsed.problem));
}

/** Never throws: a failed list or an object that does not fit the schema becomes a gap. */
export async function readList<T>(
  cluster: Cluster,
  kind: Kind,
  schema: z.ZodType<T>,
  query?: Query,
): Promise<Listing<T>> {
  const items: T[] = [];
  const gaps: Failure[] = [];
  try {
    for await (const page of cluster.list(kind, query)) {
      if (page.first) items.length = gaps.length = 0;
      for (const object of page.items) {
        const parsed = parseWith(schema, object);
        if (parsed.ok) items.push(parsed.value);
        else gaps.push({ message: notUnderstood(kind, object, parsed.problem) });
      }
    }
  } catch (error) {
    gaps.push(failureOf(error));
  }
  return { items, gaps };
}

export async function readNamespace(cluster: Cluster, name: string): Promise<Namespace | undefined> {
  const object = await cluster.get('Namespace', { name });
  return object && parseObject('Namespace', namespaceSchema, object);
}

export async function readManagedLimitRange(
  cluster: Cluster,
  namespace: string,
  identity: Identity,
): Promise<LimitRange | undefined> {
  const object = await cluster.get('LimitRange', { namespace, name: identity.limitRange });
  const limitRange = object && parseObject('LimitRange', limitRangeSchema, object);
  return limitRange && isManaged(limitRange, identity) ? limitRange : undefined;
}

export interface InstallsListing extends Installs {
  /** `gaps`, with what is known of each. */
  readonly failures: readonly Failure[];
}

/** HelmReleases are read only when they have a selector. */
export async function readInstalls(
  cluster: Cluster,
  helmReleaseSelector: Selector | undefined,
): Promise<InstallsListing> {
  const [packages, sources, releases] = await Promise.all([
    readList(cluster, 'Package', packageSchema),
    readList(cluster, 'PackageSource', packageSourceSchema),
    helmReleaseSelector === undefined
      ? { items: [], gaps: [] }
      : readList(cluster, 'HelmRelease', helmReleaseSchema, { labelSelector: formatSelector(helmReleaseSelector) }),
  ]);
  const failures = [...packages.gaps, ...sources.gaps, ...releases.gaps];
  return {
    namespaces: new Set([
      ...packageNamespaces(packages.items, sources.items),
      ...releaseNamespaces(releases.items, helmReleaseSelector ?? []),
    ]),
    gaps: failures.map(({ message }) => message),
    failures,
  };
}
