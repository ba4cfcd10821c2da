import { findManaged, type LimitRange } from '../kube/limit-range.js';
import type { PodSpec } from '../kube/pod.js';
import { formatQuantity } from '../kube/quantity.js';
import { isEnabled, settingsIn } from '../settings/settings.js';
import type { Defaults } from '../kube/defaults.js';
import { blockedAmong, isBlockedWorkload } from '../protect/blocked.js';
import { blockedIn, readScan } from '../protect/scan.js';
import { describeNamespace } from '../protect/status.js';
import { type AdmitHook, withPerPodDefaults } from './admit-hooks.js';
import { countsForCoverage, coverageOf, sumCoverage } from '../kube/coverage.js';
import { hasMemoryMax, isBestEffort } from '../kube/cgroup.js';
import { groupWorkloads, type WorkloadGroup, limitFreeCount, successorOf } from '../analysis/workload-group.js';
import type { Unchecked } from '../protect/extra-evidence.js';
import type { CustomSource } from './custom-source.js';
import { pointingAtOwner, unrenderedFindings, unsureRequests } from './findings/custom-resources.js';
import { unfitRequests } from './findings/fit.js';
import { judgedPods } from './findings/judged-pod.js';
import { namespaceFindings, unknownNamespaceFindings, withdrawalFinding } from './findings/namespaces.js';
import { type Finding, type Origin, RULES } from './findings/rules.js';
import { sideEffectsFrom } from './findings/side-effects.js';
import { unprotectedFindings } from './findings/unprotected.js';
import { admitted, defaultsIn, type Forecast } from '../analysis/forecast.js';
import { groupBy } from '../base/group-by.js';
import { NodeIndex } from '../analysis/node-index.js';
import { type OptionalEvidence, optionalGaps } from './optional-evidence.js';
import type { PodSource } from '../analysis/pod-source.js';
import type { AuditedNamespace, AuditedNode, AuditedWorkload, AuditReport, Gap, Totals } from './report.js';
import { compareObjects, type ObjectRef, objectKey } from '../kube/object-ref.js';
import { handlersAmong } from '../kube/talos.js';
import type { Unrendered } from './gitops/unrendered.js';
import { indexUsage, type UsageOf } from '../analysis/usage.js';
import { verdictOf } from './verdict.js';
import { type PodOnNode, specUnder } from '../analysis/victims.js';
import { auditNodes } from './nodes.js';
import { peaksIn, sizeContainers, type SizedContainer, type SizeInput } from '../size/size.js';
import { countExposed, exposureOf, killerFactsOf } from '../kube/exposure.js';
import { type ExposedPod, exposureFindings } from './findings/exposure.js';
import { gapIn } from './gaps.js';

export interface AuditInput extends OptionalEvidence, SizeInput {
  /** The namespaces from which cleanup would take our LimitRange. */
  readonly retired: readonly string[];
  /** Those of all namespaces, as they are now. */
  readonly limitRanges: readonly LimitRange[];
  /** All that exist; absent where that is not known. */
  readonly namespaceNames?: readonly string[] | undefined;
  /** Namespaces worth targeting, where none is. */
  readonly suggested?: readonly string[];
  /** Their whole templates are among `sources` too. */
  readonly custom?: readonly CustomSource[];
  readonly gaps: readonly Gap[];
  readonly unchecked?: readonly Unchecked[];
  /** Leaves out all that depends on a node's room, for a caller that judges that itself. */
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

interface AuditedPod extends PodOnNode, ExposedPod {
  readonly group: WorkloadGroup;
}

/** A targeted namespace. */
interface Target {
  /** Those that it would have, from Headroom or anyone else; else those configured for it. */
  readonly defaults: Defaults;
  /** What a workload's new pod would be given there, by a LimitRange and by these hooks, or else the installed ones. */
  readonly admit: (group: WorkloadGroup, hooks?: readonly AdmitHook[]) => (pod: PodSpec) => PodSpec;
}

interface Facts extends AuditInput {
  readonly groups: readonly WorkloadGroup[];
  readonly targets: ReadonlyMap<string, Target>;
  readonly nodeIndex: NodeIndex;
  readonly usageOf: UsageOf;
  readonly hasHandler: (node: string | undefined) => boolean;
}

export function audit(input: AuditInput): AuditReport {
  const { settings, forecasts, gaps, unchecked = [], suggested = [] } = input;
  const groups = groupWorkloads(input.sources);
  const peaks = peaksIn(groups, input);
  const measure = indexUsage(input.history ? peaks.usageAtPeak() : input.usage);
  const facts: Facts = {
    ...input,
    groups,
    hasHandler: handlersAmong(input.nodes),
    targets: new Map(forecasts.map((forecast) => [forecast.namespace.name, targetOf(forecast, input)])),
    nodeIndex: new NodeIndex(input.nodes),
    usageOf: (pod) => measure(pod)?.containers ?? [],
  };
  const pods = facts.groups.flatMap((group) => group.pods.map((pod) => asPodOnNode(pod, group, facts)));
  const nodes = auditNodes(input.nodes, pods, measure, settings);
  const running = pods.filter(({ source }) => facts.targets.has(source.namespace) && source.node !== undefined);
  const isMeasured = input.usage.length > 0 || input.history !== undefined;
  const containers = isMeasured && !input.skipsFit ? sizeContainers(groups, peaks, input) : [];
  const [namespaces, workloads] = [auditNamespaces(facts), auditWorkloads(facts, nodes.rows, running, containers)];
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
    ...(knowsPods && {
      coverage: sumCoverage(rows.flatMap(({ coverage }) => coverage ?? [])),
      coverageAfter,
      exposed: countExposed(running.map(({ exposure }) => exposure)),
    }),
    ...(containers.length > 0 && { containers: containers.filter(({ peak }) => peak !== '') }),
    ...(awaitingDefault.length > 0 && { awaitingDefault }),
    namespaces: rows,
    workloads: workloads.rows,
    nodes: nodes.rows,
    findings: locatedAndSorted(findings, facts),
    ...(unrendered.length > 0 && { unrendered }),
    gaps: [...gaps, ...gapsThatMatter(facts), ...peaks.gaps.map(({ message }) => gapIn('History', message))],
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

function auditWorkloads(
  facts: Facts,
  nodes: readonly AuditedNode[],
  running: readonly AuditedPod[],
  containers: readonly SizedContainer[],
): Section<AuditedWorkload> {
  const { groups, targets, settings, nodeIndex, skipsFit, custom = [] } = facts;
  const unsafe = new Set(nodes.filter(({ killsAnyCgroup }) => killsAnyCgroup === 'now').map(({ name }) => name));
  const unsafeAfter = new Set(
    nodes.filter((node) => node.killsAnyCgroup && node.victimsAfter.length === 0).map(({ name }) => name),
  );
  const exposedIn = groupBy(
    running.filter(({ exposure }) => exposure.eviction || exposure.kernel),
    ({ group }) => group,
  );
  const sizedIn = groupBy(containers, ({ namespace, workload }) => objectKey({ namespace, ...workload }));
  const judged = groups.flatMap((group) => {
    const target = targets.get(group.namespace);
    if (target === undefined) return [];
    const admit = target.admit(group);
    const verdict = verdictOf(group, admit);
    const isAtRisk =
      verdict === 'protected' && (exposedIn.has(group) || group.pods.some(({ node = '' }) => unsafe.has(node)));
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
    rows: judged.map(({ group, group: { namespace, kind, name, pods, model }, verdict, losesLimit }) => ({
      namespace,
      kind,
      name,
      verdict,
      pods: pods.length,
      limitFreeContainers: limitFreeCount(model.pod),
      ...(losesLimit && { losesLimit }),
      ...((exposedIn.has(group) || pods.some(({ node = '' }) => unsafeAfter.has(node))) && { atRiskAfter: true }),
    })),
    findings: [
      ...effects,
      ...judged.flatMap(({ group, verdict }) => [
        ...unprotectedFindings(group, verdict, facts.hasHandler),
        ...exposureFindings(group, exposedIn.get(group) ?? [], sizedIn.get(objectKey(group)) ?? []),
      ]),
    ],
  };
}

/** A release that is known to install into a namespace that is not targeted would not be judged anyway. */
function auditUnrendered({ unrendered = [], targets, settings }: Facts): Finding[] {
  return unrendered.flatMap((each) => {
    if (each.guess !== undefined && targets.has(each.guess)) return [];
    const defaults = each.targets ? each.targets.map((name) => targets.get(name)?.defaults).find(Boolean) : settings;
    return defaults ? unrenderedFindings(each, isEnabled(settings) ? defaults : undefined) : [];
  });
}

function asPodOnNode(source: PodSource, group: WorkloadGroup, facts: Facts): AuditedPod {
  const now = specUnder(source, facts.settings, facts.limitRanges);
  const target = source.isMirror ? undefined : facts.targets.get(source.namespace);
  const successor = target?.admit(group)(successorOf(group, source)) ?? now;
  const [killerFacts, use] = [killerFactsOf(source, now), facts.usageOf(source)];
  return {
    source,
    group,
    now,
    after: killerFacts.hasMemoryMax && hasMemoryMax(successor) ? now : successor,
    facts: killerFacts,
    use,
    isBestEffort: isBestEffort(now),
    exposure: exposureOf(killerFacts, use, facts.hasHandler(source.node)),
  };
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
