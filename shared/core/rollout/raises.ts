// What the setting `requests` means for one running pod.
import { raisesIn } from '../protect/requests.js';
import { isCovered } from '../kube/coverage.js';
import type { Defaults } from '../kube/defaults.js';
import { memoryRequestOf, type PodSpec, type Requests, withMemoryDefaults, withRequests } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import { oomHandlerOf } from '../kube/talos.js';
import { runningSpec } from '../kube/workload.js';
import type { Candidate } from './candidates.js';
import type { RolloutPod } from './pod.js';
import { type ActionStep, including, type Skip, skip } from './step.js';

const NONE: Requests = new Map();

const allocatedSpec = (pod: RolloutPod): PodSpec => withRequests(runningSpec(pod), pod.allocated);

function raisesOf(spec: PodSpec, wanted: Requests, pod: RolloutPod, defaults: Defaults): Requests {
  return wanted.size === 0 || pod.isMirror
    ? NONE
    : raisesIn(withMemoryDefaults(spec, defaults), wanted, defaults.limit);
}

export function raisesInPlace(candidate: Candidate, defaults: Defaults): Requests {
  return raisesOf(allocatedSpec(candidate.pod), candidate.wanted, candidate.pod, defaults);
}

export function raisesOfSuccessor(candidate: Candidate, defaults: Defaults): Requests {
  return raisesOf(candidate.successor, candidate.admitted, candidate.pod, defaults);
}

/** Whether it has its request, but the kernel still scores it by the one that it started with. */
function isScoredLow({ pod, wanted }: Candidate): boolean {
  return pod.started !== undefined && !pod.isNodeCritical && wanted.size > 0;
}

export function requestsTooLittle(candidate: Candidate): boolean {
  return isScoredLow(candidate) || raisesInPlace(candidate, candidate.scope.settings).size > 0;
}

function gainsFromLimit({ pod, nodes }: Candidate): boolean {
  return !isCovered(pod) && !oomHandlerOf(nodes.get(pod.node)?.osImage).isAbsent;
}

/** What a replacement is for. */
export function aimOfReplacement(candidate: Candidate): ActionStep['reason'] {
  return !gainsFromLimit(candidate) && requestsTooLittle(candidate) ? 'BelowRequest' : 'PredatesDefault';
}

/** Why a replacement would gain too little to be made unasked. */
export function lackOfGain(candidate: Candidate): Skip[] {
  if (gainsFromLimit(candidate) || raisesInPlace(candidate, candidate.scope.settings).size > 0) return [];
  if (isScoredLow(candidate))
    return [
      skip(
        'RaisedInPlace',
        'Its raised request spares it from eviction, but the kernel goes by the old one until it restarts.',
        `Run ${including(candidate, 'RaisedInPlace')} to replace it now.`,
      ),
    ];
  const why = 'Its node has no Talos OOM handler, so a limit is not worth a restart.';
  return [skip('NoBenefit', why, 'Run "headroom size" for what does spare it. Its next pod gets the default anyway.')];
}

export function hasRequests(spec: PodSpec, requests: Requests): boolean {
  return spec.containers.every((each) => memoryRequestOf(each) >= (requests.get(each.name) ?? 0n));
}

/** For the annotation that tells what the kernel goes by after this resize. */
export function startedWith({ pod, raises }: ActionStep): string {
  return withRequests(allocatedSpec(pod), pod.started)
    .containers.filter(({ name }) => raises.has(name) || pod.started?.has(name))
    .map((each) => `${each.name}=${formatQuantity(memoryRequestOf(each))}@${pod.restartCounts[each.name] ?? 0}`)
    .join(',');
}
