import { Pipeline } from '../../functions/pipeline.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { gatherEvidence } from '../../shared/cluster/gather-evidence.js';
import { policiesByNamespace, readNamespace, readPolicies } from '../../shared/cluster/read.js';
import type { AuditInput } from '../../shared/core/audit/index.js';
import type { Findings } from '../../shared/core/evidence.js';
import { findOurs, type LimitRange } from '../../shared/core/limit-range.js';
import type { Namespace } from '../../shared/core/objects.js';
import { defaultsToJudge } from '../../shared/core/scan.js';
import { isEnabled, type Settings } from '../../shared/core/settings.js';
import { WORKLOAD_KINDS } from '../../shared/core/workload.js';
import { createContext } from '../../shared/runtime/context.js';
import { SILENT } from '../../shared/runtime/log.js';
import type { Failure } from '../../shared/runtime/outcome.js';
import { fixedSettings } from '../../shared/runtime/settings-source.js';
import { Snapshot } from './snapshot.js';
import { targetedIn } from './targets.js';

export interface Rehearsal extends Pick<AuditInput, 'forecasts' | 'retired' | 'limitRanges'> {
  readonly failures: readonly Failure[];
}

/** Runs the functions themselves on a copy of the snapshot, and tells what they left. */
export async function rehearse(snapshot: Snapshot, settings: Settings): Promise<Rehearsal> {
  const { namespaces, installs } = await targetedIn(snapshot, settings);
  const before = await readPolicies(snapshot);
  const policiesBefore = policiesByNamespace(before);
  const oursIn = (name: string): LimitRange | undefined =>
    findOurs(policiesBefore(name).limitRanges, settings.identity);
  const scans = await scanAll(snapshot, isEnabled(settings) ? namespaces : [], settings, oursIn);

  const stage = stageFor(snapshot, scans);
  const context = {
    ...createContext(stage, fixedSettings(settings), SILENT),
    // Packages cannot change in a snapshot, so one reading serves every visit.
    readInstalls: () => Promise.resolve(installs),
  };
  const { changes, failures } = await new Pipeline(context, MAIN_FUNCTIONS).resync();

  const policiesAfter = policiesByNamespace(await readPolicies(stage));
  const forecasts = await Promise.all(
    namespaces.map(async (namespace) => ({
      ...policiesAfter(namespace.name),
      namespace: (await readNamespace(stage, namespace.name)) ?? namespace,
      blockers: scans.get(namespace.name)?.blockers ?? [],
    })),
  );
  const retired = changes
    .filter(({ action, namespace }) => action === 'retired' && oursIn(namespace) !== undefined)
    .map(({ namespace }) => namespace);
  return { forecasts, retired, failures, limitRanges: before.limitRanges };
}

/** The scan annotation lists five blockers at most, and a report wants them all. */
async function scanAll(
  snapshot: Snapshot,
  namespaces: readonly Namespace[],
  settings: Settings,
  oursIn: (name: string) => LimitRange | undefined,
): Promise<Map<string, Findings>> {
  const evidence = await gatherEvidence(
    snapshot,
    new Map(namespaces.map((each) => [each.name, defaultsToJudge(each, settings, oursIn(each.name))])),
  );
  return new Map(namespaces.map(({ name }) => [name, evidence.of(name).conclude(oursIn(name))]));
}

/** Without the workloads of namespaces that were just scanned clean, which every round would only parse again. */
function stageFor(snapshot: Snapshot, scans: ReadonlyMap<string, Findings>): Snapshot {
  const stage = new Snapshot();
  for (const [kind, error] of snapshot.failures) stage.failures.set(kind, error);
  for (const kind of ['Namespace', 'LimitRange', 'ResourceQuota', 'Event'] as const)
    for (const object of snapshot.peek(kind)) stage.load(kind, object);
  for (const [namespace, { blockers, gaps }] of scans) {
    if (blockers.length + gaps.length === 0) continue;
    for (const kind of WORKLOAD_KINDS)
      for (const object of snapshot.peek(kind, { namespace })) stage.load(kind, object);
  }
  return stage;
}
