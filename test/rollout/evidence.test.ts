import { describe, expect, it } from 'vitest';
import { coverageOf, Evidence, parseRolloutPod, parseSettings } from '../../shared/core/index.js';
import { ListDecoder } from '../../shared/cluster/list-decoder.js';
import { auditOf } from '../audit/support.js';
import { dataPath, readJson } from '../support/data.js';
import { BARE, container, namespace, OVERSIZED, requesting, workload } from '../support/objects.js';
import { app, daemon, mounting, node, pair, planOf, PROBED, verdicts } from './scenes.js';

const verdictOf = async (objects, more) => verdicts(await planOf(objects, more))['a-0'];
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const CPU_ONLY = { containers: [container('app', { resources: { requests: { cpu: '25m' } } })] };
const CRITICAL = { priority: 2_000_001_000 };

describe('what would be lost', () => {
  it.each([
    ...['/tmp', '/tmp/', '/var/tmp/x', '/run', '/var/run/app', '/dev/shm'].map((path) => [path, 'evict']),
    ...['/var/cache/nginx', '/home/app/.cache', '/helm-cache'].map((path) => [path, 'evict']),
    ...['/data', '/tmpfiles', '/runner', '/var/lib/memcache', '/tmp/../data', '/srv/tmp'].map((path) => [
      path,
      'LocalData',
    ]),
  ])('in an emptyDir at %s: %s', async (path, verdict) => {
    expect(await verdictOf(daemon(mounting({ emptyDir: {} }, path)))).toBe(verdict);
  });

  it.each([
    ['evict', { configMap: { name: 'c' } }],
    ['evict', { hostPath: { path: '/var/lib/agent' } }],
    ['evict', { csi: { driver: 'secrets', readOnly: true } }],
    ['LocalData', { csi: { driver: 'scratch' } }],
    ['LocalData', { ephemeral: {} }],
    ['LocalData', { notInventedYet: {} }],
  ])('%s for the volume %j', async (verdict, source) => {
    expect(await verdictOf(daemon(mounting(source, '/data')))).toBe(verdict);
  });

  it.each([
    ['evict', { [SAFE_TO_EVICT]: 'true' }],
    ['evict', { [`${SAFE_TO_EVICT}-local-volumes`]: 'other, data' }],
    ['LocalData', { [`${SAFE_TO_EVICT}-local-volumes`]: 'other' }],
  ])('%s where the pod declares %j', async (verdict, annotations) => {
    expect(await verdictOf(daemon(mounting({ emptyDir: {} }, '/data'), { podMetadata: { annotations } }))).toBe(
      verdict,
    );
  });

  it('is nothing where the running containers only read what an init container wrote', async () => {
    const spec = mounting({ emptyDir: {} }, '/config');
    spec.initContainers = structuredClone(spec.containers);
    spec.containers[0].volumeMounts[0].readOnly = true;
    expect(await verdictOf(daemon(spec))).toBe('evict');
  });

  it.each([
    ['LocalData', '/var/lib/db', {}],
    ['restart', '/var/lib/db', { nodeSelector: { 'kubernetes.io/hostname': 'n' } }],
    ['restart', '/var/log/app', {}],
    ['restart', '/run/app.sock', {}],
  ])("%s where a pod that may move writes to the host's %s, placed by %j", async (verdict, path, placement) => {
    const home = { ...node('n'), metadata: { name: 'n', labels: { 'kubernetes.io/hostname': 'n' } } };
    expect(
      await verdictOf([...app('Deployment', { ...mounting({ hostPath: { path } }, '/data'), ...placement }), home]),
    ).toBe(verdict);
  });

  it('keeps a Deployment of one from a restart too, but not from a resize', async () => {
    const spec = mounting({ emptyDir: {} }, '/data');
    expect(await verdictOf(app('Deployment', spec))).toBe('LocalData');
    spec.containers[0].resources = { requests: { memory: '64Mi' } };
    expect(await verdictOf(app('Deployment', spec))).toBe('resize');
  });

  it.each([
    ['ServesMounts', '/dev/fuse', undefined],
    ['ServesMounts', '/mnt/buckets', 'Bidirectional'],
    ['evict', '/var/lib/kubelet', 'HostToContainer'],
    ['evict', '/sys/fs/bpf', 'Bidirectional'],
    ['evict', '/run/netns', 'Bidirectional'],
  ])("%s for the host's %s, propagated %s", async (verdict, path, propagation) => {
    expect(await verdictOf(daemon(mounting({ hostPath: { path } }, '/host', propagation)))).toBe(verdict);
  });
});

it.each([
  ['OptedOut', { annotations: { [SAFE_TO_EVICT]: 'false' } }],
  ['OptedOut', { annotations: { [SAFE_TO_EVICT]: 'on-completion' } }],
  ['OptedOut', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }],
  ['OptedOut', { annotations: { 'karpenter.sh/do-not-evict': 'true' } }],
  ['OptedOut', { labels: { 'example.invalid/do-not-drain': '' } }],
  ['evict', { annotations: { 'karpenter.sh/do-not-disrupt': 'false' } }],
])('%s for a pod marked %j, which may still be resized', async (verdict, podMetadata) => {
  expect(await verdictOf(daemon(BARE, { podMetadata }))).toBe(verdict);
  expect(await verdictOf(daemon(requesting('64Mi'), { podMetadata }))).toBe('resize');
});

it.each(['Unknown', 'False'])('counts no sibling on a node whose Ready is %s', async (status) => {
  const objects = [...daemon(), node('m', undefined, { conditions: [{ type: 'Ready', status }] })];
  const [step] = (await planOf(objects)).steps;
  expect(step).toMatchObject({ reason: 'SingleReplica', message: expect.stringContaining('on m, which is not Ready') });
  expect(await verdictOf(objects, { include: ['Unhealthy'] })).toBe('SingleReplica');
});

it.each([
  ['SingleReplica', 1],
  ['evict', 6],
])('gives %s where the only sibling came back from a crash %d minutes ago', async (verdict, minutes) => {
  const [owner, pod, sibling] = daemon();
  const state = { running: { startedAt: '2026-01-01T00:00:00Z' } };
  Object.assign(sibling.status.containerStatuses[0], { restartCount: 1, state });
  const now = Date.parse(state.running.startedAt) + minutes * 60_000;
  expect(await verdictOf([owner, pod, sibling], { now })).toBe(verdict);
});

it("does not take a sidecar's probe for that of a StatefulSet's member", async () => {
  const spec = { containers: [container('db'), ...PROBED.containers] };
  const members = (annotations) => app('StatefulSet', spec, { ready: ['True', 'True'], podMetadata: { annotations } });
  expect(await verdictOf(members({}))).toBe('NoQuorumGuard');
  expect(await verdictOf(members({ 'kubectl.kubernetes.io/default-container': 'app' }))).toBe('evict');
});

it('gives every cause of one reason, and a command for that workload alone', async () => {
  const podMetadata = { annotations: { 'headroom.dev/rollout': 'false' } };
  const { steps } = await planOf(pair({ podMetadata, updateStrategy: { type: 'OnDelete' } }));
  expect(steps[0].message).toMatch(/opted out by .* OnDelete.*"headroom rollout sys\/a --include OptedOut --max 1"/);
});

it('takes up an unfinished restart even where there is no default any more', async () => {
  const [owner, pod] = app('Deployment');
  owner.spec.template.metadata.annotations = { 'headroom.dev/restarted-at': 'earlier' };
  expect((await planOf([owner, pod], { bare: true })).steps).toMatchObject([{ action: 'restart', isUnderWay: true }]);
});

it('names every reason that holds', async () => {
  const { steps } = await planOf(app('StatefulSet', mounting({ emptyDir: {} }, '/data')));
  expect(steps[0]).toMatchObject({
    reason: 'LocalData',
    message: expect.stringContaining('also skipped as SingleReplica, NoQuorumGuard.'),
  });
});

describe('a resize', () => {
  const swap = node('n', undefined, { nodeInfo: { swap: { capacity: 2 ** 33 } } });
  const windows = node('n', undefined, { nodeInfo: { operatingSystem: 'windows' } });
  const conditions = ['Ready', 'PIDPressure'].map((type) => ({ type, status: 'True' }));
  const crashing = ([owner, pod, ...others]) => {
    const containerStatuses = [{ ...pod.status.containerStatuses[0], restartCount: 4, state: { waiting: {} } }];
    return [owner, { ...pod, status: { phase: 'Running', containerStatuses } }, ...others];
  };

  it.each([
    ['evict', 'would add a request under swap', [...daemon(CPU_ONLY), swap]],
    ['resize', 'adds only a limit under swap', [...daemon(requesting('64Mi')), swap]],
    ['resize', 'is of a critical pod, which never swaps', [...daemon({ ...CPU_ONLY, ...CRITICAL }), swap]],
    ['evict', 'is on Windows', [...daemon(requesting('64Mi')), windows]],
    ['NoRoom', 'is under PID pressure', [...daemon(CPU_ONLY), node('n', undefined, { conditions })]],
    ['evict', 'is of a pod in back-off', crashing(daemon(CPU_ONLY))],
    ['SingleReplica', 'is of a lone pod in back-off', crashing(app('DaemonSet', CPU_ONLY))],
    ['Unhealthy', 'is of a Deployment of one in back-off', crashing(app('Deployment', CPU_ONLY))],
  ])('gives %s where it %s', async (verdict, _, objects) => {
    const [step] = (await planOf(objects)).steps;
    expect(verdicts({ steps: [step] })).toEqual({ 'a-0': verdict });
    if (verdict !== 'NoRoom') expect(step.message.startsWith('It is not resized, as')).toBe(verdict !== 'resize');
  });
});

describe('a pod that an earlier rollout resized, as a real kubelet reported it', () => {
  const recorded = (name) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    ...readJson(dataPath(`nodes/pod-resized-${name}.json`)),
  });
  const withMetadata = (pod, fields) => ({ ...pod, metadata: { ...pod.metadata, ...fields } });
  const recovered = recorded('in-back-off-then-running');
  const confirmed = { ...recovered.metadata.annotations, 'headroom.dev/resized': '2026-01-01T00:00:00Z' };
  const others = recovered.metadata.managedFields.filter(({ manager }) => manager !== 'headroom');

  it.each([
    [0, 'was in back-off', recorded('in-back-off')],
    [0, 'was in back-off, and runs again', recovered],
    [0, 'was in back-off, and older than generations', withMetadata(recovered, { generation: 1 })],
    [1, 'was running, and has been killed since', recorded('then-killed')],
    [0, 'has restarted, in a dump without times', withMetadata(recorded('then-killed'), { managedFields: undefined })],
    [1, 'was seen running through its resize', withMetadata(recovered, { annotations: confirmed })],
    [1, 'got its limit from admit instead', withMetadata(recovered, { managedFields: others })],
  ])('counts as %d covered if it %s', async (covered, _, pod) => {
    const [text] = new ListDecoder(false).push(Buffer.from(JSON.stringify({ items: [pod] })));
    const evidence = new Evidence([parseSettings({})]);
    evidence.add('Pod', JSON.parse(text));
    const report = await auditOf([pod], { namespaces: 's' });
    expect([evidence.coverage, report.coverage, coverageOf([parseRolloutPod(pod).value])]).toEqual(
      Array(3).fill({ pods: 1, covered }),
    );
    expect(report.findings.some(({ message }) => message.includes("without writing the pod's memory.max"))).toBe(
      !covered,
    );
  });
});

describe('a dry run in a namespace that is only observed', () => {
  const more = { bare: true, previews: true, settings: { enforce: ',' } };

  it('plans what enforcing would allow', async () => {
    expect(await verdictOf(pair(), more)).toBe('evict');
    expect(await verdictOf(pair(), { ...more, previews: false })).toBe('NoDefault');
  });

  it('says where enforcing would withhold the default', async () => {
    const { steps } = await planOf([...pair(), workload('Deployment', 'sys', 'big', OVERSIZED)], more);
    expect(steps[0]).toMatchObject({ reason: 'NoDefault', message: expect.stringContaining('Deployment big') });
  });
});

it.each([
  [true, 'Deployment', { replicas: 2 }, { observedGeneration: 1 }],
  [true, 'DaemonSet', {}, { observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 0 }],
  [false, 'DaemonSet', {}, { observedGeneration: 1, desiredNumberScheduled: 0, currentNumberScheduled: 0 }],
  [false, 'StatefulSet', { replicas: 0 }, { observedGeneration: 1, replicas: 0 }],
  [false, 'Deployment', { replicas: 2 }, { observedGeneration: 1, replicas: 1 }],
  [false, 'Deployment', { replicas: 2 }, undefined],
])('says that pods are missing (%s) for a %s of %j with the status %j', async (isMissing, kind, spec, status) => {
  const object = { ...workload(kind, 'sys', 'a', BARE, spec), status };
  const { findings } = await auditOf([namespace('sys', { 'headroom.dev/system': 'true' }), object]);
  expect([
    (await planOf([object])).withoutPods.length,
    findings.filter(({ rule }) => rule === 'no-pods').length,
  ]).toEqual(Array(2).fill(Number(isMissing)));
});
