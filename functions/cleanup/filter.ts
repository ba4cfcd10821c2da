import { carriesOurKeys } from '../../shared/core/protect/cleanup.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { helmReleaseSchema, isExcluded, releaseNamespace } from '../../shared/core/protect/targets.js';
import type { FilterContext } from '../../shared/reconcile/context.js';
import type { Hint } from '../../shared/reconcile/event.js';
import type { Extent } from '../../shared/reconcile/reconciler.js';

export function keysFor(hint: Hint, context: FilterContext): string[] | Extent {
  const settings = context.settings.last;
  switch (hint.kind) {
    case 'Namespace':
    case 'LimitRange':
      return !isExcluded(hint.namespace, settings) || showsOurTraces(hint, settings) ? [hint.namespace] : [];
    // An event never holds the previous version, so it cannot say which namespace was left behind.
    case 'Package':
    case 'PackageSource':
      return 'targets';
    case 'HelmRelease':
      if (settings.helmReleaseSelector === undefined)
        return isExcluded(hint.namespace, settings) ? [] : [hint.namespace];
      return mayHaveTargeted(hint, settings) ? 'targets' : [];
    default:
      return [];
  }
}

/** An excluded namespace costs a request only when the event shows that it was ours before. */
function showsOurTraces({ kind, name, object }: Hint, { identity }: Settings): boolean {
  if (kind === 'LimitRange') return name === identity.limitRange;
  const namespace = namespaceSchema.safeParse(object).data;
  return namespace !== undefined && carriesOurKeys(namespace);
}

function mayHaveTargeted({ namespace, object }: Hint, settings: Settings): boolean {
  if (!isExcluded(namespace, settings)) return true;
  const release = helmReleaseSchema.safeParse(object).data;
  return !isExcluded((release && releaseNamespace(release)) ?? namespace, settings);
}
