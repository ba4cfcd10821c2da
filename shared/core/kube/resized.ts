// A kubelet before 1.37 writes a resized pod's memory.max only if a container runs at that moment. Otherwise it reports the
// new limit all the same, and the pod's cgroup stays without one through every later restart.
import * as z from 'zod';
import { DEFAULTED_ANNOTATION, FIELD_MANAGER, RESIZED_ANNOTATION } from './identity.js';
import { defaultedContainers } from './as-written.js';
import { listOf, optional, stringMapSchema, timeSchema } from './objects.js';
import { type ContainerRuns, containerRunsSchema, statusLists } from './pod-fields.js';

/** How long a container must have outlived the request for its kubelet to have acted on it. */
const KUBELET_MS = 10_000;

const podSchema = z.object({
  metadata: z.object({
    annotations: stringMapSchema,
    generation: optional(z.number()),
    managedFields: listOf(
      z.object({ manager: optional(z.string()), subresource: optional(z.string()), time: timeSchema }),
    ),
  }),
  status: z.object(statusLists(containerRunsSchema)),
});

/** The cheap half of the question. admit writes the same annotation as a rollout. */
export function mayBeResized(annotations: object): boolean {
  return DEFAULTED_ANNOTATION in annotations && !(RESIZED_ANNOTATION in annotations);
}

/** Whether a rollout resized this pod, and nothing shows that a resized container was running then. */
export function isResizeUnconfirmed(pod: unknown): boolean {
  const { metadata, status } = podSchema.safeParse(pod).data ?? {};
  if (metadata === undefined || status === undefined) return false;
  // A rollout annotates a pod just before it resizes it. kubectl leaves this record out of a dump.
  const record = metadata.managedFields.find(({ manager, subresource }) => manager === FIELD_MANAGER && !subresource);
  if (record === undefined && (metadata.managedFields.length > 0 || (metadata.generation ?? 1) <= 1)) return false;
  const resized = defaultedContainers(metadata.annotations);
  return ![...status.initContainerStatuses, ...status.containerStatuses].some(
    (container) => resized.includes(container.name) && ranAt(record?.time ?? NaN, container),
  );
}

/** `moment` is NaN where it is not known. Times count whole seconds. */
function ranAt(moment: number, { restartCount = 0, state, lastState }: ContainerRuns): boolean {
  const since = state?.running && (state.running.startedAt ?? NaN);
  if (since !== undefined && (restartCount === 0 ? !(since > moment) : since < moment)) return true;
  return [state, lastState].some((each) => {
    const { startedAt = NaN, finishedAt = NaN } = each?.terminated ?? {};
    return startedAt < moment && finishedAt >= moment + KUBELET_MS;
  });
}
