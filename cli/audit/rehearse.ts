import { Pipeline } from '../../functions/pipeline.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { gatherEvidence } from '../../shared/cluster/gather-evidence.js';
import { policiesByNamespace, readNamespace, readPolicies } from '../../shared/cluster/read.js';
import type { AuditInput } from '../../shared/core/audit/index.js';
import { findOurs } from '../../shared/core/limit-range.js';
import { defaultsToJudge } from '../../shared/core/scan.js';
import { isEnabled, type Settings } from '../../shared/core/settings.js';
import { createContext } from '../../shared/runtime/context.js';
import { SILENT } from '../../shared/runtime/log.js';
import type { Failure } from '../../shared/runtime/outcome.js';
import { fixedSettings } from '../../shared/runtime/settings-source.js';
import type { Snapshot } from './snapshot.js';
import { targetedIn } from './targets.js';

export interface Rehearsal extends Pick<AuditInput, 'forecasts' | 'retired' | 'limitRanges'> {
  readonly failures: readonly Failure[];
}

/** Runs the functions themselves on the snapshot, which they change, and tells what they left. */
export async function rehearse(snapshot: Snapshot, settings: Settings): Promise<Rehearsal> {
  const { namespaces, installs } = await targetedIn(snapshot, settings);
  const before = await readPolicies(snapshot);
  const policiesBefore = policiesByNamespace(before);
  const oursIn = (name: string): ReturnType<typeof findOurs> =>
    findOurs(policiesBefore(name).limitRanges, settings.identity);
  // The scan annotation lists five blockers at most, and the report wants them all.
  const evidence = await gatherEvidence(
    snapshot,
    new Map(
      namespaces.map((namespace) => [
        namespace.name,
        isEnabled(settings) ? defaultsToJudge(namespace, settings, oursIn(namespace.name)) : [],
      ]),
    ),
  );

  // Packages cannot change in a snapshot, so one reading serves every visit.
  const context = {
    ...createContext(snapshot, fixedSettings(settings), SILENT),
    readInstalls: () => Promise.resolve(installs),
  };
  const { changes, failures } = await new Pipeline(context, MAIN_FUNCTIONS).resync();

  const policiesAfter = policiesByNamespace(await readPolicies(snapshot));
  const forecasts = await Promise.all(
    namespaces.map(async (namespace) => ({
      ...policiesAfter(namespace.name),
      namespace: (await readNamespace(snapshot, namespace.name)) ?? namespace,
      blockers: evidence.of(namespace.name).conclude(oursIn(namespace.name)).blockers,
    })),
  );
  const retired = changes
    .filter(({ action, namespace }) => action === 'retired' && oursIn(namespace) !== undefined)
    .map(({ namespace }) => namespace);
  return { forecasts, retired, failures, limitRanges: before.limitRanges };
}
