import { findManaged, type LimitRange } from '../kube/limit-range.js';
import type { PodSpec } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import { isEnabled, type Settings, settingsIn } from '../settings/settings.js';
import { type Defaults } from '../kube/defaults.js';
import { compareText } from '../base/text.js';
import { blockedAmong, isBlockedWorkload } from '../protect/blocked.js';
import { blockedIn, readScan } from '../protect/scan.js';
import { describeNamespace } from '../protect/status.js';
import { type AdmitHook, withPerPodDefaults } from './admit-hooks.js';
import type { Autoscaler } from '../protect/vertical-autoscaler.js';
import { countsForCoverage, coverageOf, sumCoverage } from '../kube/coverage.js';
import { hasMemoryMax } from '../kube/cgroup.js';
import { groupWorkloads, type WorkloadGroup, limitFreeCount, successorOf } from '../analysis/workload-group.js';
import type { Unchecked } from '../protect/extra-evidence.js';
import type { CustomSource } from './custom-source.js';
import { pointingAtOwner, unrenderedFindings, unsureRequests } from './findings/custom-resources.js';
import { unfitRequests } from './findings/fit.js';
import { judgedPods } from './findings/judged-pod.js';
import { namespaceFindings, unknownNamespaceFindings, withdrawalFinding } from './findings/namespaces.js';
import { nodeFindings } from './findings/nodes.js';
import { type Finding, type Origin, RULES } from './findings/rules.js';
import { sideEffectsFrom } from './findings/side-effects.js';
import { unprotectedFindings } from './findings/unprotected.js';
import { admitted, defaultsIn, type Forecast } from '../analysis/forecast.js';
import { groupBy } from '../base/group-by.js';
import { isControlPlane, type Node, unseenNode } from '../kube/node.js';
import { NodeIndex } from '../analysis/node-index.js';
import { type OptionalEvidence, optionalGaps } from './optional-evidence.js';
import type { PodSource } from '../analysis/pod-source.js';
import type { AuditedNamespace, AuditedNode, AuditedWorkload, AuditReport, Gap, Totals } from './report.js';
import { compareObjects, type ObjectRef, objectKey } from '../kube/object-ref.js';
import { oomHandlerOf } from '../kube/talos.js';
import type { Unrendered } from './unrendered.js';
import { indexUsage, type UsageOf } from '../analysis/usage.js';
import { type PodUsage, toBytes } from '../kube/pod-metrics.js';
import { verdictOf } from './verdict.js';
import { isOrderUnknown, type PodOnNode, rankVictims, specOnNode } from '../analysis/victims.js';

export interface AuditInput extends OptionalEvidence {
  readonly settings: Settings;
  /** One for each targeted namespace. */
  readonly forecasts: readonly Forecast[];
  /** The namespaces from which cleanup would take our LimitRange. */
  readonly retired: readonly string[];
  /** These and what follows cover all namespaces, as they are now. */
  readonly limitRanges: readonly LimitRange[];
  readonly sources: readonly PodSource[];
  readonly nodes: readonly Node[];
  readonly usage: readonly PodUsage[];
  readonly autoscalers: readonly Autoscaler[];
  /** All that exist; absent where that is not known. */
  readonly namespaceNames?: readonly string[] | undefined;
  /** Namespaces worth targeting, where none is. */
  readonly suggested?: readonly string[];
  /** Their whole templates are among `sources` too. */
  readonly custom?: readonly CustomSource[];
  readonly gaps: readonly Gap[];
  readonly unchecked?: readonly Unchecked[];
  /** Leaves out `request-does-not-fit`, for a caller that judges each node's room itself. */
  readonly skipsFit?: boolean;
  /** These two are for an input of files. */
  readonly unrendered?: readonly Unrendered[];
  readonly originOf?: (subject: ObjectRef) => Origin | undefined;
}

/** The findings, and the part of the report that they come from. */
interface Section<Row> {
  readonly rows: Row[];
  readonly findings: Finding[];
}

/** A targeted namespace. */
interface Target {
  /** Those that would stand there, ours or another's; else those configured for it. */
  readonly defaults: Defaults;
  /** What a workload's new pod would be given there, by a LimitRange and by these hooks, or else the installed ones. */
  readonly admit: (group: WorkloadGroup, hooks?: readonly AdmitHook[]) => (pod: PodSpec) => PodSpec;
}

interface Facts extends AuditInput {
  readonly groups: readonly WorkloadGroup[];
  readonly targets: ReadonlyMap<string, Target>;
  readonly nodeIndex: NodeIndex;
  readonly measure: (pod: ObjectRef) => PodUsage | undefined;
  readonly usageOf: UsageOf;
}

export function audit(input: AuditInput): AuditReport {
  const { settings, forecasts, gaps, unchecked = [], suggested = [] } = input;
  const measure = indexUsage(input.usage);
  const facts: Facts = {
    ...input,
    groups: groupWorkloads(input.sources),
    targets: new Map(forecasts.map((forecast) => [forecast.namespace.name, targetOf(forecast, input)])),
    nodeIndex: new NodeIndex(input.nodes),
    measure,
    usageOf: (pod) => measure(pod)?.containers ?? [],
  };
  const pods = facts.groups.flatMap((group) => group.pods.map((pod) => asPodOnNode(pod, group, facts)));
  const nodes = auditNodes(facts, pods);
  const [namespaces, workloads] = [auditNamespaces(facts), auditWorkloads(facts, nodes.rows)];
  const podsIn = groupBy(input.sources, ({ namespace }) => namespace);
  // Unread pods must not pass for none.
  const knowsPods = !gaps.some(({ kind }) => kind === 'Pod');
  const rows = namespaces.rows.map((row) => ({
    ...row,
    ...(knowsPods && { coverage: coverageOf(podsIn.get(row.name) ?? []) }),
  }));
  const counted = pods.filter(({ source }) => facts.targets.has(source.namespace) && countsForCoverage(source));
  const coverageAfter = { pods: counted.length, covered: counted.filter(({ after }) => hasMemoryMax(after)).length };
  const limitRangesIn = groupBy(input.limitRanges, ({ metadata }) => metadata.namespace);
  const awaitingDefault = rows
    .filter(
      ({ name, status }) => status === 'protected' && !findManaged(limitRangesIn.get(name) ?? [], settings.identity),
    )
    .map(({ name }) => name);
  const findings = [...namespaces.findings, ...workloads.findings, ...nodes.findings, ...auditUnrendered(facts)];
  const unrendered = findings
    .filter(({ rule }) => rule === 'not-rendered')
    .map(({ namespace, kind, name }) => ({ namespace, kind, name }));
  return {
    settings: { limit: formatQuantity(settings.limit), request: formatQuantity(settings.request) },
    totals: totalsOf(namespaces.rows, workloads.rows),
    ...(knowsPods && { coverage: sumCoverage(rows.flatMap(({ coverage }) => coverage ?? [])), coverageAfter }),
    ...(awaitingDefault.length > 0 && { awaitingDefault }),
    namespaces: rows,
    workloads: workloads.rows,
    nodes: nodes.rows,
    findings: locatedAndSorted(findings, facts),
    ...(unrendered.length > 0 && { unrendered }),
    gaps: [...gaps, ...gapsThatMatter(facts)],
    ...(unchecked.length > 0 && { unchecked }),
    ...(suggested.length > 0 && { suggested }),
  };
}

function targetOf(forecast: Forecast, { settings, admitHooks = [] }: AuditInput): Target {
  const { name } = forecast.namespace;
  const configured = settingsIn(settings, name);
  const current = defaultsIn(forecast, configured);
  const blocked = [...blockedAmong(forecast.blockers, name), ...blockedIn(readScan(forecast.namespace), name)];
  return {
    defaults: current ?? configured,
    admit: (group, hooks = admitHooks) => {
      // The policy cannot tell one workload from another.
      const able = hooks.filter(({ kind }) =>
        kind === 'policy' ? blocked.length === 0 : !isBlockedWorkload(blocked, group),
      );
      return (pod) => withPerPodDefaults(admitted(pod, current), forecast, able, configured);
    },
  };
}

function gapsThatMatter({ unread = [], groups, targets }: Facts): Gap[] {
  const everywhere: AdmitHook[] = [{ kind: 'webhook', namespaceSelector: [] }];
  const inSome = (test: (group: WorkloadGroup, target: Target) => boolean) => (): boolean =>
    groups.some((group) => {
      const target = targets.get(group.namespace);
      return target !== undefined && test(group, target);
    });
  return optionalGaps(unread, {
    // Only those in use are asked for.
    configMaps: () => true,
    runtimeClasses: inSome((group) => judgedPods(group).some(({ config }) => config.runtimeClass !== undefined)),
    admitHooks: inSome(
      (group, { admit }) => verdictOf(group, admit(group)) !== verdictOf(group, admit(group, everywhere)),
    ),
  });
}

function auditNamespaces({ forecasts, retired, settings, namespaceNames }: Facts): Section<AuditedNamespace> {
  const withdrawals = retired.map((name) => withdrawalFinding(name, settings));
  if (!isEnabled(settings)) {
    const rows = forecasts.map(({ namespace }) => ({
      name: namespace.name,
      status: 'disabled' as const,
      blockers: [],
    }));
    return { rows, findings: withdrawals };
  }
  const described = forecasts.map((forecast) => ({
    forecast,
    status: describeNamespace({ ...forecast, settings, targeting: 'targeted', liveBlockers: forecast.blockers }),
  }));
  return {
    rows: described.map(({ status: { name, status, reason, message, blockers } }) => {
      // A dry run settles every namespace that it can see whole.
      if (status === 'pending') return { name, status, message: 'not everything could be read', blockers };
      return status === 'protected' ? { name, status, blockers } : { name, status, reason, message, blockers };
    }),
    findings: [
      ...described.flatMap(({ forecast, status }) => namespaceFindings(forecast, status, settings)),
      ...withdrawals,
      ...(namespaceNames === undefined ? [] : unknownNamespaceFindings(settings, namespaceNames)),
    ],
  };
}

function auditWorkloads(facts: Facts, nodes: readonly AuditedNode[]): Section<AuditedWorkload> {
  const { groups, targets, settings, nodeIndex, skipsFit, custom = [] } = facts;
  const unsafe = new Set(nodes.filter(({ killsAnyCgroup }) => killsAnyCgroup === 'now').map(({ name }) => name));
  const unsafeAfter = new Set(
    nodes.filter((node) => node.killsAnyCgroup && node.victimsAfter.length === 0).map(({ name }) => name),
  );
  const judged = groups.flatMap((group) => {
    const target = targets.get(group.namespace);
    if (target === undefined) return [];
    const admit = target.admit(group);
    const verdict = verdictOf(group, admit);
    const isAtRisk = verdict === 'protected' && group.pods.some(({ node = '' }) => unsafe.has(node));
    const losesLimit =
      verdict === 'protected' && group.pods.some((pod) => !hasMemoryMax(admit(successorOf(group, pod))));
    return { group, defaults: target.defaults, verdict: isAtRisk ? ('at-risk' as const) : verdict, losesLimit };
  });
  const sideEffects = sideEffectsFrom(facts);
  const effects = isEnabled(settings)
    ? [
        ...judged.flatMap(({ group, defaults }) =>
          sideEffects(group, defaults).map((each) => pointingAtOwner(each, group)),
        ),
        ...custom.flatMap((each) => {
          const defaults = each.namespace === '' ? settings : targets.get(each.namespace)?.defaults;
          return defaults === undefined ? [] : unsureRequests(each, defaults);
        }),
        ...(skipsFit ? [] : unfitRequests(groups, (namespace) => targets.get(namespace)?.defaults, nodeIndex)),
      ]
    : [];
  return {
    rows: judged.map(({ group: { namespace, kind, name, pods, model }, verdict, losesLimit }) => ({
      namespace,
      kind,
      name,
      verdict,
      pods: pods.length,
      limitFreeContainers: limitFreeCount(model.pod),
      ...(losesLimit && { losesLimit }),
      ...(pods.some(({ node = '' }) => unsafeAfter.has(node)) && { atRiskAfter: true }),
    })),
    findings: [...effects, ...judged.flatMap(({ group, verdict }) => unprotectedFindings(group, verdict))],
  };
}

/** A release that is known to install into a namespace that is not targeted would not be judged anyway. */
function auditUnrendered({ unrendered = [], targets, settings }: Facts): Finding[] {
  return unrendered.flatMap((each) => {
    const defaults = each.target === undefined ? settings : targets.get(each.target)?.defaults;
    return defaults ? unrenderedFindings(each, isEnabled(settings) ? defaults : undefined) : [];
  });
}

function auditNodes(facts: Facts, podsOnNodes: readonly PodOnNode[]): Section<AuditedNode> {
  const { measure, settings } = facts;
  const podsOn = groupBy(podsOnNodes, ({ source }) => source.node);
  const nodes = new Map(facts.nodes.map((node) => [node.name, node]));
  for (const name of podsOn.keys()) if (name !== undefined && !nodes.has(name)) nodes.set(name, unseenNode(name));

  const ranked = [...nodes.values()]
    .sort((a, b) => compareText(a.name, b.name))
    .map((node) => {
      const handler = oomHandlerOf(node.osImage);
      const here = podsOn.get(node.name) ?? [];
      const victimsNow = rankVictims(here, 'now', handler, measure);
      const victimsAfter = rankVictims(here, 'after', handler, measure);
      const runsOut = handler.killsZeroScore && (victimsNow.length === 0 || victimsAfter.length === 0);
      const row: AuditedNode = {
        name: node.name,
        osImage: node.osImage,
        ...(node.capacity.memory !== undefined && { memoryBytes: toBytes(node.capacity.memory) }),
        ...((isControlPlane(node) || here.some(({ source }) => isApiServer(source))) && { controlPlane: true }),
        ordering: handler.ordering,
        note: handler.note,
        victimsNow,
        victimsAfter,
        ...(isOrderUnknown(victimsNow) && { orderUnknown: true }),
        ...(runsOut && { killsAnyCgroup: victimsNow.length === 0 ? 'now' : 'after' }),
      };
      return { row, findings: nodeFindings(node, row, here, settings) };
    });
  return { rows: ranked.map(({ row }) => row), findings: ranked.flatMap(({ findings }) => findings) };
}

function asPodOnNode(source: PodSource, group: WorkloadGroup, { targets, settings, limitRanges }: Facts): PodOnNode {
  const now = specOnNode(source, settings, limitRanges);
  const target = source.isMirror ? undefined : targets.get(source.namespace);
  const successor = target?.admit(group)(successorOf(group, source)) ?? now;
  return { source, now, after: hasMemoryMax(now) && hasMemoryMax(successor) ? now : successor };
}

function isApiServer({ isMirror, name }: PodSource): boolean {
  return isMirror === true && name.startsWith('kube-apiserver-');
}

function totalsOf(namespaces: readonly AuditedNamespace[], workloads: readonly AuditedWorkload[]): Totals {
  return {
    namespaces: namespaces.length,
    workloads: workloads.length,
    limitFreeWorkloads: workloads.filter(({ limitFreeContainers }) => limitFreeContainers > 0).length,
    limitFreeContainers: workloads.reduce((sum, { limitFreeContainers }) => sum + limitFreeContainers, 0),
  };
}

function locatedAndSorted(findings: readonly Finding[], { originOf, sources, groups }: Facts): Finding[] {
  // An owner that is not in the files is found where one of its pods is.
  const standIns = new Map([
    ...sources.flatMap((source) =>
      source.controller ? [[objectKey({ ...source.controller, namespace: source.namespace }), source] as const] : [],
    ),
    ...groups.map((group) => [objectKey(group), group.model] as const),
  ]);
  const rules = Object.keys(RULES);
  return findings
    .map((each) =>
      each.file ? each : { ...each, ...(originOf?.(each) ?? originOf?.(standIns.get(objectKey(each)) ?? each)) },
    )
    .sort((a, b) => rules.indexOf(a.rule) - rules.indexOf(b.rule) || compareObjects(a, b));
}
