// The workloads that admit must leave alone. Most causes are out of a pod's sight, so scan lists them on the Namespace.
import { controllerOf, type Metadata } from '../kube/objects.js';
import { isSame, type LocalObjectRef } from '../kube/owners.js';
import { isWorkloadKind } from '../kube/workload.js';
import { compareText } from '../base/text.js';
import { type Blocker, blockerKey, harmsPerPod } from './blockers.js';

export type Blocked = Pick<Blocker, 'kind' | 'name' | 'reason'>;

/** Past this many entries the list names the Namespace instead, which stands for all its workloads. */
export const MAX_BLOCKED = 100;

/** The entry for every pod that no built-in workload makes, where it cannot be told which of those a policy denies. */
export const OPERATORS_PODS: LocalObjectRef = { kind: 'Pod', name: '*' };

/** These go out of sight without being fixed: a pod without the default is not denied, and a new pod starts small. */
export function outlastsItsSign({ reason }: Blocked): boolean {
  return reason === 'DeniedByPolicy' || reason === 'UsageAboveDefault';
}

export function blockedAmong(
  blockers: readonly (Blocked & { readonly makers?: readonly LocalObjectRef[] })[],
  namespace: string,
): Blocked[] {
  const entries = blockers
    .filter(harmsPerPod)
    .flatMap((each) => [each, ...(each.makers ?? [])].map(({ kind, name }) => ({ kind, name, reason: each.reason })));
  const unique = [...new Map(entries.map((each) => [blockerKey(each), each]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, each]) => each);
  const [first] = unique;
  return first && unique.length > MAX_BLOCKED ? [{ kind: 'Namespace', name: namespace, reason: first.reason }] : unique;
}

export function blocksAll(blocked: readonly LocalObjectRef[]): boolean {
  return blocked.some(({ kind }) => kind === 'Namespace');
}

export function isBlockedWorkload(blocked: readonly LocalObjectRef[], ...names: readonly LocalObjectRef[]): boolean {
  const isBuiltIn = names.some(({ kind }) => kind !== 'Pod' && isWorkloadKind(kind));
  const entries = isBuiltIn ? names : [...names, OPERATORS_PODS];
  return blocksAll(blocked) || blocked.some((each) => entries.some((entry) => isSame(each, entry)));
}

/** A pod names only its own controller, whose name is that of its maker, a dash and a hash or a time. */
const MAKERS: ReadonlyMap<string, readonly string[]> = new Map([
  ['ReplicaSet', ['Deployment', 'Rollout']],
  ['Job', ['CronJob']],
]);

export interface NewPod extends Pick<Metadata, 'ownerReferences'> {
  readonly name?: string | undefined;
  readonly generateName?: string | undefined;
}

/** What a new pod's workload may be called. */
export function workloadsOf(pod: NewPod): LocalObjectRef[] {
  const controller = controllerOf(pod);
  const name = controller?.name.replace(/-[^-]*$/, '') ?? '';
  const makers = (MAKERS.get(controller?.kind ?? '') ?? []).map((kind) => ({ kind, name }));
  return [controller ?? { kind: 'Pod', name: pod.name ?? '' }, ...makers];
}

export function isBlockedPod(blocked: readonly LocalObjectRef[], pod: NewPod): boolean {
  if (isBlockedWorkload(blocked, ...workloadsOf(pod))) return true;
  const prefix = controllerOf(pod) === undefined && pod.generateName;
  return blocked.some((each) => each.kind === 'Pod' && prefix && each.name.startsWith(prefix));
}
