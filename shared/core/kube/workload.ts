import * as z from 'zod';
import { isRecord, type Parsed, parseWith } from '../base/json.js';
import { controllerOf, metadataSchema, optional, type Owner } from './objects.js';
import { asWritten, LIMIT_RANGER_ANNOTATION, mayHideDefaults, withoutLookalikes } from './as-written.js';
import { hasMemoryMax } from './cgroup.js';
import { controllerSchemas } from './controller.js';
import type { Kind } from './kinds.js';
import { configAtRisk, type MemoryConfig } from './memory-config.js';
import { allocatedRequests, asApplied, podStatusSchema, startedRequests } from './pod-status.js';
import { asStored, isLimitFree, type PodSpec, podSpecSchema, type Requests, resourceFields, toPodSpec } from './pod.js';
import { isResizeUnconfirmed, mayBeResized } from './resized.js';
import { specFields } from './pod-fields.js';
import { RAISED_IN_PLACE_ANNOTATION } from './identity.js';
import type { Quantity } from './quantity.js';
import type { Defaults } from './defaults.js';

export const WORKLOAD_KINDS = [
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'CronJob',
  'Job',
  'ReplicationController',
  'ReplicaSet',
  'Pod',
] as const satisfies readonly Kind[];
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export function isWorkloadKind(kind: string): kind is WorkloadKind {
  return WORKLOAD_KINDS.some((known) => known === kind);
}

export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';

/** A Pod, or anything with a pod template: the one model that every judgement starts from. */
export interface Workload {
  /** A `WorkloadKind`, or that of the custom resource which describes the pod. */
  readonly kind: string;
  readonly name: string;
  readonly uid: string | undefined;
  readonly generation?: number | undefined;
  readonly controller: Owner | undefined;
  /** As its author wrote it: without what admission, or a resize that is still pending, gave it. */
  readonly pod: PodSpec;
  /** As the API shows it. */
  readonly stored: PodSpec;
  /** As its kubelet runs it, where that differs from `stored`. */
  readonly applied?: PodSpec | undefined;
  /** What else in it depends on its limits. A scan leaves it out where no default could harm that. */
  readonly memoryConfig?: MemoryConfig | undefined;
  /** How a Pod or a Job ended, if it has. */
  readonly ended: 'Succeeded' | 'Failed' | undefined;
  /** Whether a controller has scaled it to nothing. */
  readonly isIdle?: boolean;
  /** Whether a controller's own status says that it should have pods and has none. */
  readonly lacksPods?: boolean;
  /** In a custom resource: the field that describes the pod, whether it is only a part of one, and its request in words. */
  readonly path?: string;
  readonly isFragment?: boolean;
  readonly asks?: string | undefined;
  /** This and the rest are set for Pods alone. */
  readonly isMirror?: boolean;
  readonly metLimitRanger?: boolean;
  /** Whether `pod` may still hold a default that no annotation owns up to. */
  readonly mayHideDefaults?: boolean;
  readonly templateHash?: string | undefined;
  readonly mayBeResized?: boolean;
  readonly node?: string | undefined;
  readonly priority?: number;
  /** Whether its class is system-node-critical, which the kernel respects as well as the kubelet. */
  readonly isNodeCritical?: boolean;
  /** Whether its priority keeps the kubelet from evicting it. */
  readonly isCritical?: boolean;
  /** The memory that its runtime class adds to its request. */
  readonly overhead?: Quantity | undefined;
  /** The requests that the kubelet goes by, and those that the kernel does, where they are below the spec's. */
  readonly allocated?: Requests | undefined;
  readonly started?: Requests | undefined;
}

const CRITICAL_PRIORITY = 2_000_000_000;
/** A manifest names its class, and only the API server fills in the number. */
const CLASS_PRIORITIES: ReadonlyMap<string | undefined, number> = new Map([
  ['system-cluster-critical', CRITICAL_PRIORITY],
  ['system-node-critical', CRITICAL_PRIORITY + 1000],
]);

export function priorityOf(spec: {
  readonly priority?: number | undefined;
  readonly priorityClassName?: string | undefined;
}): Required<Pick<Workload, 'priority' | 'isCritical' | 'isNodeCritical'>> {
  const priority = spec.priority ?? CLASS_PRIORITIES.get(spec.priorityClassName) ?? 0;
  return {
    priority,
    isCritical: priority >= CRITICAL_PRIORITY,
    isNodeCritical: spec.priorityClassName === 'system-node-critical',
  };
}

type Fields = Omit<Workload, 'kind'>;

const metadata = metadataSchema
  .pick({ name: true, uid: true, ownerReferences: true })
  .extend({ generation: optional(z.number()) });

function fieldsOf(named: z.infer<typeof metadata>, pod: PodSpec, ended?: Workload['ended']): Fields {
  const { name, uid, generation } = named;
  return { name, uid, generation, controller: controllerOf(named), pod, stored: pod, ended };
}

const podSchema: z.ZodType<Fields> = z
  .object({
    metadata: metadata.extend(metadataSchema.pick({ labels: true, annotations: true }).shape),
    spec: resourceFields.extend(
      specFields.pick({ nodeName: true, priority: true, priorityClassName: true, overhead: true }).shape,
    ),
    status: optional(podStatusSchema),
  })
  .transform(({ metadata, spec: fields, status }) => {
    const spec = toPodSpec(fields);
    const { labels, annotations } = metadata;
    const applied = asApplied(spec, status);
    const ended = (['Succeeded', 'Failed'] as const).find((phase) => phase === status?.phase);
    // On Node 20 an object that begins with a spread gets a hidden class of its own, which slows all that reads it.
    return {
      applied: applied === spec ? undefined : applied,
      ...fieldsOf(metadata, asWritten(applied, annotations), ended),
      stored: spec,
      isMirror: MIRROR_ANNOTATION in annotations || controllerOf(metadata)?.kind === 'Node',
      metLimitRanger: LIMIT_RANGER_ANNOTATION in annotations,
      mayHideDefaults: mayHideDefaults(annotations),
      templateHash: labels['pod-template-hash'],
      mayBeResized: mayBeResized(annotations),
      node: fields.nodeName || undefined,
      ...priorityOf(fields),
      overhead: fields.overhead.memory,
      allocated: allocatedRequests(spec, status),
      started: startedRequests(spec, annotations[RAISED_IN_PLACE_ANNOTATION], status),
    };
  });

const controllerSchemaOf = controllerSchemas(
  { metadata, template: z.object({ spec: podSpecSchema.transform(asStored) }) },
  ({ metadata, spec, status }): Fields => {
    const [wanted, existing] = [spec.replicas ?? status?.desiredNumberScheduled, status?.currentNumberScheduled];
    // Only a Job has these two conditions.
    const holds = (type: string): boolean =>
      status?.conditions.some((each) => each.type === type && each.status === 'True') ?? false;
    const ended = holds('Complete') ? 'Succeeded' : holds('Failed') ? 'Failed' : undefined;
    return {
      isIdle: spec.replicas === 0,
      // A manifest has no status, and so says nothing of its pods.
      lacksPods: Boolean(status?.observedGeneration && wanted && !(status.replicas ?? existing)),
      ...fieldsOf(metadata, spec.template.spec, ended),
    };
  },
);

const SPEC_PATHS: Partial<Record<WorkloadKind, readonly string[]>> = {
  Pod: ['spec'],
  CronJob: ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
};

export function parseWorkload(kind: WorkloadKind, object: unknown): Parsed<Workload> {
  const parsed = parseResources(kind, object);
  if (!parsed.ok || !(parsed.value.mayHideDefaults || parsed.value.pod.containers.some(isLimitFree))) return parsed;
  const path = SPEC_PATHS[kind] ?? ['spec', 'template', 'spec'];
  const memoryConfig = configAtRisk(path.reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), object));
  return memoryConfig === undefined ? parsed : { ok: true, value: { ...parsed.value, memoryConfig } };
}

/** Without `memoryConfig`, for a caller that parses the whole of that itself. */
export function parseResources(kind: WorkloadKind, object: unknown): Parsed<Workload> {
  const parsed = parseWith(kind === 'Pod' ? podSchema : controllerSchemaOf(kind), object);
  if (!parsed.ok) return parsed;
  const value = { kind, ...parsed.value };
  if (value.mayBeResized && hasMemoryMax(runningSpec(value)) && isResizeUnconfirmed(object))
    value.applied = { ...runningSpec(value), isResizeUnconfirmed: true };
  return { ok: true, value };
}

/** What decides whether its cgroup has `memory.max`. */
export function runningSpec({ applied, stored }: Workload): PodSpec {
  return applied ?? stored;
}

/** The same for any pod. Admission gives a mirror pod one of these defaults, but the kubelet runs the original. */
export function specOnNode(pod: Workload, defaults: readonly Defaults[]): PodSpec {
  return pod.isMirror ? withoutLookalikes(pod.pod, defaults, pod.metLimitRanger ?? false) : runningSpec(pod);
}

/** Whether a pod like this may be created again. A Failed Pod may, unless its Job turns out to be finished. */
export function mayCreatePods({ kind, ended, controller, isIdle }: Workload): boolean {
  if (kind === 'Pod') return ended !== 'Succeeded';
  // Argo keeps a Rollout's old ReplicaSets, as Kubernetes keeps a Deployment's.
  if (kind === 'ReplicaSet' && controller?.kind === 'Rollout') return !isIdle;
  if (kind === 'ReplicaSet') return !(controller?.kind === 'Deployment' && controller.apiVersion?.startsWith('apps/'));
  return ended === undefined;
}
