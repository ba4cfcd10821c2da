import type { Finding } from '../audit/findings/rules.js';
import { objectKey } from '../kube/object-ref.js';
import { groupWorkloads, successorOf } from '../analysis/workload-group.js';
import { groupBy } from '../base/group-by.js';
import type { Parsed } from '../base/json.js';
import { type LocalObjectRef, Owners } from '../kube/owners.js';
import type { PodSpec, Requests } from '../kube/pod.js';
import { matchesSelector } from '../kube/selector.js';
import type { Defaults } from '../kube/defaults.js';
import type { Budget } from './budget.js';
import { isAiling, isFlapping, miscounted, type Nodes, type Trouble, unreliable } from './health.js';
import type { RolloutInput, RolloutNamespace } from './input.js';
import type { RolloutPod } from './pod.js';
import { isCustomResource } from '../kube/operators.js';
import { currentDefault } from './current-default.js';
import type { Target } from './step.js';
import { entriesIn } from '../admit/namespace.js';
import { requestsFor, scalerOf } from '../protect/requests.js';
import { readScan } from '../protect/scan.js';

/** A pod with everything in its namespace that bears on it. */
export interface Candidate extends Target {
  readonly scope: RolloutNamespace;
  readonly nodes: Nodes;
  readonly now: number;
  readonly current: Parsed<Defaults>;
  /** Whether the object that its controller reference names is there. */
  readonly hasController: boolean;
  /** What would replace it, before any default. */
  readonly successor: PodSpec;
  /** What the setting `requests` has admit give its successor. */
  readonly admitted: Requests;
  /** The part of that which is worth a step: no autoscaler goes by it, not even one that scan has yet to see. */
  readonly wanted: Requests;
  readonly budgets: readonly (Budget & { readonly pods: readonly RolloutPod[] })[];
  readonly deletedClaims: readonly string[];
  /** What is amiss among the pods of its top owner and of its budgets. Its own crashes do not count. */
  readonly trouble: Trouble | undefined;
  /** A pod of its top owner or its budgets that runs the same image under a limit, and is not Ready. */
  readonly ailingPeer: RolloutPod | undefined;
  readonly sideEffects: readonly Finding[];
}

/** One for each running pod of a namespace. The objects in `input` are that namespace's alone. */
export function candidatesIn(
  scope: RolloutNamespace,
  input: Pick<RolloutInput, 'pods' | 'controllers' | 'budgets' | 'deletedClaims' | 'sideEffects' | 'scalers'>,
  nodes: Nodes,
  now: number,
): Candidate[] {
  const keyOf = ({ kind, name }: LocalObjectRef): string => objectKey({ namespace: scope.namespace.name, kind, name });
  const sources = [...input.controllers, ...input.pods];
  const owners = new Owners();
  for (const source of sources) owners.add(source);
  const controllers = new Map(input.controllers.map((each) => [keyOf(each), each]));
  const podsOf = groupBy(input.pods, (pod) => keyOf(owners.workloadOf(pod)));
  const sideEffects = groupBy(input.sideEffects, keyOf);
  const current = currentDefault(scope);
  const entries = entriesIn(scope.settings, scope.namespace.name, scope.quotas ?? [], readScan(scope.namespace));
  const deleted = new Set(input.deletedClaims?.map(({ name }) => name));

  const budgets = input.budgets.map((budget) => {
    const pods = input.pods.filter(({ labels }) => budget.selector && matchesSelector(budget.selector, labels));
    return {
      ...budget,
      pods,
      members: new Set(pods),
      trouble: unreliable(pods, nodes, now),
      ailing: pods.filter(isAiling),
    };
  });
  const workloads = groupWorkloads(sources).map((group) => ({
    group,
    owner: controllers.get(keyOf(group.topOwner))?.owners.find(isCustomResource) ?? group.topOwner,
    controller: controllers.get(keyOf(group)),
    replicas: podsOf.get(keyOf(group)) ?? [],
  }));

  return [...groupBy(workloads, ({ owner }) => keyOf(owner)).values()].flatMap((siblings) => {
    const lasting = siblings.filter(({ group }) => group.kind !== 'Job' && group.kind !== 'CronJob');
    const pods = lasting.flatMap(({ replicas }) => replicas);
    const miscount = lasting.map(miscounted).find(Boolean);
    const [trouble, ailing] = [unreliable(pods, nodes, now) ?? miscount, pods.filter(isAiling)];
    return siblings.flatMap(({ group, owner, controller, replicas }) => {
      const effects = [...new Set([keyOf(group), keyOf(owner)])].flatMap((key) => sideEffects.get(key) ?? []);
      const wanted = requestsFor(
        entries.filter(({ container }) => !input.scalers || !scalerOf(group, container, input.scalers)),
        group,
      );
      return replicas.map((pod) => {
        const own = budgets.filter(({ members }) => members.has(pod));
        const others = (): RolloutPod[] =>
          [...pods, ...own.flatMap((each) => each.pods)].filter((each) => each !== pod);
        return {
          pod,
          workload: { kind: group.kind, name: group.name },
          owner,
          controller,
          replicas,
          scope,
          nodes,
          now,
          current,
          hasController: pod.controller !== undefined && controllers.has(keyOf(pod.controller)),
          successor: successorOf(group, pod),
          admitted: requestsFor(entries, group),
          wanted,
          budgets: own,
          deletedClaims: pod.claims.filter((name) => deleted.has(name)),
          trouble: isFlapping(pod, now)
            ? (unreliable(others(), nodes, now) ?? miscount)
            : (trouble ?? own.find((budget) => budget.trouble)?.trouble),
          ailingPeer: [...ailing, ...own.flatMap((budget) => budget.ailing)].find(({ image }) => image === pod.image),
          sideEffects: effects,
        };
      });
    });
  });
}
