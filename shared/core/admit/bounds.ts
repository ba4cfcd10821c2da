import type { LimitRangeItem } from '../kube/limit-range.js';
import { aggregate, type Container, type PodSpec, violationsOf, withApiDefaults } from '../kube/pod.js';
import { max, MILLI, min, type Quantity } from '../kube/quantity.js';

export type Resource = 'cpu' | 'memory';

/** What LimitRanges demand of one resource. */
export interface Bounds {
  readonly min?: Quantity | undefined;
  readonly max?: Quantity | undefined;
  readonly maxRatio?: Quantity | undefined;
}

/** A pod must satisfy every LimitRange, so the tightest bound is the one that counts. */
export function tightestBounds(
  items: readonly LimitRangeItem[],
  type: 'Container' | 'Pod',
  resource: Resource,
): Bounds {
  const tightest = (field: 'min' | 'max' | 'maxLimitRequestRatio', pick: typeof max): Quantity | undefined => {
    const [first, ...others] = items.flatMap((item) => (item.type === type ? (item[field][resource] ?? []) : []));
    return first === undefined ? undefined : pick(first, ...others);
  };
  return { min: tightest('min', max), max: tightest('max', min), maxRatio: tightest('maxLimitRequestRatio', min) };
}

/** LimitRanger's own check. */
function isWithin(bounds: Bounds, request: Quantity | undefined, limit: Quantity | undefined): boolean {
  if (bounds.min !== undefined && (request === undefined || min(request, limit) < bounds.min)) return false;
  if (bounds.max !== undefined && (limit === undefined || max(limit, request) > bounds.max)) return false;
  return bounds.maxRatio === undefined || (!!request && !!limit && isWithinRatio(request, limit, bounds.maxRatio));
}

/** In floating point, as LimitRanger does it: it refuses some ratios that are exactly on the bound. */
export function isWithinRatio(request: Quantity, limit: Quantity, maxRatio: Quantity): boolean {
  return (Number(limit / MILLI) / Number(request / MILLI)) * 1000 <= Number(maxRatio / MILLI);
}

/** Whether the API server would admit this container, as far as one resource goes. */
export function admitsContainer({ requests, limits }: Container, bounds: Bounds, resource: Resource): boolean {
  const limit = limits[resource];
  const request = requests[resource] ?? limit;
  return isWithin(bounds, request, limit) && (request === undefined || limit === undefined || request <= limit);
}

/** Whether the API server would admit this pod, as far as one resource goes. */
export function admitsPod(written: PodSpec, items: readonly LimitRangeItem[], resource: Resource): boolean {
  const pod = withApiDefaults(written);
  const bounds = tightestBounds(items, 'Container', resource);
  const total = (side: 'requests' | 'limits'): Quantity | undefined =>
    pod.resources[side][resource] ?? aggregate(pod.containers, side, resource);
  return (
    violationsOf(pod, resource).length === 0 &&
    pod.containers.every((container) => admitsContainer(container, bounds, resource)) &&
    isWithin(tightestBounds(items, 'Pod', resource), total('requests'), total('limits'))
  );
}

/** The container with this request and limit of one resource; undefined removes one. */
export function withAmounts(
  container: Container,
  resource: Resource,
  request: Quantity | undefined,
  limit: Quantity | undefined,
): Container {
  const set = (list: Container['limits'], amount: Quantity | undefined): Container['limits'] =>
    amount === undefined
      ? Object.fromEntries(Object.entries(list).filter(([name]) => name !== resource))
      : { ...list, [resource]: amount };
  return { ...container, requests: set(container.requests, request), limits: set(container.limits, limit) };
}
