// What a rollout judges in a pod, beyond the model that it shares with the audit.
import * as z from 'zod';
import { parsePodSource, type PodSource } from '../analysis/pod-source.js';
import { type Parsed, parseWith } from '../base/json.js';
import { defaultedContainers } from '../kube/as-written.js';
import { metadataSchema } from '../kube/objects.js';
import { evictionBanOf, optOutOf } from './opt-out.js';
import { dataVolumes, hostData, servedPath } from './volumes.js';
import {
  containerFields,
  containerLists,
  containerRunsSchema,
  specFields,
  statusFields,
  statusLists,
} from '../kube/pod-fields.js';

/** On a Deployment's template, and so on its pods: when a rollout restarted it. */
export const RESTARTED_ANNOTATION = 'headroom.dev/restarted-at';
/** On a pod whose successor did not come up beside it, so that no later run waits for that again. */
export const RESTART_UNDONE_ANNOTATION = 'headroom.dev/restart-undone';
const MAIN_CONTAINER_ANNOTATION = 'kubectl.kubernetes.io/default-container';

// Of the resources, it only matters here whether they are reported.
const statusSchema = statusFields.extend(
  statusLists(containerRunsSchema.extend({ resources: z.unknown().optional() })),
);

export const podDetailsSchema = z
  .object({
    metadata: metadataSchema.pick({
      labels: true,
      annotations: true,
      creationTimestamp: true,
      deletionTimestamp: true,
    }),
    spec: specFields.pick({ priority: true, hostNetwork: true, volumes: true }).extend(containerLists(containerFields)),
    status: statusSchema.default(statusSchema.parse({})),
  })
  .transform(({ metadata, spec, status }) => {
    const { annotations } = metadata;
    const all = [...spec.initContainers, ...spec.containers];
    const lasting = [...spec.initContainers.filter((each) => each.restartPolicy === 'Always'), ...spec.containers];
    const mounts = lasting.flatMap(({ volumeMounts }) => volumeMounts);
    const condition = (name: string): { reason?: string; message?: string } | undefined =>
      status.conditions.find(({ type, status }) => type === name && status === 'True');
    const main =
      spec.containers.find(({ name }) => name === annotations[MAIN_CONTAINER_ANNOTATION]) ?? spec.containers[0];
    const isTerminating = metadata.deletionTimestamp !== undefined;
    const claims = spec.volumes.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
    const hostNetwork = spec.hostNetwork === true;
    const reported = [...status.initContainerStatuses, ...status.containerStatuses];
    const stopped = lasting
      .map(({ name }) => reported.find((each) => each.name === name))
      .filter((each) => each?.state?.running === undefined);
    return {
      labels: metadata.labels,
      optOut: optOutOf(metadata),
      evictionBan: evictionBanOf(metadata),
      defaulted: defaultedContainers(annotations),
      restartedAt: annotations[RESTARTED_ANNOTATION],
      wasRestartUndone: RESTART_UNDONE_ANNOTATION in annotations,
      priority: spec.priority ?? 0,
      isTerminating,
      isReady: !isTerminating && condition('Ready') !== undefined,
      /** Whether Ready says more of it than that it has started. A sidecar's probe does not. */
      provesReadiness: main?.readinessProbe !== undefined,
      /** When it was created, or is due to be gone. */
      changedAt: Date.parse(metadata.deletionTimestamp ?? metadata.creationTimestamp ?? ''),
      /** Whether it has started, under a kubelet that says what it has applied. */
      reportsResources: status.phase === 'Running' && status.containerStatuses.some(({ resources }) => resources),
      runsAllContainers: stopped.length === 0,
      isCrashLooping: stopped.some((each) => each?.restartCount),
      /** When a container last came back. */
      lastRestart: Math.max(
        0,
        ...reported.map(({ restartCount, state }) => (restartCount && state?.running?.startedAt) || 0),
      ),
      restarts: reported.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0),
      restartCounts: Object.fromEntries(
        reported.flatMap(({ name, restartCount }) => (restartCount ? [[name, restartCount]] : [])),
      ),
      wasOomKilled: reported.some(({ lastState }) => lastState?.terminated?.reason === 'OOMKilled'),
      pendingResize: condition('PodResizePending'),
      isResizing: condition('PodResizeInProgress') !== undefined,
      restartedByResize: all
        .filter(({ resizePolicy }) =>
          resizePolicy.some((each) => each.resourceName === 'memory' && each.restartPolicy === 'RestartContainer'),
        )
        .map(({ name }) => name),
      dataVolumes: dataVolumes(spec.volumes, mounts, annotations),
      hostData: hostData(spec.volumes, mounts),
      servedPath: servedPath(spec.volumes, mounts),
      claims,
      hostNetwork,
      image: spec.containers[0]?.image,
      /** Whether it may hold a port of the host or a volume claim, which a second pod may not get while it runs. */
      isExclusive: hostNetwork || claims.length > 0 || all.some(({ ports }) => ports.some(({ hostPort }) => hostPort)),
    };
  });
export type PodDetails = z.infer<typeof podDetailsSchema>;
export type RolloutPod = PodSource & PodDetails;

export function parseRolloutPod(object: unknown): Parsed<RolloutPod> {
  return joined(parsePodSource('Pod', object), parseWith(podDetailsSchema, object));
}

export function joined<Details>(source: Parsed<PodSource>, details: Parsed<Details>): Parsed<PodSource & Details> {
  if (!source.ok) return source;
  return details.ok ? { ok: true, value: { ...source.value, ...details.value } } : details;
}
