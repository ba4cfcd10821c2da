// Real memory pressure on the real kubelet and kernel, before and after the requests are raised.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, inject, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { startPrometheus } from '../../tools/metrics-stores.js';
import { KUBELET_ADDRESS } from '../../tools/node-lab/guest.js';
import { startLab } from '../../tools/node-lab/lab.js';
import { holding, labCommands, onNode, RESERVE, SLOWLY } from '../node/support.js';
import { render } from '../support/chart.js';
import { scratchFolder } from '../support/cli.js';
import { container, namespace, pod, workload } from '../support/objects.js';
import { register, startAdmit } from '../support/webhook.js';

const MI = 2 ** 20;
/** Pods may use about 1460Mi together, and the kubelet evicts from about 100Mi below that. */
const [AGENT, DNS, STEADY] = [430, 20, 420];

let lab;
const { run, get, apply, audit } = labCommands(() => lab);
const say = (...words) => console.log(new Date().toISOString(), ...words);

beforeAll(async () => {
  lab = await startLab(inject('binaries'), (await run(...RESERVE, '-o', 'kubelet')).stdout);
}, 600_000);
afterAll(() => lab?.stop());

const kubepods = async (file) => Number(await lab.guest.run(`cat /sys/fs/cgroup/kubepods/${file}`)) / MI;
const systemPods = async () =>
  (await get('namespaces/system/pods')).items.map(({ metadata, status }) => [
    metadata.name,
    status.phase,
    status.containerStatuses?.[0].restartCount,
  ]);

/** Waits until every pod holds its memory, and the kubelet's figures show it. Gives the audit. */
async function atRest() {
  await expect.poll(async () => (await systemPods()).map(([, phase]) => phase), SLOWLY).toEqual(['Running', 'Running']);
  await expect
    .poll(() => kubepods('memory.current'), SLOWLY)
    .toSatisfy((use) => Math.abs(use - AGENT - DNS - STEADY - 15) < 15);
  await sleep(25_000);
  return audit('--kubelet-stats');
}

/** Starts a tenant that outgrows its request, and takes it away again once `victim` names somebody. */
async function press(name, steps, victim) {
  const command = holding(...steps.map((mebibytes) => `${Math.round(mebibytes)}M`));
  const greedy = container('app', { request: '300Mi', limit: '1Gi', command });
  await apply(pod('tenant-shop', name, onNode({ containers: [greedy], restartPolicy: 'Never' })));
  const found = await lab.guest.until(`the victim of ${name}`, async () => (await sleep(500), victim()));
  await lab.plane.admin.must('DELETE', `/api/v1/namespaces/tenant-shop/pods/${name}`);
  say(`${name} took ${found}`);
  return found;
}

async function byEviction(name) {
  const evicted = async () =>
    (await get('events?fieldSelector=reason=Evicted')).items.map(({ involvedObject }) => involvedObject.name);
  const [earlier, limit, use] = await Promise.all([evicted(), kubepods('memory.max'), kubepods('memory.current')]);
  // The kubelet ranks by figures that are some seconds old, so the tenant must be above its request for that long.
  return press(name, [limit - 170 - use, 120], async () => (await evicted()).find((each) => !earlier.includes(each)));
}

async function byKernel(name) {
  await lab.guest.run('dmesg -c >/dev/null');
  const [limit, use] = await Promise.all([kubepods('memory.max'), kubepods('memory.current')]);
  return press(name, [limit + 60 - use], async () => {
    const uid = /oom_memcg=\/kubepods,task_memcg=\S*\/pod([\w-]+)\//.exec(
      await lab.guest.run('dmesg | grep oom-kill: || true'),
    )?.[1];
    return uid && (await get('pods')).items.find(({ metadata }) => metadata.uid === uid).metadata.name;
  });
}

/** After /kubepods has run out: the kernel's lines tell that from a container that reaches its own limit. */
async function expectTwoCauses() {
  const small = container('app', { limit: '24Mi', command: holding('64M') });
  await apply(pod('tenant-shop', 'small', onNode({ containers: [small], restartPolicy: 'Never' })));
  await expect.poll(async () => (await get('namespaces/tenant-shop/pods/small')).status.phase, SLOWLY).toBe('Failed');
  const file = join(scratchFolder(), 'dmesg');
  writeFileSync(file, await lab.guest.run('dmesg'));
  say(await lab.guest.run('dmesg | grep oom-kill:'));
  const { kills, gaps } = (await run('kills', '--talos-log', file, '-o', 'json')).json();
  say(kills.map(({ message }) => message).join('\n'));
  const causes = kills.filter(({ by }) => by === 'kernel').map(({ workload, cause }) => `${workload.name} ${cause}`);
  expect([causes, gaps]).toEqual([['agent node', 'small limit'], []]);
}

it('loses a system pod under the default alone, and the tenant once the requests are raised', async () => {
  const target = `127.0.0.1:${lab.plane.egress.routes.get(KUBELET_ADDRESS)}`;
  const scrape = { job_name: 'cadvisor', scheme: 'https', metrics_path: '/metrics/cadvisor', scrape_interval: '15s' };
  const prometheus = await startPrometheus([], {
    scrape_configs: [
      { ...scrape, tls_config: { insecure_skip_verify: true }, static_configs: [{ targets: [target] }] },
    ],
  });
  onTestFinished(() => prometheus.stop());
  await apply(namespace('system', { 'headroom.dev/system': 'true' }), namespace('tenant-shop'));
  await run('reconcile');
  const world = { plane: lab.plane, env: { KUBECONFIG: lab.plane.kubeconfig }, apply, remove: () => undefined };
  await register(world, 'zz-admit', await (await startAdmit(world)).port());
  const using = (mebibytes, fields) =>
    onNode({ containers: [container('app', { ...fields, command: holding(`${mebibytes}M`) })] });
  await apply(
    workload('DaemonSet', 'system', 'agent', using(AGENT)),
    workload('DaemonSet', 'system', 'dns', using(DNS)),
    pod('tenant-shop', 'steady', using(STEADY, { request: '440Mi', limit: '1Gi' })),
  );

  for (const [killer, drive] of [
    ['eviction', byEviction],
    ['kernel', byKernel],
  ]) {
    const { nodes, coverage, exposed } = await atRest();
    say(`The audit expects ${killer} to take`, nodes[0].killers[killer].map(({ pod }) => pod).join(', '), exposed);
    expect(coverage).toEqual({ pods: 2, covered: 2 });
    expect(nodes[0].killers[killer][0]).toEqual({ namespace: 'system', pod: await drive(`${killer}-before`) });
  }

  await atRest();
  await expectTwoCauses();
  const values = (await run('size', '--prometheus', prometheus.url, '-o', 'values')).stdout;
  say(values);
  await apply((await render(parse(values))).find(({ metadata }) => metadata.name === 'headroom-settings'));
  say((await run('rollout', 'system', '--yes')).stdout);
  expect((await atRest()).exposed).toEqual({ talos: 0, eviction: 0, kernel: 1, unmeasured: 0 });
  let pods = await systemPods();
  expect(await byEviction('eviction-after')).toBe('eviction-after');
  expect(await systemPods()).toEqual(pods);

  // The kernel still goes by the request that the container started with, as the audit has just said.
  await atRest();
  say(
    'oom_score_adj after the resize:',
    await lab.guest.run('for p in $(pidof busybox); do cat /proc/$p/oom_score_adj; done | sort -u | xargs'),
  );
  say((await run('rollout', 'system', '--yes', '--include', 'RaisedInPlace,SingleReplica')).stdout);
  expect((await atRest()).exposed).toEqual({ talos: 0, eviction: 0, kernel: 0, unmeasured: 0 });
  pods = await systemPods();
  expect(await byKernel('kernel-after')).toBe('kernel-after');
  await atRest();
  expect(await systemPods()).toEqual(pods);
}, 1_800_000);
