import type { Cluster } from '../../shared/cluster/cluster.js';
import type { Failure } from '../../shared/cluster/failure.js';
import { ClusterReader } from '../../shared/cluster/cluster-reader.js';
import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import { type Coverage, describeCoverage, sumCoverage } from '../../shared/core/kube/coverage.js';
import type { Scope } from '../../shared/core/protect/assess.js';
import { readScan } from '../../shared/core/protect/scan.js';
import { describeNamespace, type NamespaceStatus } from '../../shared/core/protect/status.js';
import { type UnknownNamespace, unknownNamespaces } from '../../shared/core/protect/unknown-namespaces.js';
import { isEnabled, type Settings } from '../../shared/core/settings/settings.js';
import { createContext } from '../../shared/reconcile/context.js';
import { fixedSettings } from '../../shared/reconcile/settings-source.js';
import { SILENT } from '../../shared/telemetry/log.js';
import { count } from '../../shared/core/base/text.js';
import { countExposed, describeExposed, type Exposed } from '../../shared/core/kube/exposure.js';
import { UnmatchedEntries } from '../../shared/core/size/entries.js';
import { type Listing, readList } from '../../shared/cluster/read.js';
import { type Node, nodeSchema } from '../../shared/core/kube/node.js';
import { handlersAmong, oomHandlerOf } from '../../shared/core/kube/talos.js';
import { containerKey } from '../../shared/core/settings/values.js';

export interface Overview {
  readonly namespaces: readonly NamespaceStatus[];
  /** Undefined unless every namespace's is known. */
  readonly coverage: Coverage | undefined;
  readonly exposed: Exposed | undefined;
  /** The entries of the setting `requests` that name no container in a targeted namespace. */
  readonly unmatchedRequests: readonly string[];
  /** Those that admit leaves out, because an autoscaler goes by the request. */
  readonly autoscaledRequests: readonly string[];
  /** Read only with the coverage. */
  readonly nodes: Listing<Node>;
  readonly unknownNamespaces: readonly UnknownNamespace[];
  /** What could not be read. */
  readonly gaps: readonly Failure[];
}

/**
 * Every namespace that is targeted or carries a status. Where one is held or observed, its blockers are looked up
 * afresh. Coverage takes a look at all the others too, but a failure there only leaves it out.
 */
export async function readOverview(
  cluster: Cluster,
  settings: Settings,
  { withCoverage = false } = {},
): Promise<Overview> {
  const reader = new ClusterReader(createContext(cluster, fixedSettings(settings), SILENT), settings);
  const isTroubled = ({ namespace }: Scope): boolean =>
    ['held', 'observed'].includes(namespace.labels[STATUS_LABEL] ?? '') ||
    Boolean(readScan(namespace)?.blockers.length);
  const unmatched = new UnmatchedEntries(settings.requests);
  const [{ assessments, gaps }, policies, nodes] = await Promise.all([
    reader.assess({
      isWanted: (scope) => withCoverage || isTroubled(scope),
      probes: false,
      namesDefaulted: ({ managed }) => managed === undefined,
      onObject: (namespace) => (kind, object) => unmatched.add(namespace, kind, object),
    }),
    reader.policies(),
    withCoverage ? readList(cluster, 'Node', nodeSchema) : { items: [], gaps: [] },
  ]);
  const troubled = new Set(assessments.filter(isTroubled).map(({ namespace }) => namespace.name));
  const scanned = assessments.filter(({ isScanned }) => isScanned);
  const parts = scanned.flatMap(({ running }) => running ?? []);
  const [hasHandler, isCounted] = [handlersAmong(nodes.items), withCoverage && parts.length === scanned.length];
  return {
    namespaces: assessments
      .filter(({ namespace, isScanned }) => isScanned || STATUS_LABEL in namespace.labels)
      .map((assessment) => {
        const { namespace, targeting, findings, currentBlockers, isScanned, running, withoutPods, defaultedPods } =
          assessment;
        const isComplete = isScanned && (withCoverage || troubled.has(namespace.name)) && findings.gaps.length === 0;
        const found = troubled.has(namespace.name) ? findings.blockers : currentBlockers;
        const liveBlockers = isComplete ? found : undefined;
        const status = describeNamespace({
          ...policies.of(namespace.name),
          namespace,
          settings,
          targeting,
          liveBlockers,
          defaultedPods,
        });
        return withCoverage && isScanned
          ? {
              ...status,
              coverage: running?.coverage,
              exposed: running?.exposed(hasHandler),
              ...(withoutPods.length > 0 && { withoutPods }),
            }
          : status;
      }),
    coverage: isCounted ? sumCoverage(parts.map(({ coverage }) => coverage)) : undefined,
    exposed: isCounted ? countExposed(parts.map((each) => each.exposed(hasHandler))) : undefined,
    unmatchedRequests: isCounted ? unmatched.entries.map(containerKey) : [],
    autoscaledRequests: scanned.flatMap(({ findings }) => findings.autoscaled ?? []),
    nodes,
    unknownNamespaces: unknownNamespaces(
      settings,
      assessments.map(({ namespace }) => namespace.name),
    ),
    gaps: [...reader.failures, ...policies.gaps, ...gaps.filter(({ namespace = '' }) => troubled.has(namespace))],
  };
}

/** A status says what new pods get. This says how the running ones stand. */
export function coverageLine({ coverage, namespaces, nodes }: Overview): string {
  if (coverage === undefined)
    return 'Not all running pods could be read, so it is not known how many have a memory limit.';
  const isWorthIt = nodes.items.length === 0 || nodes.items.some(({ osImage }) => !oomHandlerOf(osImage).isAbsent);
  const advice =
    isWorthIt && coverage.covered < coverage.pods ? ' "headroom rollout --dry-run" shows how to cover the rest.' : '';
  const down = namespaces.flatMap(({ withoutPods = [] }) => withoutPods).length;
  const missing = down === 0 ? '' : ` ${count(down, 'workload has', 'workloads have')} no pod at all.`;
  return describeCoverage(coverage) + missing + advice;
}

export function exposureLines({ exposed }: Overview): string[] {
  if (exposed === undefined) return [];
  const advice =
    exposed.eviction + exposed.kernel > 0 ? ' "headroom size" proposes requests that cover their use.' : '';
  return [describeExposed(exposed) + advice];
}

/** Such as "51 protected, 1 held". */
export function tally(namespaces: readonly { readonly status: string }[]): string {
  const counts = new Map<string, number>([['protected', 0]]);
  for (const { status } of namespaces) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts].map(([status, amount]) => `${amount} ${status}`).join(', ');
}

export function whyEmpty(settings: Settings): string {
  if (!isEnabled(settings)) return 'Headroom is disabled (the limit is 0), and no namespace has its default.';
  return 'No namespace is targeted. Pass --namespaces, or run: kubectl label namespace NAME headroom.dev/system=true';
}
