import { CUSTOM, type CustomKindName, isCustom, type Kind, resourceOf } from '../kube/kinds.js';

export const SCANNED_CUSTOM_KINDS: readonly CustomKindName[] = [...CUSTOM]
  .filter(([, { scanned }]) => scanned)
  .map(([name]) => name);

/** A scan reads these where it can. Doing without one is no doubt, so the roles of an earlier release keep working. */
export const EXTRA_KINDS = ['HorizontalPodAutoscaler', 'PodMetrics', ...SCANNED_CUSTOM_KINDS] as const;
export type ExtraKind = (typeof EXTRA_KINDS)[number];

export function isExtraKind(kind: string): kind is ExtraKind {
  return kind === 'HorizontalPodAutoscaler' || kind === 'PodMetrics' || isCustom(kind);
}

export const NO_METRICS = 'metrics.k8s.io is not served';

/** An extra kind that was not read. */
export interface Unchecked {
  readonly kind: Kind;
  readonly message: string;
}

export function unchecked(kind: ExtraKind, cause: string): Unchecked {
  const lacking =
    kind === 'PodMetrics'
      ? 'Measured memory use is'
      : kind === 'HorizontalPodAutoscaler'
        ? 'Horizontal autoscalers are'
        : `The pods that ${resourceOf(kind)} describe are`;
  return { kind, message: `${lacking} not checked: ${cause}` };
}
