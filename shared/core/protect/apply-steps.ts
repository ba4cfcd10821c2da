// The order in which apply's plan is written.
import { type Identity, LIMIT_LABEL, STATUS_LABEL } from '../kube/identity.js';
import { changesOnly, type Namespace, type NamespacePatch } from '../kube/objects.js';
import type { ApplyPlan } from './apply.js';
import type { Scope } from './assess.js';
import { stalledIn, withStalled } from './pending.js';
import { patching, recording, reporting, type Step } from './steps.js';

const NO_KEYS: NamespacePatch = { labels: {}, annotations: {} };

export function applySteps(plan: ApplyPlan, scope: Scope): Step[] {
  const { patch, limitRange, notices } = plan;
  const newStatus = patch?.labels[STATUS_LABEL] === undefined ? undefined : plan.status;
  const refusal = notices.find(({ reason }) => reason === 'AcknowledgementRefused');
  const refused = refusal ? reporting('refused', refusal) : [];
  if (limitRange === undefined) {
    const action = newStatus ?? (refusal ? undefined : 'recorded');
    return [
      { kind: 'yield', patch },
      ...patching(patch),
      ...refused,
      ...reporting(action, plan),
      ...recording(notices),
    ];
  }
  if (limitRange !== 'delete') return providing(plan, scope, refused, reporting(newStatus, plan));
  if (scope.managed === undefined) return [];
  return [
    ...patching(patch, { limitRange: scope.managed, explanation: plan }),
    ...refused,
    ...reporting(newStatus, plan),
    { kind: 'withdraw', limitRange: scope.managed },
    ...reporting(newStatus ? undefined : 'withdrawn', plan),
    ...recording(notices),
  ];
}

/** A hold may begin or end while the LimitRange is on its way. A later patch of the Namespace would notice that. */
export function needsRecheck(steps: readonly Step[]): boolean {
  const last = steps.findLast(({ kind }) => kind === 'patch' || kind === 'ensure' || kind === 'withdraw');
  return last !== undefined && last.kind !== 'patch';
}

function providing(
  plan: ApplyPlan,
  { namespace, settings, managed }: Scope,
  refused: Step[],
  newStatus: Step[],
): Step[] {
  const { before, after } = patchesAround(plan, namespace, settings.identity);
  const status = namespace.labels[STATUS_LABEL];
  const isAlone = status !== undefined && status !== 'held';
  return [
    { kind: 'yield', patch: plan.patch, defaults: settings },
    ...patching(before),
    ...refused,
    ...recording(plan.notices.filter(({ type }) => type === 'Warning')),
    { kind: 'ensure', defaults: settings, current: managed },
    ...reporting(isAlone ? (managed === undefined ? 'created' : 'repaired') : undefined, plan),
    ...patching(after),
    ...newStatus,
    ...recording(plan.notices.filter(({ type }) => type === 'Normal')),
  ];
}

/** The word "protected" must wait for the LimitRange. */
function patchesAround(
  plan: ApplyPlan,
  namespace: Namespace,
  identity: Identity,
): Record<'before' | 'after', NamespacePatch | undefined> {
  const { patch = NO_KEYS, limitRange } = plan;
  if (limitRange === 'repair' && !(STATUS_LABEL in patch.labels)) return { before: plan.patch, after: undefined };

  // Per-pod defaults that are on already follow the limit at once. They are not switched on before the status.
  const limit = LIMIT_LABEL in namespace.labels ? patch.labels[LIMIT_LABEL] : undefined;
  const labels = { [STATUS_LABEL]: 'pending', ...(limit !== undefined && { [LIMIT_LABEL]: limit }) };
  const next = { ...namespace, annotations: withKeys(namespace.annotations, patch.annotations) };
  const stalled = stalledIn(namespace, identity);
  const annotations = { ...patch.annotations, ...(stalled && withStalled(next, identity, stalled)) };
  return {
    // Sent even if it changes nothing: its version proves the scan current, and a Namespace that takes no write can
    // record no blocker either.
    before: changesOnly(namespace, { labels, annotations }) ?? NO_KEYS,
    after: {
      labels: { ...patch.labels, [STATUS_LABEL]: 'protected' },
      annotations: stalled === undefined ? {} : { [identity.stateKey]: next.annotations[identity.stateKey] ?? null },
    },
  };
}

function withKeys(keys: Namespace['annotations'], patch: NamespacePatch['annotations']): Record<string, string> {
  return Object.fromEntries(
    Object.entries({ ...keys, ...patch }).filter((entry): entry is [string, string] => entry[1] !== null),
  );
}
