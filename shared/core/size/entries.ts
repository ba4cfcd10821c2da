import { isSame } from '../kube/owners.js';
import { isWorkloadKind, parseResources } from '../kube/workload.js';
import { parseQuantity } from '../kube/quantity.js';
import { compareText } from '../base/text.js';
import { workloadsOf } from '../protect/blocked.js';
import { containerKey, type RequestEntry } from '../settings/values.js';
import type { SizedContainer } from './size.js';
import { groupBy } from '../base/group-by.js';

type Proposal = Pick<SizedContainer, 'namespace' | 'workload' | 'container' | 'request' | 'proposed'>;

/** The configured entries, with the raises on top. No entry is lowered or dropped. */
export function withProposals(entries: readonly RequestEntry[], containers: readonly Proposal[]): RequestEntry[] {
  const all = new Map(entries.map((each) => [containerKey(each), each]));
  for (const { namespace, workload, container, proposed } of containers.filter(isRaise)) {
    const entry = { namespace, ...workload, container, request: parseQuantity(proposed) ?? 0n };
    if (entry.request > (all.get(containerKey(entry))?.request ?? 0n)) all.set(containerKey(entry), entry);
  }
  return [...all].sort(([a], [b]) => compareText(a, b)).map(([, each]) => each);
}

export function isRaise({ proposed, request }: Proposal): boolean {
  return proposed !== '' && proposed !== request;
}

/** Finds the entries that name no container of any template or pod that it is shown. */
export class UnmatchedEntries {
  private readonly left: Map<string, readonly RequestEntry[]>;

  constructor(entries: readonly RequestEntry[]) {
    this.left = new Map(groupBy(entries, ({ namespace }) => namespace));
  }

  get entries(): RequestEntry[] {
    return [...this.left.values()].flat();
  }

  add(namespace: string, kind: string, object: unknown): void {
    const left = this.left.get(namespace) ?? [];
    const parsed = left.length > 0 && isWorkloadKind(kind) && parseResources(kind, object);
    if (!parsed || !parsed.ok) return;
    const { name, controller, stored } = parsed.value;
    const names =
      kind === 'Pod' ? workloadsOf({ name, ownerReferences: controller ? [controller] : [] }) : [{ kind, name }];
    const matches = (entry: RequestEntry): boolean =>
      names.some((each) => isSame(each, entry)) && stored.containers.some((each) => each.name === entry.container);
    this.left.set(
      namespace,
      left.filter((entry) => !matches(entry)),
    );
  }
}
