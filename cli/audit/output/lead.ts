// What every format begins with: one sentence, and the coverage now and after.
import type { AuditReport } from '../../../shared/core/audit/index.js';
import { count } from '../../../shared/core/base/text.js';
import type { Style } from '../../output/terminal.js';
import { describeExposed } from '../../../shared/core/kube/exposure.js';
import { lacksHandler } from '../../../shared/core/audit/report.js';

export interface Lead {
  readonly sentence: string;
  /** Good only where nothing in sight or out of it is left to do. */
  readonly tone: 'good' | 'mixed' | 'bad';
  readonly coverage: string[];
}

export const LEAD_STYLES: Readonly<Record<Lead['tone'], Style>> = { good: 'green', mixed: 'yellow', bad: 'red' };

export function leadOf(report: AuditReport): Lead {
  const { coverage: now, coverageAfter: after, exposed, gaps } = report;
  const isPartial = gaps.some(({ mayHideBlockers }) => mayHideBlockers) || report.unrendered !== undefined;
  const [sentence, tone] = lackOfWorkloads(report) ?? conclusionOf(report, isPartial);
  const hedges = isPartial && tone !== 'bad';
  const hasPods = exposed !== undefined && report.nodes.length > 0;
  const coverage = [
    ...(hasPods ? [describeExposed(exposed)] : []),
    ...(now?.pods && after && !lacksHandler(report.nodes)
      ? [
          `${now.covered} of ${count(now.pods, 'running pod has', 'running pods have')} a memory limit now, and ${after.covered} would after restarts.`,
        ]
      : []),
  ];
  return {
    sentence: hedges ? `${sentence.slice(0, -1)}, but not everything was seen.` : sentence,
    tone: hedges ? 'mixed' : tone,
    coverage,
  };
}

type Conclusion = [string, Lead['tone']];

function lackOfWorkloads({ namespaces, workloads, unrendered }: AuditReport): Conclusion | undefined {
  if (workloads.length === 0 && unrendered) return ['Nothing was judged, since no workload is rendered.', 'bad'];
  if (namespaces.length === 0)
    return ['No namespace is targeted. Pass --namespaces, or label one headroom.dev/system=true.', 'bad'];
  return workloads.length === 0 ? ['No workloads were found in the targeted namespaces.', 'mixed'] : undefined;
}

function conclusionOf(report: AuditReport, isPartial: boolean): Conclusion {
  const { nodes, exposed } = report;
  const onLimits = lacksHandler(nodes) ? undefined : conclusionOnLimits(report);
  if (onLimits !== undefined && onLimits[1] !== 'good') return onLimits;
  if (exposed?.eviction || exposed?.kernel)
    return ["System pods use more than they request, so they can die for a tenant's load.", 'bad'];
  // A partial report ends on a wider reservation of its own.
  if (exposed?.unmeasured && !isPartial)
    return onLimits
      ? [`${onLimits[0].slice(0, -1)}, but not every pod's use is measured.`, 'mixed']
      : ["Not every system pod's use is measured, so it is not known which can die.", 'mixed'];
  return onLimits ?? ['No system pod is exposed to the kubelet or the kernel at its measured use.', 'good'];
}

function conclusionOnLimits({ workloads, nodes, coverage: now, coverageAfter: after }: AuditReport): Conclusion {
  const having = (verdict: string): number => workloads.filter((each) => each.verdict === verdict).length;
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
