import type { Gap } from './report.js';

/** The kinds that no status depends on. */
const SIDE_KINDS = new Map([
  ['Node', 'Talos versions and kubelet reservations are not checked.'],
  ['PodMetrics', 'Memory use is estimated from requests.'],
  ['History', 'A peak may be missing.'],
  ['KubeletStats', 'Memory use there comes from metrics.k8s.io, or is estimated.'],
]);
const TARGET_KINDS = ['Namespace', 'Package', 'PackageSource', 'HelmRelease'];

export function gapIn(kind: string, message: string): Gap {
  const sideEffect = SIDE_KINDS.get(kind);
  if (sideEffect !== undefined) return { kind, message, effect: sideEffect, mayHideBlockers: false };
  const effect = TARGET_KINDS.includes(kind)
    ? 'Targeted namespaces may be missing.'
    : `${kind === 'Pod' ? 'Victims and blockers' : 'Findings'} may be missing, and no namespace is promised a new default.`;
  return { kind, message, effect, mayHideBlockers: true };
}

export function gapInDryRun(message: string): Gap {
  return { message, effect: 'A reconcile would fail here too.', mayHideBlockers: true };
}
