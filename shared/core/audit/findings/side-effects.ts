import type { Node } from '../../kube/node.js';
import type { Defaults } from '../../kube/defaults.js';
import type { NodeIndex } from '../../analysis/node-index.js';
import type { OptionalEvidence } from '../optional-evidence.js';
import type { UsageOf } from '../../analysis/usage.js';
import type { WorkloadGroup } from '../../analysis/workload-group.js';
import { hiddenHeaps } from './heaps.js';
import { type JudgedPod, judgedPods, type Lookups } from './judged-pod.js';
import type { Finding } from './rules.js';
import { belowSibling, hiddenGuest } from './sizing.js';
import { highUsage } from './usage.js';
import { unsizedVolumes } from './volumes.js';

const POD_RULES = [hiddenHeaps, unsizedVolumes, hiddenGuest, belowSibling];

export interface SideEffectFacts extends OptionalEvidence {
  readonly usageOf: UsageOf;
  readonly nodeIndex: NodeIndex;
}

/** Gives a function that says what the default would change in a workload, beyond the blockers that scan sees too. */
export function sideEffectsFrom(facts: SideEffectFacts): (group: WorkloadGroup, defaults: Defaults) => Finding[] {
  const { usageOf, nodeIndex } = facts;
  const configMaps = new Map(facts.configMaps?.map((each) => [`${each.namespace}/${each.name}`, each]));
  const handlers = new Map(facts.runtimeClasses?.map(({ name, handler }) => [name, handler]));
  return (group, defaults) => {
    let largest: { readonly node: Node | undefined } | undefined;
    const lookups: Lookups = {
      configMap: (name) => configMaps.get(`${group.namespace}/${name}`),
      handlerOf: (name) => handlers.get(name),
      largestNode: () => (largest ??= { node: nodeIndex.largestFor(group) }).node,
    };
    const judge = (pod: JudgedPod): Finding[] =>
      POD_RULES.flatMap((rule) => rule(pod, defaults, lookups)).map((each) => ({
        ...each,
        ...(pod.path && { path: pod.path }),
      }));
    return [...highUsage(group, defaults, usageOf), ...onceEach(judgedPods(group), judge)];
  };
}

/** The first pod that shows something about a container speaks for the others. */
function onceEach(pods: readonly JudgedPod[], judge: (pod: JudgedPod) => Finding[]): Finding[] {
  const keyOf = ({ rule, container }: Finding): string => `${rule}/${container}`;
  const seen = new Set<string>();
  return pods.flatMap((pod) => {
    const fresh = judge(pod).filter((each) => !seen.has(keyOf(each)));
    for (const each of fresh) seen.add(keyOf(each));
    return fresh;
  });
}
