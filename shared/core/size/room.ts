import { freeMemory } from '../analysis/free-memory.js';
import { NodeIndex } from '../analysis/node-index.js';
import type { WorkloadGroup } from '../analysis/workload-group.js';
import { groupBy } from '../base/group-by.js';
import { count } from '../base/text.js';
import type { Node } from '../kube/node.js';
import { formatMemory } from '../kube/pod-metrics.js';
import { memoryRequestOf, requestOf, withRequests } from '../kube/pod.js';
import { max, type Quantity } from '../kube/quantity.js';
import { objectKey } from '../kube/object-ref.js';
import type { RequestEntry } from '../settings/values.js';

/** By node. */
type Needs = ReadonlyMap<string, Quantity>;

/** With fewer replicas, a Deployment by default stops no pod before a new one is Ready. */
const FEW_REPLICAS = 4;

/** What the nodes have left, as one raise after another takes its share. */
export class Room {
  private readonly free: Map<string | undefined, Quantity | undefined>;
  private readonly index: NodeIndex;
  private readonly booked = new Map<string, Needs>();

  /** Takes the workloads of all namespaces, since all fill the nodes. The configured entries have their room already. */
  constructor(nodes: readonly Node[], groups: readonly WorkloadGroup[], configured: readonly RequestEntry[]) {
    const podsOn = groupBy(
      groups.flatMap(({ pods }) => pods),
      ({ node }) => node,
    );
    this.free = new Map(nodes.map((node) => [node.name, freeMemory(node, podsOn.get(node.name) ?? [])]));
    this.index = new NodeIndex(nodes);
    const entriesOf = groupBy(configured, objectKey);
    for (const group of groups)
      for (const { container, request } of entriesOf.get(objectKey(group)) ?? [])
        this.book(group, container, this.needsOf(group, container, request));
  }

  /** Whether the size of every node that the workload runs on is known. */
  knows({ pods }: WorkloadGroup): boolean {
    return pods.every(({ node }) => node === undefined || this.free.get(node) !== undefined);
  }

  /** Sets the room aside on every node, or on none. Gives what is missing. */
  take(group: WorkloadGroup, container: string, request: Quantity): string | undefined {
    const earlier = this.book(group, container, new Map());
    const needs = this.needsOf(group, container, request);
    const short = [...needs]
      .map(([node, need]) => ({ node, missing: need - max(0n, this.free.get(node) ?? need) }))
      .filter(({ missing }) => missing > 0n)
      .sort((a, b) => Number(b.missing - a.missing));
    const [worst] = short;
    const others = short.length > 1 ? `, and ${count(short.length - 1, 'more node is', 'more nodes are')} short` : '';
    this.book(group, container, needs);
    const missing = worst
      ? `${worst.node} lacks ${formatMemory(worst.missing)}${others}`
      : this.lackForUpdate(group, container, request);
    if (missing !== undefined) this.book(group, container, earlier);
    return missing;
  }

  /** Replaces what is set aside for a container, and gives what was. */
  private book(group: WorkloadGroup, container: string, needs: Needs): Needs {
    const key = `${objectKey(group)}/${container}`;
    const earlier = this.booked.get(key) ?? new Map<string, Quantity>();
    for (const node of new Set([...earlier.keys(), ...needs.keys()])) {
      const free = this.free.get(node);
      if (free !== undefined) this.free.set(node, free + (earlier.get(node) ?? 0n) - (needs.get(node) ?? 0n));
    }
    this.booked.set(key, needs);
    return earlier;
  }

  /** Without room for one more pod, each update of a small Deployment would stall, or preempt another pod. */
  private lackForUpdate(
    { kind, template, pods }: WorkloadGroup,
    container: string,
    request: Quantity,
  ): string | undefined {
    const [pod] = pods;
    if (kind !== 'Deployment' || template?.isRecreated || pod === undefined || pods.length >= FEW_REPLICAS)
      return undefined;
    const need = requestOf(withRequests(pod.stored, new Map([[container, request]])));
    const free = this.index.allowedBy(template?.placement).map(({ name }) => this.free.get(name) ?? need);
    return free.length === 0 || free.some((each) => each >= need)
      ? undefined
      : 'no node has room for the second pod that an update starts';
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
