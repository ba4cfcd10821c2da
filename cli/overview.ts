import type { Cluster } from '../shared/cluster/cluster.js';
import { gatherEvidence } from '../shared/cluster/gather-evidence.js';
import { policiesByNamespace, readPolicies } from '../shared/cluster/read.js';
import { STATUS_LABEL } from '../shared/core/identity.js';
import { findOurs } from '../shared/core/limit-range.js';
import { readScan } from '../shared/core/scan.js';
import { isEnabled, type Settings } from '../shared/core/settings.js';
import { describeNamespace, type NamespaceStatus } from '../shared/core/status.js';
import { createContext } from '../shared/runtime/context.js';
import { SILENT } from '../shared/runtime/log.js';
import { fixedSettings } from '../shared/runtime/settings-source.js';
import { Survey } from '../shared/runtime/survey.js';

export interface Overview {
  readonly namespaces: readonly NamespaceStatus[];
  /** What could not be read. */
  readonly gaps: readonly string[];
}

/** Every namespace that is targeted or carries a status. Where one is held, its blockers are looked up afresh. */
export async function readOverview(cluster: Cluster, settings: Settings): Promise<Overview> {
  const survey = new Survey(createContext(cluster, fixedSettings(settings), SILENT), settings);
  const [all, policies] = await Promise.all([survey.namespaces(), readPolicies(cluster)]);
  const policiesIn = policiesByNamespace(policies);
  const shown = all.filter(
    ({ namespace, targeting }) => STATUS_LABEL in namespace.labels || (isEnabled(settings) && targeting === 'targeted'),
  );

  const troubled = shown
    .filter(
      ({ namespace }) =>
        isEnabled(settings) && (namespace.labels[STATUS_LABEL] === 'held' || readScan(namespace)?.blockers.length),
    )
    .map(({ namespace }) => namespace.name);
  const evidence = await gatherEvidence(cluster, new Map(troubled.map((name) => [name, [settings]])));
  const findings = new Map(
    troubled.map((name) => [
      name,
      evidence.of(name).conclude(findOurs(policiesIn(name).limitRanges, settings.identity)),
    ]),
  );

  return {
    namespaces: shown.map(({ namespace, targeting }) => {
      const found = findings.get(namespace.name);
      const liveBlockers = found?.gaps.length === 0 ? found.blockers : undefined;
      return describeNamespace({ ...policiesIn(namespace.name), namespace, settings, targeting, liveBlockers });
    }),
    gaps: [...survey.gaps, ...policies.gaps, ...[...findings.values()].flatMap(({ gaps }) => gaps)],
  };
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
