// The ways in which a rollout could take a service down or lose its data.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { readManifests } from '../../tools/manifests.js';
import { dataPath } from '../support/data.js';
import { BARE, requesting, workload } from '../support/objects.js';
import { enforce } from '../support/policies.js';
import { describeOnServer } from '../support/world.js';
import { isReady, results, rolloutRig } from './rig.js';
import { mounting, PROBED } from './scenes.js';

const HOSTNAME = 'kubernetes.io/hostname';
const NODES = ['n1', 'n2', 'n3'];
const on = (...values) => ({
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{ matchExpressions: [{ key: HOSTNAME, operator: 'In', values }] }],
    },
  },
});
const apart = (app) => ({
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { labelSelector: { matchLabels: { app } }, topologyKey: HOSTNAME },
    ],
  },
});

describeOnServer('rollout with real controllers and the scheduler', { controllers: true, scheduler: true }, (world) => {
  const rig = rolloutRig(world, { nodes: NODES, hasScheduler: true });
  const { kubelet, podsIn, uidsIn, rollout, changes, scene, watchReady, start } = rig;
  const deployment = (name, app) => world.get(`/apis/apps/v1/namespaces/${name}/deployments/${app}`);

  /** The workloads and budgets of a case, in a namespace of their own. */
  async function sceneOf(file, pods) {
    const objects = await readManifests(dataPath(`cases/${file}.yaml`));
    const own = objects.filter(({ kind }) => !['Namespace', 'Node', 'Pod'].includes(kind));
    return scene(pods, (namespace) => own.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })));
  }

  async function reportNodes(names, status, usual) {
    const report = (fields) =>
      Promise.all(names.map((name) => world.admin.must('PATCH', `/api/v1/nodes/${name}/status`, { status: fields })));
    onTestFinished(() => report(usual));
    await report(status);
  }

  /** With default flags it skips every pod for this reason, says what to do, and touches nothing. */
  async function expectUntouched(name, reason, words) {
    const before = await uidsIn(name);
    const result = await world.headroom(['rollout', name, '--yes', '-o', 'json']);
    expect(result.json().steps.filter((step) => step.reason === reason)[0]?.message).toContain(words);
    expect([result.code, changes(), await uidsIn(name)]).toEqual([0, [], before]);
    return results(result.json());
  }

  it.each([
    ['fuse-plugin', 3, 'ServesMounts', 'drain the node first'],
    ['sealed-on-delete', 3, 'OptedOut', 'OnDelete'],
    ['do-not-evict', 2, 'OptedOut', 'safe-to-evict: "false"'],
  ])('leaves %s alone', async (file, pods, reason, words) => {
    const name = await sceneOf(file, pods);
    expect(await expectUntouched(name, reason, words)).toEqual(Array(pods).fill(`${reason} not-run`));
  });

  it("leaves a DaemonSet's only pod, and says so once a workload has none", async () => {
    const name = await scene(1, (home) => [workload('DaemonSet', home, 'webhook', { ...BARE, affinity: on('n1') })]);
    await expectUntouched(name, 'SingleReplica', 'no admission webhook depends on it');

    // This is what a fail-closed webhook does once its only pod is gone.
    const attempt = () => world.tryPod(name, BARE);
    await enforce(world, { namespace: name, resource: 'pods', operations: ['CREATE'], message: 'closed', attempt });
    await world.admin.must('DELETE', `/api/v1/namespaces/${name}/pods`);
    const status = async () => (await world.headroom(['status'])).stdout;
    await expect.poll(status).toContain(`DaemonSet ${name}/webhook should have pods and has none`);
    const { namespaces } = (await world.headroom(['status', '-o', 'json'])).json();
    expect(namespaces.find((each) => each.name === name).withoutPods).toEqual([{ kind: 'DaemonSet', name: 'webhook' }]);
    expect((await world.headroom(['rollout', name])).stdout).toContain('should have pods and has none');
    const { findings } = (await world.headroom(['audit', '-o', 'json'])).json();
    expect(findings).toContainEqual(expect.objectContaining({ rule: 'no-pods', namespace: name, name: 'webhook' }));
  });

  it('leaves the members of a StatefulSet whose data is in an emptyDir, and which nothing guards', async () => {
    const spec = mounting({ emptyDir: {} }, '/data');
    const name = await scene(3, (home) => [workload('StatefulSet', home, 'store', spec, { replicas: 3 })]);
    await expectUntouched(name, 'LocalData', 'also skipped as NoQuorumGuard');
    expect(results((await rollout(name, '--include', 'LocalData')).json())).toEqual(
      Array(3).fill('NoQuorumGuard not-run'),
    );
  });

  it('leaves the last live replica, though its sibling on a dead node reads Ready', async () => {
    const spec = { ...BARE, affinity: { ...on('n1', 'n2'), ...apart('web') } };
    const name = await scene(2, (home) => [workload('Deployment', home, 'web', spec, { replicas: 2 })]);
    const ready = (status) => ({ conditions: [{ type: 'Ready', status }] });
    await reportNodes(['n2'], ready('Unknown'), ready('True'));
    await expectUntouched(name, 'SingleReplica', 'on n2, which is not Ready');
  });

  it('sees a node die between its plan and a step', async () => {
    const spec = { ...BARE, affinity: on('n1', 'n2') };
    const name = await scene(2, (home) => [workload('DaemonSet', home, 'agent', spec)]);
    const ready = (status) => ({ conditions: [{ type: 'Ready', status }] });
    const report = (status) => world.admin.must('PATCH', '/api/v1/nodes/n2/status', { status: ready(status) });
    onTestFinished(() => report('True'));
    world.tap.intercept(/^POST \S+\/leases/, () => report('Unknown'));
    expect([results((await rollout(name, '--node', 'n1')).json()), changes()]).toEqual([['SingleReplica not-run'], []]);
  });

  it('lets only one of two runs work', async () => {
    const spec = { ...PROBED, affinity: apart('store') };
    const name = await scene(3, (home) => [workload('StatefulSet', home, 'store', spec, { replicas: 3 })]);
    const fewestReady = await watchReady(name);
    // The first run is held just before its eviction, which is when a second would go by a view that is about to be stale.
    let second;
    world.tap.intercept(/^POST .*\/eviction/, async () => void (second = await rollout(name, '--node', 'n2')), 1);
    const first = await rollout(name, '--node', 'n1');
    expect([first.code, second.code, fewestReady()]).toEqual([0, 1, 2]);
    expect(second.stderr).toContain('another rollout is running');
    expect(
      (await world.get('/apis/coordination.k8s.io/v1/namespaces/kube-system/leases')).items.map(
        ({ metadata }) => metadata.name,
      ),
    ).not.toContain('headroom-rollout');
  });

  it('takes no further step once its Lease is lost', async () => {
    const name = await scene(2, (home) => [workload('Deployment', home, 'web', BARE, { replicas: 2 })]);
    const lease = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/headroom-rollout';
    const steal = () => world.admin.must('PATCH', lease, { spec: { holderIdentity: 'another' } });
    world.tap.intercept(/^POST .*\/eviction/, steal, 1);
    const result = await rollout(name);
    expect([result.code, results(result.json()), changes().length]).toEqual([1, ['evict done', 'evict failed'], 1]);
    expect((await world.get(lease)).spec.holderIdentity).toBe('another');
  });

  it('undoes a restart that waits for a leader lease, goes on, and does not try it again', async () => {
    const name = await sceneOf('surge-never-ready', 3);
    const [before, fewestReady] = [await deployment(name, 'backup'), await watchReady(name, 'app=backup')];
    kubelet.becomesReady = ({ metadata }) => metadata.annotations['example.invalid/ready'] !== 'alone';
    const first = await rollout(name, '--timeout', '3');
    expect([first.code, results(first.json())]).toEqual([1, ['restart failed', 'evict done', 'evict done']]);
    expect(first.json().steps[0].message).toContain('the restart was undone');
    const after = await deployment(name, 'backup');
    expect([after.spec, fewestReady()]).toEqual([before.spec, 1]);
    expect(after.status).toMatchObject({ replicas: 1, updatedReplicas: 1, readyReplicas: 1 });

    world.tap.reset();
    await expectUntouched(name, 'SingleReplica', 'A restart was undone');
    kubelet.becomesReady = () => true;
    expect(results((await rollout(name, '--include', 'SingleReplica')).json())).toEqual(['evict done']);
  });

  it('foresees a restart that anti-affinity would leave hanging', async () => {
    const lone =
      (app, ...nodes) =>
      (home) =>
        workload('Deployment', home, app, { ...BARE, affinity: { ...on(...nodes), ...apart(app) } });
    const name = await scene(2, (home) => [lone('pinned', 'n1')(home), lone('free', 'n1', 'n2')(home)]);
    const result = await rollout(name);
    expect([result.code, results(result.json())]).toEqual([0, ['restart done', 'SingleReplica not-run']]);
    expect(result.json().steps[1].message).toContain('No node would take a second pod');
  });

  it('takes over from a run that was killed: it waits for one successor, and undoes a restart', async () => {
    const [evicting, restarting] = [
      await scene(3, (home) => [workload('Deployment', home, 'web', BARE, { replicas: 3 })]),
      await scene(1, (home) => [workload('Deployment', home, 'web')]),
    ];
    const [before, fewestReady] = [await deployment(restarting, 'web'), await watchReady(evicting)];
    kubelet.becomesReady = () => false;
    const kill = async (name) => {
      const running = start(name);
      await running.until('a successor', () => /successor \S+ is not Ready/.test(running.output));
      await running.stop();
    };

    await kill(evicting);
    const second = start(evicting);
    await second.until('it to wait', () => second.output.includes('Waiting up to'));
    const isDown = ({ status }) =>
      status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'False');
    const successor = await second.until('the kubelet', async () => (await podsIn(evicting)).find(isDown));
    kubelet.becomesReady = () => true;
    const conditions = [{ type: 'Ready', status: 'True' }];
    await world.patch({ kind: 'Pod', ...successor }, { status: { conditions } }, '/status');
    expect(await second.ended).toBe(0);
    expect(second.output).toMatch(/Checking whether the rollout.*Covered: 1 of 3 pods before, 3 of 3 pods now/s);
    expect([fewestReady(), changes().length]).toEqual([2, 3]);

    kubelet.becomesReady = () => false;
    await kill(restarting);
    await world.admin.must('DELETE', '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/headroom-rollout');
    const third = await rollout(restarting, '--timeout', '1');
    expect(third.json().steps[0].message).toMatch(/An earlier run.*the restart was undone/);
    expect((await deployment(restarting, 'web')).spec).toEqual(before.spec);
  });

  it.each([
    ['swap', { swap: { capacity: 2 ** 33 } }, { swap: null }],
    ['Windows', { operatingSystem: 'windows' }, { operatingSystem: 'linux' }],
  ])('replaces the pods that %s keeps from a resize, and goes on', async (_, nodeInfo, usual) => {
    const name = await sceneOf('resize-infeasible', 5);
    await reportNodes(NODES, { nodeInfo }, { nodeInfo: usual });
    kubelet.findsInfeasible = () => true;
    const result = await rollout(name);
    expect([result.code, results(result.json())]).toEqual([0, Array(5).fill('evict done')]);
    expect(result.json().coverage.after).toEqual({ pods: 5, covered: 5 });
  });

  it('replaces a pod whose resize turned out infeasible, and tries no other on that node', async () => {
    const spec = { ...requesting('64Mi'), affinity: on('n3') };
    const name = await scene(3, (home) => [workload('Deployment', home, 'web', spec, { replicas: 3 })]);
    kubelet.findsInfeasible = () => true;
    expect(results((await rollout(name)).json())).toEqual(['resize failed', 'resize not-run', 'resize not-run']);
    expect(results((await rollout(name, '--max', '1')).json())).toEqual([
      'evict done',
      'evict not-run',
      'evict not-run',
    ]);
    expect(results((await rollout(name)).json())).toEqual(Array(2).fill('evict done'));
  });

  it('keeps the old pod of a Deployment without a probe until the new one has stayed up', async () => {
    const name = await scene(1, (home) => [workload('Deployment', home, 'web')]);
    const [[old], before] = [await uidsIn(name), await deployment(name, 'web')];
    const running = world.headroom(['rollout', name, '--yes', '--timeout', '1']);
    const successor = async () => (await podsIn(name)).find((pod) => pod.metadata.uid !== old && isReady(pod));
    await expect.poll(successor).toBeDefined();
    await sleep(2000);
    const conditions = [{ type: 'Ready', status: 'False' }];
    await world.patch({ kind: 'Pod', ...(await successor()) }, { status: { conditions } }, '/status');
    expect(await running).toMatchObject({ code: 1, stderr: expect.stringContaining('the restart was undone') });
    expect((await podsIn(name)).filter(isReady).map(({ metadata }) => metadata.uid)).toEqual([old]);
    expect((await deployment(name, 'web')).spec).toEqual(before.spec);
  });

  it('lifts a reason for the one workload that is named', async () => {
    const name = await scene(2, (home) => ['a', 'b'].map((app) => workload('StatefulSet', home, app, PROBED)));
    const { steps } = (await rollout(`${name}/b`, '--include', 'SingleReplica')).json();
    expect(steps).toMatchObject([{ pod: 'b-0', result: 'done' }]);
    expect(await rollout(`${name}/c`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('there is no workload'),
    });
  });

  it('resizes no crash-looping pod, and replaces it while a sibling serves', async () => {
    const name = await scene(2, (home) => [workload('Deployment', home, 'web', requesting('64Mi'), { replicas: 2 })]);
    const [pod] = await podsIn(name);
    const state = { running: null, waiting: { reason: 'CrashLoopBackOff' } };
    const containerStatuses = [{ ...pod.status.containerStatuses[0], ready: false, restartCount: 5, state }];
    await world.patch({ kind: 'Pod', ...pod }, { status: { conditions: [], containerStatuses } }, '/status');
    const { steps } = (await rollout(name)).json();
    expect(results({ steps })).toEqual(['resize done', 'evict done']);
    expect(steps[1].pod).toBe(pod.metadata.name);
  });

  it('tries a successor as its controller, which a policy does not exempt', async () => {
    const name = await scene(3, (home) => [workload('DaemonSet', home, 'cni')]);
    await enforce(world, {
      namespace: name,
      resource: 'pods',
      operations: ['CREATE'],
      expression: "'system:masters' in request.userInfo.groups && object.metadata.?name.orValue('') != 'trial'",
      message: 'only for administrators',
      attempt: () => world.tryPod(name, BARE),
    });
    await expectUntouched(name, 'WouldBeRefused', 'only for administrators');
  });

  it('still covers ordinary workloads with default flags', async () => {
    const name = await scene(5, (home) => [
      workload('Deployment', home, 'web', mounting({ emptyDir: {} }, '/tmp'), { replicas: 2 }),
      workload('DaemonSet', home, 'agent', PROBED),
    ]);
    const fewestReady = await watchReady(name);
    const { code, stdout, stderr } = await world.headroom(['rollout', name, '--yes']);
    expect([code, fewestReady()]).toEqual([0, 4]);
    expect(stdout).toContain('Covered: 0 of 5 pods before, 5 of 5 pods now.');
    expect(stderr.match(/10 s, to see that it stays up/g)).toHaveLength(1);
    expect((await podsIn(name)).filter(isReady)).toHaveLength(5);
  });

  it('shows in a dry run what enforcing would give, and takes no Lease for it', async () => {
    const name = await world.newNamespace();
    await world.apply(workload('DaemonSet', name, 'agent'), workload('Deployment', name, 'web', requesting('64Mi')));
    await expect.poll(async () => (await podsIn(name)).filter(isReady).length).toBe(4);
    const result = await rollout(name, '--dry-run', '--enforce', 'elsewhere');
    expect(results(result.json())).toEqual(['resize not-run', ...Array(3).fill('evict not-run')]);
    expect(result.stderr).toContain(`${name} is only observed`);
    expect(world.tap.requests.filter(({ url }) => url.includes('/leases'))).toEqual([]);
    expect(results((await rollout(name, '--enforce', 'elsewhere')).json())).toEqual(Array(4).fill('NoDefault not-run'));
  });
});
