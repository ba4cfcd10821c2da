import * as z from 'zod';
import { isRecord } from '../json.js';
import { infoOf } from '../kube/kinds.js';
import { listOf, optional } from '../kube/objects.js';
import { podTemplateSchema } from '../kube/pod-template.js';
import { isLimitFree, type PodSpec, withMemoryDefaults } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import { isWorkloadKind, mayCreatePods, parseWorkload, type Workload, type WorkloadKind } from '../kube/workload.js';
import type { Defaults } from '../settings.js';

/** A workload's pod as it would be created, with the default written in and without. */
export interface ProbePods {
  readonly workload: Workload;
  readonly withDefault: object;
  readonly without: object;
}

const containers = listOf(z.looseObject({ name: z.string(), resources: optional(z.looseObject({})) }));
const containersSchema = z.object({ containers, initContainers: containers });

/** Undefined where the default changes nothing, or where a template in sight speaks for the pod. */
export function probePodsOf(
  kind: WorkloadKind,
  object: Readonly<Record<string, unknown>>,
  defaults: Defaults,
): ProbePods | undefined {
  const parsed = parseWorkload(kind, object);
  if (!parsed.ok) return undefined;
  const workload = parsed.value;
  const hasTemplate = kind === 'Pod' && (workload.isMirror || isWorkloadKind(workload.controller?.kind ?? ''));
  if (hasTemplate || !mayCreatePods(workload) || !workload.pod.containers.some(isLimitFree)) return undefined;

  const holder = isRecord(object.spec) && isRecord(object.spec.jobTemplate) ? object.spec.jobTemplate : object;
  const template = podTemplateSchema.safeParse(holder).data;
  const written = containersSchema.safeParse(template?.spec).data;
  if (template === undefined || written === undefined) return undefined;
  const manifest = (pod: PodSpec): object => {
    const sized = (list: z.infer<typeof containers>): object[] =>
      list.map((container) => {
        const { requests = {}, limits = {} } = pod.containers.find(({ name }) => name === container.name) ?? {};
        return {
          ...container,
          resources: { ...container.resources, requests: spelled(requests), limits: spelled(limits) },
        };
      });
    return {
      metadata: { ...template.metadata, generateName: 'headroom-probe-', ownerReferences: ownersOfPod(kind, workload) },
      spec: {
        ...template.spec,
        containers: sized(written.containers),
        initContainers: sized(written.initContainers),
        ephemeralContainers: undefined,
      },
    };
  };
  return {
    workload,
    withDefault: manifest(withMemoryDefaults(workload.pod, defaults)),
    without: manifest(workload.pod),
  };
}

/** Policies often tell pods apart by the kind of their controller, or refuse those with none. */
function ownersOfPod(kind: WorkloadKind, { name, uid, controller }: Workload): object[] {
  if (kind === 'Pod') return controller ? [controller] : [];
  const maker = kind === 'Deployment' ? 'ReplicaSet' : kind === 'CronJob' ? 'Job' : kind;
  return [{ apiVersion: infoOf(maker).apiVersion, kind: maker, name, uid, controller: true }];
}

function spelled(list: PodSpec['resources']['limits']): Record<string, string> {
  return Object.fromEntries(Object.entries(list).map(([name, amount]) => [name, formatQuantity(amount)]));
}
