import * as z from 'zod';
import { listOf, optional } from '../kube/objects.js';
import type { LocalObjectRef } from '../kube/owners.js';
import type { Container, PodSpec } from '../kube/pod.js';

/** A HorizontalPodAutoscaler's target for memory use as a share of the request. */
export interface MemoryTarget {
  readonly autoscaler: string;
  readonly workload: LocalObjectRef;
  /** Undefined for the whole pod. */
  readonly container: string | undefined;
  readonly percent: number | undefined;
}

const source = optional(
  z.object({
    name: z.string(),
    container: optional(z.string()),
    target: optional(z.object({ type: optional(z.string()), averageUtilization: optional(z.number()) })),
  }),
);

export const memoryTargetsSchema: z.ZodType<MemoryTarget[]> = z
  .object({
    metadata: z.object({ name: z.string() }),
    spec: z.object({
      scaleTargetRef: z.object({ kind: z.string(), name: z.string() }),
      metrics: listOf(z.object({ resource: source, containerResource: source })),
    }),
  })
  .transform(({ metadata, spec }) =>
    spec.metrics.flatMap(({ resource, containerResource }) => {
      const { name, container, target } = resource ?? containerResource ?? {};
      if (name !== 'memory' || target?.type !== 'Utilization') return [];
      return {
        autoscaler: metadata.name,
        workload: spec.scaleTargetRef,
        container,
        percent: target.averageUtilization,
      };
    }),
  );

/** The containers whose missing request keeps the target inert today. A limit alone would become the request. */
export function unsizedContainers({ containers, resources }: PodSpec, target: MemoryTarget): Container[] {
  if (target.container === undefined && (resources.requests.memory ?? resources.limits.memory) !== undefined) return [];
  return containers.filter(
    ({ name, role, requests, limits }) =>
      role !== 'init' && (target.container ?? name) === name && (requests.memory ?? limits.memory) === undefined,
  );
}
