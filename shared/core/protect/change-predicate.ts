// What a source that sees every change needs in order to tell the few that matter to scan, apply and cleanup.
import type * as z from 'zod';
import type { Kind } from '../kube/kinds.js';
import { findManaged, type LimitRange, limitRangeSchema } from '../kube/limit-range.js';
import { type Namespace, namespaceSchema } from '../kube/objects.js';
import { matchesSelector } from '../kube/selector.js';
import type { Settings } from '../settings/settings.js';
import { criteriaOf, type Scope, scopeOf } from './assess.js';
import { type MemoryTarget, memoryTargetsSchema } from './autoscaler.js';
import { carriesOurKeys } from './cleanup.js';
import { evidenceOf, isUnsizedUnder } from './event-filter.js';
import { isEvidenceKind } from './evidence.js';
import { resourceQuotaSchema } from './foreign.js';
import {
  type HelmRelease,
  helmReleaseSchema,
  type Installs,
  isExcluded,
  type Package,
  packageNamespaces,
  packageSchema,
  type PackageSource,
  packageSourceSchema,
  releaseNamespaces,
  targetingOf,
} from './targets.js';
import { type Autoscaler, autoscalerSchema, fingerprintOf } from './vertical-autoscaler.js';

export interface Watched {
  readonly metadata: { readonly name?: string; readonly namespace?: string; readonly resourceVersion?: string };
}

export const keyOf = ({ metadata }: Watched): string => `${metadata.namespace ?? ''}/${metadata.name}`;

/**
 * An object's fingerprint changes whenever a function would act on the change, and is undefined while the object is harmless.
 * It is taken in namespaces that are not targeted too, so that a later change is news once they are.
 */
export class ChangePredicate {
  private readonly stores = {
    Namespace: new Map<string, Namespace>(),
    LimitRange: new Map<string, LimitRange>(),
    HorizontalPodAutoscaler: new Map<string, MemoryTarget[]>(),
    VerticalPodAutoscaler: new Map<string, Autoscaler>(),
    Package: new Map<string, Package>(),
    PackageSource: new Map<string, PackageSource>(),
    HelmRelease: new Map<string, HelmRelease>(),
  };
  private installs: (Installs & { readonly settings: Settings }) | undefined;

  /** Also keeps what bears on the fingerprints of other objects. */
  of(kind: Kind, object: Watched, settings: Settings): string | undefined {
    this.forget(kind, keyOf(object));
    const { stores } = this;
    const { name = '', resourceVersion = '' } = object.metadata;
    const whole = (value: unknown): string => JSON.stringify(value ?? resourceVersion);
    switch (kind) {
      case 'Package':
        return whole(keep(stores.Package, packageSchema, object));
      case 'PackageSource':
        return whole(keep(stores.PackageSource, packageSourceSchema, object));
      case 'HelmRelease': {
        const release = keep(stores.HelmRelease, helmReleaseSchema, object);
        return mayTarget(release, settings) ? whole(release) : undefined;
      }
      case 'Namespace':
        keep(stores.Namespace, namespaceSchema, object);
        return this.concerns(name, settings) ? resourceVersion : undefined;
      case 'LimitRange':
        keep(stores.LimitRange, limitRangeSchema, object);
        return resourceVersion;
      case 'ResourceQuota':
        // Its status changes with every pod.
        return whole(resourceQuotaSchema.safeParse(object).data?.spec);
      case 'HorizontalPodAutoscaler': {
        const targets = keep(stores.HorizontalPodAutoscaler, memoryTargetsSchema, object);
        return targets?.length === 0 ? void this.forget(kind, keyOf(object)) : whole(targets);
      }
      default:
        return this.ofEvidence(kind, object, settings);
    }
  }

  private ofEvidence(kind: Kind, object: Watched, settings: Settings): string | undefined {
    const { stores } = this;
    const { namespace = '', resourceVersion = '' } = object.metadata;
    if (!isEvidenceKind(kind) || isExcluded(namespace, settings)) return undefined;
    const scope = this.scopeOf(namespace, settings);
    if (kind === 'VerticalPodAutoscaler') {
      const autoscaler = keep(stores.VerticalPodAutoscaler, autoscalerSchema, object);
      return autoscaler ? fingerprintOf(autoscaler, criteriaOf(scope).defaults) : resourceVersion;
    }
    if (!scope.isScanned) return undefined;
    const memoryTargets = within(namespace, stores.HorizontalPodAutoscaler).flat();
    const autoscalers = within(namespace, stores.VerticalPodAutoscaler);
    const evidence = evidenceOf(kind, object, criteriaOf(scope), { memoryTargets, autoscalers });
    if (!evidence.isHarmless) return evidence.revisions.join() || resourceVersion;
    return kind === 'Pod' && isUnsizedUnder(memoryTargets, object) ? 'unsized' : undefined;
  }

  /**
   * Whether a namespace is targeted, or carries our keys. Each kind has its own watch, so a change may arrive before the
   * news that this is so. Dropping it is safe, since that news is sent later and leads to a fresh scan.
   */
  concerns(name: string, settings: Settings): boolean {
    const namespace = this.stores.Namespace.get(`/${name}`);
    if (namespace === undefined) return false;
    return carriesOurKeys(namespace) || targetingOf(namespace, settings, this.installsUnder(settings)) !== 'untargeted';
  }

  /** The objects of which something is kept. */
  keys(kind: Kind): Iterable<string> {
    return this.storeOf(kind)?.keys() ?? [];
  }

  forget(kind: Kind, key: string): void {
    this.storeOf(kind)?.delete(key);
    if (kind === 'Package' || kind === 'PackageSource' || kind === 'HelmRelease') this.installs = undefined;
  }

  private storeOf(kind: Kind): Map<string, unknown> | undefined {
    const stores: Partial<Record<Kind, Map<string, unknown>>> = this.stores;
    return stores[kind];
  }

  /** As if it were targeted. */
  private scopeOf(name: string, settings: Settings): Scope {
    const namespace = this.stores.Namespace.get(`/${name}`) ?? namespaceSchema.parse({ metadata: { name } });
    const named = this.stores.LimitRange.get(`${name}/${settings.identity.limitRange}`);
    return scopeOf({
      namespace,
      settings,
      targeting: 'targeted',
      managed: findManaged(named ? [named] : [], settings.identity),
    });
  }

  private installsUnder(settings: Settings): Installs {
    if (this.installs?.settings === settings) return this.installs;
    const { Package, PackageSource, HelmRelease } = this.stores;
    const selector = settings.helmReleaseSelector;
    const namespaces = new Set([
      ...packageNamespaces([...Package.values()], [...PackageSource.values()]),
      ...(selector ? releaseNamespaces([...HelmRelease.values()], selector) : []),
    ]);
    this.installs = { namespaces, gaps: [], settings };
    return this.installs;
  }
}

function keep<T>(store: Map<string, T>, schema: z.ZodType<T>, object: Watched): T | undefined {
  const { data } = schema.safeParse(object);
  if (data !== undefined) store.set(keyOf(object), data);
  return data;
}

/** One that cannot be understood may. */
function mayTarget(release: HelmRelease | undefined, { helmReleaseSelector: selector }: Settings): boolean {
  return selector !== undefined && (release === undefined || matchesSelector(selector, release.metadata.labels));
}

function within<T>(namespace: string, store: ReadonlyMap<string, T>): T[] {
  return [...store].filter(([key]) => key.startsWith(`${namespace}/`)).map(([, value]) => value);
}
