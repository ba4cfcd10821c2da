import * as z from 'zod';
import { DEFAULTED_ANNOTATION, RAISED_IN_PLACE_ANNOTATION, RESIZED_ANNOTATION } from '../kube/identity.js';
import { isRecord } from '../base/json.js';
import { LIMIT_RANGER_ANNOTATION } from '../kube/as-written.js';
import { mayDependOnLimits } from '../kube/memory-config.js';
import { quantitySchema } from '../kube/objects.js';
import { mayBeResized } from '../kube/resized.js';
import { isWorkloadKind, MIRROR_ANNOTATION, priorityOf } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import { killerFactsOf, type KillerFacts } from '../kube/exposure.js';
import type { Container } from '../kube/pod.js';

const memory = z.object({ memory: quantitySchema.optional() }).optional();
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

type FastPod = z.infer<typeof podSchema>;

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
  const all = containersOf(parsed.spec);
  const fits = ({ requests }: Container): boolean => defaults.every(({ limit }) => (requests.memory ?? 0n) <= limit);
  if (mayBeResized(annotations) || isResizing(parsed) || !all.every(fits)) return undefined;
  // The schema has kept only the annotations that tell of a default.
  const takesDefault = Object.keys(annotations).length > 0 || all.some(({ limits }) => limits.memory === undefined);
  if (takesDefault && isRecord(pod) && mayDependOnLimits(pod.spec)) return undefined;
  const isProbed = takesDefault && !ownerReferences.some(({ kind }) => isWorkloadKind(kind));
  const facts = factsOf(parsed, all);
  return facts && { facts, isProbed };
}

/** Undefined where it may be Guaranteed and its status does not say, since CPU is not read here. */
function factsOf({ spec, status }: FastPod, all: readonly Container[]): KillerFacts | undefined {
  const mayBeGuaranteed = all.every(({ requests, limits }) => limits.memory && requests.memory === limits.memory);
  if (mayBeGuaranteed && status?.qosClass === undefined) return undefined;
  const pod = { containers: all, resources: { requests: {}, limits: {} } };
  return killerFactsOf(
    { node: spec.nodeName || undefined, ...priorityOf(spec) },
    pod,
    status?.qosClass === 'Guaranteed',
  );
}

function containersOf({ initContainers = [], containers: apps }: FastPod['spec']): Container[] {
  const toContainer = ({ name, resources }: (typeof apps)[number], role: Container['role']): Container => {
    const { limits = {}, requests } = resources;
    return { name, role, limits, requests: { memory: requests?.memory ?? limits.memory ?? 0n } };
  };
  return [
    ...initContainers.map((each) => toContainer(each, each.restartPolicy === 'Always' ? 'sidecar' : 'init')),
    ...apps.map((each) => toContainer(each, 'app')),
  ];
}

function isResizing({ spec, status }: FastPod): boolean {
  const all = [...spec.containers, ...(spec.initContainers ?? [])];
  return [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])].some(
    ({ name, resources }) => {
      const own = resources && all.find((each) => each.name === name)?.resources;
      return (
        own && (own.requests?.memory !== resources.requests?.memory || own.limits?.memory !== resources.limits?.memory)
      );
    },
  );
}
