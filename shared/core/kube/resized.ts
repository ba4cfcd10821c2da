// A kubelet before 1.37 writes a resized pod's memory.max only if a container runs at that moment. Otherwise it reports the
// new limit all the same, and the pod's cgroup stays without one through every later restart.
import * as z from 'zod';
import { DEFAULTED_ANNOTATION, FIELD_MANAGER, RESIZED_ANNOTATION } from './identity.js';
import { defaultedContainers } from './as-written.js';
import { listOf, optional, stringMapSchema } from './objects.js';

/** How long a container must have outlived the request for its kubelet to have acted on it. */
const KUBELET_MS = 10_000;

const time = optional(z.string()).transform((text) => Date.parse(text ?? ''));
const stateSchema = optional(
  z.object({
    running: optional(z.object({ startedAt: time })),
    terminated: optional(z.object({ startedAt: time, finishedAt: time })),
  }),
);
const statusSchema = z.object({
  name: z.string(),
  restartCount: optional(z.number()),
  state: stateSchema,
  lastState: stateSchema,
});
const podSchema = z.object({
  metadata: z.object({
    annotations: stringMapSchema,
    generation: optional(z.number()),
    managedFields: listOf(z.object({ manager: optional(z.string()), subresource: optional(z.string()), time })),
  }),
  status: z.object({ initContainerStatuses: listOf(statusSchema), containerStatuses: listOf(statusSchema) }),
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
function ranAt(moment: number, { restartCount = 0, state, lastState }: z.infer<typeof statusSchema>): boolean {
  const since = state?.running?.startedAt;
  if (since !== undefined && (restartCount === 0 ? !(since > moment) : since < moment)) return true;
  return [state?.terminated, lastState?.terminated].some(
    (run) => run !== undefined && run.startedAt < moment && run.finishedAt >= moment + KUBELET_MS,
  );
}
