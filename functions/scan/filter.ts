import { isNamespaceName } from '../../shared/core/kube/selector.js';
import { mayMatter } from '../../shared/core/protect/event-filter.js';
import { isEvidenceKind } from '../../shared/core/protect/evidence.js';
import { helmReleaseSchema, isExcluded, releaseNamespace } from '../../shared/core/protect/targets.js';
import { settingsIn } from '../../shared/core/settings/settings.js';
import type { ObjectEvent } from '../../shared/reconcile/event.js';
import type { FilterContext } from '../../shared/reconcile/context.js';
import type { ResyncScope } from '../../shared/reconcile/reconciler.js';

export function keysFor(objectEvent: ObjectEvent, context: FilterContext): string[] | ResyncScope {
  const { kind, namespace, object } = objectEvent;
  const settings = context.settings.last;
  const unlessExcluded = (name: string | undefined): string[] =>
    name !== undefined && isNamespaceName(name) && !isExcluded(name, settings) ? [name] : [];

  if (kind === 'Package' || kind === 'PackageSource') return 'targets';
  if (kind === 'HelmRelease') {
    if (settings.helmReleaseSelector === undefined && isExcluded(namespace, settings)) return [];
    const release = helmReleaseSchema.safeParse(object).data;
    if (release) return unlessExcluded(releaseNamespace({ ...release, metadata: { ...release.metadata, namespace } }));
    return settings.helmReleaseSelector && !isExcluded(namespace, settings) ? 'targets' : unlessExcluded(namespace);
  }
  // Blockers stay on record, and refusals count, only while our LimitRange exists.
  if (kind === 'LimitRange' && objectEvent.name !== settings.identity.limitRange) return [];
  if (isExcluded(namespace, settings)) return [];
  const isWorthALook =
    !isEvidenceKind(kind) ||
    mayMatter({ ...objectEvent, kind }, settingsIn(settings, namespace), context.lastAssessments.get(namespace));
  return isWorthALook ? [namespace] : [];
}
