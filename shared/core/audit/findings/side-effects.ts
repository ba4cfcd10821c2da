import { groupBy } from '../../group-by.js';
import type { Node } from '../../kube/node.js';
import type { Defaults } from '../../settings.js';
import type { Autoscaler } from '../autoscaler.js';
import type { NodeIndex } from '../node-index.js';
import type { OptionalEvidence } from '../optional-evidence.js';
import { subjectKey } from '../subject.js';
import type { UsageOf } from '../usage.js';
import type { WorkloadGroup } from '../workload-group.js';
import { scaledDefaults } from './autoscalers.js';
import { largeHeaps } from './heaps.js';
import { type JudgedPod, judgedPods, type Lookups } from './judged-pod.js';
import type { Finding, Rule } from './rules.js';
import { belowSibling, downwardReads, sizedGuest } from './sizing.js';
import { evictedFirst, highUsage } from './usage.js';
import { largeVolumes, unsizedVolumes } from './volumes.js';

/** The rules that mean "the default changes how this workload runs". Its use and its room on a node are apart. */
export const SIDE_EFFECT_RULES: readonly Rule[] = [
  'heap-above-default',
  'downward-api-memory',
  'unsized-memory-volume',
  'memory-volume-above-default',
  'vm-sized-from-limit',
  'default-below-sibling',
  'vpa-scales-default',
];

const POD_RULES = [largeHeaps, downwardReads, unsizedVolumes, largeVolumes, sizedGuest, belowSibling];

export interface SideEffectFacts extends OptionalEvidence {
  readonly autoscalers: readonly Autoscaler[];
  readonly usageOf: UsageOf;
  readonly nodeIndex: NodeIndex;
}

/** Gives a function that says what the default would change in a workload whose pods it lets through. */
export function sideEffectsFrom(facts: SideEffectFacts): (group: WorkloadGroup, defaults: Defaults) => Finding[] {
  const { usageOf, nodeIndex } = facts;
  const configMaps = new Map(facts.configMaps?.map((each) => [`${each.namespace}/${each.name}`, each]));
  const handlers = new Map(facts.runtimeClasses?.map(({ name, handler }) => [name, handler]));
  const autoscalersOf = groupBy(facts.autoscalers, ({ metadata, spec }) =>
    subjectKey({ ...spec.targetRef, namespace: metadata.namespace }),
  );
  return (group, defaults) => {
    const { namespace } = group;
    let largest: { readonly node: Node | undefined } | undefined;
    const lookups: Lookups = {
      configMap: (name) => configMaps.get(`${namespace}/${name}`),
      handlerOf: (name) => handlers.get(name),
      largestNode: () => (largest ??= { node: nodeIndex.largestFor(group) }).node,
    };
    const targets = new Set([group, { ...group.topOwner, namespace }].map(subjectKey));
    const autoscalers = [...targets].flatMap((target) => autoscalersOf.get(target) ?? []);
    const judge = (pod: JudgedPod): Finding[] => [
      ...POD_RULES.flatMap((rule) => rule(pod, defaults, lookups)).map((each) => ({
        ...each,
        ...(pod.path && { path: pod.path }),
      })),
      ...autoscalers.flatMap((autoscaler) => scaledDefaults(pod, defaults, autoscaler)),
    ];
    return [
      ...highUsage(group, defaults, usageOf),
      ...evictedFirst(group, defaults, usageOf),
      ...onceEach(judgedPods(group), judge),
    ];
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
