import * as z from 'zod';
import { type Parsed, parseWith } from './json.js';
import { controllerOf, listOf, metadataSchema, optional, type Owner } from './objects.js';
import { asStored, type PodSpec, podSpecSchema, withoutAdmittedLimits } from './pod.js';

export const WORKLOAD_KINDS = [
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'CronJob',
  'Job',
  'ReplicationController',
  'ReplicaSet',
  'Pod',
] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export function isWorkloadKind(kind: string): kind is WorkloadKind {
  return WORKLOAD_KINDS.some((known) => known === kind);
}

/** A Pod, or anything with a pod template. */
export interface Workload {
  readonly kind: WorkloadKind;
  readonly name: string;
  readonly uid: string | undefined;
  readonly controller: Owner | undefined;
  /** As its author wrote it: without the limits that per-pod admission gave. */
  readonly pod: PodSpec;
  /** How a Pod or a Job ended, if it has. */
  readonly ended: 'Succeeded' | 'Failed' | undefined;
}

const metadata = metadataSchema.pick({ name: true, uid: true, ownerReferences: true, annotations: true });
const templated = z.object({ template: z.object({ spec: podSpecSchema.transform(asStored) }) });

const podSchema = z
  .object({ metadata, spec: podSpecSchema, status: optional(z.object({ phase: optional(z.string()) })) })
  .transform(({ metadata, spec, status }) => ({
    metadata,
    pod: withoutAdmittedLimits(spec, metadata.annotations),
    ended: (['Succeeded', 'Failed'] as const).find((phase) => phase === status?.phase),
  }));

const jobSchema = z
  .object({
    metadata,
    spec: templated,
    status: optional(z.object({ conditions: listOf(z.object({ type: z.string(), status: z.string() })) })),
  })
  .transform(({ metadata, spec, status }) => {
    const holds = (type: string): boolean =>
      status?.conditions.some((c) => c.type === type && c.status === 'True') ?? false;
    const ended: Workload['ended'] = holds('Complete') ? 'Succeeded' : holds('Failed') ? 'Failed' : undefined;
    return { metadata, pod: spec.template.spec, ended };
  });

const cronJobSchema = z
  .object({ metadata, spec: z.object({ jobTemplate: z.object({ spec: templated }) }) })
  .transform(({ metadata, spec }) => ({ metadata, pod: spec.jobTemplate.spec.template.spec, ended: undefined }));

const controllerSchema = z
  .object({ metadata, spec: templated })
  .transform(({ metadata, spec }) => ({ metadata, pod: spec.template.spec, ended: undefined }));

type Shape = z.ZodType<Pick<Workload, 'pod' | 'ended'> & { metadata: z.infer<typeof metadata> }>;
const SHAPES: Partial<Record<WorkloadKind, Shape>> = { Pod: podSchema, Job: jobSchema, CronJob: cronJobSchema };

export function parseWorkload(kind: WorkloadKind, object: unknown): Parsed<Workload> {
  const parsed = parseWith(SHAPES[kind] ?? controllerSchema, object);
  if (!parsed.ok) return parsed;
  const { metadata, pod, ended } = parsed.value;
  const value = { kind, name: metadata.name, uid: metadata.uid, controller: controllerOf(metadata), pod, ended };
  return { ok: true, value };
}

/** Whether a pod like this may be created again. A Failed Pod may, unless its Job turns out to be finished. */
export function mayCreatePods({ kind, ended, controller }: Workload): boolean {
  if (kind === 'Pod') return ended !== 'Succeeded';
  if (kind === 'ReplicaSet') return !(controller?.kind === 'Deployment' && controller.apiVersion?.startsWith('apps/'));
  return ended === undefined;
}
