import * as z from 'zod';
import { listOf, optional, resourceListSchema } from '../kube/objects.js';
import { max, type Quantity } from '../kube/quantity.js';

const text = optional(z.string());
/** YAML 1.1 reads a bare Off as false. */
const mode = optional(z.union([z.string(), z.literal(false).transform(() => 'Off')]));

const policySchema = z.object({
  containerName: text,
  mode,
  controlledResources: optional(z.array(z.string())),
  controlledValues: text,
  minAllowed: resourceListSchema.optional(),
});
const recommendationSchema = z.object({
  containerRecommendations: listOf(z.object({ containerName: text, target: resourceListSchema })),
});

export const autoscalerSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({
    targetRef: z.object({ kind: z.string(), name: z.string() }),
    updatePolicy: optional(z.object({ updateMode: mode })),
    resourcePolicy: optional(z.object({ containerPolicies: listOf(policySchema) })),
  }),
  status: z.object({ recommendation: optional(recommendationSchema) }).nullish(),
});
/** A VerticalPodAutoscaler. */
export type Autoscaler = z.infer<typeof autoscalerSchema>;

export interface MemoryControl {
  /** Whether it sets the limit along with the request. */
  readonly scalesLimit: boolean;
  /** What it is known to ask for, by its minimum or its recommendation; else zero. */
  readonly request: Quantity;
}

/** Undefined where it leaves the container's memory alone. */
export function memoryControlOf({ spec, status }: Autoscaler, container: string): MemoryControl | undefined {
  const policies = spec.resourcePolicy?.containerPolicies ?? [];
  const policy =
    policies.find(({ containerName }) => containerName === container) ??
    policies.find(({ containerName }) => containerName === '*');
  const isOff = spec.updatePolicy?.updateMode === 'Off' || policy?.mode === 'Off';
  if (isOff || policy?.controlledResources?.includes('memory') === false) return undefined;
  const recommended = status?.recommendation?.containerRecommendations.find((each) => each.containerName === container);
  return {
    scalesLimit: policy?.controlledValues !== 'RequestsOnly',
    request: max(0n, policy?.minAllowed?.memory, recommended?.target.memory),
  };
}
