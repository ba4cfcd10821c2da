// What every format begins with: one sentence, and the coverage now and after.
import type { AuditReport } from '../../../shared/core/audit/index.js';
import { count } from '../../../shared/core/base/text.js';
import { type Style } from '../../output/terminal.js';

export interface Lead {
  readonly sentence: string;
  /** Good only where nothing in sight or out of it is left to do. */
  readonly tone: 'good' | 'mixed' | 'bad';
  readonly coverage: string[];
}

export const LEAD_STYLES: Readonly<Record<Lead['tone'], Style>> = { good: 'green', mixed: 'yellow', bad: 'red' };

export function leadOf(report: AuditReport): Lead {
  const { coverage: now, coverageAfter: after, gaps } = report;
  const [sentence, tone] = conclusionOf(report);
  const isPartial = gaps.some(({ mayHideBlockers }) => mayHideBlockers) || report.unrendered !== undefined;
  const hedges = isPartial && tone !== 'bad';
  const coverage =
    now?.pods && after
      ? [
          `${now.covered} of ${count(now.pods, 'running pod has', 'running pods have')} a memory limit now, and ${after.covered} would after restarts.`,
        ]
      : [];
  return {
    sentence: hedges ? `${sentence.slice(0, -1)}, but not everything was seen.` : sentence,
    tone: hedges ? 'mixed' : tone,
    coverage,
  };
}

function conclusionOf(report: AuditReport): [string, Lead['tone']] {
  const { namespaces, workloads, nodes, coverage: now, coverageAfter: after } = report;
  const having = (verdict: string): number => workloads.filter((each) => each.verdict === verdict).length;
  if (workloads.length === 0 && report.unrendered) return ['Nothing was judged, since no workload is rendered.', 'bad'];
  if (namespaces.length === 0)
    return ['No namespace is targeted. Pass --namespaces, or label one headroom.dev/system=true.', 'bad'];
  if (workloads.length === 0) return ['No workloads were found in the targeted namespaces.', 'mixed'];
  const unsafe = nodes.filter(({ killsAnyCgroup }) => killsAnyCgroup).length;
  if (unsafe > 0)
    return [`A memory limit does not keep a pod safe under the Talos of ${count(unsafe, 'node')}.`, 'bad'];

  const losing = workloads.filter(({ losesLimit }) => losesLimit).length;
  if (losing > 0)
    return [
      `${count(losing, 'system workload loses its', 'system workloads lose their')} memory limit at the next restart.`,
      'bad',
    ];
  const isRunning = Boolean(now?.pods && after);
  if (having('exposed') > 0) {
    const today = isRunning ? 'System pods can be killed today, and ' : '';
    return [`${today}${count(having('exposed'), 'workload')} would have no memory limit even with Headroom.`, 'bad'];
  }
  if (having('on-restart') > 0)
    return isRunning
      ? ['System pods can be killed today, and Headroom can give each a limit.', 'mixed']
      : ['With the default, every workload would have a memory limit.', 'good'];
  if (having('static') > 0 && nodes.some(({ victimsNow }) => victimsNow.some((victim) => victim.static)))
    return ['Only static pods are left without a memory limit.', 'mixed'];
  return ['Every system workload has a memory limit.', 'good'];
}
