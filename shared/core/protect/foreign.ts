import * as z from 'zod';
import { type Identity, otherIdentity } from '../kube/identity.js';
import { isManaged, type LimitRange, memoryDefaultsOf, resourcesNamedBy } from '../kube/limit-range.js';
import { listOf, mapOf, metadataSchema, type Namespace, optional } from '../kube/objects.js';
import type { Defaults } from '../kube/defaults.js';
import type { ForeignReason } from './reasons.js';
import { readScan } from './scan.js';

export const resourceQuotaSchema = z.object({
  metadata: metadataSchema,
  spec: optional(
    z.object({
      hard: mapOf(z.unknown()),
      scopes: listOf(z.string()),
      scopeSelector: optional(z.object({ matchExpressions: listOf(z.object({ scopeName: z.string() })) })),
    }),
  ),
});
export type ResourceQuota = z.infer<typeof resourceQuotaSchema>;

/** The objects that govern resources in one namespace. */
export interface Policies {
  readonly limitRanges: readonly LimitRange[];
  readonly quotas: readonly ResourceQuota[];
  /** Its scan says what the probe found. */
  readonly namespace?: Namespace;
}

/** Someone else's rule, beside which our default could get pods refused. */
export interface ForeignPolicy {
  /** A mutation goes under the Namespace in which it was seen. */
  readonly kind: 'LimitRange' | 'ResourceQuota' | 'Namespace';
  readonly name: string;
  readonly figures?: string;
  readonly reason: ForeignReason;
}

const MEMORY_QUOTAS = ['memory', 'requests.memory', 'limits.memory'];
/** The default turns a BestEffort pod into a Burstable one, which moves it between these scopes. */
const QOS_SCOPES = ['BestEffort', 'NotBestEffort'];

/** A taken name comes first. */
export function foreignPolicies({ limitRanges, quotas, namespace }: Policies, identity: Identity): ForeignPolicy[] {
  const figures = namespace && readScan(namespace)?.mutation;
  const others = limitRanges.filter((limitRange) => !isManaged(limitRange, identity));
  const hasOurName = ({ metadata }: LimitRange): boolean => metadata.name === identity.limitRange;
  return [
    ...others
      .filter(hasOurName)
      .map(({ metadata }): ForeignPolicy => ({ kind: 'LimitRange', name: metadata.name, reason: 'NameTaken' })),
    ...others
      .filter((limitRange) => !hasOurName(limitRange) && mentionsMemory(limitRange))
      .map((limitRange): ForeignPolicy => ({
        kind: 'LimitRange',
        name: limitRange.metadata.name,
        reason: isManaged(limitRange, otherIdentity(identity)) ? 'OtherIdentity' : 'ForeignLimitRange',
      })),
    ...quotas
      .filter(isAffectedByDefault)
      .map(({ metadata }): ForeignPolicy => ({ kind: 'ResourceQuota', name: metadata.name, reason: 'ForeignQuota' })),
    ...(namespace && figures
      ? [{ kind: 'Namespace', name: namespace.name, reason: 'ForeignMutation', figures } as const]
      : []),
  ];
}

/** Someone else's LimitRange that gives new pods a memory limit, and so does Headroom's job there. */
export function coveringPolicy({ limitRanges }: Policies, identity: Identity): (ForeignPolicy & Defaults) | undefined {
  // The other identity's is left by a handover, and is meant to go.
  const candidates = foreignPolicies({ limitRanges, quotas: [] }, identity).filter(
    ({ reason }) => reason !== 'OtherIdentity',
  );
  return candidates.flatMap((policy) =>
    memoryDefaultsOf(limitRanges.filter(({ metadata }) => metadata.name === policy.name))
      .filter(({ limit }) => limit > 0n)
      .map((defaults) => ({ ...policy, ...defaults })),
  )[0];
}

function mentionsMemory({ items }: LimitRange): boolean {
  return items.some((item) => ['Container', 'Pod'].includes(item.type) && resourcesNamedBy(item).includes('memory'));
}

export function isAffectedByDefault({ spec }: ResourceQuota): boolean {
  if (spec === undefined) return false;
  const scopes = [...spec.scopes, ...(spec.scopeSelector?.matchExpressions.map(({ scopeName }) => scopeName) ?? [])];
  return MEMORY_QUOTAS.some((name) => name in spec.hard) || scopes.some((scope) => QOS_SCOPES.includes(scope));
}
