import * as z from 'zod';
import { DEFAULTED_ANNOTATION, RESIZED_ANNOTATION } from '../kube/identity.js';
import { isRecord } from '../base/json.js';
import { LIMIT_RANGER_ANNOTATION } from '../kube/as-written.js';
import { mayDependOnLimits } from '../kube/memory-config.js';
import { parseQuantity, type Quantity } from '../kube/quantity.js';
import { mayBeResized } from '../kube/resized.js';
import { isWorkloadKind, MIRROR_ANNOTATION } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';

const memory = z.object({ memory: z.string().optional() }).optional();
const containers = z.array(z.object({ name: z.string(), resources: z.object({ requests: memory, limits: memory }) }));
const statuses = z.array(z.object({ name: z.string(), resources: z.object({ limits: memory }).optional() })).optional();
const podSchema = z.object({
  metadata: z.object({
    ownerReferences: z.array(z.object({ kind: z.string() })).optional(),
    annotations: z
      .object({
        [MIRROR_ANNOTATION]: z.never().optional(),
        [DEFAULTED_ANNOTATION]: z.string().optional(),
        [RESIZED_ANNOTATION]: z.string().optional(),
        [LIMIT_RANGER_ANNOTATION]: z.string().optional(),
      })
      .optional(),
  }),
  spec: z.object({ resources: z.never().optional(), containers, initContainers: containers.optional() }),
  status: z
    .object({ phase: z.enum(['Pending', 'Running']), containerStatuses: statuses, initContainerStatuses: statuses })
    .optional(),
});

const amountOf = (list: z.infer<typeof memory>): Quantity | undefined =>
  list?.memory === undefined ? 0n : parseQuantity(list.memory);

/**
 * Judges an ordinary running pod in a fraction of the time that the whole pod model takes. Undefined where that is
 * needed: the pod might be a blocker, or its cover depends on its init containers or on a resize.
 */
export function checkPodFast(
  pod: unknown,
  defaults: readonly Defaults[],
): { isCovered: boolean; isProbed: boolean } | undefined {
  const parsed = podSchema.safeParse(pod).data;
  if (parsed === undefined) return undefined;
  const { annotations = {}, ownerReferences = [] } = parsed.metadata;
  const all = [...parsed.spec.containers, ...(parsed.spec.initContainers ?? [])];
  if (mayBeResized(annotations) || !all.every(({ resources }) => fits(resources.requests, defaults))) return undefined;
  // The schema has kept only the annotations that tell of a default.
  const takesDefault = Object.keys(annotations).length > 0 || all.some((each) => !each.resources.limits?.memory);
  if (takesDefault && isRecord(pod) && mayDependOnLimits(pod.spec)) return undefined;
  const isProbed = takesDefault && !ownerReferences.some(({ kind }) => isWorkloadKind(kind));
  const isCovered = plainCover(parsed);
  return isCovered === undefined ? undefined : { isCovered, isProbed };
}

function fits(requests: z.infer<typeof memory>, defaults: readonly Defaults[]): boolean {
  const request = amountOf(requests);
  return request !== undefined && defaults.every(({ limit }) => request <= limit);
}

/** Undefined where it depends on the pod's init containers, or on a resize. */
function plainCover({ spec, status }: z.infer<typeof podSchema>): boolean | undefined {
  const all = [...spec.containers, ...(spec.initContainers ?? [])];
  const unlimited = all.filter(({ resources }) => !amountOf(resources.limits));
  const reported = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const isResizing = reported.some(
    ({ name, resources }) => resources && !amountOf(resources.limits) && !unlimited.some((each) => each.name === name),
  );
  if (isResizing) return undefined;
  if (unlimited.length === 0) return true;
  return unlimited.some((each) => spec.containers.includes(each)) ? false : undefined;
}
