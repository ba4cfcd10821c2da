// What kills leave in the API. Times are milliseconds since the epoch, by the kubelet's clock.
import * as z from 'zod';
import { isRecord } from '../base/json.js';
import { metadataSchema, optional } from '../kube/objects.js';
import { MIRROR_ANNOTATION } from '../kube/workload.js';
import { eventSchema, type KubeEvent } from '../kube/event.js';
import {
  containerFields,
  containerLists,
  containerRunsSchema,
  specFields,
  statusFields,
  statusLists,
} from '../kube/pod-fields.js';

const SIGKILL_EXIT = 137;
/** A container that ends with one of these was asked to, or was done. */
const ORDERLY_EXITS = [0, 143];
/** What runc and crun say when the kernel kills a container before its program has begun. */
const OOM_AT_START = /\bOOM\b|memory limit (could be )?too low/;
const DEFAULT_GRACE_SECONDS = 30;
/** A pod that the kubelet turns away under pressure is `Evicted` too, in other words, but it never ran. */
const LOW_ON_MEMORY = 'low on resource: memory';

/** A container that the kernel killed, or that died of a SIGKILL from somewhere. */
export interface Termination {
  readonly container: string;
  /** The runtime's, which ends the name of its cgroup. */
  readonly id?: string | undefined;
  readonly isOomKilled: boolean;
  /** Set where the kernel killed only a child, at any time in the container's life. */
  readonly livedOn?: boolean;
  /** When the container ended. */
  readonly time: number | undefined;
  readonly startedAt: number | undefined;
  readonly restarts: number;
}

export interface PodTrace {
  readonly namespace: string;
  readonly name: string;
  /** A static pod's cgroup is named for this, and not for the UID of its mirror. */
  readonly staticUid: string | undefined;
  readonly terminations: readonly Termination[];
  readonly eviction: { readonly time: number | undefined; readonly message: string } | undefined;
  /** When each container that is running now was started. */
  readonly runningSince: readonly number[];
  readonly graceSeconds: number;
  readonly hasProbe: boolean;
}

function isOomKill({ reason, message }: { readonly reason?: unknown; readonly message?: unknown }): boolean {
  return (
    reason === 'OOMKilled' || (reason === 'StartError' && typeof message === 'string' && OOM_AT_START.test(message))
  );
}

const idIn = (containerId = ''): string | undefined => containerId.split('://')[1];

export const podTraceSchema: z.ZodType<PodTrace> = z
  .object({
    metadata: metadataSchema
      .pick({ name: true, deletionTimestamp: true, annotations: true })
      .extend({ namespace: z.string() }),
    spec: specFields
      .pick({ terminationGracePeriodSeconds: true })
      .extend(containerLists(containerFields.pick({ livenessProbe: true, startupProbe: true }))),
    status: optional(statusFields.extend(statusLists(containerRunsSchema))),
  })
  .transform(({ metadata, spec, status }) => {
    const statuses = status ? [...status.initContainerStatuses, ...status.containerStatuses] : [];
    const disruption = status?.conditions.find((each) => each.type === 'DisruptionTarget' && each.status === 'True');
    // The kubelet itself sends a SIGKILL to end a pod that is deleted, evicted, preempted or past its deadline.
    const isStopped = Boolean(metadata.deletionTimestamp || status?.reason || disruption);
    // And to end a sidecar that outlives the main containers.
    const doneAt = Math.max(
      ...(status?.containerStatuses ?? []).map(({ state }) => state?.terminated?.finishedAt ?? Infinity),
    );
    const wasEnded = (time = -Infinity): boolean => isStopped || (Number.isFinite(doneAt) && time > doneAt);
    const terminations = statuses.flatMap(({ name, restartCount, state, lastState }) =>
      [lastState, state].flatMap((each) => {
        if (each?.terminated === undefined) return [];
        const { exitCode = -1, reason, startedAt, finishedAt, containerID } = each.terminated;
        const isOomKilled = isOomKill(each.terminated);
        const isUnexplained =
          exitCode === SIGKILL_EXIT && reason === 'Error' && !(wasEnded(finishedAt) && each === state);
        // The kubelet may show one termination in both places.
        const isRepeated =
          each === lastState && finishedAt !== undefined && finishedAt === state?.terminated?.finishedAt;
        if (isRepeated || (!isOomKilled && !isUnexplained)) return [];
        return {
          container: name,
          id: idIn(containerID),
          isOomKilled,
          livedOn: ORDERLY_EXITS.includes(exitCode),
          time: finishedAt,
          startedAt,
          restarts: restartCount ?? 0,
        };
      }),
    );
    const endedAt = statuses.map(({ state }) => state?.terminated?.finishedAt).findLast(Boolean);
    return {
      namespace: metadata.namespace,
      name: metadata.name,
      staticUid: metadata.annotations[MIRROR_ANNOTATION],
      terminations,
      eviction:
        status?.reason === 'Evicted' && status.message?.includes(LOW_ON_MEMORY)
          ? { time: disruption?.lastTransitionTime ?? endedAt, message: status.message }
          : undefined,
      runningSince: statuses.flatMap(({ state }) => state?.running?.startedAt ?? []),
      graceSeconds: spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS,
      hasProbe: [...spec.initContainers, ...spec.containers].some((each) => each.livenessProbe || each.startupProbe),
    };
  });

/** A quick check that spares most pods of a large cluster a second parse. */
export function mayHaveTrace({ metadata, status }: Readonly<Record<string, unknown>>): boolean {
  if (isRecord(metadata) && isRecord(metadata.annotations) && MIRROR_ANNOTATION in metadata.annotations) return true;
  if (!isRecord(status)) return false;
  const hasEnded = (state: unknown): boolean =>
    isRecord(state) &&
    isRecord(state.terminated) &&
    (state.terminated.exitCode === SIGKILL_EXIT || isOomKill(state.terminated));
  const statuses = [status.initContainerStatuses, status.containerStatuses].flat().filter(isRecord);
  return status.reason === 'Evicted' || statuses.some(({ state, lastState }) => hasEnded(state) || hasEnded(lastState));
}

export interface EventTrace {
  /**
   * `system-oom` is a kill by the kernel where the whole node ran out, and `cgroup-oom` one where some cgroup did. `restart`
   * is the kubelet's own reason to kill a container. Any `other` Event can still put a name to a UID.
   */
  readonly meaning: 'eviction' | 'system-oom' | 'cgroup-oom' | 'restart' | 'other';
  /** These three are the pod's, and empty for an Event that names none. */
  readonly namespace: string;
  readonly pod: string;
  readonly uid: string;
  readonly container: string | undefined;
  readonly node: string;
  readonly first: number | undefined;
  readonly last: number | undefined;
  readonly message: string;
}

export const eventTraceSchema: z.ZodType<EventTrace> = eventSchema.transform((event) => {
  const { metadata, about, reason, message, host = '', first, last } = event;
  const meaning = meaningOf(`${about.kind}/${reason}`, message);
  return {
    meaning,
    ...podOf(event),
    node: about.kind === 'Node' ? (about.name ?? '') : host,
    first: first ?? last ?? metadata.creationTimestamp,
    last: last ?? first ?? metadata.creationTimestamp,
    message: meaning === 'other' ? '' : message,
  };
});

/** How the kubelet names a pod in a message. */
const NAMED_POD = /([a-z0-9.-]{1,253})_([a-z0-9-]{1,63})\(([0-9a-f-]{32,36})\)/;

function podOf({ about, metadata, message }: KubeEvent): Pick<EventTrace, 'namespace' | 'pod' | 'uid' | 'container'> {
  if (about.kind !== 'Pod') {
    const [, pod = '', namespace = '', uid = ''] = NAMED_POD.exec(message) ?? [];
    return { namespace, pod, uid, container: undefined };
  }
  const { namespace = metadata.namespace ?? '', name = '', uid = '', fieldPath = '' } = about;
  return { namespace, pod: name, uid, container: /\{(.+)\}$/.exec(fieldPath)?.[1] };
}

function meaningOf(reason: string, message: string): EventTrace['meaning'] {
  if (reason === 'Node/SystemOOM') return 'system-oom';
  // node-problem-detector quotes the kernel's line, and the client may put a prefix before it.
  if (reason === 'Node/OOMKilling') return /(^|: )Out of memory/.test(message) ? 'system-oom' : 'cgroup-oom';
  if (reason === 'Pod/Evicted' && message.includes(LOW_ON_MEMORY)) return 'eviction';
  const isRestart =
    reason === 'Pod/FailedPostStartHook' ||
    (reason === 'Pod/Unhealthy' && /^(Liveness|Startup) probe failed/.test(message)) ||
    (reason === 'Pod/Killing' && message.includes('restart'));
  return isRestart ? 'restart' : 'other';
}
