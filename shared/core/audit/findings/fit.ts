import { groupBy } from '../../base/group-by.js';
import type { Node } from '../../kube/node.js';
import { requestOf, withMemoryDefaults } from '../../kube/pod.js';
import { max, type Quantity } from '../../kube/quantity.js';
import { runningSpec } from '../../kube/workload.js';
import type { Defaults } from '../../kube/defaults.js';
import type { NodeIndex } from '../../analysis/node-index.js';
import type { PodSource } from '../../analysis/pod-source.js';
import { formatMemory } from '../../kube/pod-metrics.js';
import { successorOf, type WorkloadGroup } from '../../analysis/workload-group.js';
import { type Finding, finding } from './rules.js';
import { freeMemory } from '../../analysis/free-memory.js';

/** What the next pod of a workload asks of a node that it cannot leave, beyond what it holds there now. */
interface Claim {
  readonly group: WorkloadGroup;
  readonly node: Node;
  /** For what its author wrote. */
  readonly own: Quantity;
  readonly byDefault: Quantity;
}

/**
 * Takes the workloads of all namespaces, since all fill the nodes; `defaultsOf` is undefined for one not targeted. The
 * claims on a node are added up, because pods that fit one by one may not fit together.
 */
export function unfitRequests(
  groups: readonly WorkloadGroup[],
  defaultsOf: (namespace: string) => Defaults | undefined,
  nodes: NodeIndex,
): Finding[] {
  const claims = groups.flatMap((group) => {
    const defaults = defaultsOf(group.namespace);
    return defaults === undefined || group.model.isMirror ? [] : claimsOf(group, defaults, nodes);
  });
  const podsOn = groupBy(
    groups.flatMap(({ pods }) => pods),
    ({ node }) => node,
  );
  const unfit = [...groupBy(claims, ({ node }) => node)].flatMap(([node, here]) => {
    const room = freeMemory(node, podsOn.get(node.name) ?? []);
    if (room === undefined) return [];
    // A pod that does not fit as written is no worse off for the default.
    const placeable = here.filter(({ own }) => own <= room);
    const [free, needed] = [room - sum(placeable, ({ own }) => own), sum(placeable, ({ byDefault }) => byDefault)];
    return free < 0n || needed <= free ? [] : placeable.map((claim) => ({ ...claim, free, needed }));
  });
  return [...groupBy(unfit, ({ group }) => group)].map(([group, all]) => {
    const [{ node, byDefault, free, needed }] = all;
    const others = new Set(all.map((claim) => claim.node)).size - 1;
    return finding('request-does-not-fit', group, {
      message:
        `Its pod must run on node ${node.name}, which has ${formatMemory(free)} of memory left to request. The default ` +
        `adds ${formatMemory(byDefault)}${needed > byDefault ? `, and ${formatMemory(needed)} over all pods bound there` : ''}` +
        `, so a new pod may stay Pending or preempt another.${others > 0 ? ` Other nodes as full: ${others}.` : ''}`,
      mend: `Free ${formatMemory(needed - free)} of requests on ${node.name}, or set a smaller requests.memory on its containers.`,
    });
  });
}

function claimsOf(group: WorkloadGroup, defaults: Defaults, nodes: NodeIndex): Claim[] {
  const { kind, template, pods } = group;
  const claim = (source: PodSource, node: Node | undefined, held: Quantity): Claim[] => {
    if (node === undefined) return [];
    const next = successorOf(group, source);
    const [written, defaulted] = [requestOf(next), requestOf(withMemoryDefaults(next, defaults))];
    const own = max(0n, written - held);
    const byDefault = defaulted - held - own;
    return byDefault > 0n ? [{ group, node, own, byDefault }] : [];
  };
  const allowed = nodes.allowedBy(template?.placement);
  const isBound = kind === 'DaemonSet' || allowed.length === 1;
  const used = new Set(pods.map(({ node }) => node));
  return [
    ...pods
      .filter(({ isPinned }) => isBound || isPinned)
      .flatMap((pod) => claim(pod, nodes.get(pod.node), requestOf(runningSpec(pod)))),
    ...(isBound && template ? allowed.flatMap((node) => (used.has(node.name) ? [] : claim(template, node, 0n))) : []),
  ];
}

function sum<T>(items: readonly T[], amountOf: (item: T) => Quantity): Quantity {
  return items.reduce((total, item) => total + amountOf(item), 0n);
}
