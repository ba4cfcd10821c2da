import type { ObjectRef } from '../../shared/core/kube/object-ref.js';
import { groupBy } from '../../shared/core/base/group-by.js';
import type { Coverage } from '../../shared/core/kube/coverage.js';
import { isAction, type Step } from '../../shared/core/rollout/step.js';
import { table } from '../output/table.js';
import { printable } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import type { Outcome } from './action.js';

export interface Report {
  readonly dryRun: boolean;
  /** `after` is a forecast in a dry run, and absent where the cluster could not be read again. */
  readonly coverage: { readonly before: Coverage; readonly after?: Coverage | undefined };
  readonly outcomes: readonly Outcome[];
  /** Those of the outcomes that failed, or whose pods are still uncovered. */
  readonly left: readonly Outcome[];
  readonly withoutPods: readonly ObjectRef[];
}

const NAMES_SHOWN = 3;

/** The actions in their order, with a workload's like pods on one line, and then the skips by reason. */
export function planLines(steps: readonly Step[]): string[] {
  const alike = (some: readonly Step[]): [Step, ...Step[]][] => [
    ...groupBy(some, ({ action, pod, workload, message }) =>
      JSON.stringify([action, pod.namespace, workload, message]),
    ).values(),
  ];
  const rows = alike(steps.filter(isAction)).map((pods) => {
    const [{ action, pod, workload, message }] = pods;
    return [action, pod.namespace, `${workload.kind}/${workload.name}`, String(pods.length), message];
  });
  const skips = groupBy(
    steps.filter((step) => !isAction(step)),
    ({ reason }) => reason,
  );
  return [
    ...(rows.length === 0 ? [] : [...table(['ACTION', 'NAMESPACE', 'WORKLOAD', 'PODS', 'HOW'], rows, 'plain'), '']),
    ...[...skips].flatMap(([reason, skipped]) => [
      `Skipped as ${reason}: ${count(skipped.length, 'pod')}`,
      ...[...groupBy(skipped, ({ message }) => message)]
        .flatMap(([message, pods]) => [...alike(pods).map((each) => `  ${namesOf(each)}`), `    ${message}`])
        .map(printable),
      '',
    ]),
  ];
}

function namesOf(steps: readonly [Step, ...Step[]]): string {
  const names = steps.slice(0, NAMES_SHOWN).map(({ pod }) => pod.name);
  const more = steps.length > NAMES_SHOWN ? ` and ${steps.length - NAMES_SHOWN} more` : '';
  return `${steps[0].pod.namespace}/${names.join(', ')}${more}`;
}

export function closingLine({ dryRun, coverage: { before, after }, outcomes, left }: Report): string {
  const share = ({ covered, pods }: Coverage): string => `${covered} of ${count(pods, 'pod')}`;
  if (after === undefined) return `Covered: ${share(before)} before. The cluster could not be read afterwards.`;
  const causes = groupBy(
    left.filter(({ step }) => step.reason !== 'Static'),
    ({ step, result }) => (isAction(step) ? (result === 'failed' ? result : 'not run') : step.reason),
  );
  const why = [...causes].sort(([, a], [, b]) => b.length - a.length).map(([cause, all]) => `${all.length} ${cause}`);
  const raised = outcomes.filter(
    (each) =>
      isAction(each.step) && each.step.raises.size > 0 && !left.includes(each) && (dryRun || each.result === 'done'),
  ).length;
  const statics = left.filter(({ step }) => step.reason === 'Static').length;
  return [
    dryRun
      ? `Dry run: ${share(before)} covered now, and ${after.covered} if the plan were carried out.`
      : `Covered: ${share(before)} before, ${share(after)} now.`,
    ...(raised > 0 ? [`${dryRun ? 'To raise' : 'Raised'}: the requests of ${count(raised, 'pod')}.`] : []),
    ...(why.length > 0 ? [`Left: ${why.join(', ')}.`] : []),
    ...(statics > 0 ? [`Counted apart: ${count(statics, 'static pod')} without a limit.`] : []),
  ].join(' ');
}

export function toJson({ dryRun, coverage, outcomes, withoutPods }: Report): object {
  const steps = outcomes.map(({ step: { pod, owner, action, reason, message }, result, note }) => ({
    namespace: pod.namespace,
    pod: pod.name,
    node: pod.node ?? '',
    owner: { kind: owner.kind, name: owner.name },
    action,
    reason,
    message: note === undefined ? message : `${message} Outcome: ${note}.`,
    result,
  }));
  return { dryRun, coverage, steps, ...(withoutPods.length > 0 && { withoutPods }) };
}
