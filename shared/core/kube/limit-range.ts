import * as z from 'zod';
import { type Identity, MANAGED_BY_LABEL } from './identity.js';
import { listOf, metadataSchema, optional, resourceListSchema } from './objects.js';
import { formatQuantity } from './quantity.js';
import type { Defaults } from './defaults.js';

const itemSchema = z.object({
  type: z.string(),
  default: resourceListSchema,
  defaultRequest: resourceListSchema,
  min: resourceListSchema,
  max: resourceListSchema,
  maxLimitRequestRatio: resourceListSchema,
});
export type LimitRangeItem = z.infer<typeof itemSchema>;

export const limitRangeSchema = z
  .object({ metadata: metadataSchema, spec: optional(z.object({ limits: listOf(itemSchema) })) })
  .transform(({ metadata, spec }) => ({ metadata, items: spec?.limits ?? [] }));
export type LimitRange = z.infer<typeof limitRangeSchema>;

/** Ours has both the identity's name and its label. */
export function isManaged({ metadata }: LimitRange, identity: Identity): boolean {
  return metadata.name === identity.limitRange && metadata.labels[MANAGED_BY_LABEL] === identity.managedBy;
}

export function findManaged(limitRanges: readonly LimitRange[], identity: Identity): LimitRange | undefined {
  return limitRanges.find((limitRange) => isManaged(limitRange, identity));
}

/** The memory defaults that a LimitRange hands out, if it has a default limit. */
export function defaultsOf(limitRange: LimitRange | undefined): Defaults | undefined {
  const item = limitRange?.items.find(
    ({ type, default: limits }) => type === 'Container' && limits.memory !== undefined,
  );
  const limit = item?.default.memory;
  return limit === undefined ? undefined : { limit, request: item?.defaultRequest.memory ?? limit };
}

/** The resource named by each bound and default of an item. */
export function resourcesNamedBy(item: LimitRangeItem): string[] {
  return [item.default, item.defaultRequest, item.min, item.max, item.maxLimitRequestRatio].flatMap(Object.keys);
}

/** Whether it holds these two defaults and nothing else. */
export function holdsExactly({ items }: LimitRange, defaults: Defaults): boolean {
  const [item, ...others] = items;
  return (
    item?.type === 'Container' &&
    others.length === 0 &&
    resourcesNamedBy(item).length === 2 &&
    item.default.memory === defaults.limit &&
    item.defaultRequest.memory === defaults.request
  );
}

export function limitRangeSpec({ limit, request }: Defaults): { limits: object[] } {
  return {
    limits: [
      {
        type: 'Container',
        default: { memory: formatQuantity(limit) },
        defaultRequest: { memory: formatQuantity(request) },
      },
    ],
  };
}

/** A manifest may lack what the API server completes: `default` from `max`, and `defaultRequest` from `default`. */
export function memoryDefaultsOf(limitRanges: readonly LimitRange[]): Defaults[] {
  return limitRanges
    .flatMap(({ items }) => items)
    .flatMap((item) => {
      const limit = item.default.memory ?? item.max.memory;
      if (item.type !== 'Container' || limit === undefined) return [];
      return { limit, request: item.defaultRequest.memory ?? limit };
    });
}
