import * as z from 'zod';
import { DEFAULTED_ANNOTATION, RAISED_IN_PLACE_ANNOTATION, RESIZED_ANNOTATION } from '../kube/identity.js';
import { isRecord } from '../base/json.js';
import { LIMIT_RANGER_ANNOTATION } from '../kube/as-written.js';
import { mayDependOnLimits } from '../kube/memory-config.js';
import { parseQuantity, type Quantity } from '../kube/quantity.js';
import { mayBeResized } from '../kube/resized.js';
import { isWorkloadKind, MIRROR_ANNOTATION, priorityOf } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import { killerFactsOf, type KillerFacts } from '../kube/exposure.js';
import type { Container } from '../kube/pod.js';

const memory = z.object({ memory: z.string().optional() }).optional();
const resources = z.object({ requests: memory, limits: memory });
const containers = z.array(z.object({ name: z.string(), restartPolicy: z.string().optional(), resources }));
const statuses = z.array(z.object({ name: z.string(), resources: resources.optional() })).optional();
const podSchema = z.object({
  metadata: z.object({
    ownerReferences: z.array(z.object({ kind: z.string() })).optional(),
    annotations: z
      .object({
        [MIRROR_ANNOTATION]: z.never().optional(),
        [RAISED_IN_PLACE_ANNOTATION]: z.never().optional(),
        [DEFAULTED_ANNOTATION]: z.string().optional(),
        [RESIZED_ANNOTATION]: z.string().optional(),
        [LIMIT_RANGER_ANNOTATION]: z.string().optional(),
      })
      .optional(),
  }),
  spec: z.object({
    resources: z.never().optional(),
    overhead: z.never().optional(),
    nodeName: z.string().optional(),
    priority: z.number().optional(),
    priorityClassName: z.string().optional(),
    containers,
    initContainers: containers.optional(),
  }),
  status: z
    .object({
      phase: z.enum(['Pending', 'Running']),
      qosClass: z.string().optional(),
      containerStatuses: statuses,
      initContainerStatuses: statuses,
    })
    .optional(),
});

const amountOf = (list: z.infer<typeof memory>): Quantity | undefined =>
  list?.memory === undefined ? 0n : parseQuantity(list.memory);

/**
 * Judges an ordinary running pod in a fraction of the time that the whole pod model takes. Undefined where that is
 * needed: the pod might be a blocker, or is being resized.
 */
export function checkPodFast(
  pod: unknown,
  defaults: readonly Defaults[],
): { facts: KillerFacts; isProbed: boolean } | undefined {
  const parsed = podSchema.safeParse(pod).data;
  if (parsed === undefined) return undefined;
  const { annotations = {}, ownerReferences = [] } = parsed.metadata;
  const all = [...parsed.spec.containers, ...(parsed.spec.initContainers ?? [])];
  if (mayBeResized(annotations) || !all.every(({ resources }) => fits(resources.requests, defaults))) return undefined;
  // The schema has kept only the annotations that tell of a default.
  const takesDefault = Object.keys(annotations).length > 0 || all.some((each) => !each.resources.limits?.memory);
  if (takesDefault && isRecord(pod) && mayDependOnLimits(pod.spec)) return undefined;
  const isProbed = takesDefault && !ownerReferences.some(({ kind }) => isWorkloadKind(kind));
  const facts = plainFacts(parsed);
  return facts && { facts, isProbed };
}

function fits(requests: z.infer<typeof memory>, defaults: readonly Defaults[]): boolean {
  const request = amountOf(requests);
  return request !== undefined && defaults.every(({ limit }) => request <= limit);
}

/** Undefined where they depend on a resize, or on CPU. */
function plainFacts({ spec, status }: z.infer<typeof podSchema>): KillerFacts | undefined {
  const toContainer = ({ name, resources }: z.infer<typeof containers>[number], role: Container['role']): Container => {
    const limit = amountOf(resources.limits) ?? 0n;
    const request = resources.requests?.memory === undefined ? limit : (amountOf(resources.requests) ?? 0n);
    return { name, role, requests: { memory: request }, limits: { memory: limit } };
  };
  const all = [
    ...(spec.initContainers ?? []).map((each) =>
      toContainer(each, each.restartPolicy === 'Always' ? 'sidecar' : 'init'),
    ),
    ...spec.containers.map((each) => toContainer(each, 'app')),
  ];
  const reported = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const isResizing = reported.some(({ name, resources }) => {
    const own = [...spec.containers, ...(spec.initContainers ?? [])].find((each) => each.name === name)?.resources;
    return (
      resources &&
      own &&
      (['requests', 'limits'] as const).some((side) => own[side]?.memory !== resources[side]?.memory)
    );
  });
  const mayBeGuaranteed = all.every(({ requests, limits }) => limits.memory && requests.memory === limits.memory);
  if (isResizing || (mayBeGuaranteed && status?.qosClass === undefined)) return undefined;
  const pod = { containers: all, resources: { requests: {}, limits: {} } };
  return killerFactsOf(
    { node: spec.nodeName || undefined, ...priorityOf(spec) },
    pod,
    status?.qosClass === 'Guaranteed',
  );
}
