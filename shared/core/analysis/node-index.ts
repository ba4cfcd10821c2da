import { groupBy } from '../base/group-by.js';
import type { Node } from '../kube/node.js';
import { allowsNode, HOSTNAME_LABEL, type Placement } from '../kube/placement.js';
import type { Quantity } from '../kube/quantity.js';
import type { WorkloadGroup } from './workload-group.js';

const sizeOf = ({ capacity, allocatable }: Node): Quantity => capacity.memory ?? allocatable.memory ?? 0n;

/** Says where workloads run. The nodes are walked once for each distinct placement, and not for one that names a host. */
export class NodeIndex {
  private readonly byName: ReadonlyMap<string, Node>;
  private readonly byHostname: ReadonlyMap<string | undefined, readonly Node[]>;
  private readonly allowed = new Map<string, readonly Node[]>();

  constructor(private readonly nodes: readonly Node[]) {
    this.byName = new Map(nodes.map((node) => [node.name, node]));
    this.byHostname = groupBy(nodes, ({ labels }) => labels?.[HOSTNAME_LABEL]);
  }

  get(name: string | undefined): Node | undefined {
    return name === undefined ? undefined : this.byName.get(name);
  }

  allowedBy(placement: Placement | undefined): readonly Node[] {
    if (placement === undefined) return [];
    const key = JSON.stringify(placement);
    const allowed = this.allowed.get(key) ?? this.candidates(placement).filter((node) => allowsNode(placement, node));
    this.allowed.set(key, allowed);
    return allowed;
  }

  /** Of the nodes that its pods run on or, where none runs, that its template allows. */
  largestFor({ pods, template }: WorkloadGroup): Node | undefined {
    const used = pods.flatMap(({ node }) => this.get(node) ?? []);
    return (used.length > 0 ? used : this.allowedBy(template?.placement)).reduce<Node | undefined>(
      (best, next) => (best === undefined || sizeOf(next) > sizeOf(best) ? next : best),
      undefined,
    );
  }

  private candidates({ host }: Placement): readonly Node[] {
    if (host === undefined) return this.nodes;
    return [...new Set([this.get(host) ?? [], this.byHostname.get(host) ?? []].flat())];
  }
}
