import type { Subject } from '../subject.js';

/** The gravest first. */
export const SEVERITIES = ['error', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

const rule = (severity: Severity, summary: string): { severity: Severity; summary: string } => ({ severity, summary });

/** In the order of a report. The names are public, and only blockers are errors. */
export const RULES = {
  'request-above-default': rule('error', 'A limit-free container requests more than the default limit'),
  'pod-limit-below-default': rule('error', 'A pod-level limit is below the default limit'),
  'pod-request-below-default': rule('error', 'A pod-level request has no room for the default requests'),
  'rejected-by-default': rule('error', 'A pod was refused because of the default'),
  'foreign-policy': rule('warning', 'Another LimitRange or a quota keeps the default out'),
  'namespace-held': rule('warning', 'A hold waits for its acknowledgement'),
  'invalid-state': rule('warning', "A namespace's state cannot be read"),
  'default-withdrawn': rule('warning', 'A reconcile would remove a default that stands today'),
  'talos-kills-zero-score': rule('warning', 'This Talos version can kill pods that have limits'),
  'static-pod-first-victim': rule('warning', 'A static pod becomes the first victim'),
  'usage-near-default': rule('warning', 'Measured use is near or above the default limit'),
  'heap-above-default': rule('warning', 'A JVM heap is larger than the default limit allows'),
  'downward-api-memory': rule('warning', 'A container would read the default through the Downward API'),
  'unsized-memory-volume': rule('warning', 'A memory-backed emptyDir has no size'),
  'vpa-scales-default': rule('warning', 'A VerticalPodAutoscaler would scale the default limit'),
  'zero-limit': rule('warning', 'A memory limit of zero keeps the default away'),
  'no-kubelet-reservation': rule('warning', 'A node reserves no memory for the system'),
  'predates-default': rule('info', 'Running pods need a restart to get a limit'),
} as const;
export type Rule = keyof typeof RULES;

export interface Advice {
  readonly message: string;
  /** What to do, in words. */
  readonly mend: string;
  /** A POSIX shell line that does it, where there is one. */
  readonly command?: string | undefined;
}

/** Where a manifest begins. */
export interface Origin {
  readonly file: string;
  readonly line: number;
}

export interface Finding extends Subject, Advice, Partial<Origin> {
  readonly rule: Rule;
  readonly severity: Severity;
  readonly container?: string | undefined;
}

export function finding(name: Rule, subject: Subject, details: Advice & Pick<Finding, 'container'>): Finding {
  const { severity } = RULES[name];
  return { rule: name, severity, namespace: subject.namespace, kind: subject.kind, name: subject.name, ...details };
}

export function reaches({ severity }: Finding, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(threshold);
}
