import * as z from 'zod';
import { parseJson } from '../base/json.js';
import type { LimitRangeItem } from '../kube/limit-range.js';
import { quantitySchema } from '../kube/objects.js';
import type { Container, PodSpec } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Labels } from '../kube/selector.js';
import { type Resource, tightestBounds, withAmounts } from './bounds.js';

/**
 * Where a pod's containers share a budget, a patch that fits can stop fitting once another webhook injects a sidecar.
 * The values from before the patch are then kept here, so that the next call can take it back.
 */
export const UNDO_ANNOTATION = 'headroom.dev/original-resources';

const originalsSchema = z.record(
  z.string(),
  z.object({ request: quantitySchema.optional(), limit: quantitySchema.optional() }),
);

/** Keyed by "container/resource". */
export type Originals = Readonly<z.infer<typeof originalsSchema>>;

export function readOriginals(annotations: Labels): Originals {
  const text = annotations[UNDO_ANNOTATION];
  const parsed = text === undefined ? undefined : parseJson(originalsSchema, text);
  return parsed?.ok ? parsed.value : {};
}

export function formatOriginals(originals: Originals): string {
  return JSON.stringify(originals, (_key, value: unknown) =>
    typeof value === 'bigint' ? formatQuantity(value) : value,
  );
}

export function sharesBudget(pod: PodSpec, items: readonly LimitRangeItem[], resource: Resource): boolean {
  return (
    resource in pod.resources.requests ||
    Object.values(tightestBounds(items, 'Pod', resource)).some((bound) => bound !== undefined)
  );
}

export function originalsOf(containers: readonly Container[], resource: Resource): Originals {
  return Object.fromEntries(
    containers.map(({ name, requests, limits }) => [
      `${name}/${resource}`,
      { request: requests[resource], limit: limits[resource] },
    ]),
  );
}

export function undone(container: Container, originals: Originals, resource: Resource): Container {
  const original = originals[`${container.name}/${resource}`];
  return original === undefined ? container : withAmounts(container, resource, original.request, original.limit);
}
