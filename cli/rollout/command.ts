import { constants } from 'node:os';
import { type Command, InvalidArgumentError } from 'commander';
import type { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { History } from '../../shared/core/size/history.js';
import { PodActions } from '../../shared/cluster/pod-actions.js';
import { messageOf, quote } from '../../shared/core/base/errors.js';
import { INCLUDABLE_REASONS, type IncludableReason, isAction, podKey } from '../../shared/core/rollout/step.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { kubeletStatsOption, readTargets } from '../common/source.js';
import { addCommonOptions, type CommonFlags, examples, parseSeconds } from '../common/options.js';
import { whyEmpty } from '../common/overview.js';
import { settingsForReading, settingsForWriting, withCluster } from '../common/session.js';
import { withoutPodsLines } from '../output/status.js';
import { confirm, print, printable, printJson, tell } from '../output/terminal.js';
import { count } from '../../shared/core/base/text.js';
import type { Outcome } from './action.js';
import { closingLine, planLines, type Report, toJson } from './output.js';
import { type Plan, Planner } from './planner.js';
import { type Bounds, Run, settledPlan } from './run.js';
import type { Clients } from './dry-run.js';
import { addPrometheusOptions, asksForHistory, type PrometheusFlags, readHistoryFor } from '../common/prometheus.js';
import { isCovered } from '../../shared/core/kube/coverage.js';

interface Flags extends CommonFlags, PrometheusFlags, Partial<Bounds> {
  readonly timeout: number;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly node?: string;
  readonly kubeletStats?: boolean;
  readonly include?: readonly IncludableReason[];
}

export function define(command: Command): void {
  command
    .description('bring the default and raised requests to the pods that run, one pod at a time')
    .argument('[namespace...]', 'targeted namespaces, or workloads as NAMESPACE/NAME (default: all)')
    .option('--dry-run', 'show the plan, and change nothing')
    .option('-y, --yes', 'do not ask')
    .option('--max <pods>', 'stop after covering this many', parseCount)
    .option('--node <name>', 'only the pods on this node')
    .option('--pause <seconds>', 'wait this long after each step, then check its pod', (text) =>
      /^0s?$/.test(text) ? 0 : parseSeconds(text),
    )
    .option('--timeout <seconds>', 'how long a step waits for its turn, and then for its pod', parseSeconds, 300)
    .option('--include <reasons>', `do not skip for these: ${INCLUDABLE_REASONS.join(', ')}`, parseReasons)
    .addOption(kubeletStatsOption());
  addCommonOptions(addPrometheusOptions(command))
    .addHelpText(
      'after',
      examples({
        'headroom rollout --dry-run': 'what would be done, and what would be skipped',
        'headroom rollout kube-system --max 1': 'try it on one pod',
        'headroom rollout dns/resolver --include SingleReplica': 'one workload that may be down for a moment',
      }),
    )
    .action((names: string[], flags: Flags) => rollout(names, flags));
}

async function historyFor(
  flags: Flags,
  cluster: ApiCluster,
  settings: () => Promise<Settings>,
): Promise<History | undefined> {
  return asksForHistory(flags, cluster)
    ? readHistoryFor(flags, cluster, await readTargets(cluster, await settings()))
    : undefined;
}

function rollout(names: readonly string[], flags: Flags): Promise<void> {
  const { dryRun = false, node, include = [], max = Infinity, pause, timeout } = flags;
  const bounds = { max, pause, timeout };
  return withCluster(flags, async (cluster) => {
    const clients = { cluster, actions: new PodActions(cluster.transport) };
    const whatIf = dryRun ? await settingsForReading(cluster, flags) : undefined;
    const settings = async (): Promise<Settings> => whatIf ?? (await settingsForWriting(cluster, flags)).last;
    const kubelets = flags.kubeletStats ? cluster : undefined;
    const history = await historyFor(flags, cluster, settings);
    const planner = new Planner(clients, settings, { names, node, include, kubelets, history, previews: dryRun });
    const plan = await (dryRun ? planner.plan() : settledPlan(planner, bounds));

    if (plan.namespaces === 0) tell(whyEmpty(await settings()));
    const actions = plan.steps.filter(isAction).length;
    if (actions > 0) for (const warning of plan.warnings) tell(`warning: ${warning}`);
    checkRights(plan, dryRun);
    const lines = planLines(plan.steps).join('\n');
    const isIdle = dryRun || actions === 0;
    if (lines !== '' && flags.output !== 'json') print(lines);
    else if (!isIdle) tell(lines);

    if (!isIdle && !flags.yes) await confirm(`Cover ${count(Math.min(actions, max), 'pod')}, one at a time?`);
    const report = isIdle ? forecast(plan, dryRun, max) : await execute(plan, clients, planner, bounds);
    if (flags.output === 'json') printJson(toJson(report));
    else print(...withoutPodsLines(report.withoutPods).map(printable), closingLine(report));
  });
}

function forecast({ coverage: before, steps, withoutPods }: Plan, dryRun: boolean, max: number): Report {
  const outcomes = steps.map((step): Outcome => ({ step, result: 'not-run' }));
  const gain = Math.min(steps.filter(isAction).length, max);
  const after = {
    ...before,
    covered: before.covered + steps.slice(0, gain).filter(({ pod }) => !isCovered(pod)).length,
  };
  return { dryRun, coverage: { before, after }, outcomes, left: outcomes.slice(gain), withoutPods };
}

async function execute(plan: Plan, clients: Clients, planner: Planner, bounds: Bounds): Promise<Report> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => {
      tell('Stopping after the current step. Press Ctrl-C again to leave at once.');
      process.exitCode ||= 128 + constants.signals[signal];
      stop.abort();
    });
  }
  const taken = await new Run(clients, planner, bounds, stop.signal).takeAll(plan.steps);
  const failed = taken.filter(({ result }) => result === 'failed');
  if (failed.length > 0) {
    const isStopped = failed.some(({ isUndone }) => !isUndone);
    tell(`headroom: a step failed, ${isStopped ? 'so the rest were left untouched' : 'and was undone'}`);
    process.exitCode = 1;
  }

  const after = await planner.plan().catch((error: unknown) => {
    tell(`headroom: ${messageOf(error)}`);
    process.exitCode = 1;
  });
  // What is left is what the cluster says now, with the pods that have appeared in the meantime.
  const known = new Map(
    taken.filter(({ result }) => result !== 'done').map((outcome) => [podKey(outcome.step.pod), outcome]),
  );
  const left = (after?.steps ?? []).map((step): Outcome => known.get(podKey(step.pod)) ?? { step, result: 'not-run' });
  const coverage = { before: plan.coverage, after: after?.coverage };
  return {
    dryRun: false,
    coverage,
    outcomes: [...new Set([...taken, ...left])],
    // A failed step is left to do, even where its pod is gone.
    left: [...new Set([...failed, ...left])],
    withoutPods: (after ?? plan).withoutPods,
  };
}

function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a whole number, 1 or more.');
}

function parseReasons(text: string, earlier: readonly IncludableReason[] = []): IncludableReason[] {
  const reasons = text.split(',').map((word) => {
    const reason = INCLUDABLE_REASONS.find((each) => each === word.trim());
    if (reason !== undefined) return reason;
    throw new InvalidArgumentError(`${quote(word)} cannot be included. Use ${INCLUDABLE_REASONS.join(', ')}.`);
  });
  return [...earlier, ...reasons];
}

function checkRights({ missingRights }: Plan, dryRun: boolean): void {
  if (missingRights.length === 0) return;
  const lack = `this account may not ${missingRights.join('; ')}`;
  if (!dryRun) throw new Error(`${lack}. Nothing was changed.`);
  tell(`warning: ${lack}. The API server has not confirmed this plan.`);
}
