import * as z from 'zod';
import { DEFAULTED_ANNOTATION } from './identity.js';
import { exactQuantitySchema, listOf, mapOf, optional, type ResourceList } from './objects.js';
import { max, MILLI, type Quantity, roundAsStored } from './quantity.js';
import type { Labels } from './selector.js';
import type { Defaults } from './settings.js';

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
}

const NO_RESOURCES: Resources = { requests: {}, limits: {} };

const resourcesSchema = optional(
  z.object({ requests: mapOf(exactQuantitySchema), limits: mapOf(exactQuantitySchema) }),
);
const containerSchema = z.object({ name: z.string(), restartPolicy: optional(z.string()), resources: resourcesSchema });

export const podSpecSchema: z.ZodType<PodSpec> = z
  .object({ initContainers: listOf(containerSchema), containers: z.array(containerSchema), resources: resourcesSchema })
  .transform((spec) => {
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
    };
  });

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
  return { containers: pod.containers.map(rounded), resources: rounded(pod.resources) };
}

/** What the API server fills in before any admission step: requests from limits, and the pod-level requests. */
export function withApiDefaults(pod: PodSpec): PodSpec {
  const containers = pod.containers.map((container) => ({
    ...container,
    requests: { ...container.limits, ...container.requests },
  }));
  const { limits, requests } = pod.resources;
  if (Object.keys(limits).length === 0) return asStored({ containers, resources: pod.resources });
  const derived: Record<string, Quantity> = {};
  for (const resource of ['cpu', 'memory']) {
    const request = aggregate(containers, 'requests', resource) ?? limits[resource];
    if (request !== undefined) derived[resource] = request;
  }
  // The server adds up first and rounds afterwards, so the parts can come to more than their sum.
  return asStored({ containers, resources: { limits, requests: { ...derived, ...requests } } });
}

/** The pod as admission leaves it under our LimitRange. */
export function withMemoryDefaults(pod: PodSpec, defaults: Defaults): PodSpec {
  const { containers, resources } = withApiDefaults(pod);
  return {
    resources,
    containers: containers.map((container) => ({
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

/** The containers whose memory limit came from per-pod admission. */
export function defaultedContainers(annotations: Labels): string[] {
  return (annotations[DEFAULTED_ANNOTATION] ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter((name) => name !== '');
}

/** Takes back the limits that per-pod admission gave: a rescue must not erase the evidence. */
export function withoutAdmittedLimits(pod: PodSpec, annotations: Labels): PodSpec {
  const defaulted = defaultedContainers(annotations);
  if (defaulted.length === 0) return pod;
  const containers = pod.containers.map((container) => {
    if (!defaulted.includes(container.name)) return container;
    const limits = Object.fromEntries(Object.entries(container.limits).filter(([resource]) => resource !== 'memory'));
    return { ...container, limits };
  });
  return { ...pod, containers };
}
