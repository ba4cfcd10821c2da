import * as z from 'zod';
import { listOf, resourceListSchema } from './objects.js';
import { ONE, type Quantity } from './quantity.js';

/** One pod's entry in metrics.k8s.io, or in its kubelet's statistics. */
export interface PodUsage {
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  readonly containers: readonly { readonly name: string; readonly memory: Quantity }[];
  /** From a kubelet alone: `memory.current`, and the percentage of the last minute that the pod was stalled on memory. */
  readonly cgroup?: { readonly current: Quantity; readonly pressure?: number | undefined };
}

export const podUsageSchema: z.ZodType<PodUsage> = z
  .object({
    metadata: z.object({ name: z.string(), namespace: z.string() }),
    containers: listOf(z.object({ name: z.string(), usage: resourceListSchema })),
  })
  .transform(({ metadata, containers }) => ({
    ...metadata,
    kind: 'Pod',
    containers: containers.flatMap(({ name, usage: { memory } }) => (memory === undefined ? [] : { name, memory })),
  }));

export function toBytes(memory: Quantity): number {
  return Number(memory / ONE);
}

const UNITS = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** Rounded for reading: 310Mi, 1.4Gi. */
export function formatBytes(bytes: number): string {
  const step = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const amount = bytes / 1024 ** step;
  return `${Number(amount.toFixed(amount < 100 ? 1 : 0))}${UNITS[step] ?? ''}`;
}

export function formatMemory(memory: Quantity): string {
  return formatBytes(toBytes(memory));
}
