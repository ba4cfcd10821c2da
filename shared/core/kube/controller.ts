// The built-in kinds that make pods from a template. Their fields do not clash, so one schema serves them all.
import * as z from 'zod';
import { listOf, optional } from './objects.js';

const text = optional(z.string());
/** In a file it may be a variable that Flux has yet to fill in. */
const count = optional(z.number()).catch(undefined);
const countOrShare = optional(z.union([z.number(), z.string()]));
const strategy = optional(
  z.object({
    type: text,
    rollingUpdate: optional(z.object({ partition: count, maxSurge: countOrShare, maxUnavailable: countOrShare })),
  }),
).catch(undefined);

const specSchema = z.object({
  replicas: count,
  minReadySeconds: count,
  paused: optional(z.boolean()),
  podManagementPolicy: text,
  ordinals: optional(z.object({ start: count })),
  strategy,
  updateStrategy: strategy,
  volumeClaimTemplates: listOf(z.object({ metadata: z.object({ name: z.string() }) })).catch([]),
});
export type ControllerSpec = z.infer<typeof specSchema>;

const statusSchema = z.object({
  observedGeneration: count,
  replicas: count,
  updatedReplicas: count,
  desiredNumberScheduled: count,
  currentNumberScheduled: count,
  currentRevision: text,
  updateRevision: text,
  conditions: listOf(z.object({ type: text, status: text })),
});
export type ControllerStatus = z.infer<typeof statusSchema>;

export interface ControllerOf<Metadata, Template> {
  readonly metadata: Metadata;
  /** For a CronJob, that of its Jobs. */
  readonly spec: ControllerSpec & { readonly template: Template };
  readonly status: ControllerStatus | undefined;
}

/** Gives each kind's schema. The metadata and the template are costly, so each reader says what it needs of them. */
export function controllerSchemas<Metadata, Template, Result>(
  parts: { readonly metadata: z.ZodType<Metadata>; readonly template: z.ZodType<Template> },
  read: (controller: ControllerOf<Metadata, Template>) => Result,
): (kind: string) => z.ZodType<Result> {
  const spec: z.ZodType<ControllerOf<Metadata, Template>['spec']> = specSchema.extend({ template: parts.template });
  const withSpec = (own: typeof spec): z.ZodType<Result> =>
    z.object({ metadata: parts.metadata, spec: own, status: optional(statusSchema).catch(undefined) }).transform(read);
  const plain = withSpec(spec);
  const cronJob = withSpec(
    z.object({ jobTemplate: z.object({ spec }) }).transform(({ jobTemplate }) => jobTemplate.spec),
  );
  return (kind) => (kind === 'CronJob' ? cronJob : plain);
}
