import * as z from 'zod';
import { isRecord } from '../base/json.js';
import { listOf, optional } from './objects.js';
import type { PodUsage } from './pod-metrics.js';
import { ONE } from './quantity.js';

const bytes = optional(
  z
    .number()
    .nonnegative()
    .transform((amount) => BigInt(Math.round(amount)) * ONE),
);
const memory = optional(
  z.object({
    usageBytes: bytes,
    workingSetBytes: bytes,
    psi: optional(z.object({ full: z.object({ avg60: z.number() }) })),
  }),
);

/** A kubelet's `/stats/summary`. A pod that it has not measured yet is left out. */
export const kubeletStatsSchema: z.ZodType<PodUsage[]> = z
  .object({
    node: z.object({ nodeName: z.string() }),
    pods: listOf(
      z.object({
        podRef: z.object({ namespace: z.string(), name: z.string() }),
        containers: listOf(z.object({ name: z.string(), memory })),
        memory,
      }),
    ),
  })
  .transform(({ pods }) =>
    pods.flatMap(({ podRef, containers, memory }) =>
      memory?.usageBytes === undefined
        ? []
        : {
            ...podRef,
            kind: 'Pod',
            containers: containers.flatMap(({ name, memory }) =>
              memory?.workingSetBytes === undefined ? [] : { name, memory: memory.workingSetBytes },
            ),
            cgroup: { current: memory.usageBytes, pressure: memory.psi?.full.avg60 },
          },
    ),
  );

/** A summary has no `kind` to tell it from a manifest. */
export function isKubeletStats(value: unknown): boolean {
  return isRecord(value) && !('kind' in value) && isRecord(value.node) && 'nodeName' in value.node && 'pods' in value;
}
