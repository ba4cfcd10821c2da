import { readManagedLimitRange } from '../../shared/cluster/read.js';
import type { Namespace } from '../../shared/core/kube/objects.js';
import { cleanupSteps, decideCleanup } from '../../shared/core/protect/cleanup.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { ClusterReader } from '../../shared/cluster/cluster-reader.js';
import type { Reconciler, Resync } from '../../shared/reconcile/reconciler.js';
import { type Reconciliation, reconcileNamespace } from '../../shared/reconcile/reconciliation.js';
import { CLEANUP } from './spec.js';
import { keysFor } from './filter.js';
import { execute } from '../../shared/reconcile/execute.js';

/** What only a person at the command line may ask for. No event can. */
export interface CleanupOptions {
  /** Whatever the settings say. */
  readonly all: boolean;
  /** The state too, and with it any hold. */
  readonly purge: boolean;
}

export function createCleanup(options: CleanupOptions): Reconciler {
  return {
    ...CLEANUP,
    keysFor,
    findOutOfDate: (resync) => findOutOfDate(resync, options),
    reconcile: (context, name) =>
      reconcileNamespace(context, name, (reconciliation) => retire(reconciliation, options)),
  };
}

/** Removes our LimitRange and keys wherever the settings no longer call for them. */
export const cleanup = createCleanup({ all: false, purge: false });

async function retire(reconciliation: Reconciliation, { all, purge }: CleanupOptions): Promise<undefined> {
  const { namespace, settings, context } = reconciliation;
  const managed = await readManagedLimitRange(context.cluster, namespace.name, settings.identity);
  const input = { namespace, identity: settings.identity, ours: managed, purge, newHoldId: context.newId() };
  const steps = cleanupSteps(input, all ? 'Requested' : isDisabled(settings) ? 'Disabled' : 'NotTargeted');
  if (steps.length > 0 && (await unwanted(reconciliation.reader, all)).length > 0) await execute(steps, reconciliation);
}

/** The targets are read only where they matter. */
async function unwanted(reader: ClusterReader, all: boolean): Promise<readonly Namespace[]> {
  if (all || isDisabled(reader.settings)) return reader.namespaces();
  const targets = await reader.targets();
  return targets.filter(({ targeting }) => targeting === 'untargeted').map(({ namespace }) => namespace);
}

async function findOutOfDate(resync: Resync, { all, purge }: CleanupOptions): Promise<string[]> {
  const reader = await resync.reader();
  const { identity } = reader.settings;
  const [namespaces, managedIn] = await Promise.all([unwanted(reader, all), reader.managed()]);
  return namespaces
    .filter((namespace) =>
      decideCleanup({ namespace, identity, ours: managedIn(namespace.name), purge, newHoldId: 'new' }),
    )
    .map(({ name }) => name);
}
