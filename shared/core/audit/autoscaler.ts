import * as z from 'zod';
import { listOf, optional } from '../objects.js';

const text = optional(z.string());
/** YAML 1.1 reads a bare Off as false. */
const mode = optional(z.union([z.string(), z.literal(false).transform(() => 'Off')]));

const policySchema = z.object({
  containerName: text,
  mode,
  controlledResources: optional(z.array(z.string())),
  controlledValues: text,
});

export const autoscalerSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({
    targetRef: z.object({ kind: z.string(), name: z.string() }),
    updatePolicy: optional(z.object({ updateMode: mode })),
    resourcePolicy: optional(z.object({ containerPolicies: listOf(policySchema) })),
  }),
});
/** A VerticalPodAutoscaler. */
export type Autoscaler = z.infer<typeof autoscalerSchema>;

/** Whether it sets the container's memory limit along with its request. */
export function scalesMemoryLimit({ spec }: Autoscaler, container: string): boolean {
  const policies = spec.resourcePolicy?.containerPolicies ?? [];
  const policy =
    policies.find(({ containerName }) => containerName === container) ??
    policies.find(({ containerName }) => containerName === '*');
  return (
    spec.updatePolicy?.updateMode !== 'Off' &&
    policy?.mode !== 'Off' &&
    policy?.controlledValues !== 'RequestsOnly' &&
    (policy?.controlledResources?.includes('memory') ?? true)
  );
}
