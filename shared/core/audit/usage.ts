import * as z from 'zod';
import { listOf, resourceListSchema } from '../objects.js';
import { ONE, type Quantity } from '../quantity.js';
import { type Subject, subjectKey } from './subject.js';

/** One pod's entry in metrics.k8s.io. */
export interface PodUsage extends Subject {
  readonly containers: readonly { readonly name: string; readonly memory: Quantity }[];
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

/** A pod's measured containers; none where it was not measured. */
export type UsageOf = (pod: Subject) => PodUsage['containers'];

export function indexUsage(usage: readonly PodUsage[]): UsageOf {
  const byPod = new Map(usage.map((each) => [subjectKey(each), each.containers]));
  return (pod) => byPod.get(subjectKey(pod)) ?? [];
}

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
