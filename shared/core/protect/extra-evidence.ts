import { CUSTOM, type CustomKindName, isCustom, type Kind, resourceOf } from '../kube/kinds.js';
import type { ReadError } from '../base/errors.js';

export const SCANNED_CUSTOM_KINDS: readonly CustomKindName[] = [...CUSTOM]
  .filter(([, { scanned }]) => scanned)
  .map(([name]) => name);

/** A scan reads these where it can. Doing without one leaves it complete, since a person's account often may not read them. */
export const EXTRA_KINDS = [
  'HorizontalPodAutoscaler',
  'VerticalPodAutoscaler',
  'PodMetrics',
  ...SCANNED_CUSTOM_KINDS,
] as const;
export type ExtraKind = (typeof EXTRA_KINDS)[number];

export function isExtraKind(kind: string): kind is ExtraKind {
  return isCustom(kind) || EXTRA_KINDS.some((each) => each === kind);
}

export const NO_METRICS = 'metrics.k8s.io is not served';

/** An extra kind that was not read. */
export interface Unchecked extends ReadError {
  readonly kind: Kind;
}

const LACKING: Partial<Record<Kind, string>> = {
  PodMetrics: 'Measured memory use is',
  HorizontalPodAutoscaler: 'Horizontal autoscalers are',
  VerticalPodAutoscaler: 'Vertical autoscalers are',
  Pod: 'Admission policies are',
  Node: 'Talos versions are',
};

/** `Pod` stands for the probe. */
export function unchecked(kind: ExtraKind | 'Pod' | 'Node', cause: string): Unchecked {
  const lacking = LACKING[kind] ?? `The pods that ${resourceOf(kind)} describe are`;
  return { kind, message: `${lacking} not checked: ${cause}` };
}
