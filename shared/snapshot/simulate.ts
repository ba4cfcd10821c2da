import type { Failure } from '../cluster/failure.js';
import { ClusterReader } from '../cluster/cluster-reader.js';
import { readInstalls } from '../cluster/read.js';
import type { AuditInput } from '../core/audit/audit.js';
import type { FoundBlocker } from '../core/protect/evidence.js';
import type { Settings } from '../core/settings/settings.js';
import { type Context, createContext } from '../reconcile/context.js';
import { Pipeline } from '../reconcile/pipeline.js';
import { fixedSettings } from '../reconcile/settings-source.js';
import { SILENT } from '../telemetry/log.js';
import type { Snapshot } from './snapshot.js';
import type { Reconciler } from '../reconcile/reconciler.js';

export interface Simulation extends Pick<AuditInput, 'forecasts' | 'retired' | 'limitRanges' | 'namespaceNames'> {
  readonly failures: readonly Failure[];
}

export function contextFor(snapshot: Snapshot, settings: Settings): Context {
  // Packages cannot change in a snapshot, so one reading serves every reconciliation.
  const installs = readInstalls(snapshot, settings.helmReleaseSelector);
  const nodes = snapshot.inventory.nodes.all();
  return {
    ...createContext(snapshot, fixedSettings(settings), SILENT),
    readInstalls: () => installs,
    readEvidence: snapshot.readEvidence,
    probe: snapshot.probe,
    probeHasNews: async (request) => (await snapshot.probe(request)).blockerCauses.length > 0,
    readNodes: () => Promise.resolve({ items: nodes, gaps: [] }),
  };
}

/** Runs the functions themselves on the snapshot, and tells what they left. */
export async function simulate(
  snapshot: Snapshot,
  settings: Settings,
  functions: readonly Reconciler[],
): Promise<Simulation> {
  const context = contextFor(snapshot, settings);
  const before = new ClusterReader(context, settings);
  const { assessments } = await before.assess();
  const limitRanges = (await before.limitRanges()).items;

  const { changes, failures } = await new Pipeline(context, functions).resync();

  const after = new ClusterReader(context, settings);
  const namespaces = new Map((await after.namespaces()).map((namespace) => [namespace.name, namespace]));
  const policies = await after.policies();
  const heldForBlockers = new Set(
    changes
      .filter(({ action, reason }) => action === 'scanned' && reason !== 'NoBlockers')
      .map(({ namespace }) => namespace),
  );
  const forecasts = assessments
    .filter(({ isInScope }) => isInScope)
    .map(({ namespace, findings, currentBlockers, defaultedPods }) => {
      // The scan annotation lists five blockers at most, and a report wants them all. Those of a default that could not
      // be updated come to count only in the course of the pass.
      const late: readonly FoundBlocker[] = heldForBlockers.has(namespace.name) ? currentBlockers : [];
      return {
        ...policies.of(namespace.name),
        namespace: namespaces.get(namespace.name) ?? namespace,
        blockers: findings.blockers.length > 0 ? findings.blockers : late,
        defaultedPods,
      };
    });
  const managedIn = await before.managed();
  const retired = changes
    .filter(
      ({ action, namespace }) => (action === 'retired' || action === 'observed') && managedIn(namespace) !== undefined,
    )
    .map(({ namespace }) => namespace);
  const namespaceNames = snapshot.knowsNamespaces ? [...namespaces.keys()] : undefined;
  return { forecasts, retired, failures, limitRanges, namespaceNames };
}
