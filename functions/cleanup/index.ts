import { readOurLimitRange } from '../../shared/cluster/read.js';
import { deleteLimitRange, patchNamespace } from '../../shared/cluster/write.js';
import { decideCleanup } from '../../shared/core/cleanup.js';
import type { Explanation } from '../../shared/core/explain.js';
import { STATUS_LABEL } from '../../shared/core/identity.js';
import type { Namespace } from '../../shared/core/objects.js';
import { isEnabled } from '../../shared/core/settings.js';
import { CLEANUP_REQUESTED, RESYNC } from '../../shared/runtime/event.js';
import type { NamespaceFunction } from '../../shared/runtime/namespace-function.js';
import type { Survey } from '../../shared/runtime/survey.js';
import { type Visit, visitNamespace } from '../../shared/runtime/visit.js';
import { scopeOf } from './scope.js';

/** What only a person at the command line may ask for. No event can. */
export interface CleanupOptions {
  /** Whatever the settings say. */
  readonly all: boolean;
  /** The state too, and with it any hold. */
  readonly purge: boolean;
}

export function createCleanup(options: CleanupOptions): NamespaceFunction {
  return {
    name: 'cleanup',
    sweepsOn: [RESYNC, CLEANUP_REQUESTED],
    scopeOf,
    suspects: (survey) => suspects(survey, options),
    visit: (context, name) => visitNamespace(context, name, (visit) => retire(visit, options)),
  };
}

/** Removes our LimitRange and keys wherever the settings no longer call for them. */
export const cleanup = createCleanup({ all: false, purge: false });

async function retire(visit: Visit, { all, purge }: CleanupOptions): Promise<undefined> {
  const { namespace, settings, context } = visit;
  const ours = await readOurLimitRange(context.cluster, namespace.name, settings.identity);
  const plan = decideCleanup({ namespace, identity: settings.identity, ours, purge, newHoldId: context.newId() });
  if (plan === undefined) return;
  const cause = all ? 'Requested' : !isEnabled(settings) ? 'Disabled' : 'NotTargeted';
  if (cause === 'NotTargeted' && (await visit.targeting()) !== 'untargeted') return;

  const explanation = explain(cause, purge);
  if (plan.patch !== undefined) {
    await patchNamespace(context.cluster, namespace, plan.patch);
    visit.changed('retired', explanation);
  }
  try {
    if (ours === undefined || !plan.deletesLimitRange) return;
    await deleteLimitRange(context.cluster, ours);
    if (plan.patch === undefined) visit.changed('retired', explanation);
  } finally {
    // A terminating namespace takes no new Events.
    if (STATUS_LABEL in namespace.labels && !namespace.deletionTimestamp)
      await visit.announce({ type: 'Normal', ...explanation });
  }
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

async function suspects(survey: Survey, { all, purge }: CleanupOptions): Promise<string[]> {
  const { settings } = survey;
  const unwanted = async (): Promise<Namespace[]> =>
    all || !isEnabled(settings)
      ? survey.bareNamespaces()
      : (await survey.namespaces())
          .filter(({ targeting }) => targeting === 'untargeted')
          .map(({ namespace }) => namespace);
  const [namespaces, limitRanges] = await Promise.all([unwanted(), survey.ourLimitRanges()]);
  for (const gap of limitRanges.gaps) survey.gaps.add(gap);
  return namespaces
    .filter((namespace) => {
      const ours = limitRanges.byNamespace.get(namespace.name);
      return decideCleanup({ namespace, identity: settings.identity, ours, purge, newHoldId: 'new' }) !== undefined;
    })
    .map(({ name }) => name);
}
