import { understand } from '../../shared/cluster/read.js';
import { isHarmless } from '../../shared/core/evidence.js';
import { isNamespaceName } from '../../shared/core/selector.js';
import { isEnabled } from '../../shared/core/settings.js';
import {
  helmReleaseSchema,
  isExcluded,
  packageNamespaces,
  packageSchema,
  packageSourceSchema,
  releaseNamespace,
} from '../../shared/core/targets.js';
import { isWorkloadKind } from '../../shared/core/workload.js';
import type { Context } from '../../shared/runtime/context.js';
import type { Hint } from '../../shared/runtime/event.js';
import type { Scope } from '../../shared/runtime/namespace-function.js';

/** Most events end here, without an API request. */
export function scopeOf(hint: Hint, context: Context): Scope | Promise<Scope> {
  const { kind, namespace, object } = hint;
  const settings = context.settings.last;
  const worthScanning = (names: readonly string[]): string[] =>
    names.filter((name) => isNamespaceName(name) && !isExcluded(name, settings));

  if (kind === 'Namespace') return worthScanning([namespace]);
  // Blockers stay on record, and refusals count, only while our LimitRange exists.
  if (kind === 'LimitRange') return hint.name === settings.identity.limitRange ? worthScanning([namespace]) : [];
  if (kind === 'Package' || kind === 'PackageSource')
    return namespacesOfPackage(hint.name, context).then(worthScanning);
  if (kind === 'HelmRelease') return namespacesOfRelease(hint, context).then(worthScanning);
  if (!(kind === 'Event' || isWorkloadKind(kind)) || !isEnabled(settings) || isExcluded(namespace, settings)) return [];
  return object !== undefined && isHarmless(kind, object, settings) ? [] : [namespace];
}

async function namespacesOfPackage(name: string, { cluster }: Context): Promise<string[]> {
  const [install, source] = await Promise.all([
    cluster.get('Package', { name }),
    cluster.get('PackageSource', { name }),
  ]);
  if (install === undefined || source === undefined) return [];
  return packageNamespaces(
    [understand('Package', packageSchema, install)],
    [understand('PackageSource', packageSourceSchema, source)],
  );
}

async function namespacesOfRelease(
  { name, namespace, object }: Hint,
  { cluster, settings }: Context,
): Promise<string[]> {
  const mayRead = settings.last.helmReleaseSelector !== undefined && !isExcluded(namespace, settings.last);
  const body = object ?? (mayRead ? await cluster.get('HelmRelease', { name, namespace }) : undefined);
  const release = helmReleaseSchema.safeParse(body).data;
  const target =
    release === undefined ? namespace : releaseNamespace({ ...release, metadata: { ...release.metadata, namespace } });
  return target === undefined ? [] : [target];
}
