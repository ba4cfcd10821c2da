import { groupBy } from '../base/group-by.js';
import type { Finding, Rule } from './findings/rules.js';
import { type AuditReport, lacksHandler } from './report.js';
import { describeObject, objectKey } from '../kube/object-ref.js';
import { max, parseQuantity, type Quantity } from '../kube/quantity.js';

/** One thing to do, for all the findings of one rule. */
export interface FirstStep {
  /** Absent for the step of switching Headroom on. */
  readonly rule?: Rule;
  /** `%s` stands for the subject. */
  readonly action: string;
  readonly subject: string;
  /** How many more it holds for. */
  readonly more: number;
}

const STEPS = 3;
const OWN_LIMIT = 'Set a memory limit on %s';
const RAISE = 'Raise the request of %s';
const SWITCH_ON = 'default';

/** The order of work: what endangers a node, what keeps the default out, what it would harm, then the default itself. */
const ACTIONS: Readonly<Record<Rule | typeof SWITCH_ON, string>> = {
  'talos-kills-zero-score': 'Upgrade Talos on %s',
  'no-pods': 'Bring back the pods of %s',
  'request-above-default': OWN_LIMIT,
  'pod-limit-below-default': 'Limit each container of %s',
  'pod-request-below-default': 'Set a request on each container of %s',
  'rejected-by-default': OWN_LIMIT,
  'denied-by-policy': 'Set resources that the policy allows on %s',
  'autoscaler-reads-request': 'Set a memory request on %s',
  'usage-above-default': OWN_LIMIT,
  'heap-above-default': 'Fit the limit of %s to its heap',
  'downward-api-memory': 'Check how %s reads its limit',
  'memory-volume-above-default': OWN_LIMIT,
  'vm-sized-from-limit': OWN_LIMIT,
  'vpa-scales-default': 'Check the policy of %s',
  'not-rendered': 'Render %s, and audit again',
  'default-left-in-pods': 'Replace the pods that still have the default in %s',
  'default-withdrawn': 'Check the settings for %s',
  'unknown-namespace': 'Correct the name of %s in the settings',
  'namespace-held': 'Acknowledge the hold on %s',
  'invalid-state': 'Fix the state of %s',
  'custom-request-above-default': 'Set a memory limit in %s',
  'usage-near-default': OWN_LIMIT,
  'default-below-sibling': 'Limit each container of %s',
  'request-does-not-fit': 'Make room for the requests of %s',
  [SWITCH_ON]: 'Switch Headroom on for %s',
  'predates-default': 'Roll the default out to %s',
  'evicted-first': RAISE,
  'killed-first': RAISE,
  'foreign-policy': 'Check that %s is still wanted',
  'zero-limit': 'Remove the limit of 0 from %s',
  'empty-pod-resources': 'Remove the empty resources of %s',
  'resize-pending': 'Finish the resize of %s',
  'static-pod-first-victim': 'Spare %s with an OOMConfig',
  'no-kubelet-reservation': 'Reserve memory on %s',
  'unsized-memory-volume': 'Size the memory volume of %s',
  'talos-fires-on-pod-pressure': 'Narrow the OOM trigger on %s',
};

export function firstSteps({
  findings,
  awaitingDefault = [],
  coverage,
  nodes,
  containers = [],
}: AuditReport): FirstStep[] {
  const excess = new Map<string, Quantity>();
  for (const { namespace, workload, request, peak } of containers) {
    const key = objectKey({ namespace, ...workload });
    excess.set(key, max((parseQuantity(peak) ?? 0n) - (parseQuantity(request) ?? 0n), excess.get(key)));
  }
  // Of the requests to raise, the one furthest below its peak is named.
  const urgencyOf = (each: Finding): number =>
    ACTIONS[each.rule] === RAISE ? Number(excess.get(objectKey(each)) ?? 0n) : Infinity;
  const byAction = groupBy(
    findings.toSorted((a, b) => urgencyOf(b) - urgencyOf(a) || 0),
    ({ rule }) => ACTIONS[rule],
  );
  const stepFor = (alike: readonly [Finding, ...Finding[]]): FirstStep => {
    const [{ rule }] = alike;
    return {
      rule,
      action: ACTIONS[rule],
      subject: describeObject(alike[0]),
      more: new Set(alike.map(describeObject)).size - 1,
    };
  };
  const steps = new Map([...byAction].map(([action, alike]) => [action, stepFor(alike)]));
  // Manifests alone do not show whether Headroom runs.
  const [waiting] = coverage?.pods ? awaitingDefault : [];
  if (waiting !== undefined)
    steps.set(ACTIONS[SWITCH_ON], { action: ACTIONS[SWITCH_ON], subject: waiting, more: awaitingDefault.length - 1 });
  // Without Talos's handler a limit spares no pod, and requests and reservations are all that does.
  const first = lacksHandler(nodes) ? [RAISE, ACTIONS['no-kubelet-reservation']] : [];
  return [...new Set([...first, ...Object.values(ACTIONS)])]
    .flatMap((action) => steps.get(action) ?? [])
    .slice(0, STEPS);
}

export function describeStep({ action, subject, more }: FirstStep): string {
  return `${action.replace('%s', () => (more > 0 ? `${subject} and ${more} more` : subject))}.`;
}
