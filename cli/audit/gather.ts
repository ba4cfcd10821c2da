import { describeFailure } from '../../shared/cluster/failure.js';
import type { AuditInput } from '../../shared/core/audit/audit.js';
import { gapInRehearsal } from '../../shared/core/audit/gaps.js';
import type { KillsInput } from '../../shared/core/kills/cluster-index.js';
import { compareText } from '../../shared/core/text.js';
import { suggestTargets } from '../common/suggest.js';
import { rehearse } from './rehearse.js';
import type { AuditSource } from './snapshot.js';

export type Gathered = AuditInput & Pick<KillsInput, 'podTraces' | 'eventTraces'>;

/** Turns what was read into what the core decides on. */
export async function gather({
  snapshot,
  settings,
  originOf,
  optional,
  stats,
  unrendered,
  gaps: known,
}: AuditSource): Promise<Gathered> {
  const gaps = known.toSorted((a, b) => compareText(a.kind ?? '', b.kind ?? ''));
  const { failures, ...rehearsal } = await rehearse(snapshot, settings);
  // A failed list fails the rehearsal too, in every namespace, and is told once.
  if (!gaps.some(({ kind, mayHideBlockers }) => kind !== undefined && mayHideBlockers)) {
    const causes = new Map(failures.map((failure) => [failure.message, failure]));
    gaps.push(...[...causes.values()].map((failure) => gapInRehearsal(describeFailure(failure))));
  }
  const { sources, nodes, usage, autoscalers, podTraces, eventTraces } = snapshot.inventory;
  const custom = snapshot.inventory.custom.all();
  const inventory = {
    sources: [...sources.all(), ...custom.flatMap(({ templates }) => templates)],
    nodes: nodes.all(),
    usage: [...usage.all(), ...stats],
    autoscalers: autoscalers.all(),
    podTraces: podTraces.all(),
    eventTraces: eventTraces.all(),
    custom,
    unchecked: snapshot.unchecked.toSorted((a, b) => compareText(a.kind, b.kind)),
  };
  const suggested =
    snapshot.live && rehearsal.forecasts.length === 0 ? await suggestTargets(snapshot.live, settings) : [];
  return { settings, originOf, unrendered, gaps, suggested, ...optional, ...inventory, ...rehearsal };
}
