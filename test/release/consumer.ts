// A program written against the release. It is type-checked and run, and changes only by the changelog's upgrade steps.
import * as headroom from 'kube-headroom';
// prettier-ignore
export type {
  Admission, AdmitInput, ApplyInput, ApplyPlan, AuditInput, AuditReport, AuditedNamespace, AuditedNode, AuditedWorkload,
  Autoscaler, Blocker, BlockerReason, Budget, Calculation, CleanupInput, CleanupPlan, Comparison, Container, Defaults,
  EvidenceKind, Finding, Findings, Forecast, ForeignPolicy, FoundBlocker, Gap, Hold, Identity, Installs, InstanceSize,
  InstanceTypes, LimitRange, LiveNode, ManifestFormat, Namespace, NamespacePatch, Node, NodeCheck, NodeGroup,
  NodeGroups, NodeInput, Origin, Override, Parsed, PatchOperation, PodBlocker, PodSource, PodSpec, PodUsage, Problem,
  ProblemReason, Quantity, Ratios, Reservation, ReservationSummary, ResourceCheck, ResourceQuota, Resources, Rule,
  ScanInput, ScanRecord, Selector, SettingValues, Settings, Severity, State, Status, Subject, Surroundings, Targeting,
  Totals, Verdict, Victim,
} from 'kube-headroom';

// Inputs are written out, so that a field which becomes required is noticed.
const settings: headroom.Settings = {
  limit: 32n * headroom.Gi,
  request: 32n * headroom.Mi,
  namespaces: ['storage'],
  namespaceSelector: headroom.parseSelector('tier=system'),
  helmReleaseSelector: undefined,
  exclude: [],
  identity: headroom.IDENTITIES.headroom,
  probe: false,
  namespaceLimits: [],
  enforce: ['*'],
  acknowledge: [],
  requests: [],
};
const namespace = headroom.namespaceSchema.parse({ metadata: { name: 'storage' } });
const container = { name: 'app', args: ['-Xmx1g'], resources: { requests: { memory: '40Gi' } } };
const pod = { metadata: { namespace: 'storage', name: 'big' }, spec: { containers: [container] } };
const policies = { limitRanges: [], quotas: [] };

const evidence = new headroom.Evidence([settings]);
evidence.add('Pod', pod);
const { blockers } = evidence.conclude(undefined);
const scan: headroom.ScanInput = { namespace, settings, findings: { blockers, gaps: [] }, defaultMayStand: false };

const annotations = { 'headroom.dev/scan': '{"version":1,"limit":"32Gi","request":"32Mi","blockers":[]}' };
const scanned = { ...namespace, annotations };
const apply: headroom.ApplyInput = { ...policies, namespace: scanned, settings, inDoubt: false, newHoldId: 'id' };
const cleanup: headroom.CleanupInput = {
  namespace: scanned,
  identity: settings.identity,
  ours: undefined,
  purge: false,
  newHoldId: 'id',
};

const source = headroom.parsePodSource('Pod', pod);
if (!source.ok) throw new Error(source.problem);
const audit: headroom.AuditInput = {
  settings,
  forecasts: [{ ...policies, namespace, blockers }],
  retired: [],
  limitRanges: [],
  sources: [source.value],
  nodes: [],
  usage: [],
  autoscalers: [],
  gaps: [],
};

const surroundings: headroom.Surroundings = {
  namespaceLabels: { 'headroom.dev/limit': '32Gi' },
  limitRanges: [],
  defaultRequest: settings.request,
  ratios: {
    memoryRequestToLimitPercent: 0,
    limitCPUToMemoryPercent: 0,
    cpuRequestToLimitPercent: 0,
    cpuRequestToRequestPercent: 0,
  },
};
const node: headroom.NodeInput = { memory: '8Gi', cpu: 4 };
const calculation = headroom.calculateReservation(node);

console.log(
  JSON.stringify({
    targeting: headroom.targetingOf(namespace, settings, { namespaces: new Set(), gaps: [] }),
    blocker: headroom.podBlockers(headroom.podSpecSchema.parse(pod.spec), settings)[0]?.reason,
    scan: headroom.decideScan(scan)?.blockers[0]?.name,
    apply: headroom.decideApply(apply)?.limitRange,
    cleanup: headroom.decideCleanup(cleanup)?.patch?.annotations,
    audit: headroom.audit(audit).totals.limitFreeContainers,
    admit: headroom.patchForPod(pod, surroundings)[0]?.path,
    reserve: calculation.ok && headroom.summarizeReservation(calculation.reservation).autoscaler,
    heaps: source.value.memoryConfig.heaps.map(({ size }) => headroom.formatQuantity(size)),
  }),
);
