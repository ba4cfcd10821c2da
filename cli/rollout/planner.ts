import pMap from 'p-map';
import { indexUsage } from '../../shared/core/analysis/usage.js';
import type { PodUsage } from '../../shared/core/kube/pod-metrics.js';
import { InputError, quote } from '../../shared/core/base/errors.js';
import { groupBy } from '../../shared/core/base/group-by.js';
import { type RolloutInput, type DryRunResult, dryRunKey } from '../../shared/core/rollout/input.js';
import { planRollout, type RolloutPlan } from '../../shared/core/rollout/plan.js';
import { type ActionStep, type IncludableReason, isAction, podKey, type Step } from '../../shared/core/rollout/step.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { type ReadScope, readRollout } from './read.js';
import { missingRights } from './rights.js';
import { type Clients, tryStep } from './dry-run.js';

const PARALLEL_DRY_RUNS = 8;

export interface Selection extends Pick<ReadScope, 'kubelets' | 'previews' | 'history'> {
  /** Namespaces, or workloads as NAMESPACE/NAME. */
  readonly names: readonly string[];
  readonly node?: string | undefined;
  readonly include: readonly IncludableReason[];
}

export interface Plan extends RolloutPlan {
  readonly namespaces: number;
  readonly warnings: readonly string[];
  /** With any, the dry runs were not all made. */
  readonly missingRights: readonly string[];
}

function unmeasured(steps: readonly Step[], usage: readonly PodUsage[]): string[] {
  if (usage.length === 0)
    return [
      'no memory use is measured, so NearLimit cannot be judged and the order of victims is unknown; see --kubelet-stats',
    ];
  const measure = indexUsage(usage);
  const [first, ...others] = steps.filter((step) => isAction(step) && measure(step.pod) === undefined);
  if (first === undefined) return [];
  const pods = `${first.pod.namespace}/${first.pod.name}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  return [`the memory use of ${pods} is not measured, so NearLimit cannot be judged there; see --kubelet-stats`];
}

function hasWorkload({ controllers, pods }: RolloutInput, wanted: string): boolean {
  return [...controllers, ...pods].some(({ namespace, name, controller }) =>
    [name, controller?.name].some((each) => `${namespace}/${each}` === wanted),
  );
}

/** Gathers what the plan takes: a fresh read, and the dry runs that the plan itself calls for. */
export class Planner {
  private refusing: RolloutPlan['refusing'] | undefined;

  constructor(
    private readonly clients: Clients,
    private readonly settings: () => Promise<Settings>,
    private readonly selection: Selection,
  ) {}

  async plan(): Promise<Plan> {
    const { names, node, include, kubelets, previews, history } = this.selection;
    const namespaces = names.map((name) => name.split('/')[0] ?? '');
    const scope = { kubelets, previews, history };
    const { input, warnings, usage } = await readRollout(
      this.clients.cluster,
      await this.settings(),
      namespaces,
      scope,
    );
    if (node !== undefined && !input.nodes.some(({ name }) => name === node))
      throw new InputError(`there is no node ${quote(node)}`);
    const unknown = names.find((name) => name.includes('/') && !hasWorkload(input, name));
    if (unknown !== undefined)
      throw new InputError(`there is no workload ${quote(unknown)}; write it as NAMESPACE/NAME`);
    const selects: RolloutInput['selects'] = (pod, { name }) =>
      (node === undefined || pod.node === node) &&
      (names.length === 0 || names.includes(pod.namespace) || names.includes(`${pod.namespace}/${name}`));
    const plan = await this.withDryRuns({ ...input, include, selects }, (steps) =>
      missingRights(this.clients.actions, steps),
    );
    this.refusing = plan.refusing;
    return { ...plan, warnings: [...warnings, ...unmeasured(plan.steps, usage)], namespaces: input.namespaces.length };
  }

  /** Undefined once the pod is gone or covered, or its namespace is no longer targeted. */
  async judgeAgain({ pod }: ActionStep, upcoming: ReadonlySet<string>): Promise<Step | undefined> {
    const { kubelets, history } = this.selection;
    const scope = { around: pod, kubelets, history };
    const { input } = await readRollout(this.clients.cluster, await this.settings(), [pod.namespace], scope);
    const { steps } = await this.withDryRuns({
      ...input,
      upcoming,
      // A budget's status lags behind the step before, so the eviction itself is left to ask it.
      include: [...this.selection.include, 'BudgetBlocked'],
      selects: (each) => podKey(each) === podKey(pod),
    });
    return steps[0];
  }

  /** A resize that is refused becomes a replacement, which needs a dry run and rights of its own. */
  private async withDryRuns(
    input: RolloutInput,
    check?: (steps: readonly ActionStep[]) => Promise<string[]>,
  ): Promise<RolloutPlan & Pick<Plan, 'missingRights'>> {
    const trials = new Map<string, DryRunResult>();
    const observed = new Set(
      input.namespaces.filter((each) => each.otherDefault?.from === 'enforcing').map((each) => each.namespace.name),
    );
    const tryOne = async (step: ActionStep): Promise<readonly [string, DryRunResult]> => {
      const dryRunResult = await tryStep(this.clients, step);
      // Where a namespace is only observed, the server has no default to give yet.
      const isEarly = dryRunResult.result === 'uncovered' && observed.has(step.pod.namespace);
      return [dryRunKey(step, step.action), isEarly ? { result: 'covered' } : dryRunResult];
    };
    for (;;) {
      const plan = planRollout({ ...input, trials, refusing: this.refusing, now: Date.now() });
      const untried = [...groupBy(plan.steps.filter(isAction), (step) => dryRunKey(step, step.action))]
        .filter(([key]) => !trials.has(key))
        .map(([, [step]]) => step);
      const missingRights = (await check?.(untried)) ?? [];
      if (missingRights.length > 0) return { ...plan, missingRights };
      const results = await pMap(untried, tryOne, { concurrency: PARALLEL_DRY_RUNS });
      if (results.every(([, each]) => each.result === 'covered' && !each.lacksRaises))
        return { ...plan, missingRights };
      for (const [key, dryRunResult] of results) trials.set(key, dryRunResult);
    }
  }
}
