import { describeFailure } from '../cluster/failure.js';
import type { AuditInput } from '../core/audit/audit.js';
import { gapInDryRun } from '../core/audit/gaps.js';
import type { KillsInput } from '../core/kills/cluster-index.js';
import { compareText } from '../core/base/text.js';
import { suggestTargets } from '../cluster/suggest.js';
import { simulate } from './simulate.js';
import type { AuditSource } from './snapshot.js';
import type { Reconciler } from '../reconcile/reconciler.js';

export type Gathered = AuditInput & Pick<KillsInput, 'podTraces' | 'eventTraces'>;

/** What was read, as the core takes it. It says nothing of namespaces and their policies. */
export function inventoryOf({
  snapshot,
  settings,
  originOf,
  optional,
  stats,
  unrendered,
  gaps,
}: AuditSource): Gathered {
  const { sources, nodes, usage, autoscalers, memoryTargets, podTraces, eventTraces } = snapshot.inventory;
  const custom = snapshot.inventory.custom.all();
  return {
    ...optional,
    settings,
    originOf,
    unrendered,
    gaps: gaps.toSorted((a, b) => compareText(a.kind ?? '', b.kind ?? '')),
    sources: [...sources.all(), ...custom.flatMap(({ templates }) => templates)],
    nodes: nodes.all(),
    usage: [...usage.all(), ...stats],
    autoscalers: autoscalers.all(),
    memoryTargets: memoryTargets.namespaces.flatMap((namespace) =>
      [...memoryTargets.in(namespace)].flat().map((each) => ({ ...each, namespace })),
    ),
    podTraces: podTraces.all(),
    eventTraces: eventTraces.all(),
    custom,
    unchecked: snapshot.unchecked.toSorted((a, b) => compareText(a.kind, b.kind)),
    limitRanges: [],
    forecasts: [],
    retired: [],
  };
}

/** The same, with what these functions would make of each namespace. */
export async function gather(source: AuditSource, functions: readonly Reconciler[]): Promise<Gathered> {
  const { snapshot, settings } = source;
  const { failures, ...outcome } = await simulate(snapshot, settings, functions);
  // The dry run may add to what is unchecked, so it comes first.
  const inventory = inventoryOf(source);
  // A failed list fails the dry run too, in every namespace, and is told once.
  const isExplained = inventory.gaps.some(({ kind, mayHideBlockers }) => kind !== undefined && mayHideBlockers);
  const causes = new Map(isExplained ? [] : failures.map((failure) => [failure.message, failure]));
  const gaps = [...inventory.gaps, ...[...causes.values()].map((failure) => gapInDryRun(describeFailure(failure)))];
  const suggested =
    snapshot.live && outcome.forecasts.length === 0 ? await suggestTargets(snapshot.live, settings) : [];
  return { ...inventory, ...outcome, gaps, suggested };
}
