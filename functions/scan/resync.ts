import pMap from 'p-map';
import * as z from 'zod';
import type { Assessment } from '../../shared/core/protect/assess.js';
import { summarize } from '../../shared/core/protect/event-filter.js';
import { probeNeed } from '../../shared/core/protect/probe-need.js';
import { decideScan, isScanFor, readScan, type ScanInput } from '../../shared/core/protect/scan.js';
import { acceptsUnsafeTalos, isDisabled } from '../../shared/core/settings/settings.js';
import type { Resync } from '../../shared/reconcile/reconciler.js';
import { type Context, logOnce } from '../../shared/reconcile/context.js';
import { checkTalos } from './nodes.js';
import { handlersAmong, oomHandlerOf } from '../../shared/core/kube/talos.js';
import { KillCollector, KILLS_KEPT_MS } from '../../shared/core/kills/collector.js';
import type { ResyncSummary } from '../../shared/telemetry/cluster-gauges.js';
import { readList } from '../../shared/cluster/read.js';
import type { Kill } from '../../shared/core/kills/kill.js';

const PARALLEL_SAMPLES = 16;

export async function findOutOfDate(resync: Resync): Promise<string[]> {
  const reader = await resync.reader();
  if (isDisabled(reader.settings)) {
    resync.context.gauges?.onResync({ namespaces: [], unsafeNodes: [], kills: [], keptSince: Infinity });
    return [];
  }
  if (resync.scope === 'targets') {
    return (await reader.scopes())
      .filter((scope) => scope.isScanned && (scope.current || !isScanFor(readScan(scope.namespace), scope.settings)))
      .map(({ namespace }) => namespace.name);
  }
  const { context } = resync;
  const kills = context.gauges && new KillCollector();
  const [{ assessments, unchecked }, talos, nodes] = await Promise.all([
    reader.assess({ probes: false, onObject: (name) => kills && ((kind, object) => kills.add(name, kind, object)) }),
    checkTalos(context, reader.settings),
    kills && context.readNodes(),
  ]);
  logOnce([...unchecked, ...(talos.unchecked ? [talos.unchecked] : [])], context);
  if (talos.failure) resync.failures.push(talos.failure);
  const scanned = assessments.filter(({ isScanned }) => isScanned);
  if (kills && nodes) {
    // A list that failed must not clear an alert.
    if (nodes.gaps.length === 0 || nodes.items.length > 0) context.lastSeen.nodes = nodes.items;
    context.gauges?.onResync({ ...summaryOf(scanned, context), ...(await killsIn(kills, context)) });
  }
  context.lastAssessments.clear();
  for (const each of assessments) context.lastAssessments.set(each.namespace.name, summarize(each));
  const names = await pMap(
    scanned,
    async (each) =>
      (await needsReconcile({ ...each, unsafeTalos: talos.unsafeTalos }, context)) ? [each.namespace.name] : [],
    { concurrency: PARALLEL_SAMPLES },
  );
  return names.flat();
}

function summaryOf(
  scanned: readonly Assessment[],
  { lastSeen: { nodes }, settings }: Context,
): Pick<ResyncSummary, 'namespaces' | 'unsafeNodes'> {
  const hasHandler = handlersAmong(nodes ?? []);
  const unsafe = acceptsUnsafeTalos(settings.last)
    ? []
    : nodes?.filter(({ osImage }) => oomHandlerOf(osImage).killsZeroScore);
  return {
    namespaces: scanned.map(({ namespace, running }) => ({
      namespace,
      coverage: running?.coverage,
      exposed: running?.exposed(hasHandler),
    })),
    unsafeNodes: unsafe?.map(({ name }) => name),
  };
}

async function killsIn(
  collector: KillCollector,
  context: Context,
): Promise<Pick<ResyncSummary, 'kills' | 'keptSince'>> {
  const now = context.now().getTime();
  const find = (): Kill[] => collector.kills(context.settings.last, context.lastSeen.nodes ?? [], now);
  // The kubelet's own reason for a SIGKILL is in a Normal Event, which a scan does not read.
  for (const namespace of new Set(find().flatMap((each) => (each.certain ? [] : each.namespace)))) {
    const { items } = await readList(context.cluster, 'Event', z.looseObject({}), {
      namespace,
      fields: { reason: 'Killing' },
    });
    for (const event of items) collector.add(namespace, 'Event', event);
  }
  return {
    kills: find().map(({ namespace, workload, by, time }) => ({
      labels: { namespace, workload: `${workload.kind}/${workload.name}`, by },
      time: Date.parse(time),
    })),
    keptSince: now - KILLS_KEPT_MS,
  };
}

async function needsReconcile(assessment: Assessment & ScanInput, context: Context): Promise<boolean> {
  const request = probeNeed(assessment);
  // Where there is no default no pod is denied, so only a whole probe can keep the record true.
  if (request?.scope === 'all' || assessment.findings.gaps.length > 0 || decideScan(assessment) !== undefined)
    return true;
  return request !== undefined && context.probeHasNews(request);
}
