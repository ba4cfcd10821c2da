import pMap from 'p-map';
import type { Assessment } from '../../shared/core/protect/assess.js';
import { summarize } from '../../shared/core/protect/event-filter.js';
import { probeNeed } from '../../shared/core/protect/probe-need.js';
import { scanInputOf } from '../../shared/core/protect/scan-steps.js';
import { decideScan, isScanFor, readScan } from '../../shared/core/protect/scan.js';
import { isDisabled } from '../../shared/core/settings/settings.js';
import type { Resync } from '../../shared/reconcile/reconciler.js';
import { type Context, logOnce } from '../../shared/reconcile/context.js';
import { checkTalos } from './nodes.js';
import { KillCollector } from '../../shared/core/kills/collector.js';
import { summarizeResync } from './gauges.js';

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
  const [{ assessments, unchecked }, nodes] = await Promise.all([
    reader.assess({ probes: false, onObject: (name) => kills && ((kind, object) => kills.add(name, kind, object)) }),
    context.readNodes(),
  ]);
  const talos = checkTalos(nodes, reader.settings, context);
  logOnce([...unchecked, ...(talos.unchecked ? [talos.unchecked] : [])], context);
  if (talos.failure) resync.failures.push(talos.failure);
  const scanned = assessments.filter(({ isScanned }) => isScanned);
  if (kills) context.gauges?.onResync(await summarizeResync(scanned, nodes, kills, context));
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

async function needsReconcile(assessment: Assessment, context: Context): Promise<boolean> {
  const request = probeNeed(assessment);
  // Where there is no default no pod is denied, so only a whole probe can keep the record true.
  if (
    request?.scope === 'all' ||
    assessment.findings.gaps.length > 0 ||
    decideScan(scanInputOf(assessment)) !== undefined
  )
    return true;
  return request !== undefined && context.probeHasNews(request);
}
