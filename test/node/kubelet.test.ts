import { Environment, Optional } from '@marcbachmann/cel-js';
import { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, inject, it, onTestFinished } from 'vitest';
import { podCgroups, talosVictims } from '../../tools/node-lab/cgroups.js';
import { MEMORY_MI } from '../../tools/node-lab/guest.js';
import { IMAGE } from '../../tools/node-lab/image.js';
import { STATIC_PODS } from '../../tools/node-lab/kubelet-files.js';
import { NODE, startLab } from '../../tools/node-lab/lab.js';
import { killLines } from '../kills/support.js';
import { headroom } from '../support/cli.js';
import { dataPath, readJson } from '../support/data.js';
import { container, namespace, pod, requesting, workload } from '../support/objects.js';
import { holding, labCommands, onNode, RESERVE, SLOWLY } from './support.js';
import { spareStaticPods } from '../../shared/core/audit/findings/talos-patches.js';

const SYSTEM = { 'headroom.dev/system': 'true' };

let lab;
const { run, get, apply, audit } = labCommands(() => lab);

const nameOf = ({ namespace, name }) => `${namespace}/${name}`;
const uidOf = ({ annotations, uid }) => annotations?.['kubernetes.io/config.mirror'] ?? uid;

beforeAll(async () => {
  lab = await startLab(inject('binaries'), (await run(...RESERVE, '-o', 'kubelet')).stdout);
}, 600_000);
afterAll(() => lab?.stop());

it("keeps the guest from the host's other servers", async () => {
  const server = createServer((_, response) => response.end('reached')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  // An unrestricted QEMU leads this address to the host's loopback.
  const request = lab.guest.run(`timeout 10 wget -qO- http://10.0.2.2:${server.address().port}`);
  await expect(request).rejects.toThrow(/can't connect/);
});

it("gives the Node the allocatable that reserve calculates, once told the kernel's share", async () => {
  const { capacity, allocatable } = (await get(`nodes/${NODE}`)).status;
  expect(capacity.memory).toMatch(/^\d+Ki$/);
  const overhead = `${MEMORY_MI * 1024 - parseInt(capacity.memory)}Ki`;
  const { autoscaler } = (await run(...RESERVE, '--kernel-overhead', overhead, '-o', 'json')).json();
  // reserve rounds down to a whole Mi.
  expect(autoscaler).toEqual({ memory: `${Math.floor(allocatable.memory / 2 ** 20)}Mi`, cpu: allocatable.cpu });
  expect((await run('reserve', '--check', '-o', 'json')).json()).toEqual({ checked: 1, nodes: [] });
  expect((await run('reserve', '--node', NODE, '-o', 'json')).json()).toMatchObject({
    autoscaler,
    node: { nominal: '2Gi', kernelOverhead: `${Math.ceil(parseInt(overhead) / 1024)}Mi` },
  });
});

// Before the shapes, since those leave pods without a limit on the node.
it('leaves Talos a system pod to kill after reconcile, and none after rollout', async () => {
  const podOf = async (app) => (await get(`pods?labelSelector=app=${app}`)).items[0];
  const victim = async () => talosVictims(await podCgroups(lab.guest))[0]?.uid;
  const start = async (kind, inNamespace, app, memory) => {
    await apply(workload(kind, inNamespace, app, onNode({ containers: [container('app', memory)] })));
    const conditions = async () => (await podOf(app))?.status.conditions;
    await expect.poll(conditions, SLOWLY).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
    return podOf(app);
  };
  await apply(namespace('system', SYSTEM), namespace('tenant-shop'));
  // One at a time, which is faster under emulation.
  const agent = await start('DaemonSet', 'system', 'agent', {});
  const cni = await start('DaemonSet', 'system', 'cni', { request: '16Mi' });
  const shop = await start('Deployment', 'tenant-shop', 'shop', { limit: '64Mi' });
  expect([agent, cni].map(({ status }) => status.qosClass)).toEqual(['BestEffort', 'Burstable']);
  expect(await victim()).toBe(agent.metadata.uid);

  await run('reconcile');
  expect((await get('namespaces/system')).metadata.labels['headroom.dev/status']).toBe('protected');
  expect(await victim()).toBe(agent.metadata.uid);
  const { nodes, gaps } = await audit();
  expect(gaps).toEqual([]);
  expect(nodes[0].victimsNow.map(nameOf)).toEqual([agent, cni].map(({ metadata }) => nameOf(metadata)));

  // On a cluster of one node, every DaemonSet has a single pod.
  const { coverage, steps } = (await run('rollout', '--yes', '--include', 'SingleReplica', '-o', 'json')).json();
  expect(steps).toMatchObject([
    { pod: cni.metadata.name, action: 'resize', result: 'done' },
    { pod: agent.metadata.name, action: 'evict', result: 'done' },
  ]);
  expect(coverage).toEqual({ before: { pods: 2, covered: 0 }, after: { pods: 2, covered: 2 } });
  expect(await victim()).toBeUndefined();

  const cgroups = await podCgroups(lab.guest);
  const after = await Promise.all(['agent', 'cni', 'shop'].map(podOf));
  const limits = after.map(({ metadata }) => cgroups.find(({ uid }) => uid === metadata.uid)?.memoryMax);
  expect(limits).toEqual([32 * 2 ** 30, 32 * 2 ** 30, 64 * 2 ** 20]);
  const containerOf = ({ status }) => status.containerStatuses.map((each) => [each.containerID, each.restartCount]);
  expect(after.slice(1).map(containerOf)).toEqual([cni, shop].map(containerOf));
}, 600_000);

it('agrees with the cgroup of a crash-looping pod, which a resize does not reach', async () => {
  const podOf = async () => (await get('namespaces/looping/pods')).items[0];
  const until = (status) =>
    expect.poll(async () => (await podOf())?.status.containerStatuses?.[0], SLOWLY).toMatchObject(status);
  const views = async () => {
    const [{ metadata }, cgroups, status, audited, planned] = await Promise.all([
      podOf(),
      podCgroups(lab.guest),
      run('status', '-o', 'json'),
      audit(),
      run('rollout', 'looping', '--dry-run', '-o', 'json'),
    ]);
    const own = ({ namespaces }) => namespaces.find(({ name }) => name === 'looping').coverage.covered;
    const isLimited = cgroups.find(({ uid }) => uid === metadata.uid).memoryMax !== 'max';
    return {
      cgroup: Number(isLimited),
      status: own(status.json()),
      audit: own(audited),
      rollout: planned.json().coverage.before.covered,
    };
  };
  const all = (covered) => ({ cgroup: covered, status: covered, audit: covered, rollout: covered });
  const app = container('app', {
    request: '16Mi',
    command: ['/busybox', 'sh', '-c', '[ -e /flags/fixed ] && exec /sleep 86400'],
    volumeMounts: [{ name: 'flags', mountPath: '/flags' }],
  });
  const volumes = [{ name: 'flags', hostPath: { path: '/flags', type: 'DirectoryOrCreate' } }];
  await apply(
    namespace('looping', SYSTEM),
    workload('DaemonSet', 'looping', 'agent', onNode({ containers: [app], volumes })),
  );
  await until({ ready: false });
  await run('reconcile');
  // The back-off after the second restart lasts 20 s.
  await until({ restartCount: 2, state: { terminated: {} } });

  const { steps } = (await run('rollout', 'looping', '--yes', '-o', 'json')).json();
  expect(steps).toMatchObject([{ action: 'skip', message: expect.stringContaining('a container is not running') }]);
  // An earlier release resized it all the same, with these two writes.
  const path = `/api/v1/namespaces/looping/pods/${steps[0].pod}`;
  const annotations = { 'headroom.dev/defaulted': 'app' };
  await lab.plane.admin.must('PATCH', `${path}?fieldManager=headroom`, { metadata: { annotations } });
  await lab.plane.admin.must('PATCH', `${path}/resize?fieldManager=headroom`, {});
  await expect.poll(async () => (await podOf()).status.observedGeneration, SLOWLY).toBe(2);
  await lab.guest.run('touch /flags/fixed');
  await until({ ready: true, resources: { limits: { memory: '32Gi' } } });
  expect(await views()).toEqual(all(0));

  await run('rollout', 'looping', '--yes', '--include', 'SingleReplica');
  expect(await views()).toEqual(all(1));
}, 600_000);

it("tells a cgroup.kill from the kernel's kill and from a failed probe, and ranks victims as the cgroups do", async () => {
  const statusOf = async (name) => (await get(`namespaces/incident/pods/${name}`)).status.containerStatuses?.[0];
  const until = (name, status) => expect.poll(() => statusOf(name), SLOWLY).toMatchObject(status);
  const start = async (name, fields, restartPolicy = 'Always') => {
    await apply(pod('incident', name, onNode({ containers: [container('app', fields)], restartPolicy })));
    await expect.poll(async () => (await statusOf(name))?.containerID, SLOWLY).toBeDefined();
    return (await get(`namespaces/incident/pods/${name}`)).metadata.uid;
  };
  await apply(namespace('incident'));
  const small = await start('a-small', {});
  await start('b-large', { command: holding('40M') });
  await start('c-burstable', { request: '8Mi', command: holding('80M') });
  const cgroup = `/sys/fs/cgroup/kubepods/besteffort/pod${small}`;
  const sigkill = { terminated: { exitCode: 137, reason: 'Error' } };
  // Now and then the kubelet shows no last state after a kill, and then there is nothing to explain.
  let killedAt = 0;
  const afterKill = async () => {
    const status = await statusOf('a-small');
    if (status.ready && !status.lastState.terminated && Date.now() - killedAt > 30_000) {
      await lab.guest.run(`echo 1 >${cgroup}/cgroup.kill`);
      killedAt = Date.now();
    }
    return status;
  };
  await expect.poll(afterKill, SLOWLY).toMatchObject({ lastState: sigkill, ready: true });
  const log = killLines(cgroup, { node: '10.0.2.15', time: new Date(killedAt).toISOString() }).join('\n');
  await start('greedy', { limit: '24Mi', command: holding('80M') }, 'Never');
  await start(
    'unhealthy',
    { livenessProbe: { tcpSocket: { port: 1 }, periodSeconds: 1, failureThreshold: 1 } },
    'Never',
  );

  await until('greedy', { state: { terminated: { reason: 'OOMKilled' } } });
  await until('unhealthy', { state: sigkill });
  const byTalos = { pod: 'a-small', node: NODE, by: 'talos', defaultWouldHelp: true };
  const byKernel = {
    pod: 'greedy',
    by: 'kernel',
    certain: true,
    message: expect.stringContaining('its own limit of 24Mi'),
  };
  expect((await run('kills', '-o', 'json')).json()).toMatchObject({
    kills: [{ ...byTalos, certain: false }, byKernel],
    gaps: [],
  });

  // The kubelet's figures are some seconds old.
  const { items } = await get('pods');
  const nameWith = (uid) => items.find(({ metadata }) => metadata.uid === uid).metadata.name;
  const orders = async () => {
    const [{ nodes }, cgroups] = await Promise.all([audit('--kubelet-stats'), podCgroups(lab.guest)]);
    return [
      nodes[0].victimsNow.map(({ name, estimated }) => (estimated ? '?' : name)),
      talosVictims(cgroups).map(({ uid }) => nameWith(uid)),
    ];
  };
  await expect
    .poll(orders, { ...SLOWLY, interval: 2000 })
    .toEqual(Array(2).fill(['b-large', 'a-small', 'c-burstable']));
  expect((await audit()).nodes).toMatchObject([{ orderUnknown: true }]);

  const env = { KUBECONFIG: lab.plane.kubeconfig };
  const logged = await headroom(['kills', '--kubelet-stats', '--talos-log', '-', '-o', 'json'], { env, stdin: log });
  expect(logged.json()).toMatchObject({ kills: [{ ...byTalos, certain: true }, byKernel], gaps: [] });
}, 600_000);

it('calls a pod of any shape protected exactly when its cgroup has memory.max', async () => {
  // Only the shapes are taken from the vectors: the answers come from this kubelet.
  const shapes = readJson(dataPath('vectors/memory-max.json'));
  await apply(namespace('defaulted', SYSTEM));
  await run('reconcile');
  await apply(namespace('shapes', SYSTEM));
  for (const shape of shapes) await createShape(shape);

  const withCgroups = async () => {
    const [cgroups, { items }] = await Promise.all([podCgroups(lab.guest), get('pods?labelSelector=shape')]);
    return items.flatMap(({ metadata }) =>
      cgroups.filter(({ uid }) => uid === uidOf(metadata)).map((cgroup) => ({ ...cgroup, ...metadata })),
    );
  };
  await expect.poll(withCgroups, SLOWLY).toHaveLength(shapes.length);
  const { workloads, nodes } = await audit();
  // Read again, since a cgroup gets its limit a moment after it appears.
  const pods = await withCgroups();

  const verdicts = new Map(workloads.map((each) => [nameOf(each), each.verdict]));
  const victims = nodes[0].victimsNow.map(nameOf);
  // A static pod has a verdict of its own, so the list of victims says whether the audit sees a limit.
  const isLimited = (name) =>
    ({ protected: true, 'on-restart': false, exposed: false, static: !victims.includes(name) })[verdicts.get(name)];
  expect(Object.fromEntries(pods.map(nameOf).map((name) => [name, isLimited(name)]))).toEqual(
    Object.fromEntries(pods.map((each) => [nameOf(each), each.memoryMax !== 'max'])),
  );
}, 600_000);

// After the shapes, since it needs their static pods.
it("spares every static pod under the audit's OOMConfig, and scores the other cgroups as Talos does", async () => {
  const { cgroupRankingExpression } = JSON.parse(/--patch '(.*)'/.exec(spareStaticPods({ name: NODE }).command)[1]);
  const classes = { Besteffort: 0n, Burstable: 1n, Guaranteed: 2n, Podruntime: 3n, System: 4n };
  const cel = new Environment({ enableOptionalTypes: true, unlistedVariablesAreDyn: true });
  const optional = (amount) => (amount === 'max' ? Optional.none() : Optional.of(new UnsignedInt(amount)));
  const scoreOf = ({ path, qos, memoryMax, memoryCurrent }) =>
    cel.evaluate(cgroupRankingExpression, {
      ...classes,
      path,
      class: classes[qos[0].toUpperCase() + qos.slice(1)],
      memory_max: optional(memoryMax),
      memory_current: optional(memoryCurrent),
    });

  const running = pod('kube-system', 'static', onNode(requesting('8Mi')));
  await lab.guest.run(`echo '${JSON.stringify(running)}' >${STATIC_PODS}/running.json`);
  const mirrors = async () => (await get('pods')).items.filter(({ metadata }) => uidOf(metadata) !== metadata.uid);
  await expect.poll(async () => (await mirrors()).map(({ status }) => status.phase), SLOWLY).toContain('Running');
  const statics = (await mirrors()).map(({ metadata }) => uidOf(metadata));
  const cgroups = await podCgroups(lab.guest);
  const byDefault = talosVictims(cgroups).map(({ uid }) => uid);
  const scoring = cgroups.filter((each) => scoreOf(each) > 0);
  expect(byDefault.filter((uid) => statics.includes(uid))).not.toEqual([]);
  expect(scoring.map(({ uid }) => uid).sort()).toEqual(byDefault.filter((uid) => !statics.includes(uid)).sort());
  expect(scoring.map(scoreOf)).toEqual(
    scoring.map(({ qos, memoryCurrent }) => memoryCurrent / (qos === 'burstable' ? 2 : 1)),
  );
}, 600_000);

async function createShape({ namespace, name, spec: { ephemeralContainers, ...spec }, staticManifestResources }) {
  // A volume that cannot be mounted keeps the containers from starting, which is slow. The cgroup is made before that.
  const volumes = [{ name: 'missing', hostPath: { path: '/missing', type: 'Directory' } }];
  const [first, ...others] = spec.containers;
  const volumeMounts = [{ name: 'missing', mountPath: '/missing' }];
  const containers = [{ ...first, resources: staticManifestResources ?? first.resources, volumeMounts }, ...others];
  const shape = pod(namespace, name, onNode({ ...spec, containers, volumes }), { labels: { shape: name } });
  if (staticManifestResources)
    return lab.guest.run(`echo '${JSON.stringify(shape)}' >${STATIC_PODS}/${namespace}-${name}.json`);
  if (spec.overhead) {
    const runtimeClass = { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', metadata: { name }, handler: 'runc' };
    await apply({ ...runtimeClass, overhead: { podFixed: spec.overhead } });
    shape.spec.runtimeClassName = name;
  }
  const path = `/api/v1/namespaces/${namespace}/pods`;
  await lab.plane.admin.must('POST', path, shape);
  if (ephemeralContainers)
    await lab.plane.admin.must('PATCH', `${path}/${name}/ephemeralcontainers`, {
      spec: { ephemeralContainers: ephemeralContainers.map((each) => ({ ...each, image: IMAGE })) },
    });
}
