import * as z from 'zod';
import { type Parsed, parseWith } from '../json.js';
import { metadataSchema, optional } from '../objects.js';
import { type PodSpec, podSpecSchema } from '../pod.js';
import { parseWorkload, type Workload, type WorkloadKind } from '../workload.js';
import { LIMIT_RANGER_ANNOTATION, withoutInjectedMemory } from './injected.js';
import { type MemoryHabits, memoryHabitsSchema } from './memory-habits.js';

/** A Pod or an object with a pod template, with what an audit needs beyond a scan. `pod` has only its own limits. */
export interface PodSource extends Workload {
  readonly namespace: string;
  readonly habits: MemoryHabits;
  /** As the API shows it, with whatever admission gave. */
  readonly stored: PodSpec;
  readonly node?: string | undefined;
  readonly isMirror?: boolean;
  readonly metLimitRanger?: boolean;
  readonly templateHash?: string | undefined;
  /** Whether `kubectl rollout restart` replaces its pods. */
  readonly rollsOut?: boolean;
}

const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
export const ROLLING_KINDS: readonly string[] = ['Deployment', 'StatefulSet', 'DaemonSet'];

const placed = z.object({ namespace: z.string() });
const templated = z.object({ template: z.object({ spec: memoryHabitsSchema }) });

const boundSchema = z.object({
  metadata: metadataSchema.pick({ labels: true, annotations: true }).extend(placed.shape),
  spec: z.object({ nodeName: optional(z.string()) }),
});
const storedSchema = z.object({ spec: podSpecSchema });
const habitsSchema = z.object({ spec: memoryHabitsSchema });

const controllerSchema = z.object({
  metadata: placed,
  spec: templated.extend({
    paused: optional(z.boolean()),
    updateStrategy: optional(z.object({ type: optional(z.string()) })),
  }),
});
const cronJobSchema: z.ZodType<z.infer<typeof controllerSchema>> = z
  .object({ metadata: placed, spec: z.object({ jobTemplate: z.object({ spec: templated }) }) })
  .transform(({ metadata, spec }) => ({
    metadata,
    spec: { ...spec.jobTemplate.spec, paused: undefined, updateStrategy: undefined },
  }));

export function parsePodSource(kind: WorkloadKind, object: unknown): Parsed<PodSource> {
  const workload = parseWorkload(kind, object);
  if (!workload.ok) return workload;
  return kind === 'Pod' ? completePod(workload.value, object) : completeTemplate(workload.value, object);
}

function completePod(workload: Workload, object: unknown): Parsed<PodSource> {
  const bound = parseWith(boundSchema, object);
  if (!bound.ok) return bound;
  const stored = parseWith(storedSchema, object);
  if (!stored.ok) return stored;
  const habits = parseWith(habitsSchema, object);
  if (!habits.ok) return habits;
  const { namespace, labels, annotations } = bound.value.metadata;
  const value = {
    ...workload,
    namespace,
    pod: withoutInjectedMemory(workload.pod, annotations),
    stored: stored.value.spec,
    habits: habits.value.spec,
    node: bound.value.spec.nodeName || undefined,
    isMirror: MIRROR_ANNOTATION in annotations || workload.controller?.kind === 'Node',
    metLimitRanger: LIMIT_RANGER_ANNOTATION in annotations,
    templateHash: labels['pod-template-hash'],
  };
  return { ok: true, value };
}

function completeTemplate(workload: Workload, object: unknown): Parsed<PodSource> {
  const parsed = parseWith(workload.kind === 'CronJob' ? cronJobSchema : controllerSchema, object);
  if (!parsed.ok) return parsed;
  const { metadata, spec } = parsed.value;
  const value = {
    ...workload,
    namespace: metadata.namespace,
    stored: workload.pod,
    habits: spec.template.spec,
    rollsOut: ROLLING_KINDS.includes(workload.kind) && !spec.paused && spec.updateStrategy?.type !== 'OnDelete',
  };
  return { ok: true, value };
}
