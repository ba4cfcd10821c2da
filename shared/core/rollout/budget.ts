import * as z from 'zod';
import { optional } from '../kube/objects.js';
import { type Selector, selectorObjectSchema } from '../kube/selector.js';

/** A PodDisruptionBudget. */
export interface Budget {
  readonly namespace: string;
  readonly name: string;
  /** Without one it selects no pod, and with an empty one all. */
  readonly selector: Selector | undefined;
  /** Whether it would allow no eviction even with every pod healthy. */
  readonly allowsNone: boolean;
}

export const budgetSchema: z.ZodType<Budget> = z
  .object({
    metadata: z.object({ name: z.string(), namespace: z.string() }),
    spec: z.object({ selector: optional(selectorObjectSchema) }),
    status: optional(z.object({ expectedPods: z.number().default(0), desiredHealthy: z.number().default(0) })),
  })
  .transform(({ metadata, spec, status }) => ({
    ...metadata,
    selector: spec.selector,
    allowsNone: status !== undefined && status.expectedPods > 0 && status.desiredHealthy >= status.expectedPods,
  }));
