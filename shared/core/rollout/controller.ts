// What a rollout judges in a pod's controller, beyond the model that it shares with the audit.
import * as z from 'zod';
import { parsePodSource, type PodSource } from '../analysis/pod-source.js';
import { type Parsed, parseWith } from '../base/json.js';
import { controllerSchemas, type ControllerSpec, type ControllerStatus } from '../kube/controller.js';
import { listOf, metadataSchema, stringMapSchema } from '../kube/objects.js';
import { selectorObjectSchema } from '../kube/selector.js';
import type { WorkloadKind } from '../kube/workload.js';
import { evictionBanOf, optOutOf } from './opt-out.js';
import { joined, RESTARTED_ANNOTATION } from './pod.js';

const antiAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: listOf(
    z.object({ labelSelector: z.optional(selectorObjectSchema), topologyKey: z.string() }),
  ),
});
const template = z.object({
  metadata: z.optional(z.object({ annotations: stringMapSchema })),
  spec: z.object({ affinity: z.optional(z.object({ podAntiAffinity: z.optional(antiAffinity) })) }),
});

/** Of one replica. Kubernetes rounds a surge up and what may be unavailable down. */
function ofOne(value: number | string, round: (share: number) => number): number {
  return typeof value === 'number' ? value : round(parseInt(value) / 100);
}

/** Whether a Deployment's lone pod would be kept until its successor is Ready. */
function surges({ paused, strategy }: ControllerSpec): boolean {
  const { maxSurge = '25%', maxUnavailable = '25%' } = strategy?.rollingUpdate ?? {};
  return (
    !paused &&
    strategy?.type !== 'Recreate' &&
    ofOne(maxSurge, Math.ceil) > 0 &&
    ofOne(maxUnavailable, Math.floor) === 0
  );
}

/** Whether a DaemonSet's own upgrade never leaves a node without its pod. */
function keepsEachNodeServed({ updateStrategy }: ControllerSpec): boolean {
  return ofOne(updateStrategy?.rollingUpdate?.maxUnavailable ?? 1, Math.ceil) === 0;
}

/** Whether a Deployment's old ReplicaSet, or a StatefulSet's partition, still makes pods of an earlier template. */
function keepsOldTemplate({ strategy, updateStrategy }: ControllerSpec, status: ControllerStatus | undefined): boolean {
  const { replicas = 0, updatedReplicas = 0, currentRevision, updateRevision } = status ?? {};
  if (strategy) return updatedReplicas < replicas;
  return Boolean(updateStrategy?.rollingUpdate?.partition) && currentRevision !== updateRevision;
}

export const detailsSchemaOf = controllerSchemas(
  { metadata: metadataSchema, template },
  ({ metadata, spec, status }) => ({
    resourceVersion: metadata.resourceVersion,
    optOut: optOutOf(metadata),
    evictionBan: evictionBanOf(metadata),
    restartedAt: spec.template.metadata?.annotations[RESTARTED_ANNOTATION],
    antiAffinity: spec.template.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [],
    /** Some operators do not mark themselves as the controller. */
    owners: metadata.ownerReferences,
    updatesOnDelete: spec.updateStrategy?.type === 'OnDelete',
    keepsEachNodeServed: keepsEachNodeServed(spec),
    keepsOldTemplate: keepsOldTemplate(spec, status),
    /** The first ordinal of a StatefulSet that starts a pod only once all before it are Ready. */
    startsInOrderFrom: spec.podManagementPolicy === 'OrderedReady' ? (spec.ordinals?.start ?? 0) : undefined,
    replicas: spec.replicas ?? status?.desiredNumberScheduled,
    minReadySeconds: spec.minReadySeconds ?? 0,
    surges: surges(spec),
  }),
);
export type ControllerDetails = z.infer<ReturnType<typeof detailsSchemaOf>>;
export type Controller = PodSource & ControllerDetails;

export function parseController(kind: Exclude<WorkloadKind, 'Pod'>, object: unknown): Parsed<Controller> {
  return joined(parsePodSource(kind, object), parseWith(detailsSchemaOf(kind), object));
}
