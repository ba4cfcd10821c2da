import { ApiError, isDenial, isKeptOut } from '../../shared/cluster/api-error.js';
import type { Cluster, KubeObject } from '../../shared/cluster/cluster.js';
import type { PodActions } from '../../shared/cluster/pod-actions.js';
import { parseObject } from '../../shared/cluster/read.js';
import { hasMemoryMax } from '../../shared/core/kube/cgroup.js';
import { type Kind, knownKind } from '../../shared/core/kube/kinds.js';
import { podResourcesSchema } from '../../shared/core/kube/pod.js';
import { isWorkloadKind, parseWorkload } from '../../shared/core/kube/workload.js';
import type { DryRunResult } from '../../shared/core/rollout/input.js';
import { changesOnlyMemory, resizePatch } from '../../shared/core/rollout/resize.js';
import type { ActionStep } from '../../shared/core/rollout/step.js';
import { templateSchemaOf } from '../../shared/core/kube/pod-template.js';
import { successorManifest } from '../../shared/core/rollout/successor.js';
import { hasRequests } from '../../shared/core/rollout/raises.js';

export interface Clients {
  readonly cluster: Cluster;
  readonly actions: PodActions;
}

/** A server without `pods/resize` answers 404. */
const REFUSALS = [400, 404, 405, 422];

/** Asks the API server, in a dry run, whether a step would end in a covered pod. */
export async function tryStep(clients: Clients, step: ActionStep): Promise<DryRunResult> {
  try {
    const isResize = step.action === 'resize';
    const parsed = parseWorkload('Pod', await (isResize ? tryResize : trySuccessor)(clients, step));
    if (!parsed.ok || !hasMemoryMax(parsed.value.stored)) return { result: 'uncovered' };
    if (!hasRequests(parsed.value.stored, step.raises))
      return step.reason === 'BelowRequest' || isResize
        ? { result: 'uncovered' }
        : { result: 'covered', lacksRaises: true };
    return isResize && !changesOnlyMemory(step.pod.stored, parsed.value.stored)
      ? { result: 'refused', why: 'it would change more than memory' }
      : { result: 'covered' };
  } catch (error) {
    if (error instanceof ApiError && (REFUSALS.includes(error.code) || isKeptOut(error)))
      return { result: 'refused', why: error.detail };
    throw error;
  }
}

/** An evicted pod comes back from its ReplicaSet's template, which a paused Deployment's may be ahead of. */
export function templateHolder({ action, pod, workload }: ActionStep): { kind: Kind; name: string } {
  if (action === 'restart') return { kind: 'Deployment', name: workload.name };
  const kind = knownKind(pod.controller?.kind, pod.controller?.apiVersion);
  return pod.controller && kind && isWorkloadKind(kind)
    ? { kind, name: pod.controller.name }
    : { kind: 'Pod', name: pod.name };
}

/** Few policies look at `pods/resize`. One that forbids the limit would then deny every later update of the pod. */
async function tryResize(clients: Clients, step: ActionStep): Promise<KubeObject> {
  const successor = await trySuccessor(clients, step).catch((error: unknown) => {
    // A denial may well be about the limit, whatever its words.
    if (!(error instanceof ApiError) || isDenial(error) || step.isPerPod) throw error;
  });
  // In a held namespace a pod gets nothing in place that admit would not give its successor.
  if (successor && step.isPerPod && !hasMemoryMax(parseObject('Pod', podResourcesSchema, successor))) return successor;
  return clients.actions.resize(step.pod, resizePatch(step), { dryRun: true });
}

async function trySuccessor({ cluster, actions }: Clients, step: ActionStep): Promise<KubeObject> {
  const { namespace } = step.pod;
  const { kind, name } = templateHolder(step);
  const holder = await cluster.get(kind, { namespace, name });
  if (holder === undefined) throw new ApiError({ verb: 'get', kind, namespace, name }, 404, `${kind} ${name} is gone`);
  const successor = successorManifest(step.pod, parseObject(kind, templateSchemaOf(kind), holder));
  return actions.tryCreate(namespace, successor, step.pod.controller?.kind);
}
