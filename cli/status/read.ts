import { findUnchecked } from '../../shared/cluster/read-evidence.js';
import { isUnsafeTalos } from '../../shared/core/kube/talos.js';
import { suggestTargets } from '../../shared/cluster/suggest.js';
import { describeAutoscaled } from '../../shared/core/protect/explain.js';
import type { CommonFlags } from '../common/options.js';
import type { Settings } from '../../shared/core/settings/settings.js';
import { type Overview, readOverview } from '../common/overview.js';
import { settingsForReading, withCluster } from '../common/session.js';
import type { Unchecked } from '../../shared/core/protect/extra-evidence.js';
import type { Node } from '../../shared/core/kube/node.js';

export interface ClusterStatus {
  readonly settings: Settings;
  readonly overview: Overview;
  readonly unchecked: readonly Unchecked[];
  /** Namespaces worth targeting, where none is. */
  readonly suggested: readonly string[];
}

export function readStatus(flags: CommonFlags): Promise<ClusterStatus> {
  return withCluster(flags, async (cluster) => {
    const settings = await settingsForReading(cluster, flags);
    const [overview, unchecked] = await Promise.all([
      readOverview(cluster, settings, { withCoverage: true }),
      findUnchecked(cluster).catch(() => []),
    ]);
    const suggested = overview.namespaces.length === 0 ? await suggestTargets(cluster, settings) : [];
    return { settings, overview, unchecked, suggested };
  });
}

export function nodesAtRiskIn({ nodes }: Overview): Pick<Node, 'name' | 'osImage'>[] {
  return nodes.items.filter(({ osImage }) => isUnsafeTalos(osImage)).map(({ name, osImage }) => ({ name, osImage }));
}

export function toJson({ overview, unchecked, suggested }: ClusterStatus): object {
  const { exposed, coverage, namespaces, unknownNamespaces, unmatchedRequests, nodes } = overview;
  const atRisk = nodesAtRiskIn(overview);
  const nodesAtRisk = nodes.gaps.length > 0 && atRisk.length === 0 ? undefined : atRisk;
  return { exposed, coverage, namespaces, nodesAtRisk, unchecked, unknownNamespaces, unmatchedRequests, suggested };
}

export function warningsOf({ unknownNamespaces, unmatchedRequests, autoscaledRequests }: Overview): string[] {
  return [
    ...unknownNamespaces.map(({ message }) => message),
    ...unmatchedRequests.map((entry) => `${entry} in --requests matches no container of a targeted namespace`),
    ...autoscaledRequests.map(describeAutoscaled),
  ];
}
