import { expect, it } from 'vitest';
import { surroundingsIn } from '../../shared/core/admit/namespace.js';
import { NO_RATIOS } from '../../shared/core/admit/ratio-settings.js';
import { patchForPod } from '../../shared/core/admit/review.js';
import {
  decideApply,
  decideScan,
  namespaceSchema,
  parseSettings,
  resourceQuotaSchema,
} from '../../shared/core/index.js';
import { isBlockedPod, MAX_BLOCKED } from '../../shared/core/protect/blocked.js';
import { formatScan } from '../../shared/core/protect/scan.js';
import { describeNamespace } from '../../shared/core/protect/status.js';
import { namespace, pod, quota, requesting } from '../support/objects.js';

const settings = parseSettings({});
const SYSTEM = { 'headroom.dev/system': 'true' };
const HELD = { 'headroom.dev/status': 'held', 'headroom.dev/limit': '32Gi' };
const HOLD = { 'headroom.dev/state': '{"version":1,"lastLimit":"32Gi","hold":"h","target":"32Gi"}' };
const home = (labels, annotations) => namespaceSchema.parse(namespace('sys', labels, annotations));
const blocker = (name, reason = 'AutoscalerReadsRequest') => ({ kind: 'Deployment', name, reason });
const many = (amount) => Array.from({ length: amount }, (_, index) => blocker(`app-${index}`));
const scanned = (record) => ({ 'headroom.dev/scan': formatScan({ ...settings, blockers: [], more: 0, ...record }) });
const scan = (namespace, blockers, gaps = []) =>
  decideScan({ namespace, settings, findings: { blockers, gaps }, defaultMayStand: false });

it.each([
  [MAX_BLOCKED, MAX_BLOCKED, '32Gi'],
  [MAX_BLOCKED + 1, 1, undefined],
])('with %d blocked workloads lists %d, and the limit for admit is %s', (amount, listed, limit) => {
  const record = scan(home(SYSTEM), many(amount));
  const input = { namespace: home(SYSTEM, scanned(record)), settings, limitRanges: [], quotas: [], newHoldId: 'h' };
  expect([record.blocked.length, decideApply(input).patch.labels['headroom.dev/limit']]).toEqual([listed, limit]);
});

it('keeps a denied or an outgrown workload on the list for as long as the hold, and no other', () => {
  const blocked = [blocker('a', 'DeniedByPolicy'), blocker('b', 'UsageAboveDefault'), blocker('c', 'HeapAboveDefault')];
  const held = home(HELD, { ...HOLD, ...scanned({ blockers: blocked, blocked }) });
  expect(scan(held, []).blocked).toEqual(blocked.slice(0, 2));
  expect(scan(held, [blocker('d')], ['a list failed']).blocked).toHaveLength(4);
  expect(scan(home({ 'headroom.dev/status': 'protected' }, scanned({ blocked })), []).blocked).toEqual([]);
});

it('keeps the list through a foreign policy that comes and goes', () => {
  const blocked = [blocker('db', 'UsageAboveDefault')];
  const foreign = home({ ...SYSTEM, 'headroom.dev/status': 'foreign' }, { ...HOLD, ...scanned({ blocked }) });
  const { patch } = decideApply({ namespace: foreign, settings, limitRanges: [], quotas: [], newHoldId: 'new' });
  const pending = home({ ...SYSTEM, 'headroom.dev/status': 'pending' }, { ...HOLD, ...patch.annotations });
  expect(scan(pending, [])).toMatchObject({ limit: settings.limit, blocked });
});

it('keeps an autoscaled entry from admit through a partial scan and a foreign policy, but not a whole scan', () => {
  const autoscaled = ['sys/Deployment/web/app'];
  const foreign = home({ ...SYSTEM, 'headroom.dev/status': 'foreign' }, scanned({ autoscaled }));
  const { patch } = decideApply({ namespace: foreign, settings, limitRanges: [], quotas: [], newHoldId: 'new' });
  const pending = home({ ...SYSTEM, 'headroom.dev/status': 'pending' }, patch.annotations);
  const after = (gaps) => scan(pending, [blocker('a')], gaps).autoscaled;
  expect([after(['a list failed']), after([])]).toEqual([autoscaled, undefined]);
});

it.each([
  ['80Gi', { vpaUpdates: 'Pod resources updated by db: container 0: memory request' }],
  ['40Gi', {}],
])('gives a request of 40Gi the limit %s under the annotations %j', (memory, annotations) => {
  const object = pod('sys', 'db', requesting('40Gi'), { annotations });
  const facts = { namespace: home(HELD, scanned({})), settings, limitRanges: [], quotas: [] };
  const patch = patchForPod(object, { ...surroundingsIn(facts), ratios: NO_RATIOS });
  expect(patch[0].value.limits).toEqual({ memory });
});

it('lists a workload whose pod-level request has no room as uncovered', () => {
  const cramped = { ...blocker('web', 'PodRequestBelowDefault'), request: 0n, pods: [] };
  const facts = { namespace: home(HELD, HOLD), settings, limitRanges: [], quotas: [], targeting: 'targeted' };
  expect(describeNamespace({ ...facts, liveBlockers: [cramped] }).uncovered).toMatchObject([{ name: 'web' }]);
});

it.each([
  [0, [blocker('a')]],
  [3, [{ ...blocker('sys'), kind: 'Namespace' }]],
])('reads a record without the list, and with %d more blockers than it shows', (more, blocked) => {
  const namespace = home(HELD, scanned({ blockers: [blocker('a')], more }));
  expect(surroundingsIn({ namespace, settings, limitRanges: [], quotas: [] }).blocked).toEqual(blocked);
});

const under = (kind, name) => ({ ownerReferences: [{ kind, name, controller: true }] });
it.each([
  [true, 'Deployment', 'web', under('ReplicaSet', 'web-5d4f8')],
  [false, 'Deployment', 'web', under('ReplicaSet', 'web-api-5d4f8')],
  [true, 'Rollout', 'web', under('ReplicaSet', 'web-5d4f8')],
  [true, 'CronJob', 'backup', under('Job', 'backup-29000000')],
  [true, 'Cluster', 'db', under('Cluster', 'db')],
  [false, 'StatefulSet', 'db', under('DaemonSet', 'db')],
  [true, 'Pod', 'one', { name: 'one', ownerReferences: [] }],
  [true, 'Pod', 'task-x7k2p', { generateName: 'task-', ownerReferences: [] }],
  [false, 'Pod', 'one', { name: 'two', ownerReferences: [] }],
  [true, 'Pod', '*', under('PodSet', 'db-a')],
  [true, 'Pod', '*', { name: 'one', ownerReferences: [] }],
  [false, 'Pod', '*', under('DaemonSet', 'cni')],
  [true, 'Namespace', 'sys', under('DaemonSet', 'cni')],
])('%s: the entry %s %s is for the pod %j', (isBlocked, kind, name, pod) => {
  expect(isBlockedPod([{ kind, name }], pod)).toBe(isBlocked);
});

it.each([
  ['32Gi', 'is labelled', {}],
  ['32Gi', 'is named', { namespace: home(), settings: parseSettings({ namespaces: 's*' }) }],
  [
    '64Gi',
    'has had a higher limit',
    { namespace: home(SYSTEM, { 'headroom.dev/state': '{"version":1,"lastLimit":"64Gi"}' }) },
  ],
  [
    '32Gi',
    'is beside an accepted Talos',
    { areNodesSafe: false, settings: parseSettings({ acknowledge: 'UnsafeTalos' }) },
  ],
  [undefined, 'is beside an unsafe Talos', { areNodesSafe: false }],
  [undefined, 'is not targeted', { namespace: home() }],
  [undefined, 'is excluded', { settings: parseSettings({ exclude: 'sys' }) }],
  [undefined, 'is not enforced', { settings: parseSettings({ enforce: 'other' }) }],
  [undefined, 'is disabled', { settings: parseSettings({ limit: '0' }) }],
  [
    undefined,
    'has a memory quota',
    { quotas: [resourceQuotaSchema.parse(quota('sys', 'q', { hard: { memory: '1Ti' } }))] },
  ],
  [undefined, 'has a foreign mutation on record', { namespace: home(SYSTEM, scanned({ mutation: 'a limit of 2Gi' })) }],
  [undefined, 'has a hold from before', { namespace: home(SYSTEM, HOLD) }],
  [undefined, 'is held and has lost its scan', { namespace: home({ ...SYSTEM, ...HELD }, HOLD) }],
])('gives the limit %s in a namespace without a scan that %s', (limit, _, facts) => {
  const usual = { namespace: home(SYSTEM), settings, limitRanges: [], quotas: [], areNodesSafe: true };
  expect(surroundingsIn({ ...usual, ...facts }).namespaceLabels['headroom.dev/limit']).toBe(limit);
});
