// What a rollout judges in pods and their controllers, beyond the model that it shares with the audit.
import * as z from 'zod';
import { parsePodSource, type PodSource } from '../audit/pod-source.js';
import { type Parsed, parseWith } from '../json.js';
import { defaultedContainers } from '../kube/as-written.js';
import { type Metadata, metadataSchema } from '../kube/objects.js';
import type { WorkloadKind } from '../kube/workload.js';

export const ROLLOUT_KEY = 'headroom.dev/rollout';
const NO_EVICTION_ANNOTATION = 'descheduler.alpha.kubernetes.io/prefer-no-eviction';

/** The label or annotation by which an object opts out. */
export function optOutOf({ labels, annotations }: Pick<Metadata, 'labels' | 'annotations'>): string | undefined {
  if (annotations[ROLLOUT_KEY] === 'false' || labels[ROLLOUT_KEY] === 'false') return `${ROLLOUT_KEY}: "false"`;
  return NO_EVICTION_ANNOTATION in annotations ? NO_EVICTION_ANNOTATION : undefined;
}

// These objects come from an API server alone, which sends no nulls here. Allowing for them costs time on every pod.
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> => z.array(item).default([]);
const text = z.string().optional();
const number = z.number().optional();
const present = z.unknown().optional();
const containers = listOf(
  z.object({
    name: z.string(),
    image: text,
    ports: listOf(z.object({ hostPort: number })),
    resizePolicy: listOf(z.object({ resourceName: z.string(), restartPolicy: z.string() })),
  }),
);

const statuses = listOf(
  z.object({
    resources: z.optional(z.object({})),
    restartCount: number,
    lastState: z.optional(z.object({ terminated: z.optional(z.object({ reason: text })) })),
  }),
);

export const podDetailsSchema = z
  .object({
    metadata: metadataSchema.pick({
      labels: true,
      annotations: true,
      creationTimestamp: true,
      deletionTimestamp: true,
    }),
    spec: z.object({
      priority: number,
      hostNetwork: z.boolean().optional(),
      initContainers: containers,
      containers,
      volumes: listOf(
        z.object({
          name: z.string(),
          emptyDir: present,
          ephemeral: present,
          persistentVolumeClaim: z.optional(z.object({ claimName: z.string() })),
        }),
      ),
    }),
    status: z.optional(
      z.object({
        phase: text,
        conditions: listOf(z.object({ type: z.string(), status: z.string(), reason: text, message: text })),
        initContainerStatuses: statuses,
        containerStatuses: statuses,
      }),
    ),
  })
  .transform(({ metadata, spec, status }) => {
    const all = [...spec.initContainers, ...spec.containers];
    const condition = (name: string): { reason?: string; message?: string } | undefined =>
      status?.conditions.find(({ type, status }) => type === name && status === 'True');
    const isTerminating = metadata.deletionTimestamp !== undefined;
    const claims = spec.volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
    const hostNetwork = spec.hostNetwork === true;
    const reported = status ? [...status.initContainerStatuses, ...status.containerStatuses] : [];
    return {
      labels: metadata.labels,
      optOut: optOutOf(metadata),
      defaulted: defaultedContainers(metadata.annotations),
      priority: spec.priority ?? 0,
      isTerminating,
      isReady: !isTerminating && condition('Ready') !== undefined,
      /** When it was created, or is due to be gone. */
      changedAt: Date.parse(metadata.deletionTimestamp ?? metadata.creationTimestamp ?? ''),
      /** Whether it runs, under a kubelet that says what it has applied. */
      reportsResources:
        status?.phase === 'Running' && status.containerStatuses.some(({ resources }) => resources !== undefined),
      restarts: reported.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0),
      wasOomKilled: reported.some(({ lastState }) => lastState?.terminated?.reason === 'OOMKilled'),
      pendingResize: condition('PodResizePending'),
      isResizing: condition('PodResizeInProgress') !== undefined,
      restartedByResize: all
        .filter(({ resizePolicy }) =>
          resizePolicy.some((each) => each.resourceName === 'memory' && each.restartPolicy === 'RestartContainer'),
        )
        .map(({ name }) => name),
      scratchVolumes: spec.volumes.filter(({ emptyDir, ephemeral }) => emptyDir ?? ephemeral).map(({ name }) => name),
      claims,
      hostNetwork,
      image: spec.containers[0]?.image,
      /** Whether it may hold a port of the host or a volume claim, which a second pod may not get while it runs. */
      isExclusive: hostNetwork || claims.length > 0 || all.some(({ ports }) => ports.some(({ hostPort }) => hostPort)),
    };
  });
export type PodDetails = z.infer<typeof podDetailsSchema>;
export type RolloutPod = PodSource & PodDetails;

const amount = z.optional(z.union([z.number(), z.string()]));

/** Of one replica. Kubernetes rounds a surge up and what may be unavailable down. */
function ofOne(value: number | string, round: (share: number) => number): number {
  return typeof value === 'number' ? value : round(parseInt(value) / 100);
}

export const controllerDetailsSchema = z
  .object({
    metadata: metadataSchema,
    spec: z.object({
      replicas: number,
      minReadySeconds: number,
      paused: z.optional(z.boolean()),
      podManagementPolicy: text,
      ordinals: z.optional(z.object({ start: number })),
      updateStrategy: z.optional(z.object({ type: text, rollingUpdate: z.optional(z.object({ partition: number })) })),
      strategy: z.optional(
        z.object({ type: text, rollingUpdate: z.optional(z.object({ maxSurge: amount, maxUnavailable: amount })) }),
      ),
    }),
    status: z.optional(
      z.object({
        desiredNumberScheduled: number,
        replicas: number,
        updatedReplicas: number,
        currentRevision: text,
        updateRevision: text,
      }),
    ),
  })
  .transform(({ metadata, spec, status }) => {
    const { maxSurge = '25%', maxUnavailable = '25%' } = spec.strategy?.rollingUpdate ?? {};
    const { replicas = 0, updatedReplicas = 0, currentRevision, updateRevision } = status ?? {};
    return {
      resourceVersion: metadata.resourceVersion,
      optOut: optOutOf(metadata),
      /** Some operators do not mark themselves as the controller. */
      owners: metadata.ownerReferences,
      updatesOnDelete: spec.updateStrategy?.type === 'OnDelete',
      /** Whether a Deployment's old ReplicaSet, or a StatefulSet's partition, still makes pods of an earlier template. */
      keepsOldTemplate: spec.strategy
        ? updatedReplicas < replicas
        : Boolean(spec.updateStrategy?.rollingUpdate?.partition) && currentRevision !== updateRevision,
      /** The first ordinal of a StatefulSet that starts a pod only once all before it are Ready. */
      startsInOrderFrom: spec.podManagementPolicy === 'OrderedReady' ? (spec.ordinals?.start ?? 0) : undefined,
      replicas: spec.replicas ?? status?.desiredNumberScheduled,
      minReadySeconds: spec.minReadySeconds ?? 0,
      /** Whether a lone pod would be kept until its successor is Ready. */
      surges:
        !spec.paused &&
        spec.strategy?.type !== 'Recreate' &&
        ofOne(maxSurge, Math.ceil) > 0 &&
        ofOne(maxUnavailable, Math.floor) === 0,
    };
  });
export type ControllerDetails = z.infer<typeof controllerDetailsSchema>;
export type Controller = PodSource & ControllerDetails;

export function parseRolloutPod(object: unknown): Parsed<RolloutPod> {
  return joined(parsePodSource('Pod', object), parseWith(podDetailsSchema, object));
}

export function parseController(kind: Exclude<WorkloadKind, 'Pod'>, object: unknown): Parsed<Controller> {
  return joined(parsePodSource(kind, object), parseWith(controllerDetailsSchema, object));
}

function joined<Details>(source: Parsed<PodSource>, details: Parsed<Details>): Parsed<PodSource & Details> {
  if (!source.ok) return source;
  return details.ok ? { ok: true, value: { ...source.value, ...details.value } } : details;
}
