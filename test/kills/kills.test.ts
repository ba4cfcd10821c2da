import { describe, expect, it } from 'vitest';
import { auditOf, limited, mirror, node, podOn, usage } from '../audit/support.js';
import { dataPath, readJson } from '../support/data.js';
import { BARE, container, OVERSIZED, ownedBy, pod, requesting, warning, workload } from '../support/objects.js';
import { at, cgroupOf, killLines, killsOf, T0 } from './support.js';

const saying = (words) => expect.stringContaining(words);

describe('what a real kubelet reported', () => {
  const real = (name) => ({ apiVersion: 'v1', kind: 'Pod', ...readJson(dataPath(`nodes/${name}.json`)) });
  const STATS = readJson(dataPath('nodes/stats-summary.json'));
  const killsIn = async (...names) => (await killsOf(['node', ...names].map(real))).kills;
  const proxy = { node: 'n1', namespace: 'sys', pod: 'proxy-lkx8v', workload: { kind: 'DaemonSet', name: 'proxy' } };

  it('after a cgroup.kill is a likely kill by Talos, which a rollout prevents', async () => {
    expect(await killsIn('killed-by-handler-pod', 'killed-by-handler-events')).toMatchObject([
      {
        ...proxy,
        time: '2026-12-25T15:20:37Z',
        by: 'talos',
        certain: false,
        defaultWouldHelp: true,
        command: 'headroom rollout sys',
      },
    ]);
  });

  it.each([
    ['the pod', ['killed-by-handler-pod'], proxy],
    ['its Events alone', ['killed-by-handler-events'], { ...proxy, workload: { kind: 'Pod', name: 'proxy-*' } }],
  ])('is one certain kill with the log, by the UID of %s', async (_, names, victim) => {
    const cgroup = cgroupOf('3fbd3268-8229-49a4-b59a-d508ba2512b6');
    const lines = ['dmesg', 'logs'].flatMap((form) => killLines(cgroup, { form, time: '2026-12-25T15:20:36.5Z' }));
    expect((await killsOf(['node', ...names].map(real), { lines })).kills).toMatchObject([
      { ...victim, certain: true },
    ]);
  });

  it('of a static pod is joined by its mirror annotation, and no default helps it', async () => {
    const victim = {
      pod: 'static-cache-n1',
      by: 'talos',
      defaultWouldHelp: false,
      mend: saying('OOMConfig'),
    };
    expect(await killsIn('mirror-pod')).toMatchObject([{ ...victim, certain: false }]);
    const lines = killLines(cgroupOf('66d4cedefc12fde320d699969f6b5586'), { time: '2026-12-25T15:38:52Z' });
    expect((await killsOf(['node', 'mirror-pod'].map(real), { lines })).kills).toMatchObject([
      { ...victim, certain: true },
    ]);
  });

  it('after the kernel blames the node, which is smaller than either limit', async () => {
    const byNode = { by: 'kernel', certain: true, defaultWouldHelp: false, command: 'headroom reserve --node n1' };
    expect(await killsIn('killed-by-kernel-pod', 'killed-by-kernel-defaulted-pod')).toMatchObject([
      { ...byNode, pod: 'hog', message: saying('less than its own limit of 1800Mi') },
      ...['20', '27'].map((second) => ({
        ...byNode,
        time: `2026-12-25T15:30:${second}Z`,
        message: saying('less than the default limit of 32Gi'),
      })),
    ]);
  });

  it('as SystemOOM Events lists the processes', async () => {
    const kill = { node: 'n1', pod: '', by: 'kernel', workload: { kind: 'Process', name: 'lab' } };
    expect(await killsIn('system-oom-events')).toMatchObject(Array(4).fill(kill));
  });

  it('as Evicted Events lists the pods that are gone, under their workloads', async () => {
    const { kills } = await killsOf([real('evicted-events'), workload('DaemonSet', 'sys', 'agent')]);
    expect(
      kills.map(({ by, node, pod, workload }) => `${by} ${node} ${pod} ${workload.kind}/${workload.name}`),
    ).toEqual([
      'eviction n1 agent-pccn5 DaemonSet/agent',
      'eviction n1 storage-k8php Pod/storage-*',
      ...['gvwzb', 'kqbxt', '644s5'].map((suffix) => `eviction n1 agent-${suffix} DaemonSet/agent`),
    ]);
  });

  it('of a pending resize is no kill', async () => {
    expect(await killsIn('pod-resize-deferred', 'pod-resize-infeasible')).toEqual([]);
  });

  const measured = [
    podOn('n1', 'sys', 'agent-jljvm'),
    podOn('n1', 'sys', 'proxy-9dd4h'),
    podOn('n1', 'sys', 'cni-fw56b', requesting('16Mi')),
    podOn('n1', 'tenant-a', 'thrash-c569f6947-6dgfj', limited('64Mi')),
  ];

  it('as statistics makes the pod that thrashes the first suspect', async () => {
    const { kills } = await killsOf([real('node'), real('killed-by-handler-pod'), STATS, ...measured]);
    expect(kills[0].suspects).toEqual([
      { namespace: 'tenant-a', pod: 'thrash-c569f6947-6dgfj', why: saying('stalled on memory 34%') },
      { namespace: 'sys', pod: 'cni-fw56b', why: 'now uses 60.3Mi, 44.3Mi above its request' },
    ]);
  });

  it("as statistics gives the audit's order, which is unknown without them", async () => {
    expect((await auditOf([real('node'), ...measured])).nodes).toMatchObject([{ orderUnknown: true }]);
    const [{ victimsNow, orderUnknown }] = (
      await auditOf([real('node'), STATS, usage('sys', 'agent-jljvm', '1Gi'), ...measured])
    ).nodes;
    expect([orderUnknown, ...victimsNow.map(({ name, memoryBytes }) => `${name} ${memoryBytes}`)]).toEqual([
      undefined,
      'proxy-9dd4h 8806400',
      'agent-jljvm 4603904',
      'cni-fw56b 63438848',
    ]);
  });
});

const N = node('n', undefined, {
  allocatable: { memory: '64Gi' },
  addresses: [{ type: 'InternalIP', address: '192.0.2.1' }],
});
const OLD = node('n', 'Talos (v1.13.3)');
const AGENT = workload('DaemonSet', 'sys', 'agent');
const ended = (reason = 'Error', exitCode = 137) => ({
  terminated: { exitCode, reason, startedAt: at(-600), finishedAt: at(0) },
});
const DIED = { name: 'app', lastState: ended() };
const victim = (spec = BARE, status = {}, metadata = {}) => ({
  ...podOn('n', metadata.namespace ?? 'sys', 'p', spec, { uid: 'u-1', ...ownedBy(AGENT), ...metadata }),
  status: { containerStatuses: [DIED], ...status },
});
const event = (reason, message, seconds = -5, about = {}) =>
  warning('sys', reason, message, {
    reason,
    involvedObject: { kind: 'Pod', name: 'p', uid: 'u-1', fieldPath: 'spec.containers{app}', ...about },
    lastTimestamp: at(seconds),
  });
const PAIR = { containers: [container(), container('other')] };
const STOPPED = { containerStatuses: [{ name: 'app', state: ended() }] };
const LIVENESS = 'Liveness probe failed: timeout';

describe('exit 137', () => {
  it.each([
    ['a failed liveness probe', 0, [victim(), event('Unhealthy', LIVENESS)]],
    [
      'a failed startup probe',
      0,
      [victim(), event('Killing', 'Container app failed startup probe, will be restarted', -30)],
    ],
    ['a failed readiness probe', 1, [victim(), event('Unhealthy', 'Readiness probe failed: timeout')]],
    ['a probe that failed long before', 1, [victim(), event('Unhealthy', LIVENESS, -300)]],
    ['a probe that failed afterwards', 1, [victim(), event('Unhealthy', LIVENESS, 20)]],
    ["a namesake's probe", 1, [victim(), event('Unhealthy', LIVENESS, -5, { uid: 'u-2' })]],
    ["another container's probe", 1, [victim(), event('Unhealthy', LIVENESS, -5, { fieldPath: 'spec.containers{x}' })]],
    ['a deletion', 0, [victim(BARE, STOPPED, { deletionTimestamp: at(0) })]],
    ['a deletion after an earlier kill', 1, [victim(BARE, {}, { deletionTimestamp: at(99) })]],
    ['a deadline', 0, [victim(BARE, { ...STOPPED, reason: 'DeadlineExceeded' })]],
    [
      'a sibling that lived on',
      0,
      [victim(PAIR, { containerStatuses: [DIED, { name: 'other', state: { running: { startedAt: at(-600) } } }] })],
    ],
    ['a sibling that died with it', 1, [victim(PAIR, { containerStatuses: [DIED, { ...DIED, name: 'other' }] })]],
    ['the same end in both states', 1, [victim(BARE, { containerStatuses: [{ ...DIED, state: ended() }] })]],
    [
      'an unknown end',
      0,
      [victim(BARE, { containerStatuses: [{ name: 'app', state: ended('ContainerStatusUnknown') }] })],
    ],
    ['a limit', 0, [victim(limited())]],
    ['a limit, where Talos has nothing else to kill', 1, [OLD, victim(limited())]],
    ['a limit, where Talos has another victim', 0, [OLD, victim(limited()), podOn('n', 'sys', 'bare')]],
    ['Talos 1.11', 0, [node('n', 'Talos (v1.11.5)'), victim()]],
    ['another system', 0, [node('n', 'Debian'), victim()]],
  ])('with %s makes %i kills', async (_, amount, objects) => {
    const { kills, gaps } = await killsOf(objects[0].kind === 'Node' ? objects : [N, ...objects]);
    expect({ kills, gaps }).toMatchObject({ kills: Array(amount).fill({ by: 'talos', certain: false }), gaps: [] });
  });

  it('on a node that was not seen is a gap', async () => {
    expect(await killsOf([victim()])).toMatchObject({ kills: [], gaps: [{ message: saying('sys/p') }] });
  });
});

const JOB = ownedBy(workload('Job', 'sys', 'once'));
it.each([
  ['an older pod', cgroupOf('u-1'), [N, victim()], true, 'run "headroom rollout"'],
  ['a pod of a Job', cgroupOf('u-1'), [N, victim(BARE, {}, JOB)], true, 'the next run'],
  ['a pod in a held namespace', cgroupOf('u-1'), [N, victim(), pod('sys', 'big', OVERSIZED)], true, 'headroom status'],
  [
    "a tenant's pod",
    cgroupOf('u-1'),
    [N, victim(BARE, {}, { namespace: 'tenant-a' })],
    true,
    'Give it a memory limit.',
  ],
  ['a pod with a limit of zero', cgroupOf('u-1'), [N, victim(limited('0'))], false, 'of its own'],
  ['a pod that has a limit now', cgroupOf('u-1'), [N, victim(limited())], false, 'has a memory limit now'],
  [
    'a static pod that only seems limited',
    cgroupOf('hash'),
    [N, victim({ containers: [container('app', { limit: '32Gi', request: '32Mi' })] }, {}, mirror())],
    false,
    'static pod',
  ],
  ['the last victim on an old Talos', cgroupOf('u-1'), [OLD, victim()], false, 'Upgrade'],
  ['a pod that is gone', cgroupOf('u-9'), [N], true, 'its successor'],
  [
    'the kubelet on an old Talos',
    '/sys/fs/cgroup/podruntime/kubelet',
    [{ ...N, status: { ...N.status, ...OLD.status } }],
    false,
    'Upgrade',
  ],
  ['the kubelet on a current one', '/sys/fs/cgroup/podruntime/kubelet', [N], false, 'check its OOMConfig'],
])('says what to do when Talos logs the kill of %s', async (_, cgroup, objects, defaultWouldHelp, fix) => {
  const { kills } = await killsOf(objects, { lines: killLines(cgroup, { node: '192.0.2.1' }) });
  expect(kills).toMatchObject([{ by: 'talos', certain: true, node: 'n', defaultWouldHelp, mend: saying(fix) }]);
});

const OOM = { containerStatuses: [{ name: 'app', lastState: ended('OOMKilled') }] };
const DEFAULTED = { annotations: { 'headroom.dev/defaulted': 'app' } };
const systemOom = (seconds) =>
  event('SystemOOM', 'System OOM encountered, victim process: a, pid: 1', seconds, { kind: 'Node', name: 'n' });
it.each([
  ['its own limit of 1Gi', 'larger memory limit,', [victim(limited(), OOM)]],
  [
    'its own limit of 2Gi',
    'larger memory limit,',
    [victim({ ...BARE, resources: { limits: { memory: '2Gi' } } }, OOM)],
  ],
  [
    'the default limit of 32Gi',
    'larger memory limit of its own',
    [victim(limited('32Gi'), OOM, DEFAULTED), usage('sys', 'p', '30Gi')],
  ],
  ['far more often the node', 'dmesg', [victim(limited('32Gi'), OOM, DEFAULTED)]],
  ['as an Event of the node says', 'reservations', [victim(limited(), OOM), systemOom(-2)]],
  ['It has no limit', 'reservations', [victim(BARE, OOM)]],
])('says of a kill by the kernel: %s', async (message, fix, objects) => {
  const { kills } = await killsOf([N, ...objects, podOn('n', 'media', 'hog'), usage('media', 'hog', '9Gi')]);
  const suspects = fix.startsWith('larger') ? [] : [{ pod: 'hog' }];
  expect(kills).toMatchObject([{ by: 'kernel', message: saying(message), mend: saying(fix), suspects }]);
});

it.each([
  ['The node was low on resource: memory. ', 1],
  ['The node was low on resource: ephemeral-storage. ', 0],
  ['The node had condition: [MemoryPressure]. ', 0],
])('counts an eviction with %j as %i, from its status, its Event or both', async (message, amount) => {
  const evicted = victim(BARE, { ...STOPPED, phase: 'Failed', reason: 'Evicted', message });
  for (const objects of [[evicted], [event('Evicted', message)], [evicted, event('Evicted', message)]])
    expect((await killsOf([N, ...objects])).kills).toMatchObject(Array(amount).fill({ by: 'eviction', pod: 'p' }));
});

it('ranks a pod near its limit before a larger one above its request, and never suspects the victim', async () => {
  const others = [
    ...[podOn('n', 'a', 'large'), usage('a', 'large', '9Gi')],
    ...[podOn('n', 'a', 'tight', limited()), usage('a', 'tight', '1000Mi')],
    ...[podOn('n', 'a', 'modest', requesting('2Gi')), usage('a', 'modest', '1Gi')],
    ...[podOn('m', 'a', 'elsewhere'), usage('a', 'elsewhere', '9Gi')],
  ];
  const { kills } = await killsOf([N, victim(), usage('sys', 'p', '20Gi'), ...others]);
  expect(kills[0].suspects.map(({ pod }) => pod)).toEqual(['tight', 'large']);
});

it('counts what it leaves out for being earlier', async () => {
  expect(await killsOf([N, victim()], { since: T0 + 1000 })).toMatchObject({ kills: [], earlier: 1 });
});
