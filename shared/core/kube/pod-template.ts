import * as z from 'zod';
import { listOf, optional, stringMapSchema } from './objects.js';

const templateSchema = z.object({
  metadata: optional(z.object({ labels: stringMapSchema, annotations: stringMapSchema })),
  spec: z.looseObject({ volumes: listOf(z.looseObject({ name: z.string() })) }),
});
export type PodTemplate = z.infer<typeof templateSchema>;

const controllerSchema: z.ZodType<PodTemplate> = z
  .object({
    spec: z.object({
      template: templateSchema,
      volumeClaimTemplates: listOf(z.object({ metadata: z.object({ name: z.string() }) })),
    }),
  })
  .transform(({ spec: { template, volumeClaimTemplates } }) => {
    // A StatefulSet adds these to each pod, whose mounts would be invalid without them.
    const claims = volumeClaimTemplates.map(({ metadata: { name } }) => ({
      name,
      persistentVolumeClaim: { claimName: name },
    }));
    const others = template.spec.volumes.filter(({ name }) => !claims.some((claim) => claim.name === name));
    return { ...template, spec: { ...template.spec, volumes: [...claims, ...others] } };
  });

/** A controller's template. An operator's is out of sight, so there the pod itself stands in. */
export const podTemplateSchema: z.ZodType<PodTemplate> = z.union([
  controllerSchema,
  z.object({ spec: z.object({ jobTemplate: controllerSchema }) }).transform(({ spec }) => spec.jobTemplate),
  templateSchema,
]);
