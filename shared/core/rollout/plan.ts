import type { ObjectRef } from '../kube/object-ref.js';
import { groupBy } from '../base/group-by.js';
import { isBestEffort } from '../kube/cgroup.js';
import { type Coverage, coverageOf, isCovered, isWithoutPods } from '../kube/coverage.js';
import { runningSpec } from '../kube/workload.js';
import { compareText } from '../base/text.js';
import { candidatesIn } from './candidates.js';
import type { RolloutInput } from './input.js';
import { judge, withoutRaises } from './judge.js';
import { forecastNodes, type NodeForecast } from './nodes.js';
import type { RolloutPod } from './pod.js';
import { isInfeasible } from './resize.js';
import { type ActionStep, isAction, podKey, type SkipReason, type Step } from './step.js';
import { requestsTooLittle } from './raises.js';

export interface RolloutPlan {
  readonly coverage: Coverage;
  /** One for each pod that is uncovered or requests too little: the actions in the order to take them, then the skips. */
  readonly steps: readonly Step[];
  /** The workloads that should have pods and have none, and so are in no count. */
  readonly withoutPods: readonly ObjectRef[];
  /** The nodes whose kubelet has called a resize of ours infeasible. */
  readonly refusing: ReadonlySet<string | undefined>;
}

export function planRollout(input: RolloutInput): RolloutPlan {
  const { selects = () => true, include = [], upcoming } = input;
  const running = input.pods.filter(({ ended }) => ended === undefined);
  const [pods, controllers] = [byNamespace(running), byNamespace(input.controllers)];
  const [budgets, sideEffects] = [byNamespace(input.budgets), byNamespace(input.sideEffects)];
  const deletedClaims = byNamespace(input.deletedClaims ?? []);
  const nodesByName = new Map(input.nodes.map((node) => [node.name, node]));
  const candidates = input.namespaces
    .flatMap((scope) => {
      const { name } = scope.namespace;
      return candidatesIn(
        scope,
        {
          pods: pods(name),
          controllers: controllers(name),
          budgets: budgets(name),
          deletedClaims: deletedClaims(name),
          sideEffects: sideEffects(name),
          scalers: input.scalers,
        },
        nodesByName,
        input.now ?? Infinity,
      );
    })
    .filter(({ pod, workload }) => selects(pod, workload));

  // A mirror pod shows limits that its kubelet never saw, which the ranking has taken back.
  const statics = byNamespace(input.nodes.flatMap(({ victims }) => victims.filter((victim) => victim.static)));
  const isUncovered = (pod: RolloutPod): boolean =>
    pod.isMirror ? statics(pod.namespace).some(({ name }) => name === pod.name) : !isCovered(pod);
  const refused = running.filter((pod) => isInfeasible(pod) && (pod.defaulted.length > 0 || pod.started));
  const refusing = new Set([...(input.refusing ?? []), ...refused.map(({ node }) => node)]);
  const judged = inOrder(
    candidates
      .filter((each) => isUncovered(each.pod) || requestsTooLittle(each))
      .map((each) => judge(each, input, refusing)),
  );
  const withoutPods = input.namespaces
    .flatMap(({ namespace }) => controllers(namespace.name).filter(isWithoutPods))
    .map(({ namespace, kind, name }) => ({ namespace, kind, name }));

  // A pod that its node turns down is left as well, which may put the steps before it in another light.
  const planned = new Set(judged.filter(isAction).map(({ pod }) => pod));
  const isPlanned = (pod: RolloutPod): boolean => planned.has(pod) || (upcoming?.has(podKey(pod)) ?? false);
  for (;;) {
    const nodes = forecastNodes(input.nodes, running, isPlanned);
    const steps = judged.map((step) => (isAction(step) ? placed(step, nodes.get(step.pod.node), include) : step));
    const turnedDown = steps.filter(({ action, pod }) => action === 'skip' && planned.has(pod));
    if (turnedDown.length === 0)
      return { coverage: coverageOf(candidates.map(({ pod }) => pod)), steps: inOrder(steps), withoutPods, refusing };
    for (const { pod } of turnedDown) planned.delete(pod);
  }
}

function placed(step: ActionStep, node: NodeForecast | undefined, include: readonly SkipReason[]): Step {
  const objection = node?.admit(step, include);
  if (objection === undefined) return step;
  const canDoWithLess = objection.reason === 'NoRoom' && step.action === 'resize' && step.reason === 'PredatesDefault';
  if (canDoWithLess && step.raises.size > 0) return placed(withoutRaises(step, objection), node, include);
  return { ...step, action: 'skip', ...objection };
}

function byNamespace<T extends { readonly namespace: string }>(items: readonly T[]): (namespace: string) => T[] {
  const groups = groupBy(items, ({ namespace }) => namespace);
  return (namespace) => groups.get(namespace) ?? [];
}

/** Covering a BestEffort pod moves the next kill onto a Burstable one, such as the CNI, so those go first. */
function inOrder(steps: readonly Step[]): Step[] {
  const stages = { resize: 0, restart: 1, evict: 1, skip: 2 };
  // A pod that is down costs nothing to replace, but once resized it would hold up the resize of its peers.
  const turnOf = ({ action, pod }: Step): number => Number(action === 'resize' ? !pod.isReady : pod.isReady);
  return steps
    .map((step) => ({ step, pod: step.pod, isBestEffort: Number(isBestEffort(runningSpec(step.pod))) }))
    .sort(
      (a, b) =>
        stages[a.step.action] - stages[b.step.action] ||
        // Such a pod is all that tells a later run not to resize on its node.
        Number(isInfeasible(a.pod)) - Number(isInfeasible(b.pod)) ||
        a.isBestEffort - b.isBestEffort ||
        b.pod.priority - a.pod.priority ||
        turnOf(a.step) - turnOf(b.step) ||
        compareText(a.pod.namespace, b.pod.namespace) ||
        compareText(a.pod.name, b.pod.name),
    )
    .map(({ step }) => step);
}
