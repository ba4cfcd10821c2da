import { gatherEvidence } from '../../shared/cluster/gather-evidence.js';
import { readOurLimitRange } from '../../shared/cluster/read.js';
import { patchNamespace } from '../../shared/cluster/write.js';
import { messageOf } from '../../shared/core/errors.js';
import type { Findings } from '../../shared/core/evidence.js';
import { describeBlocker, type Explanation } from '../../shared/core/explain.js';
import { SCAN_ANNOTATION, STATUS_LABEL } from '../../shared/core/identity.js';
import { decideScan, defaultsToJudge, formatScan, type ScanRecord } from '../../shared/core/scan.js';
import { type Defaults, isEnabled } from '../../shared/core/settings.js';
import { RESYNC } from '../../shared/runtime/event.js';
import type { NamespaceFunction } from '../../shared/runtime/namespace-function.js';
import type { Survey, Targeted } from '../../shared/runtime/survey.js';
import { type Visit, visitNamespace } from '../../shared/runtime/visit.js';
import { scopeOf } from './scope.js';

/** Records on each targeted Namespace what the default would get refused there. */
export const scan: NamespaceFunction = {
  name: 'scan',
  sweepsOn: [RESYNC],
  scopeOf,
  suspects,
  visit: (context, name) => visitNamespace(context, name, scanNamespace),
};

/** Doubt about the target must not hide a blocker from a namespace that may have our default. */
function isScanned({ namespace, targeting }: Targeted): boolean {
  return targeting === 'targeted' || (targeting === 'unknown' && STATUS_LABEL in namespace.labels);
}

async function scanNamespace(visit: Visit): Promise<undefined> {
  const {
    namespace,
    settings,
    context: { cluster },
  } = visit;
  if (!isEnabled(settings)) return;
  const targeting = await visit.targeting();
  if (!isScanned({ namespace, targeting })) return;

  const unread: string[] = [];
  const ours = await readOurLimitRange(cluster, namespace.name, settings.identity).catch(
    (error: unknown) => void unread.push(messageOf(error)),
  );
  const judge = async (defaults: readonly Defaults[]): Promise<Findings> =>
    (await gatherEvidence(cluster, new Map([[namespace.name, defaults]]))).of(namespace.name).conclude(ours);
  const usual = defaultsToJudge(namespace, settings, ours, targeting === 'unknown');
  const doubtful = defaultsToJudge(namespace, settings, ours, true);
  let { blockers, gaps } = await judge(usual);
  if (gaps.length > 0 && doubtful.length > usual.length) ({ blockers, gaps } = await judge(doubtful));
  const findings = { blockers, gaps: [...unread, ...gaps] };
  for (const gap of findings.gaps) visit.failed(`the scan is partial: ${gap}`);

  const record = decideScan({
    namespace,
    settings,
    findings,
    defaultMayStand: ours !== undefined || unread.length > 0,
  });
  if (record === undefined) return;
  await patchNamespace(cluster, namespace, { labels: {}, annotations: { [SCAN_ANNOTATION]: formatScan(record) } });
  visit.changed('scanned', explain(record));
}

function explain({ blockers: [first, ...others], more }: ScanRecord): Explanation {
  if (first === undefined) return { reason: 'NoBlockers', message: 'The scan found no blocker.' };
  const rest = others.length + more;
  return {
    reason: first.reason,
    message: `The scan found that ${describeBlocker(first)}${rest > 0 ? `, and ${rest} more` : ''}.`,
  };
}

async function suspects(survey: Survey): Promise<string[]> {
  const { settings, context } = survey;
  if (!isEnabled(settings)) return [];
  const [all, ours] = await Promise.all([survey.namespaces(), survey.ourLimitRanges()]);
  const scanned = all.filter(isScanned);
  const namespaces = scanned.map(({ namespace }) => namespace);
  if (ours.gaps.length > 0) return namespaces.map(({ name }) => name);

  const judged = scanned.map(
    ({ namespace, targeting }) =>
      [
        namespace.name,
        defaultsToJudge(namespace, settings, ours.byNamespace.get(namespace.name), targeting === 'unknown'),
      ] as const,
  );
  const evidence = await gatherEvidence(context.cluster, new Map(judged));
  return namespaces
    .filter((namespace) => {
      const limitRange = ours.byNamespace.get(namespace.name);
      const findings = evidence.of(namespace.name).conclude(limitRange);
      return (
        findings.gaps.length > 0 ||
        decideScan({ namespace, settings, findings, defaultMayStand: limitRange !== undefined })
      );
    })
    .map(({ name }) => name);
}
