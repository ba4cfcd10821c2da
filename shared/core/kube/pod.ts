import * as z from 'zod';
import { exactQuantitySchema, listOf, mapOf, optional, type ResourceList } from './objects.js';
import { max, MILLI, type Quantity, roundAsStored } from './quantity.js';
import type { Defaults } from './defaults.js';

export interface Resources {
  readonly requests: ResourceList;
  readonly limits: ResourceList;
}

export interface Container extends Resources {
  readonly name: string;
  /** A sidecar is an init container that keeps running. */
  readonly role: 'init' | 'sidecar' | 'app';
}

/** A pod's resources. Containers stand in the order they start: init containers and sidecars, then the rest. */
export interface PodSpec {
  readonly containers: readonly Container[];
  /** The pod-level `spec.resources`. */
  readonly resources: Resources;
  /** Set where `spec.resources` is present but names no amount, which differs from leaving it out: see cgroup.ts. */
  readonly hasEmptyResources?: boolean;
  /** Set for a running pod whose limits may not have reached its cgroup: see resized.ts. */
  readonly isResizeUnconfirmed?: boolean;
}

const NO_RESOURCES: Resources = { requests: {}, limits: {} };

/**
 * `kubectl apply` drops a limit of null, and the API server takes one for zero. Below a request it refuses that, so
 * there the pod can only exist without the limit. Elsewhere zero is the worse of the two, since no default replaces it.
 */
export const resourcesSchema = optional(
  z
    .object({ requests: mapOf(exactQuantitySchema), limits: mapOf(exactQuantitySchema.nullable()) })
    .transform(({ requests, limits }): Resources => {
      const kept = Object.entries(limits).filter(([name, limit]) => limit !== null || !requests[name]);
      return { requests, limits: Object.fromEntries(kept.map(([name, limit]) => [name, limit ?? 0n])) };
    }),
);
const containerSchema = z.object({ name: z.string(), restartPolicy: optional(z.string()), resources: resourcesSchema });

export const resourceFields = z.object({
  initContainers: listOf(containerSchema),
  containers: z.array(containerSchema),
  resources: resourcesSchema,
});
export const podSpecSchema: z.ZodType<PodSpec> = resourceFields.transform(toPodSpec);

export function toPodSpec(spec: z.infer<typeof resourceFields>): PodSpec {
  const toContainer = (container: z.infer<typeof containerSchema>, role: Container['role']): Container => ({
    name: container.name,
    role,
    ...(container.resources ?? NO_RESOURCES),
  });
  return {
    containers: [
      ...spec.initContainers.map((init) => toContainer(init, init.restartPolicy === 'Always' ? 'sidecar' : 'init')),
      ...spec.containers.map((app) => toContainer(app, 'app')),
    ],
    resources: spec.resources ?? NO_RESOURCES,
    ...(spec.resources && !namesAnAmount(spec.resources) && { hasEmptyResources: true }),
  };
}

/** The same, from a whole Pod. */
export const podResourcesSchema: z.ZodType<PodSpec> = z.object({ spec: podSpecSchema }).transform(({ spec }) => spec);

/** Whether any CPU or memory value is above zero, which is what a QoS class goes by. */
export function namesAnAmount({ requests, limits }: Resources): boolean {
  return [requests.cpu, requests.memory, limits.cpu, limits.memory].some((amount) => (amount ?? 0n) !== 0n);
}

export function isLimitFree(container: Container): boolean {
  return container.limits.memory === undefined;
}

/** The most the containers ask for at any one moment; undefined when none names the resource. */
export function aggregate(
  containers: readonly Container[],
  side: keyof Resources,
  resource: string,
): Quantity | undefined {
  if (containers.every((container) => container[side][resource] === undefined)) return undefined;
  let running = 0n;
  let peak = 0n;
  for (const container of containers) {
    const amount = container[side][resource] ?? 0n;
    if (container.role === 'init') peak = max(peak, running + amount);
    else running += amount;
  }
  return max(peak, running);
}

/** Every quantity rounded as the API server stores it. */
export function asStored(pod: PodSpec): PodSpec {
  const isWhole = (list: ResourceList): boolean => Object.values(list).every((amount) => amount % MILLI === 0n);
  if ([pod.resources, ...pod.containers].every(({ requests, limits }) => isWhole(requests) && isWhole(limits)))
    return pod;
  const round = (list: ResourceList): ResourceList =>
    Object.fromEntries(Object.entries(list).map(([name, amount]) => [name, roundAsStored(amount)]));
  const rounded = <T extends Resources>(each: T): T => ({
    ...each,
    requests: round(each.requests),
    limits: round(each.limits),
  });
  return { ...pod, containers: pod.containers.map(rounded), resources: rounded(pod.resources) };
}

/** What the API server fills in before any admission step: requests from limits, and the pod-level requests. */
export function withApiDefaults(pod: PodSpec): PodSpec {
  const containers = pod.containers.map((container) => ({
    ...container,
    requests: { ...container.limits, ...container.requests },
  }));
  const { limits, requests } = pod.resources;
  if (Object.keys(limits).length === 0) return asStored({ ...pod, containers });
  const derived: Record<string, Quantity> = {};
  for (const resource of ['cpu', 'memory']) {
    const request = aggregate(containers, 'requests', resource) ?? limits[resource];
    if (request !== undefined) derived[resource] = request;
  }
  // The server adds up first and rounds afterwards, so the parts can come to more than their sum.
  return asStored({ ...pod, containers, resources: { limits, requests: { ...derived, ...requests } } });
}

/** The memory that the scheduler sets aside for it, overhead apart. */
export function requestOf(pod: PodSpec): Quantity {
  // Most pods have been through the API server, and a resync asks this of them all.
  const isDefaulted = !namesAnAmount(pod.resources) && pod.containers.every(({ requests }) => 'memory' in requests);
  const { containers, resources } = isDefaulted ? pod : withApiDefaults(pod);
  return resources.requests.memory ?? aggregate(containers, 'requests', 'memory') ?? 0n;
}

/** Memory requests by the name of their container. */
export type Requests = ReadonlyMap<string, Quantity>;

export function memoryRequestOf({ requests, limits }: Resources): Quantity {
  return requests.memory ?? limits.memory ?? 0n;
}

/** The same object where there is nothing to set. */
export function withRequests(pod: PodSpec, requests: Requests | undefined): PodSpec {
  if (!requests?.size) return pod;
  const containers = pod.containers.map((each) => {
    const memory = requests.get(each.name);
    return memory === undefined ? each : { ...each, requests: { ...each.requests, memory } };
  });
  return { ...pod, containers };
}

/** From this minor version on, the API server derives pod-level requests after admission, and so from the defaults too. */
export const DERIVES_LATE_FROM = 37;

/** The pod as admission leaves it under our LimitRange, on Kubernetes 1.`minor`. */
export function withMemoryDefaults(pod: PodSpec, defaults: Defaults, minor = 0): PodSpec {
  if (minor >= DERIVES_LATE_FROM) {
    const { containers } = withMemoryDefaults(pod, defaults);
    return withApiDefaults({ ...pod, containers });
  }
  const defaulted = withApiDefaults(pod);
  return {
    ...defaulted,
    containers: defaulted.containers.map((container) => ({
      ...container,
      limits: { memory: defaults.limit, ...container.limits },
      requests: { memory: defaults.request, ...container.requests },
    })),
  };
}

export type Violation =
  | { readonly rule: 'RequestAboveLimit' | 'LimitAbovePodLimit'; readonly container: Container }
  | { readonly rule: 'RequestsAbovePodRequest' | 'PodRequestAbovePodLimit' | 'Negative' };

/** What the API server's validation holds against one resource of a pod that is already defaulted. */
export function violationsOf(pod: PodSpec, resource: string): Violation[] {
  const exceeds = (amount: Quantity | undefined, bound: Quantity | undefined): boolean =>
    amount !== undefined && bound !== undefined && amount > bound;
  const podLimit = pod.resources.limits[resource];
  const podRequest = pod.resources.requests[resource];
  const violations: Violation[] = [];
  for (const container of pod.containers) {
    const limit = container.limits[resource];
    if (exceeds(container.requests[resource], limit)) violations.push({ rule: 'RequestAboveLimit', container });
    if (container.role === 'app' && exceeds(limit, podLimit))
      violations.push({ rule: 'LimitAbovePodLimit', container });
  }
  if (podRequest !== undefined && exceeds(aggregate(pod.containers, 'requests', resource), podRequest)) {
    violations.push({ rule: 'RequestsAbovePodRequest' });
  }
  if (exceeds(podRequest, podLimit)) violations.push({ rule: 'PodRequestAbovePodLimit' });
  const negative = ({ requests, limits }: Resources): boolean =>
    exceeds(0n, requests[resource]) || exceeds(0n, limits[resource]);
  if (negative(pod.resources) || pod.containers.some(negative)) violations.push({ rule: 'Negative' });
  return violations;
}
