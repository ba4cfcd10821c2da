import type { LimitRange } from '../limit-range.js';
import { formatQuantity } from '../quantity.js';
import { type Defaults, isEnabled, type Settings } from '../settings.js';
import { describeNamespace } from '../status.js';
import type { Autoscaler } from './autoscaler.js';
import { hasMemoryMax } from './cgroup.js';
import { familiesOf, type Family, limitFreeCount, successorOf } from './family.js';
import { namespaceFindings, withdrawalFinding } from './findings/namespaces.js';
import { nodeFindings } from './findings/nodes.js';
import { type Finding, type Origin, RULES } from './findings/rules.js';
import { scaledDefaults, sideEffects } from './findings/side-effects.js';
import { unprotectedFindings } from './findings/unprotected.js';
import { admitted, defaultsIn, type Forecast, memoryDefaultsOf } from './forecast.js';
import { groupBy } from './group-by.js';
import { withoutLookalikes } from './injected.js';
import { type Node, unseenNode } from './node.js';
import type { PodSource } from './pod-source.js';
import type { AuditedNamespace, AuditedNode, AuditedWorkload, AuditReport, Gap, Totals } from './report.js';
import { compareSubjects, compareText, type Subject, subjectKey } from './subject.js';
import { handlerOf } from './talos.js';
import { indexUsage, type PodUsage, type UsageOf } from './usage.js';
import { verdictOf } from './verdict.js';
import { rankVictims, type Resident } from './victims.js';

export interface AuditInput {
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
  readonly gaps: readonly Gap[];
  /** Where the input is files. */
  readonly originOf?: (subject: Subject) => Origin | undefined;
}

/** The findings, and the part of the report that they come from. */
interface Section<Row> {
  readonly rows: Row[];
  readonly findings: Finding[];
}

interface Facts extends AuditInput {
  readonly families: readonly Family[];
  /** Has each targeted namespace, with the default that its new pods would get. */
  readonly defaults: ReadonlyMap<string, Defaults | undefined>;
  readonly usageOf: UsageOf;
}

export function audit(input: AuditInput): AuditReport {
  const { settings, forecasts, gaps } = input;
  const facts: Facts = {
    ...input,
    families: familiesOf(input.sources),
    defaults: new Map(forecasts.map((forecast) => [forecast.namespace.name, defaultsIn(forecast, settings)])),
    usageOf: indexUsage(input.usage),
  };
  const [namespaces, workloads, nodes] = [auditNamespaces(facts), auditWorkloads(facts), auditNodes(facts)];
  return {
    settings: { limit: formatQuantity(settings.limit), request: formatQuantity(settings.request) },
    totals: totalsOf(namespaces.rows, workloads.rows),
    namespaces: namespaces.rows,
    workloads: workloads.rows,
    nodes: nodes.rows,
    findings: locatedAndSorted([...namespaces.findings, ...workloads.findings, ...nodes.findings], facts),
    gaps,
  };
}

function auditNamespaces({ forecasts, retired, settings }: Facts): Section<AuditedNamespace> {
  const withdrawals = retired.map((name) => withdrawalFinding(name, settings));
  if (!isEnabled(settings)) {
    const rows = forecasts.map(({ namespace }) => ({ name: namespace.name, status: 'disabled', blockers: [] }));
    return { rows, findings: withdrawals };
  }
  const described = forecasts.map((forecast) => ({
    forecast,
    status: describeNamespace({ ...forecast, settings, targeting: 'targeted', liveBlockers: forecast.blockers }),
  }));
  return {
    rows: described.map(({ status: { name, status, reason, message, blockers } }) => {
      // A rehearsal settles every namespace that it can see whole.
      if (status === 'pending') return { name, status, message: 'not everything could be read', blockers };
      return status === 'protected' ? { name, status, blockers } : { name, status, reason, message, blockers };
    }),
    findings: [
      ...described.flatMap(({ forecast, status }) => namespaceFindings(forecast, status, settings)),
      ...withdrawals,
    ],
  };
}

function auditWorkloads({ families, defaults, settings, autoscalers, usageOf }: Facts): Section<AuditedWorkload> {
  const judged = families
    .filter(({ namespace }) => defaults.has(namespace))
    .map((family) => ({ family, verdict: verdictOf(family, defaults.get(family.namespace)) }));
  const autoscalersOf = groupBy(autoscalers, ({ metadata, spec }) =>
    subjectKey({ ...spec.targetRef, namespace: metadata.namespace }),
  );
  const effectsOn = (family: Family): Finding[] => [
    ...sideEffects(family, settings, usageOf),
    ...(autoscalersOf.get(subjectKey(family)) ?? []).flatMap((each) => scaledDefaults(each, family, settings)),
  ];
  return {
    rows: judged.map(({ family: { namespace, kind, name, pods, model }, verdict }) => ({
      namespace,
      kind,
      name,
      verdict,
      pods: pods.length,
      limitFreeContainers: limitFreeCount(model.pod),
    })),
    findings: judged.flatMap(({ family, verdict }) => [
      ...(isEnabled(settings) ? effectsOn(family) : []),
      ...unprotectedFindings(family, verdict),
    ]),
  };
}

function auditNodes(facts: Facts): Section<AuditedNode> {
  const { families, usageOf, settings } = facts;
  const residents = families.flatMap((family) => family.pods.map((pod) => asResident(pod, family, facts)));
  const residentsOn = groupBy(residents, ({ source }) => source.node);
  const nodes = new Map(facts.nodes.map((node) => [node.name, node]));
  for (const name of residentsOn.keys()) if (name !== undefined && !nodes.has(name)) nodes.set(name, unseenNode(name));

  const ranked = [...nodes.values()]
    .sort((a, b) => compareText(a.name, b.name))
    .map((node) => {
      const handler = handlerOf(node.osImage);
      const here = residentsOn.get(node.name) ?? [];
      const row = {
        name: node.name,
        osImage: node.osImage,
        ordering: handler.ordering,
        note: handler.note,
        victimsNow: rankVictims(here, 'now', handler, usageOf),
        victimsAfter: rankVictims(here, 'after', handler, usageOf),
      };
      return { row, findings: nodeFindings(node, row.victimsAfter, settings) };
    });
  return { rows: ranked.map(({ row }) => row), findings: ranked.flatMap(({ findings }) => findings) };
}

function asResident(source: PodSource, family: Family, { defaults, settings, limitRanges }: Facts): Resident {
  const { namespace, stored } = source;
  if (source.isMirror) {
    // Admission defaults the mirror, but the kubelet runs the original.
    const standing = memoryDefaultsOf(limitRanges.filter(({ metadata }) => metadata.namespace === namespace));
    const original = withoutLookalikes(source.pod, [settings, ...standing], source.metLimitRanger ?? false);
    return { source, now: original, after: original };
  }
  const isRestarted = defaults.has(namespace) && !hasMemoryMax(stored);
  const after = isRestarted ? admitted(successorOf(family, source), defaults.get(namespace)) : stored;
  return { source, now: stored, after };
}

function totalsOf(namespaces: readonly AuditedNamespace[], workloads: readonly AuditedWorkload[]): Totals {
  return {
    namespaces: namespaces.length,
    workloads: workloads.length,
    limitFreeWorkloads: workloads.filter(({ limitFreeContainers }) => limitFreeContainers > 0).length,
    limitFreeContainers: workloads.reduce((sum, { limitFreeContainers }) => sum + limitFreeContainers, 0),
  };
}

function locatedAndSorted(findings: readonly Finding[], { originOf, sources, families }: Facts): Finding[] {
  // An owner that is not in the files is found where one of its pods is.
  const standIns = new Map([
    ...sources.flatMap((source) =>
      source.controller ? [[subjectKey({ ...source.controller, namespace: source.namespace }), source] as const] : [],
    ),
    ...families.map((family) => [subjectKey(family), family.model] as const),
  ]);
  const rules = Object.keys(RULES);
  return findings
    .map((each) => ({ ...each, ...(originOf?.(each) ?? originOf?.(standIns.get(subjectKey(each)) ?? each)) }))
    .sort((a, b) => rules.indexOf(a.rule) - rules.indexOf(b.rule) || compareSubjects(a, b));
}
