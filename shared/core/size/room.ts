import { freeMemory } from '../analysis/free-memory.js';
import { NodeIndex } from '../analysis/node-index.js';
import type { WorkloadGroup } from '../analysis/workload-group.js';
import { groupBy } from '../base/group-by.js';
import { count } from '../base/text.js';
import type { Node } from '../kube/node.js';
import { formatMemory } from '../kube/pod-metrics.js';
import { memoryRequestOf } from '../kube/pod.js';
import { max, type Quantity } from '../kube/quantity.js';

/** What the nodes have left, as one raise after another takes its share. */
export class Room {
  private readonly free: Map<string | undefined, Quantity | undefined>;
  private readonly index: NodeIndex;

  /** Takes the workloads of all namespaces, since all fill the nodes. */
  constructor(nodes: readonly Node[], groups: readonly WorkloadGroup[]) {
    const podsOn = groupBy(
      groups.flatMap(({ pods }) => pods),
      ({ node }) => node,
    );
    this.free = new Map(nodes.map((node) => [node.name, freeMemory(node, podsOn.get(node.name) ?? [])]));
    this.index = new NodeIndex(nodes);
  }

  /** Whether the size of every node that the workload runs on is known. */
  knows({ pods }: WorkloadGroup): boolean {
    return pods.every(({ node }) => node === undefined || this.free.get(node) !== undefined);
  }

  /** Sets the room aside on every node, or on none. Gives what is missing. */
  take(group: WorkloadGroup, container: string, request: Quantity): string | undefined {
    const needs = this.needsOf(group, container, request);
    const short = [...needs]
      .map(([node, need]) => ({ node, missing: need - max(0n, this.free.get(node) ?? need) }))
      .filter(({ missing }) => missing > 0n)
      .sort((a, b) => Number(b.missing - a.missing));
    const [worst] = short;
    if (worst !== undefined) {
      const others = short.length > 1 ? `, and ${count(short.length - 1, 'more node is', 'more nodes are')} short` : '';
      return `${worst.node} lacks ${formatMemory(worst.missing)}${others}`;
    }
    for (const [node, need] of needs) {
      const free = this.free.get(node);
      if (free !== undefined) this.free.set(node, free - need);
    }
    return undefined;
  }

  private needsOf(
    { kind, template, pods }: WorkloadGroup,
    container: string,
    request: Quantity,
  ): Map<string, Quantity> {
    const needs = new Map<string, Quantity>();
    for (const { node, stored } of pods) {
      const own = stored.containers.find(({ name }) => name === container);
      if (node !== undefined && own !== undefined)
        needs.set(node, (needs.get(node) ?? 0n) + max(0n, request - memoryRequestOf(own)));
    }
    // A pod that is yet to come needs all of its request: on each node for a DaemonSet, and else on the emptiest.
    const open = this.index.allowedBy(template?.placement).filter(({ name }) => !needs.has(name));
    const byRoom = (a: Node, b: Node): number => Number((this.free.get(b.name) ?? 0n) - (this.free.get(a.name) ?? 0n));
    const wanted = kind === 'DaemonSet' ? open : needs.size === 0 ? open.toSorted(byRoom).slice(0, 1) : [];
    for (const { name } of wanted) needs.set(name, request);
    return needs;
  }
}
