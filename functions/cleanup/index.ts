import { isKeptOut, isStaleWrite } from '../../shared/cluster/api-error.js';
import { readOurLimitRange } from '../../shared/cluster/read.js';
import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import type { Namespace } from '../../shared/core/kube/objects.js';
import { decideCleanup } from '../../shared/core/protect/cleanup.js';
import type { Explanation } from '../../shared/core/protect/reasons.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { ClusterReader } from '../../shared/cluster/cluster-reader.js';
import type { Reconciler, Resync } from '../../shared/reconcile/reconciler.js';
import { type Reconciliation, reconcileNamespace } from '../../shared/reconcile/reconciliation.js';
import { CLEANUP } from './spec.js';
import { keysFor } from './filter.js';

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
  const ours = await readOurLimitRange(context.cluster, namespace.name, settings.identity);
  const plan = decideCleanup({ namespace, identity: settings.identity, ours, purge, newHoldId: context.newId() });
  if (plan === undefined) return;
  if ((await unwanted(reconciliation.reader, all)).length === 0) return;

  const explanation = explain(all ? 'Requested' : isDisabled(settings) ? 'Disabled' : 'NotTargeted', purge);
  const doomed = plan.deletesLimitRange ? ours : undefined;
  if (doomed === undefined && (await reconciliation.mustWait(plan.patch))) return;
  try {
    if (plan.patch !== undefined) await reconciliation.patch(plan.patch);
  } catch (error) {
    // The way out in an emergency waits for nothing, not even for a failure that may pass.
    if (doomed === undefined || !(isKeptOut(error) || (all && !isStaleWrite(error)))) throw error;
    return void (await reconciliation.withdrawUnrecorded(doomed, explanation, error));
  }
  if (plan.patch !== undefined) reconciliation.changed('retired', explanation);
  try {
    if (doomed !== undefined) await reconciliation.withdraw(doomed);
    if (plan.patch === undefined) reconciliation.changed('retired', explanation);
  } finally {
    if (STATUS_LABEL in namespace.labels) await reconciliation.recordEvent({ type: 'Normal', ...explanation });
  }
}

/** The targets are read only where they matter. */
async function unwanted(reader: ClusterReader, all: boolean): Promise<readonly Namespace[]> {
  if (all || isDisabled(reader.settings)) return reader.namespaces();
  const targets = await reader.targets();
  return targets.filter(({ targeting }) => targeting === 'untargeted').map(({ namespace }) => namespace);
}

const CAUSES = {
  Requested: '"headroom cleanup --all" was run',
  Disabled: 'Headroom is disabled (the limit is 0)',
  NotTargeted: 'the namespace is no longer targeted',
};

function explain(reason: keyof typeof CAUSES, purge: boolean): Explanation {
  const state = purge ? 'The state is forgotten too.' : 'Running pods keep their limits, and any hold stays on record.';
  return { reason, message: `The default is removed: ${CAUSES[reason]}. ${state}` };
}

async function findOutOfDate(resync: Resync, { all, purge }: CleanupOptions): Promise<string[]> {
  const reader = await resync.reader();
  const { identity } = reader.settings;
  const [namespaces, oursIn] = await Promise.all([unwanted(reader, all), reader.ours()]);
  return namespaces
    .filter((namespace) =>
      decideCleanup({ namespace, identity, ours: oursIn(namespace.name), purge, newHoldId: 'new' }),
    )
    .map(({ name }) => name);
}
