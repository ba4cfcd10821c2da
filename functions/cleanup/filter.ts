import { carriesOurKeys } from '../../shared/core/protect/cleanup.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { helmReleaseSchema, isExcluded, releaseNamespace } from '../../shared/core/protect/targets.js';
import type { FilterContext } from '../../shared/reconcile/context.js';
import type { ObjectEvent } from '../../shared/reconcile/event.js';
import type { ResyncScope } from '../../shared/reconcile/reconciler.js';

export function keysFor(objectEvent: ObjectEvent, context: FilterContext): string[] | ResyncScope {
  const settings = context.settings.last;
  switch (objectEvent.kind) {
    case 'Namespace':
    case 'LimitRange':
      return !isExcluded(objectEvent.namespace, settings) || showsOurTraces(objectEvent, settings)
        ? [objectEvent.namespace]
        : [];
    // An event never holds the previous version, so it cannot say which namespace was left behind.
    case 'Package':
    case 'PackageSource':
      return 'targets';
    case 'HelmRelease':
      if (settings.helmReleaseSelector === undefined)
        return isExcluded(objectEvent.namespace, settings) ? [] : [objectEvent.namespace];
      return mayHaveTargeted(objectEvent, settings) ? 'targets' : [];
    default:
      return [];
  }
}

/** An excluded namespace costs a request only when the event shows that it was ours before. */
function showsOurTraces({ kind, name, object }: ObjectEvent, { identity }: Settings): boolean {
  if (kind === 'LimitRange') return name === identity.limitRange;
  const namespace = namespaceSchema.safeParse(object).data;
  return namespace !== undefined && carriesOurKeys(namespace);
}

function mayHaveTargeted({ namespace, object }: ObjectEvent, settings: Settings): boolean {
  if (!isExcluded(namespace, settings)) return true;
  const release = helmReleaseSchema.safeParse(object).data;
  return !isExcluded((release && releaseNamespace(release)) ?? namespace, settings);
}
