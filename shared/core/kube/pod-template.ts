import * as z from 'zod';
import { controllerSchemas } from './controller.js';
import { listOf, optional, stringMapSchema } from './objects.js';

const templateSchema = z.object({
  metadata: optional(z.object({ labels: stringMapSchema, annotations: stringMapSchema })),
  spec: z.looseObject({ volumes: listOf(z.looseObject({ name: z.string() })) }),
});
export type PodTemplate = z.infer<typeof templateSchema>;

const controllerSchemaOf = controllerSchemas(
  { metadata: z.unknown().optional(), template: templateSchema },
  ({ spec: { template, volumeClaimTemplates } }): PodTemplate => {
    // A StatefulSet adds these to each pod, whose mounts would be invalid without them.
    const claims = volumeClaimTemplates.map(({ metadata: { name } }) => ({
      name,
      persistentVolumeClaim: { claimName: name },
    }));
    const others = template.spec.volumes.filter(({ name }) => !claims.some((claim) => claim.name === name));
    return { ...template, spec: { ...template.spec, volumes: [...claims, ...others] } };
  },
);

/** A controller's template. An operator's is out of sight, so there the pod itself stands in. */
export function templateSchemaOf(kind: string): z.ZodType<PodTemplate> {
  return kind === 'Pod' ? templateSchema : controllerSchemaOf(kind);
}
