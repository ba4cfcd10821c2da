import type { ObjectRef } from '../../kube/object-ref.js';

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
  'denied-by-policy': rule('error', 'An admission policy denies a pod that has the default or a raised request'),
  'autoscaler-reads-request': rule('error', 'The default request would drive an autoscaler to its maximum'),
  'usage-above-default': rule('error', 'A limit-free container uses more than the default limit'),
  'heap-above-default': rule('error', 'A heap does not fit the default limit, or would shrink under it'),
  'downward-api-memory': rule('error', 'A container would read the default through the Downward API'),
  'memory-volume-above-default': rule('error', 'The default limit would cut a memory-backed emptyDir'),
  'vm-sized-from-limit': rule('error', 'A runtime would size its virtual machine from the default limit'),
  'vpa-scales-default': rule('error', 'A VerticalPodAutoscaler would tighten the default limit, or be capped by it'),
  'not-rendered': rule('warning', 'The workloads of a release or an overlay are not in the input'),
  'custom-request-above-default': rule('warning', 'A custom resource may describe a pod that the default would refuse'),
  'no-pods': rule('warning', 'A workload should have pods and has none'),
  'foreign-policy': rule('warning', 'Another LimitRange or a quota keeps the default out'),
  'default-left-in-pods': rule('warning', 'A quota or a policy trips over pods that still have the default'),
  'namespace-held': rule('warning', 'A hold waits for its acknowledgement'),
  'invalid-state': rule('warning', "A namespace's state cannot be read"),
  'default-withdrawn': rule('warning', 'A reconcile would remove a default that exists today'),
  'unknown-namespace': rule('warning', 'A name in the settings matches no namespace'),
  'talos-kills-zero-score': rule('warning', 'This Talos version can kill pods that have limits'),
  'static-pod-first-victim': rule('warning', 'A static pod becomes the first victim'),
  'usage-near-default': rule('warning', 'Measured use is near or above the default limit'),
  'default-below-sibling': rule('warning', 'The default limit is below what another container of the pod requests'),
  'request-does-not-fit': rule('warning', 'The default requests do not fit a node where the pod must run'),
  'evicted-first': rule('warning', 'A pod uses more than its request, so the kubelet evicts it early'),
  'killed-first': rule('warning', 'A container uses more than its request, so the kernel kills it early'),
  'zero-limit': rule('warning', 'A memory limit of zero keeps the default away'),
  'empty-pod-resources': rule('warning', 'An empty spec.resources makes a pod BestEffort, whatever its limits'),
  'resize-pending': rule('warning', 'A pod shows a memory limit that its kubelet has not applied'),
  'no-kubelet-reservation': rule('warning', 'A node reserves no memory for the system'),
  'predates-default': rule('info', 'Running pods need a restart to get a limit'),
  'unsized-memory-volume': rule('info', 'A memory-backed emptyDir without a size would shrink to the default limit'),
  'talos-fires-on-pod-pressure': rule('info', 'Pressure inside pods sets off the OOM handler of this Talos version'),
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

export interface Finding extends ObjectRef, Advice, Partial<Origin> {
  readonly rule: Rule;
  readonly severity: Severity;
  readonly container?: string | undefined;
  /** The field of a custom resource to edit. */
  readonly path?: string | undefined;
}

export function finding(
  name: Rule,
  subject: ObjectRef,
  details: Advice & Pick<Finding, 'container' | 'path'>,
): Finding {
  const { severity } = RULES[name];
  return { rule: name, severity, namespace: subject.namespace, kind: subject.kind, name: subject.name, ...details };
}

/** For a harm that only the audit can see, which therefore withholds no default. */
export function asWarning(found: Finding): Finding {
  return { ...found, severity: 'warning' };
}

export function reaches({ severity }: Finding, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(threshold);
}
