import { describe, expect, it } from 'vitest';
import { INCLUDABLE_REASONS, parseRolloutPod, SKIP_REASONS } from '../../shared/core/index.js';
import { defaultPause, progressOf, undoProgressOf } from '../../shared/core/rollout/progress.js';
import { mirror, podOn, usage } from '../audit/support.js';
import { dataPath, readJson } from '../support/data.js';
import {
  BARE,
  container,
  limitRange,
  memoryDefaults,
  namespace,
  OVERSIZED,
  ownedBy,
  requesting,
  workload,
} from '../support/objects.js';
import { app, budget, daemon, mounting, node, ours, pair, planOf, PROBED, running, verdicts } from './scenes.js';

const BURSTABLE = requesting('64Mi');
const CRITICAL = { priority: 2_000_001_000 };
const OPT_OUT = { annotations: { 'headroom.dev/rollout': 'false' } };
const ROOK = ownedBy({ apiVersion: 'ceph.rook.io/v1', kind: 'CephCluster', metadata: { name: 'ceph' } });
const VM = ownedBy({ apiVersion: 'kubevirt.io/v1', kind: 'VirtualMachineInstance', metadata: { name: 'vm' } });

const autoscaler = {
  kind: 'VerticalPodAutoscaler',
  metadata: { namespace: 'sys', name: 'scaler' },
  spec: { targetRef: { kind: 'DaemonSet', name: 'a' } },
};
const withState = (state) =>
  namespace(
    'sys',
    { 'headroom.dev/system': 'true' },
    { 'headroom.dev/state': JSON.stringify({ version: 1, ...state }) },
  );
const nodeWith = (spec) => ({ ...node('n'), spec });
const DEDICATED = { taints: [{ key: 'dedicated', value: 'db', effect: 'NoSchedule' }] };
const under = (condition) => nodeWith({ taints: [{ key: `node.kubernetes.io/${condition}`, effect: 'NoSchedule' }] });
const TOLERANT = { ...BARE, tolerations: [{ operator: 'Exists' }] };
const reporting = (status) => node('n', undefined, { conditions: [{ type: 'Ready', status }] });
const apiServer = podOn('n', 'kube-system', 'kube-apiserver-n', requesting('512Mi'), mirror());

const dryRunResult = (action, kind, outcome) => ({ trials: new Map([[`${action}/sys/${kind}/a`, outcome]]) });
const REFUSED = { result: 'refused', why: 'no' };

const resizePolicy = [{ resourceName: 'memory', restartPolicy: 'RestartContainer' }];
const unappliedResize = (conditions) => {
  const [owner, pod, other] = daemon(BURSTABLE);
  const containers = [container('app', { request: '64Mi', limit: '32Gi' })];
  const status = { ...pod.status, conditions: [...pod.status.conditions, ...conditions] };
  return [owner, { ...pod, spec: { ...pod.spec, containers }, status }, other];
};

it.each([
  ['a Burstable pod', daemon(BURSTABLE), 'resize'],
  ['a Burstable pod that is not Ready', daemon(BURSTABLE, { ready: ['False'] }), 'resize'],
  ["a Burstable pod in an operator's Deployment", app('Deployment', BURSTABLE, { metadata: ROOK }), 'resize'],
  ['a pod whose resize is not applied yet', unappliedResize([]), 'resize'],
  ['a pod that uses far more than its request', [...daemon(BURSTABLE), usage('sys', 'a-0', '4Gi')], 'resize'],
  ['a BestEffort pod of a DaemonSet', daemon(), 'evict'],
  ['a pod with a limit-free init container', daemon({ ...BURSTABLE, initContainers: [container('init')] }), 'evict'],
  ['a pod that a resize restarts', daemon({ containers: [container('app', { request: 1, resizePolicy })] }), 'evict'],
  ['a pod whose resize is refused', daemon(BURSTABLE), 'evict', dryRunResult('resize', 'DaemonSet', REFUSED)],
  ['a pod whose autoscaler is harmless', [...daemon(), autoscaler], 'evict'],
  ['one of two replicas', [...pair(), budget('b')], 'evict'],
  ["a DaemonSet's pod on a cordoned node", [...daemon(), nodeWith({ unschedulable: true })], 'evict'],
  ['a pod that tolerates a taint', [...daemon(TOLERANT), nodeWith(DEDICATED)], 'evict'],
  ["a DaemonSet's pod under memory pressure", [...daemon(), under('memory-pressure')], 'evict'],
  ['a critical pod under disk pressure', [...daemon({ ...BARE, ...CRITICAL }), under('disk-pressure')], 'evict'],
  [
    "a pod that needs no network but the host's",
    [...daemon({ ...BARE, hostNetwork: true }), under('network-unavailable')],
    'evict',
  ],
  ['a Burstable pod on a node that says it is not Ready', [...daemon(BURSTABLE), reporting('False')], 'resize'],
  ['a Burstable pod under a newer taint', [...daemon(BURSTABLE), nodeWith(DEDICATED)], 'resize'],
  ['a lone pod of a Deployment', app('Deployment'), 'restart'],
  [
    'a pod beside a static one where Talos does not run',
    [...daemon(BURSTABLE), apiServer, node('n', 'Debian 13')],
    'resize',
  ],
  ["a pod that dies after a tenant's", [...daemon(), apiServer, podOn('n', 'tenant', 'web')], 'evict'],
])('covers %s', async (_, objects, action, more) => {
  expect(verdicts(await planOf(objects, more))['a-0']).toBe(action);
});

/** Two Burstable pods, of which the second has a limit and is not Ready. */
function halfResized(more = {}, phase = 'Running') {
  const [owner, pod] = daemon(BURSTABLE);
  const containers = [container('app', { request: '64Mi', limit: '32Gi', ...more })];
  const other = running('a-1', { containers }, ownedBy(owner), 'False');
  return [owner, pod, { ...other, status: { ...other.status, phase } }];
}

it.each([
  ['runs another image', halfResized({ image: 'other' })],
  ['has not started', halfResized({}, 'Pending')],
])('resizes a pod beside a covered one that is not Ready but %s', async (_, objects) => {
  expect(verdicts(await planOf(objects))).toEqual({ 'a-0': 'resize' });
});

const java = { containers: [container('app', { args: ['-Xmx2g'] })] };
const fromOptions = { containers: [container('app', { envFrom: [{ configMapRef: { name: 'options' } }] })] };
const options = { kind: 'ConfigMap', metadata: { namespace: 'sys', name: 'options' }, data: { OPTS: '-Xmx48g' } };
const claim = { ...BARE, volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
/** A pod of a DaemonSet whose template has come to ask for 4Gi. */
function outgrown() {
  const [owner, ...pods] = daemon();
  owner.spec.template.spec = { containers: [container('app', { limit: '4Gi' })] };
  return [owner, ...pods];
}
const SKIPS = [
  ['Static', 'a mirror pod', [running('a-0', BURSTABLE, mirror())]],
  ['NoController', 'a standalone pod', [running('a-0', BURSTABLE)]],
  ['NoController', 'a pod whose controller is gone', daemon().slice(1)],
  ['NoController', "a DaemonSet's pod under a newer taint", [...daemon(), nodeWith(DEDICATED)]],
  [
    'NoController',
    "a DaemonSet's pod on a node that lost its label",
    daemon({ ...BARE, nodeSelector: { gpu: 'yes' } }),
  ],
  ['Job', "a Job's pod", app('Job', BURSTABLE)],
  ['NoDefault', 'a namespace without the LimitRange', daemon(), { bare: true }],
  ['NoDefault', "another's LimitRange", [...daemon(), limitRange('sys', 'theirs', memoryDefaults('128Mi'))]],
  ['NoDefault', "another workload's blocker", [...daemon(), workload('Deployment', 'sys', 'big', OVERSIZED)]],
  ['NoDefault', 'a LimitRange that was edited by hand', [...daemon(), ours('64Mi'), withState({ lastLimit: '32Gi' })]],
  ['NoDefault', 'a namespace that is no longer enforced', daemon(), { settings: { enforce: ',' } }],
  ['NoDefault', 'a limit of zero', daemon({ containers: [container('app', { limit: '0' })] })],
  ['NoDefault', 'an uncovered dry run', daemon(), dryRunResult('evict', 'DaemonSet', { result: 'uncovered' })],
  ['WouldBeRefused', 'a request above the current default', [...daemon(requesting('2Gi')), ours('1Gi')]],
  ['WouldBeRefused', 'use above the default', [...daemon(BURSTABLE), usage('sys', 'a-0', '33Gi')]],
  ['WouldBeRefused', 'a heap above the current default', [...daemon(java), ours('1Gi')]],
  ['WouldBeRefused', 'an autoscaler that would tighten the limit', [...daemon(requesting('8Gi')), autoscaler]],
  ['WouldBeRefused', 'a refused dry run', daemon(), dryRunResult('evict', 'DaemonSet', REFUSED)],
  ['OperatorOwned', 'a virtual machine', [running('a-0', BURSTABLE, VM), running('a-1', BURSTABLE, VM)]],
  ['OperatorOwned', "an operator's workload", pair({ metadata: ROOK })],
  [
    'OperatorOwned',
    'an operator that does not call itself the controller',
    pair({ metadata: { ownerReferences: [{ ...ROOK.ownerReferences[0], controller: false }] } }),
  ],
  ['SingleReplica', 'a StatefulSet of one', app('StatefulSet', PROBED)],
  ['SingleReplica', 'a DaemonSet of one', app('DaemonSet')],
  [
    'SingleReplica',
    'a DaemonSet that surges',
    daemon(BARE, { updateStrategy: { rollingUpdate: { maxUnavailable: 0 } } }),
  ],
  ['SingleReplica', 'the strategy Recreate', app('Deployment', BARE, { strategy: { type: 'Recreate' } })],
  [
    'SingleReplica',
    'maxUnavailable: 1',
    app('Deployment', BARE, { strategy: { rollingUpdate: { maxUnavailable: 1 } } }),
  ],
  ['SingleReplica', 'a Deployment on the host network', app('Deployment', { ...BARE, hostNetwork: true })],
  [
    'SingleReplica',
    'a lone pod that shares its budget and its image',
    [...app('StatefulSet'), ...app('StatefulSet', BARE, { name: 'b' }), budget('b')],
  ],
  ['SingleReplica', 'a paused Deployment', app('Deployment', BARE, { paused: true })],
  ['SingleReplica', 'a Deployment with a volume claim', app('Deployment', claim)],
  ['Unhealthy', 'a sibling that is not Ready', pair({ ready: ['True', 'True', 'False'] })],
  ['Unhealthy', 'a resize beside a peer that is down under its limit', halfResized()],
  ['Unhealthy', 'a missing replica', pair({ replicas: 3 })],
  [
    'Unhealthy',
    'an unready pod of its budget',
    [...pair(), ...daemon(BARE, { name: 'b', ready: ['False'] }), budget('b')],
  ],
  ['BudgetBlocked', 'a budget that allows none', [...pair(), budget('b', { expectedPods: 2, desiredHealthy: 2 })]],
  ['OptedOut', 'an annotation on the pod', daemon(BURSTABLE, { podMetadata: OPT_OUT })],
  ['OptedOut', 'an annotation on the workload', daemon(BARE, { metadata: OPT_OUT })],
  [
    'OptedOut',
    'an annotation on the namespace',
    [...daemon(), namespace('sys', { 'headroom.dev/system': 'true' }, OPT_OUT.annotations)],
  ],
  [
    'OptedOut',
    "the descheduler's annotation",
    daemon(BARE, { podMetadata: { annotations: { 'descheduler.alpha.kubernetes.io/prefer-no-eviction': '' } } }),
  ],
  ['OptedOut', 'the strategy OnDelete', pair({ updateStrategy: { type: 'OnDelete' } })],
  ['OptedOut', 'a ReplicaSet that no Deployment updates', app('ReplicaSet', BARE, { ready: ['True', 'True'] })],
  ['NearLimit', '80% of the current default', [...daemon(BURSTABLE), ours('1000Mi'), usage('sys', 'a-0', '800Mi')]],
  ['NoRoom', 'a replica on a cordoned node', [...pair(), nodeWith({ unschedulable: true })]],
  ['NoRoom', 'a replica under a newer taint', [...pair(), nodeWith(DEDICATED)]],
  ['NoRoom', 'a replica under memory pressure', [...pair(), under('memory-pressure')]],
  ['NoRoom', 'disk pressure, though it is tolerated', [...daemon(TOLERANT), under('disk-pressure')]],
  ['NoRoom', "a DaemonSet's pod on a node without its network", [...daemon(), under('network-unavailable')]],
  ['NoRoom', "a DaemonSet's pod on a node that is not ready", [...daemon(), under('not-ready')]],
  [
    'NoRoom',
    'a template that has outgrown the node',
    [...outgrown(), node('n', undefined, { allocatable: { memory: '3Gi' } })],
  ],
  ['NoRoom', 'a full node', [...daemon(), node('n', undefined, { allocatable: { memory: '31Mi' } })]],
  ['NoRoom', 'a deferred resize', unappliedResize([{ type: 'PodResizePending', status: 'True', reason: 'Deferred' }])],
  ['SideEffect', 'a heap that only a ConfigMap shows', [...daemon(fromOptions), options]],
  ['NodeAtRisk', 'a static pod next in line', [...daemon(), apiServer]],
  ['NodeAtRisk', 'a skipped critical pod next in line', [...daemon(), running('cni', { ...BURSTABLE, ...CRITICAL })]],
  ['NodeAtRisk', 'the last candidate on Talos 1.13.3', [...daemon(), node('n', 'Talos (v1.13.3)')]],
  [
    'ServesMounts',
    'a storage plugin',
    daemon(mounting({ hostPath: { path: '/var/lib/kubelet' } }, '/k', 'Bidirectional')),
  ],
  ['LocalData', 'an emptyDir', daemon(mounting({ emptyDir: {} }, '/data'))],
  ['NoQuorumGuard', 'a StatefulSet with no budget and no probe', app('StatefulSet', BARE, { ready: ['True', 'True'] })],
  ['NoBenefit', 'a restart for a limit where Talos does not run', [...daemon(), node('n', 'Debian 13')]],
  [
    'RaisedInPlace',
    'a request that the kernel has not learnt of',
    [
      node('n', undefined, { allocatable: { memory: '8Gi' } }),
      ...daemon(
        { containers: [container('app', { request: '480Mi', limit: '1Gi' })] },
        {
          podMetadata: { annotations: { 'headroom.dev/raised-in-place': 'app=32Mi@0' } },
        },
      ),
    ],
    { settings: { requests: 'sys/DaemonSet/a/app=480Mi' } },
  ],
];

/** After the cause, a sentence that tells the reader what to do. */
const BY_HAND =
  /\. (Add|Apply|Ask|Create|Do|Find|First|Fix|Follow|Go|Give|Let|Live-migrate|Lower|Make|Pass|Remove|Replace|Run|Save|Set|Upgrade|Use) /;

describe('skips', () => {
  it('has a case for every reason', () => {
    expect([...new Set(SKIPS.map(([reason]) => reason))]).toEqual(SKIP_REASONS);
  });

  it.each(SKIPS)('as %s for %s', async (reason, _, objects, more) => {
    const verdictWith = async (include) => verdicts(await planOf(objects, { ...more, include }))['a-0'];
    expect(await verdictWith([])).toBe(reason);
    expect(await verdictWith(INCLUDABLE_REASONS.filter((each) => each !== reason))).toBe(reason);
    expect(await verdictWith([reason])).toMatch(INCLUDABLE_REASONS.includes(reason) ? /^(resize|evict)$/ : reason);
    const { message } = (await planOf(objects, more)).steps.find(({ pod }) => pod.name === 'a-0');
    expect(message).toMatch(BY_HAND);
  });

  it.each([
    ['Unhealthy', 'is being deleted', pair({ podMetadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } })],
    ['Unhealthy', 'is on a node that does not answer', [...daemon(BURSTABLE), reporting('Unknown')]],
    ['BudgetBlocked', 'has two budgets', [...pair(), budget('b'), budget('c')]],
  ])('as %s, whatever is included, a pod that %s', async (reason, _, objects) => {
    expect(verdicts(await planOf(objects, { include: INCLUDABLE_REASONS }))['a-0']).toBe(reason);
  });

  it('the last Ready pod where Unhealthy is included, and takes those that are down first', async () => {
    const order = async (...ready) =>
      Object.entries(verdicts(await planOf(pair({ ready }), { include: ['Unhealthy'] }))).join(' ');
    expect(await order('True', 'False')).toBe('a-1,evict a-0,SingleReplica');
    expect(await order('True', 'True', 'False')).toBe('a-2,evict a-0,evict a-1,evict');
  });

  it.each([
    ['OrderedReady', ['True', 'False', 'True'], 'a-1,evict a-0,evict a-2,Unhealthy'],
    ['OrderedReady', ['True', undefined, 'True'], 'a-0,evict a-2,Unhealthy'],
    ['OrderedReady', [undefined, 'True', 'True', 'False'], 'a-3,evict a-1,evict a-2,evict', { start: 1 }],
    ['Parallel', ['True', 'False', 'True'], 'a-1,evict a-0,evict a-2,evict'],
  ])('a pod that would wait for an earlier one: %s, %j', async (podManagementPolicy, ready, order, ordinals) => {
    const [owner, ...pods] = pair({ ready, podManagementPolicy, ordinals });
    const plan = await planOf([owner, ...pods.filter((_, index) => ready[index])], { include: ['Unhealthy'] });
    expect(Object.entries(verdicts(plan)).join(' ')).toBe(order);
  });

  it("for an unready pod in another of its operator's workloads", async () => {
    const objects = [...pair({ metadata: ROOK }), ...daemon(BARE, { name: 'b', metadata: ROOK, ready: ['False'] })];
    expect(verdicts(await planOf(objects, { include: ['OperatorOwned'] }))['a-0']).toBe('Unhealthy');
  });

  it.each([
    ['NoRoom', node('n', undefined, { allocatable: { memory: '63Mi' } })],
    ['NodeAtRisk', apiServer],
  ])('as %s only once the earlier steps make it so', async (reason, object) => {
    expect(verdicts(await planOf([...pair(), object]))).toEqual({ 'a-0': 'evict', 'a-1': reason });
  });
});

it("judges one pod again by its node's other pods, and by those that the run is about to cover", async () => {
  const objects = [...daemon(), podOn('n', 'net', 'cni', { ...BURSTABLE, ...CRITICAL }, { uid: 'u' })];
  const around = { namespace: 'sys', node: 'n' };
  expect(verdicts(await planOf(objects, { around }))).toEqual({ 'a-0': 'NodeAtRisk' });
  expect(verdicts(await planOf(objects, { around, upcoming: new Set(['net/cni/u']) }))).toEqual({ 'a-0': 'evict' });
});

describe('the progress of a step', () => {
  const parsed = (object) => parseRolloutPod(object).value;
  const [owner, old, other] = daemon();
  const successor = (spec, ready) => running('a-1', spec, ownedBy(owner), ready);
  const limited = { containers: [container('app', { limit: '32Gi' })] };
  const elsewhere = (pod) => ({ ...pod, spec: { ...pod.spec, nodeName: 'other' } });

  const restarted = (pod, reason, list = 'containerStatuses') => {
    const status = { ...pod.status.containerStatuses[0], restartCount: 1, lastState: { terminated: { reason } } };
    return { ...pod, status: { ...pod.status, [list]: [status] } };
  };

  it.each([
    ['done', 'a successor that took two tries', [restarted(successor(limited), 'Error')]],
    ['failed', 'a successor that is Ready after a kill', [restarted(successor(limited), 'OOMKilled')]],
    ['done', 'a Ready and covered successor', [successor(limited)]],
    ['waiting', 'a successor that is not Ready', [successor(limited, 'False')]],
    ['waiting', 'the old pod still there', [old, successor(limited)]],
    ['waiting', "only another node's new pod", [elsewhere(successor(limited))]],
    ['failed', 'an uncovered successor', [successor(BARE)]],
  ])('is %s with %s', async (state, _, pods) => {
    const [step] = (await planOf([owner, old, other])).steps;
    expect(progressOf(step, pods.map(parsed)).state).toBe(state);
  });

  it.each([
    ['done', 'the old pod alone', (pod) => [pod]],
    ['waiting', 'the successor still there', (pod, next) => [pod, next]],
    ['failed', 'the old pod gone', (_, next) => [next]],
  ])('of an undoing is %s with %s', async (state, _, left) => {
    const [deployment, pod] = app('Deployment');
    const [step] = (await planOf([deployment, pod])).steps;
    const pods = left(pod, running('new', limited, ownedBy(deployment), 'False'));
    expect(undoProgressOf(step, pods.map(parsed)).state).toBe(state);
  });

  it.each([
    [10, 'leaves one old pod, and no probe vouches for the new', app('Deployment', BARE, { ready: ['True', 'True'] })],
    [0, 'leaves two old pods', app('Deployment', BARE, { ready: ['True', 'True', 'True'] })],
    [0, 'has a readiness probe to go by', pair()],
  ])('is watched for %d s where it %s', async (seconds, _, objects) => {
    expect(defaultPause((await planOf(objects)).steps[0])).toBe(seconds);
  });

  it("knows the successor of an Argo Rollout's pod", async () => {
    const metadata = ownedBy({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', metadata: { name: 'web' } });
    const [set, first, second] = app('ReplicaSet', BARE, { ready: ['True', 'True'], metadata });
    const [step] = (await planOf([set, first, second], { include: ['OperatorOwned'] })).steps;
    expect(progressOf(step, [second, running('new', limited, ownedBy(set))].map(parsed)).state).toBe('done');
  });

  const [up, down] = ['True', 'False'].map((ready) => successor(limited, ready));
  it.each([
    ['failed', 'is no longer Ready', up, down],
    ['failed', 'has restarted', up, restarted(up, 'Error')],
    ['failed', 'was OOM-killed', up, restarted(up, 'OOMKilled')],
    ['failed', 'was OOM-killed', up, restarted(up, 'OOMKilled', 'initContainerStatuses')],
    ['done', 'has applied', restarted(up, 'OOMKilled'), restarted(up, 'OOMKilled')],
    ['failed', 'may not have reached its cgroup', down, restarted(down, 'Error')],
  ])('of a resize goes by how the pod was before: %s, %s', (state, words, before, now) => {
    const progress = progressOf({ action: 'resize', pod: parsed(before), raises: new Map() }, [parsed(now)]);
    expect(progress).toMatchObject({ state, why: expect.stringContaining(words) });
  });

  it.each([
    ['waiting', 'deferred'],
    ['failed', 'infeasible'],
  ])('is %s where a real kubelet found the resize %s', (state, file) => {
    const pod = parsed(readJson(dataPath(`nodes/pod-resize-${file}.json`)));
    expect(progressOf({ action: 'resize', pod }, [pod]).state).toBe(state);
  });
});

it('orders resizes first, then Burstable before BestEffort, each by priority', async () => {
  const stubborn = { ...BURSTABLE, initContainers: [container('init')] };
  const specs = { a: BARE, b: { ...BARE, ...CRITICAL }, c: stubborn, d: { ...stubborn, ...CRITICAL }, e: BURSTABLE };
  const plan = await planOf(Object.entries(specs).flatMap(([name, spec]) => daemon(spec, { name })));
  expect(Object.entries(verdicts(plan)).join(' ')).toBe('e-0,resize d-0,evict c-0,evict b-0,evict a-0,evict');
});

it('resizes a pod that is not Ready last', async () => {
  const plan = await planOf(daemon(BURSTABLE, { ready: ['False', 'True'] }));
  expect(Object.entries(verdicts(plan)).join(' ')).toBe('a-1,resize a-0,resize');
});

it('counts running pods, and static ones apart', async () => {
  const limited = { containers: [container('app', { limit: '1Gi' })] };
  const plan = await planOf([
    running('covered', limited),
    running('uncovered'),
    running('static', BARE, mirror()),
    { ...running('ended'), status: { phase: 'Succeeded' } },
  ]);
  expect(plan.coverage).toEqual({ pods: 2, covered: 1 });
  expect(verdicts(plan)).toEqual({ uncovered: 'NoController', static: 'Static' });
});

it('says what an eviction loses, and what else it changes', async () => {
  const spec = {
    ...BARE,
    volumes: [
      { name: 'cache', emptyDir: {} },
      { name: 'log', ephemeral: {} },
    ],
  };
  const include = ['LocalData', 'OptedOut'];
  const { steps } = await planOf(daemon(spec, { updateStrategy: { type: 'OnDelete' } }), { include });
  expect(steps[0].message).toMatch(/emptyDir is lost: cache, log.*changes that wait in the template/);
  expect((await planOf(outgrown())).steps[0].message).toContain('under the limits that its template has by now');
});
