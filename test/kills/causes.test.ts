import { describe, expect, it } from 'vitest';
import { findKills, TalosLogReader } from '../../shared/core/index.js';
import { readInput } from '../../cli/common/source.js';
import { readManifests } from '../../tools/manifests.js';
import { node, podOn, usage } from '../audit/support.js';
import { headroom } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { container, warning } from '../support/objects.js';
import { at, cgroupOf, killLines, killsOf } from './support.js';

const saying = (words) => expect.stringContaining(words);
const caseOf = async (name) => findKills(await readInput({ filename: [dataPath(`cases/${name}.yaml`)] }));

describe('the cases', () => {
  it('blames the node and its hog, and not the default', async () => {
    const { kills } = await caseOf('node-ran-out-under-default');
    expect(kills).toMatchObject([
      { cause: 'node', message: saying('most likely ran out'), suspects: [{ namespace: 'batch', pod: 'hog' }] },
    ]);
    expect(kills[0].mend).not.toContain('larger');
  });

  it("reads node-problem-detector's Event in both APIs", async () => {
    const objects = await readManifests(dataPath('cases/oom-killing-event.yaml'));
    const { involvedObject, message, source, firstTimestamp, lastTimestamp, ...event } = objects.at(-1);
    const newer = {
      ...event,
      apiVersion: 'events.k8s.io/v1',
      regarding: involvedObject,
      note: message,
      deprecatedSource: source,
      deprecatedFirstTimestamp: firstTimestamp,
      deprecatedLastTimestamp: lastTimestamp,
    };
    for (const input of [objects, [...objects.slice(0, -1), newer]])
      expect((await killsOf(input)).kills).toMatchObject([
        {
          time: lastTimestamp,
          node: 'n1',
          by: 'kernel',
          cause: 'unknown',
          workload: { kind: 'Process', name: 'worker' },
        },
      ]);
  });

  it('takes an Error right after the start for a likely kill', async () => {
    expect((await caseOf('killed-at-start')).kills).toMatchObject([
      { pod: 'agent', by: 'kernel', certain: false, message: saying('container unpack') },
    ]);
  });

  it('gives no time for a child that was killed earlier', async () => {
    expect((await caseOf('child-killed-earlier')).kills).toMatchObject([
      { time: '', message: saying('at some time between 2026-12-01T00:00:00Z and 2026-12-29T05:00:00Z') },
    ]);
  });

  it.each([
    [
      'kernel-kill-in-dmesg',
      { node: '192.0.2.11', by: 'kernel', cause: 'limit', workload: { kind: 'Cgroup', name: 'system/apid' } },
    ],
    [
      'talos-json-lines',
      { time: '2026-12-30T02:00:00Z', by: 'talos', workload: { name: '11111111-2222-3333-4444-555555555555' } },
    ],
  ])('reads %s.log', async (name, kill) => {
    const args = ['-f', dataPath('nodes/node.json'), '--talos-log', dataPath(`cases/${name}.log`), '-o', 'json'];
    const result = await headroom(['kills', ...args]);
    expect([result.code, result.json()]).toMatchObject([0, { kills: [kill], gaps: [] }]);
  });
});

const ubuntu = node('n', 'Ubuntu 24.04 LTS', { allocatable: { memory: '16Gi' } });
function killed(name, terminated = {}, seconds = 0) {
  const victim = podOn('n', 'sys', name, { containers: [container('app', { limit: '1Gi' })] }, { uid: `${name}-1` });
  const end = { exitCode: 137, reason: 'OOMKilled', startedAt: at(-3600), finishedAt: at(seconds), ...terminated };
  return { ...victim, status: { containerStatuses: [{ name: 'app', lastState: { terminated: end } }] } };
}
const tenant = (memory) => [podOn('n', 'tenant', 'hog'), usage('tenant', 'hog', memory)];

it.each([
  ['unknown', 'nothing else', []],
  ['limit', 'use near the limit', [usage('sys', 'a', '900Mi'), ...tenant('15Gi')]],
  ['limit', 'a node with room', tenant('2Gi')],
  ['node', 'little use on a full node', [usage('sys', 'a', '50Mi'), ...tenant('15Gi')]],
  ['unknown', 'middling use on a full node', [usage('sys', 'a', '500Mi'), ...tenant('15Gi')]],
  ['node', "another workload's death at that moment", [killed('b', {}, 5)]],
  ['unknown', "another's death an hour earlier", [killed('b', {}, -3000)]],
])('gives the cause %s with %s', async (cause, _, objects) => {
  const { kills } = await killsOf([ubuntu, killed('a'), ...objects]);
  expect(kills.find(({ pod }) => pod === 'a').cause).toBe(cause);
});

it.each([
  [1, { exitCode: 128, reason: 'StartError', message: 'container init was OOM-killed (memory limit too low?)' }],
  [0, { exitCode: 128, reason: 'StartError', message: 'exec: "x": executable file not found' }],
  [0, { reason: 'Error' }],
])('finds %i kills in the end %j', async (length, terminated) => {
  expect((await killsOf([ubuntu, killed('a', terminated)])).kills).toHaveLength(length);
});

it('takes a kill by Talos for no sign that the node ran out', async () => {
  const { kills } = await killsOf([ubuntu, killed('a'), killed('b', { reason: 'Completed', exitCode: 0 })], {
    lines: killLines(cgroupOf('b-1')),
  });
  expect(kills.map(({ pod, by, cause }) => `${pod} ${by} ${cause}`).sort()).toEqual(['a kernel unknown', 'b talos ']);
});

const kernelLines = (ranOut, cgroup) =>
  [
    'app invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=998',
    `oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=c,mems_allowed=0,${ranOut},task_memcg=${cgroup},task=app,pid=7,uid=0`,
    'Memory cgroup out of memory: Killed process 7 (app) total-vm:1kB',
    'Memory cgroup out of memory: Killed process 8 (child) total-vm:1kB',
  ].map((line) => `n: kern: info: [${at(0)}]: ${line}`);
const [UNDER_RUNTIME, CGROUPFS, SYSTEMD, UNDER_ROOT] = [
  '/system.slice/containerd.service/kubepods-burstable-poda_1.slice:cri-containerd:c',
  '/kubepods/burstable/poda-1/c',
  '/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-poda_1.slice/cri-containerd-c.scope',
  '/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable-poda_1.slice/c.scope',
];

it.each([
  ['node', 'oom_memcg=/kubepods', CGROUPFS],
  ['node', 'oom_memcg=/kubepods.slice', SYSTEMD],
  ['node', 'oom_memcg=/kubelet.slice/kubelet-kubepods.slice', UNDER_ROOT],
  ['node', 'oom_memcg=/docker/c', `/docker/c${CGROUPFS}`],
  ['node', 'global_oom', CGROUPFS],
  ['limit', `oom_memcg=${CGROUPFS}`, CGROUPFS],
  ['limit', 'oom_memcg=/kubepods/burstable/poda-1', CGROUPFS],
  ['limit', `oom_memcg=${UNDER_RUNTIME}`, UNDER_RUNTIME],
])("takes the cause %s from the kernel's %s, and lists the kill once", async (cause, ranOut, cgroup) => {
  expect(await killsOf([ubuntu, killed('a')], { lines: kernelLines(ranOut, cgroup) })).toMatchObject({
    kills: [{ pod: 'a', by: 'kernel', cause, certain: true }],
    gaps: [],
  });
});

it.each([
  [1, 'Memory cgroup out of memory: Killed process 2 (child) oom_score_adj:990'],
  [2, 'Memory cgroup out of memory: Killed process 2 (other) oom_score_adj:1000'],
  [2, 'Out of memory: Killed process 2 (etcd) oom_score_adj:990'],
])('finds %i kills where a kill is followed at once by %j', (length, line) => {
  const reader = new TalosLogReader('log');
  reader.push(`[ 12.1] Memory cgroup out of memory: Killed process 1 (app) oom_score_adj:990\n[ 12.5] ${line}`);
  expect(reader.end().kills).toHaveLength(length);
});

it.each([
  kernelLines('global_oom', CGROUPFS)[0],
  kernelLines('global_oom', CGROUPFS)[1].slice(0, 90),
  'Sending SIGKILL to cgroup in some later format',
  killLines('c')[2],
  'systemd-oomd[600]: Killed /kubepods.slice/a.scope due to memory pressure for /kubepods.slice being 80.00% > 50.00%',
  'Tasks in /kubepods/burstable/poda-1/c are going to be killed due to memory.oom.group set',
  'oom_reaper: reaped process 42 (agent), now anon-rss:0kB',
  'kubelet.service: A process of this unit has been killed by the OOM killer.',
])('never answers a plain "No kill" to %j', async (line) => {
  const args = ['kills', '-f', dataPath('nodes/node.json'), '--talos-log', '-'];
  const { stdout, stderr } = await headroom(args, { stdin: `[talos] up\n${line}\n` });
  expect(stdout + stderr).toContain('mention a kill that could not be read');
  expect(stdout).not.toContain('No kill for memory was found.');
});

const nodeEvent = (reason, message, seconds) =>
  warning('default', `e${seconds}`, message, {
    reason,
    involvedObject: { kind: 'Node', name: 'n' },
    lastTimestamp: at(seconds),
  });
const systemOom = (name, seconds) =>
  nodeEvent('SystemOOM', `System OOM encountered, victim process: ${name}, pid: ${seconds}`, seconds);

const undated = (line, stamp = '100.000000') => line.replace(/^.*?\]:/, `[${stamp}]`);
const victimsOf = async (objects, lines) =>
  (await killsOf(objects, { lines })).kills.map(({ pod, workload, by }) => `${pod || workload.name} ${by}`).sort();

it.each([
  [
    'two kills of dmesg -T apart',
    [ubuntu],
    [
      undated(kernelLines('global_oom', '/a')[1], 'Thu Dec 31 09:50:00 2026'),
      '[Thu Dec 31 10:05:00 2026] Out of memory: Killed process 9 (etcd)',
    ],
    ['a kernel', 'etcd kernel'],
  ],
  ...[
    ['a later kill of a storm apart', [], ['a kernel', 'proxy kernel']],
    ['a slow group kill once', ['[9.1] Tasks in /a are going to be killed due to memory.oom.group set'], ['a kernel']],
  ].map(([title, between, victims]) => [
    title,
    [ubuntu],
    [undated(kernelLines('global_oom', '/a')[1], '9.0'), ...between, '[9.6] Out of memory: Killed process 9 (proxy)'],
    victims,
  ]),
  [
    "two hosts' kills in one journal apart",
    [ubuntu],
    ['a', 'b'].map((host, pid) => `${at(0)} ${host} kernel: Out of memory: Killed process ${pid} (on-${host})`),
    ['on-a kernel', 'on-b kernel'],
  ],
  [
    'a kill once where the newest line is first',
    [ubuntu],
    kernelLines('global_oom', '/a').slice(1, 3).reverse(),
    ['a kernel'],
  ],
  ['a kill far into a line', [ubuntu], [`${'x'.repeat(3000)} Out of memory: Killed process 9 (etcd)`], ['etcd kernel']],
  ['a bare line with its container', [ubuntu, killed('a')], [kernelLines('global_oom', '/a')[2]], ['a kernel']],
  [
    'a log without dates that is given twice',
    [ubuntu],
    [0, 1].flatMap(() => kernelLines('global_oom', '/a').map((line) => undated(line))),
    ['a kernel'],
  ],
  [
    "an earlier container's kill apart from the latest",
    [ubuntu, killed('a', { containerID: `containerd://${'b'.repeat(64)}` })],
    kernelLines('global_oom', `/kubepods/burstable/poda-1/${'a'.repeat(64)}`).map((line) => undated(line)),
    ['a kernel', 'a kernel'],
  ],
  [
    'the processes that died after a container',
    [ubuntu, killed('a'), systemOom('app', 1), systemOom('etcd', 20)],
    undefined,
    ['a kernel', 'etcd kernel'],
  ],
])('lists %s', async (_, objects, lines, victims) => {
  expect(await victimsOf(objects, lines)).toEqual(victims);
});

it.each([
  [
    'node',
    [nodeEvent('OOMKilling', '(combined from similar events): Out of memory: Killed process 7 (app)', 0)],
    'ran out',
  ],
  ['node', [systemOom('app', 0), systemOom('etcd', 2)], 'The processes app, etcd died then'],
  [
    'unknown',
    [nodeEvent('OOMKilling', 'Memory cgroup out of memory: Killed process 7 (app)', 0), systemOom('java', 24)],
    'not known',
  ],
])('takes the cause %s from the nearest Events', async (cause, events, words) => {
  expect((await killsOf([ubuntu, killed('a'), ...events])).kills[0]).toMatchObject({
    pod: 'a',
    cause,
    message: saying(words),
  });
});

it.each([
  '[Thu Dec  3 09:50:00 2026] eth0: link up',
  '2026-12-03T09:50:00,000000+00:00 eth0: link up',
  'Dec 03 09:50:00 n kernel: eth0: link up',
])('knows the quiet log %j for one of the kernel', async (line) => {
  expect((await killsOf([ubuntu], { lines: [line] })).gaps).toEqual([]);
});

it("takes the end of a finished Job's sidecar for no kill", async () => {
  const ended = (name, exitCode, reason, seconds) => [
    { name, state: { terminated: { exitCode, reason, finishedAt: at(seconds) } } },
  ];
  const job = podOn('n', 'sys', 'job', {
    containers: [container('app')],
    initContainers: [container('proxy', { restartPolicy: 'Always' })],
  });
  const endingAt = (seconds) => ({
    ...job,
    status: {
      containerStatuses: ended('app', 1, 'Error', 0),
      initContainerStatuses: ended('proxy', 137, 'Error', seconds),
    },
  });
  expect(await victimsOf([node('n'), endingAt(30)])).toEqual([]);
  expect(await victimsOf([node('n'), endingAt(-30)])).toEqual(['job talos']);
});

it('keeps the node of a line in colour', () => {
  const reader = new TalosLogReader('log');
  reader.push(killLines(cgroupOf('a-1'), { node: '\u001b[32mn1\u001b[0m', form: 'logs' }).join('\n'));
  expect(reader.end().kills).toMatchObject([{ node: 'n1' }]);
});

const UID = '11111111-2222-3333-4444-555555555555';

it.each([
  [{ type: 'Normal', reason: 'Pulled', involvedObject: { kind: 'Pod', namespace: 'sys', name: 'gone', uid: UID } }],
  [{ involvedObject: { kind: 'Node', name: 'n' }, message: `error killing pod "gone_sys(${UID})"` }],
])('puts a name to a logged UID by the Event %j', async (fields) => {
  const event = { ...warning('sys', 'e', 'words'), ...fields };
  const { kills } = await killsOf([event], { lines: killLines(cgroupOf(UID)) });
  expect(kills).toMatchObject([{ namespace: 'sys', pod: 'gone' }]);
});
