import type * as z from 'zod';
import { messageOf } from '../core/errors.js';
import { type Policies, resourceQuotaSchema } from '../core/foreign.js';
import { type Identity, MANAGED_BY_LABEL } from '../core/identity.js';
import { parseWith } from '../core/json.js';
import { isOurs, type LimitRange, limitRangeSchema } from '../core/limit-range.js';
import { type Namespace, namespaceSchema } from '../core/objects.js';
import { formatSelector, type Selector } from '../core/selector.js';
import {
  helmReleaseSchema,
  type Installs,
  packageNamespaces,
  packageSchema,
  packageSourceSchema,
  releaseNamespaces,
} from '../core/targets.js';
import { type Cluster, type KubeObject, type Query } from './cluster.js';
import type { Kind } from './kinds.js';

/** What a list gave, and what it could not. */
export interface Listing<T> {
  readonly items: readonly T[];
  readonly gaps: readonly string[];
}

function notUnderstood(kind: Kind, { metadata }: KubeObject, problem: string): string {
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name} cannot be understood (${problem})`;
}

export function understand<T>(kind: Kind, schema: z.ZodType<T>, object: KubeObject): T {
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
  const gaps: string[] = [];
  try {
    for await (const page of cluster.list(kind, query)) {
      if (page.first) items.length = gaps.length = 0;
      for (const object of page.items) {
        const parsed = parseWith(schema, object);
        if (parsed.ok) items.push(parsed.value);
        else gaps.push(notUnderstood(kind, object, parsed.problem));
      }
    }
  } catch (error) {
    gaps.push(messageOf(error));
  }
  return { items, gaps };
}

export async function readNamespace(cluster: Cluster, name: string): Promise<Namespace | undefined> {
  const object = await cluster.get('Namespace', { name });
  return object && understand('Namespace', namespaceSchema, object);
}

export async function readOurLimitRange(
  cluster: Cluster,
  namespace: string,
  identity: Identity,
): Promise<LimitRange | undefined> {
  const object = await cluster.get('LimitRange', { namespace, name: identity.limitRange });
  const limitRange = object && understand('LimitRange', limitRangeSchema, object);
  return limitRange && isOurs(limitRange, identity) ? limitRange : undefined;
}

/** Our LimitRanges in all namespaces, by namespace. */
export async function readOurLimitRanges(
  cluster: Cluster,
  identity: Identity,
): Promise<{ byNamespace: ReadonlyMap<string | undefined, LimitRange>; gaps: readonly string[] }> {
  const labelSelector = `${MANAGED_BY_LABEL}=${identity.managedBy}`;
  const { items, gaps } = await readList(cluster, 'LimitRange', limitRangeSchema, { labelSelector });
  const ours = items.filter((limitRange) => isOurs(limitRange, identity));
  return { byNamespace: new Map(ours.map((limitRange) => [limitRange.metadata.namespace, limitRange])), gaps };
}

export interface PolicyListing extends Policies {
  readonly gaps: readonly string[];
}

/** Of one namespace, or of all. */
export async function readPolicies(cluster: Cluster, namespace?: string): Promise<PolicyListing> {
  const [limitRanges, quotas] = await Promise.all([
    readList(cluster, 'LimitRange', limitRangeSchema, { namespace }),
    readList(cluster, 'ResourceQuota', resourceQuotaSchema, { namespace }),
  ]);
  return { limitRanges: limitRanges.items, quotas: quotas.items, gaps: [...limitRanges.gaps, ...quotas.gaps] };
}

/** Picks one namespace's policies out of those of all. */
export function policiesByNamespace({ limitRanges, quotas }: Policies): (namespace: string) => Policies {
  const group = <T extends { metadata: Namespace }>(items: readonly T[]): Map<string | undefined, T[]> => {
    const groups = new Map<string | undefined, T[]>();
    for (const item of items)
      groups.set(item.metadata.namespace, [...(groups.get(item.metadata.namespace) ?? []), item]);
    return groups;
  };
  const [limitRangesIn, quotasIn] = [group(limitRanges), group(quotas)];
  return (namespace) => ({ limitRanges: limitRangesIn.get(namespace) ?? [], quotas: quotasIn.get(namespace) ?? [] });
}

/** HelmReleases are read only when they have a selector. */
export async function readInstalls(cluster: Cluster, helmReleaseSelector: Selector | undefined): Promise<Installs> {
  const [packages, sources, releases] = await Promise.all([
    readList(cluster, 'Package', packageSchema),
    readList(cluster, 'PackageSource', packageSourceSchema),
    helmReleaseSelector === undefined
      ? { items: [], gaps: [] }
      : readList(cluster, 'HelmRelease', helmReleaseSchema, { labelSelector: formatSelector(helmReleaseSelector) }),
  ]);
  return {
    namespaces: new Set([
      ...packageNamespaces(packages.items, sources.items),
      ...releaseNamespaces(releases.items, helmReleaseSelector ?? []),
    ]),
    gaps: [...packages.gaps, ...sources.gaps, ...releases.gaps],
  };
}
