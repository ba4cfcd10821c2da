import type { Resources } from '../kube/pod.js';
import type { Quantity } from '../kube/quantity.js';
import type { ResourceQuota } from '../protect/foreign.js';
import type { Resource } from './bounds.js';

/** Whether requests, limits or both count against some quota. Scopes are not read, so a scoped quota counts too. */
export function countedSides(quotas: readonly ResourceQuota[], resource: Resource): (keyof Resources)[] {
  const names = { requests: [resource, `requests.${resource}`], limits: [`limits.${resource}`] };
  return (['requests', 'limits'] as const).filter((side) =>
    quotas.some(({ spec }) => names[side].some((name) => name in (spec?.hard ?? {}))),
  );
}

/**
 * What no ratio may exceed: the container's own values, on the counted sides. A missing value has no ceiling, since
 * the quota refuses the pod unless a ratio supplies it.
 */
export function ceilingsOf(
  { requests, limits }: Resources,
  resource: Resource,
  counted: readonly (keyof Resources)[],
): Ceilings {
  return {
    request: counted.includes('requests') ? (requests[resource] ?? limits[resource]) : undefined,
    limit: counted.includes('limits') ? limits[resource] : undefined,
  };
}

export interface Ceilings {
  readonly request?: Quantity | undefined;
  readonly limit?: Quantity | undefined;
}
