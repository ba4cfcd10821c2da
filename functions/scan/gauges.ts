import * as z from 'zod';
import { type Listing, readList } from '../../shared/cluster/read.js';
import { type KillCollector, KILLS_KEPT_MS } from '../../shared/core/kills/collector.js';
import type { Kill } from '../../shared/core/kills/kill.js';
import type { Node } from '../../shared/core/kube/node.js';
import { handlersAmong, isUnsafeTalos } from '../../shared/core/kube/talos.js';
import type { Assessment } from '../../shared/core/protect/assess.js';
import { acceptsUnsafeTalos } from '../../shared/core/settings/settings.js';
import type { Context } from '../../shared/reconcile/context.js';
import type { ResyncSummary } from '../../shared/telemetry/cluster-gauges.js';

/** What a resync has read, in the form that the gauges take. */
export async function summarizeResync(
  scanned: readonly Assessment[],
  listing: Listing<Node>,
  collector: KillCollector,
  context: Context,
): Promise<ResyncSummary> {
  // A list that failed must not clear an alert.
  if (listing.gaps.length === 0 || listing.items.length > 0) context.lastSeen.nodes = listing.items;
  const { nodes } = context.lastSeen;
  const hasHandler = handlersAmong(nodes ?? []);
  const unsafe = acceptsUnsafeTalos(context.settings.last)
    ? []
    : nodes?.filter(({ osImage }) => isUnsafeTalos(osImage));
  const now = context.now().getTime();
  const kills = await killsIn(collector, context, now);
  return {
    namespaces: scanned.map(({ namespace, running }) => ({
      namespace,
      coverage: running?.coverage,
      exposed: running?.exposed(hasHandler),
    })),
    unsafeNodes: unsafe?.map(({ name }) => name),
    kills: kills.map(({ namespace, workload, by, time }) => ({
      labels: { namespace, workload: `${workload.kind}/${workload.name}`, by },
      time: Date.parse(time),
    })),
    keptSince: now - KILLS_KEPT_MS,
  };
}

async function killsIn(
  collector: KillCollector,
  { cluster, settings, lastSeen }: Context,
  now: number,
): Promise<Kill[]> {
  const find = (): Kill[] => collector.kills(settings.last, lastSeen.nodes ?? [], now);
  const kills = find();
  const uncertain = new Set(kills.filter(({ certain }) => !certain).map(({ namespace }) => namespace));
  // The kubelet's own reason for a SIGKILL is in a Normal Event, which a scan does not read.
  for (const namespace of uncertain) {
    const { items } = await readList(cluster, 'Event', z.looseObject({}), { namespace, fields: { reason: 'Killing' } });
    for (const event of items) collector.add(namespace, 'Event', event);
  }
  return uncertain.size === 0 ? kills : find();
}
