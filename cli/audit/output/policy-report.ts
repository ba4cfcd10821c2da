import type { AuditedWorkload, AuditReport, Finding, Severity } from '../../../shared/core/audit/index.js';
import type { ObjectRef } from '../../../shared/core/kube/object-ref.js';
import { groupBy } from '../../../shared/core/base/group-by.js';
import { MANAGED_BY_LABEL } from '../../../shared/core/kube/identity.js';
import { infoOf, knownKind } from '../../../shared/core/kube/kinds.js';
import { describeGap } from '../../output/gaps.js';

/** The two have the same fields. */
export const POLICY_REPORT_APIS = {
  'openreports.io': { apiVersion: 'openreports.io/v1alpha1', kind: 'Report' },
  'wgpolicyk8s.io': { apiVersion: 'wgpolicyk8s.io/v1alpha2', kind: 'PolicyReport' },
};
export type PolicyReportApi = keyof typeof POLICY_REPORT_APIS;

const OUTCOMES = ['pass', 'fail', 'warn', 'error', 'skip'] as const;
const SEVERITIES: Readonly<Record<Severity, string>> = { error: 'high', warning: 'medium', info: 'info' };

interface Result {
  readonly namespace: string;
  readonly policy: string;
  readonly result: (typeof OUTCOMES)[number];
  readonly message: string;
  readonly severity?: string;
  readonly resources?: readonly object[];
  readonly properties?: object;
}

/** One report for the cluster and one for each targeted namespace, empty or not, so that each replaces its predecessor. */
export function toPolicyReports(report: AuditReport, api: PolicyReportApi = 'openreports.io'): object[] {
  const { apiVersion, kind } = POLICY_REPORT_APIS[api];
  const targeted = new Set(report.namespaces.map(({ name }) => name));
  const results: Result[] = [
    ...report.findings.map((each) => resultOf(each, each.severity === 'error' ? 'fail' : 'warn')),
    ...(report.baseline?.accepted ?? []).map((each) => resultOf(each, 'skip')),
    ...report.workloads.map(verdictOf),
    ...report.gaps.map((gap) => ({
      namespace: '',
      policy: 'not-seen',
      result: 'error' as const,
      message: describeGap(gap),
    })),
  ];
  // A finding may name a namespace that does not exist, where no report could be stored.
  const byNamespace = groupBy(results, ({ namespace }) => (targeted.has(namespace) ? namespace : ''));
  const timestamp = report.time && { seconds: Date.parse(report.time) / 1000, nanos: 0 };
  return ['', ...targeted].map((namespaceName) => {
    const own: readonly Result[] = byNamespace.get(namespaceName) ?? [];
    return {
      apiVersion,
      kind: namespaceName === '' ? `Cluster${kind}` : kind,
      metadata: { name: 'headroom', namespace: namespaceName || undefined, labels: { [MANAGED_BY_LABEL]: 'headroom' } },
      summary: Object.fromEntries(
        OUTCOMES.map((outcome) => [outcome, own.filter(({ result }) => result === outcome).length]),
      ),
      results: own.map((each) => ({
        source: 'headroom',
        category: 'Memory',
        ...each,
        namespace: undefined,
        timestamp,
      })),
    };
  });
}

function resultOf(finding: Finding, result: Result['result']): Result {
  const { namespace, rule, severity, message, mend, command, container } = finding;
  const about = { namespace, resources: [referenceTo(finding)], properties: { mend, command, container } };
  return { policy: rule, result, severity: SEVERITIES[severity], message, ...about };
}

function verdictOf(workload: AuditedWorkload): Result {
  const { namespace, verdict, losesLimit } = workload;
  return {
    namespace,
    policy: 'memory-limit',
    result: verdict === 'protected' && !losesLimit ? 'pass' : 'warn',
    message: `Its verdict is ${verdict}${losesLimit ? ', but its pods lose their limit when they are replaced' : ''}.`,
    resources: [referenceTo(workload)],
  };
}

function referenceTo({ namespace, kind, name }: ObjectRef): object {
  const known = knownKind(kind, undefined);
  return {
    apiVersion: known && infoOf(known).apiVersion,
    kind,
    name,
    namespace: (kind !== 'Namespace' && namespace) || undefined,
  };
}
