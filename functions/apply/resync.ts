import { decideApply } from '../../shared/core/protect/apply.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { Resync } from '../../shared/reconcile/reconciler.js';

export async function findOutOfDate(resync: Resync): Promise<string[]> {
  const reader = await resync.reader();
  const { settings } = reader;
  if (isDisabled(settings)) return [];
  const [scopes, policies] = await Promise.all([reader.scopes(), reader.policies()]);
  return scopes
    .filter(({ namespace, targeting, isInScope }) => {
      const input = { ...policies.of(namespace.name), namespace, settings, inDoubt: targeting === 'unknown' };
      return isInScope && (policies.gaps.length > 0 || decideApply({ ...input, newHoldId: 'new' }) !== undefined);
    })
    .map(({ namespace }) => namespace.name);
}
