import type { Kind } from '../core/kube/kinds.js';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'patch' | 'delete';

export interface PolicyRule {
  readonly kinds: readonly Kind[];
  readonly verbs: readonly Verb[];
  /** Narrows it to the one object of that kind that is Headroom's: our LimitRange, or the settings ConfigMap. */
  readonly only?: 'managed' | 'settings';
  /** Needed only while this setting has a value. */
  readonly onlyWith?: 'helmReleaseSelector';
}

export const FUNCTION_NAMES = ['scan', 'apply', 'cleanup', 'admit', 'reserve', 'dead-letter'] as const;
export type FunctionName = (typeof FUNCTION_NAMES)[number];

/** What a function listens to and may do. The pipeline goes by it, and the chart's sources and roles are made from it. */
export interface FunctionSpec {
  readonly name: FunctionName;
  /** The kinds whose changes are sent to it. */
  readonly watches: readonly Kind[];
  /** The kinds that it also takes, although no source of the chart's sends them. */
  readonly alsoTakes?: readonly Kind[];
  /** The event types that ask it for a pass over the whole cluster. */
  readonly resyncsOn: readonly string[];
  readonly rights: readonly PolicyRule[];
}

/** What it takes to know the settings and the targets, and to keep a record on a Namespace. */
export const NAMESPACE_RULES: readonly PolicyRule[] = [
  { kinds: ['Namespace'], verbs: ['get', 'list', 'patch'] },
  { kinds: ['LimitRange'], verbs: ['get', 'list'] },
  // Granted even where these APIs are absent: without the right, an absent API answers 403 and not 404.
  { kinds: ['Package', 'PackageSource'], verbs: ['get', 'list'] },
  { kinds: ['HelmRelease'], verbs: ['get', 'list'], onlyWith: 'helmReleaseSelector' },
  { kinds: ['ConfigMap'], verbs: ['get'], only: 'settings' },
];

/** The kinds that say which namespaces are targeted. */
export const INSTALL_KINDS = ['Package', 'PackageSource', 'HelmRelease'] as const satisfies readonly Kind[];
