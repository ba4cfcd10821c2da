import * as z from 'zod';
import { PROBE_ANNOTATION, PROBE_WITH_RAISES } from '../kube/identity.js';
import { beforeRaises, VPA_ANNOTATION } from '../kube/as-written.js';
import { infoOf } from '../kube/kinds.js';
import { controllerOf, listOf, metadataSchema, optional } from '../kube/objects.js';
import { isSame, type LocalObjectRef } from '../kube/owners.js';
import { containerFields, containerLists } from '../kube/pod-fields.js';
import { templateSchemaOf } from '../kube/pod-template.js';
import { type Container, isLimitFree, type PodSpec } from '../kube/pod.js';
import { formatQuantity, max, Mi, type Quantity } from '../kube/quantity.js';
import { isWorkloadKind, mayCreatePods, parseWorkload, type Workload, type WorkloadKind } from '../kube/workload.js';
import type { Defaults } from '../kube/defaults.js';
import type { RequestEntry } from '../settings/values.js';

/** A workload's pod as it would be created, with different memory settings. */
export interface ProbePods {
  readonly subject: LocalObjectRef & Partial<Workload>;
  readonly written: PodSpec;
  /** admit raises its requests, as it would the real pod's. */
  readonly withDefault: object;
  readonly without: object;
  /** LimitRanger leaves a zero alone, and most policies read it as they do an absent value. */
  readonly withZero: object;
  /** With a small limit that equals its request, which nearly every policy on memory allows. */
  readonly withSmall: object;
}

const SMALL = 256n * Mi;

const containers = listOf(z.looseObject({ name: z.string(), resources: optional(z.looseObject({})) }));
const containersSchema = z.object({ containers, initContainers: containers });

/** False where Headroom changes nothing, or where a template in sight speaks for the pod. */
export function isProbed(workload: Workload, entries: readonly RequestEntry[]): boolean {
  const { kind, isMirror, controller, pod } = workload;
  const hasTemplate = kind === 'Pod' && (isMirror === true || isWorkloadKind(controller?.kind ?? ''));
  return !hasTemplate && mayCreatePods(workload) && (hasEntry(workload, entries) || pod.containers.some(isLimitFree));
}

function hasEntry(workload: Workload, entries: readonly RequestEntry[]): boolean {
  return entries.some((each) => isSame(each, workload) || (workload.controller && isSame(each, workload.controller)));
}

export function probePodsOf(
  kind: WorkloadKind,
  object: Readonly<Record<string, unknown>>,
  defaults: Defaults,
  entries: readonly RequestEntry[] = [],
): ProbePods | undefined {
  const parsed = parseWorkload(kind, object);
  if (!parsed.ok || !isProbed(parsed.value, entries)) return undefined;
  const workload = parsed.value;

  const template = templateSchemaOf(kind).safeParse(object).data;
  const written = containersSchema.safeParse(template?.spec).data;
  if (template === undefined || written === undefined) return undefined;
  // A running pod stands in for its successor, which starts again from the requests that its operator writes.
  const pod = beforeRaises(workload.pod, template.metadata?.annotations ?? {});
  const manifest = (
    memoryOf: (request: Quantity | undefined) => [request: Quantity, limit: Quantity] | [],
    mark = 'true',
  ): object => {
    const sized = (list: z.infer<typeof containers>): object[] =>
      list.map((container) => {
        const own = pod.containers.find(({ name }) => name === container.name);
        const [request, limit] = own && isLimitFree(own) ? memoryOf(own.requests.memory) : [];
        const resources = { requests: spelled(own?.requests, request), limits: spelled(own?.limits, limit) };
        return { ...container, resources: { ...container.resources, ...resources } };
      });
    const annotations = { ...template.metadata?.annotations, [PROBE_ANNOTATION]: mark };
    return {
      metadata: {
        ...template.metadata,
        annotations,
        name: 'headroom-probe',
        ownerReferences: ownersOfPod(kind, workload),
      },
      spec: {
        ...template.spec,
        containers: sized(written.containers),
        initContainers: sized(written.initContainers),
        ephemeralContainers: undefined,
      },
    };
  };
  return {
    subject: workload,
    written: pod,
    // admit lifts the limit to a larger request.
    withDefault: manifest(
      (request) => [request ?? defaults.request, max(defaults.limit, request)],
      hasEntry(workload, entries) ? PROBE_WITH_RAISES : undefined,
    ),
    without: manifest(() => []),
    withZero: manifest(() => [0n, 0n]),
    withSmall: manifest(() => [SMALL, SMALL]),
  };
}

/** Stands for the pods that nothing in sight predicts. It meets the restricted Pod Security Standard. */
export function samplePods(namespace: string, defaults: Defaults, image = 'headroom-probe:1'): ProbePods | undefined {
  const securityContext = {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const spec = { containers: [{ name: 'sample', image, securityContext }] };
  const pods = probePodsOf('Pod', { metadata: { name: 'sample' }, spec }, defaults);
  return pods && { ...pods, subject: { kind: 'Namespace', name: namespace } };
}

const podSchema = z.object({
  metadata: metadataSchema.pick({ labels: true, annotations: true, ownerReferences: true }),
  spec: z.object(containerLists(containerFields.pick({ image: true }))),
});

export function imageOf(pod: unknown): string | undefined {
  return podSchema.safeParse(pod).data?.spec.containers[0]?.image;
}

/** The same for pods that a policy would most likely treat alike: those of one controller, or of one image and labels. */
export function likenessOf(pod: unknown): string {
  const { metadata } = podSchema.safeParse(pod).data ?? {};
  const controller = metadata && controllerOf(metadata);
  return JSON.stringify(controller ? [controller.kind, controller.name] : [imageOf(pod), metadata?.labels]);
}

/** What someone else's admission filled in, by the server's answer to `without`. Undefined where nothing did. */
export function mutationIn(answer: unknown, { subject, written }: ProbePods, defaults: Defaults): string | undefined {
  const [parsed, annotated] = [parseWorkload('Pod', answer), podSchema.safeParse(answer).data];
  // A VPA sizes its own target whether or not there is a default, and is judged apart.
  if (!parsed.ok || annotated === undefined || VPA_ANNOTATION in annotated.metadata.annotations) return undefined;
  const gainOf = ({ name, requests }: Container): string[] => {
    // This is without what a LimitRange owns up to. Ours may also act for a while after it is deleted.
    const { limits: limit, requests: request } = parsed.value.pod.containers.find((each) => each.name === name) ?? {};
    if (limit?.memory === defaults.limit) return [];
    if (limit?.memory !== undefined) return [`a limit of ${formatQuantity(limit.memory)}`];
    const added = requests.memory === undefined ? request?.memory : undefined;
    return added === undefined ? [] : [`a request of ${formatQuantity(added)}`];
  };
  const [gain] = written.containers.filter(isLimitFree).flatMap(gainOf);
  return gain && `a pod of ${subject.kind} ${subject.name} gets ${gain}`;
}

/** Policies often tell pods apart by the kind of their controller, or refuse those with none. */
function ownersOfPod(kind: WorkloadKind, { name, uid, controller }: Workload): object[] {
  if (kind === 'Pod') return controller ? [controller] : [];
  const maker = kind === 'Deployment' ? 'ReplicaSet' : kind === 'CronJob' ? 'Job' : kind;
  // admit finds a Deployment or a CronJob by taking the suffix off this name.
  const owner = maker === kind ? name : `${name}-probe`;
  return [{ apiVersion: infoOf(maker).apiVersion, kind: maker, name: owner, uid, controller: true }];
}

function spelled(list: PodSpec['resources']['limits'] = {}, memory?: Quantity): Record<string, string> {
  const entries = Object.entries(memory === undefined ? list : { ...list, memory });
  return Object.fromEntries(entries.map(([name, amount]) => [name, formatQuantity(amount)]));
}
