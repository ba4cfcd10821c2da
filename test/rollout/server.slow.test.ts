import { expect, it, onTestFinished } from 'vitest';
import { readManifests } from '../../tools/manifests.js';
import { usage } from '../audit/support.js';
import { dataPath } from '../support/data.js';
import { BARE, container, limitRange, requesting, settingsConfigMap, workload } from '../support/objects.js';
import { enforce, NO_LARGE_LIMIT } from '../support/policies.js';
import { describeOnServer } from '../support/world.js';
import { isReady, results, rolloutRig } from './rig.js';
import { PROBED } from './scenes.js';

const EVICTION = /^POST .*\/eviction/;

describeOnServer('rollout with real controllers', { controllers: true }, (world) => {
  const { kubelet, podsIn, uidsIn, rollout, changes, scene, watchReady, start } = rolloutRig(world, {
    nodes: ['n1', 'n2'],
  });
  const replicas =
    (amount, spec = BARE) =>
    (name) => [workload('Deployment', name, 'web', spec, { replicas: amount })];

  it.each([
    { shape: 'as they are', action: 'resize', fewest: 3 },
    { shape: 'without their requests', action: 'evict', fewest: 2 },
  ])('never has two of three storage daemons down, $shape', async ({ action, fewest }) => {
    const objects = await readManifests(dataPath('cases/three-osds.yaml'));
    if (action === 'evict') for (const { spec } of objects) delete spec.template?.spec.containers[0].resources;
    const name = await scene(3, (namespace) =>
      objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })),
    );
    const fewestReady = await watchReady(name);

    // Each daemon is a workload of one, whose budget spans all three.
    const result = await rollout(name, '--include', 'SingleReplica');
    expect(results(result.json())).toEqual(Array(3).fill(`${action} done`));
    expect(result.json().coverage).toEqual({ before: { pods: 3, covered: 0 }, after: { pods: 3, covered: 3 } });
    expect([result.code, fewestReady()]).toEqual([0, fewest]);
    expect(changes().filter(({ method }) => method === 'DELETE')).toEqual([]);
  });

  it('stops at a storage daemon that goes down in its resize, and spares the others in the next run too', async () => {
    const objects = await readManifests(dataPath('cases/three-osds.yaml'));
    const name = await scene(3, (namespace) =>
      objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })),
    );
    kubelet.becomesReady = () => false;
    const first = await rollout(name);
    expect([first.code, results(first.json())]).toEqual([1, ['resize failed', 'resize not-run', 'resize not-run']]);
    expect(results((await rollout(name, '--timeout', '1')).json())).toEqual(Array(2).fill('Unhealthy not-run'));
    expect((await podsIn(name)).filter(isReady)).toHaveLength(2);
  });

  it('sees a kill in the pause after its only step, though the pod is Ready again', async () => {
    const name = await scene(2, replicas(2, requesting('64Mi')));
    const running = start(name, '--max', '1', '--pause', '600');
    await running.until('the pause', () => running.output.includes('to see that it stays up'));
    const { metadata, status } = (await podsIn(name)).find(({ spec }) => spec.containers[0].resources.limits);
    const killed = { restartCount: 1, lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } } };
    const containerStatuses = [{ ...status.containerStatuses[0], ...killed }];
    await world.patch({ kind: 'Pod', metadata }, { status: { containerStatuses } }, '/status');
    running.child.kill('SIGINT');
    expect(await running.ended).toBe(1);
    expect(running.output).toContain(`failed: pod ${metadata.name} was OOM-killed under its new limit`);
  });

  it('keeps a Ready pod in a Deployment of one, and does nothing the second time', async () => {
    const name = await scene(1, replicas(1));
    const [[{ metadata, spec }], fewestReady] = [await podsIn(name), await watchReady(name)];
    expect((await rollout(name)).json()).toEqual({
      dryRun: false,
      coverage: { before: { pods: 1, covered: 0 }, after: { pods: 1, covered: 1 } },
      steps: [
        {
          namespace: name,
          pod: metadata.name,
          node: spec.nodeName,
          owner: { kind: 'Deployment', name: 'web' },
          action: 'restart',
          reason: 'PredatesDefault',
          message: expect.stringContaining('32Gi'),
          result: 'done',
        },
      ],
    });
    expect(fewestReady()).toBe(1);
    expect(changes().map(({ url }) => url)).toEqual([
      expect.stringMatching(/web\?fieldManager=flux-client-side-apply$/),
    ]);

    world.tap.reset();
    expect(await world.headroom(['rollout', name])).toMatchObject({
      code: 0,
      stdout: 'Covered: 1 of 1 pod before, 1 of 1 pod now.\n',
    });
    expect(world.tap.writes()).toEqual([]);
  });

  it('counts a resize only once the kubelet has applied it, and names its containers', async () => {
    const containers = [container('app', { request: '64Mi' }), container('own', { limit: '1Gi' })];
    const name = await scene(1, replicas(1, { containers }));
    kubelet.appliesResize = () => false;
    const result = await rollout(name, '--timeout', '1');
    expect([result.code, results(result.json()), result.json().coverage.after.covered]).toEqual([
      1,
      ['resize failed'],
      0,
    ]);
    const [{ metadata, spec }] = await podsIn(name);
    expect(metadata.annotations).toEqual({ 'headroom.dev/defaulted': 'app' });
    expect(spec.containers.map(({ resources }) => resources.limits.memory)).toEqual(['32Gi', '1Gi']);
  });

  it('stops at a successor that does not become Ready, with the rest untouched', async () => {
    const name = await scene(3, replicas(3));
    kubelet.becomesReady = () => false;
    const result = await rollout(name, '--timeout', '2');
    expect([result.code, results(result.json())]).toEqual([1, ['evict failed', 'evict not-run', 'evict not-run']]);
    expect(changes()).toHaveLength(1);
    expect((await podsIn(name)).filter(isReady)).toHaveLength(2);
  });

  it('stops at a successor that fails after it was Ready', async () => {
    const name = await scene(4, (each) =>
      ['a', 'b'].map((app) => workload('Deployment', each, app, BARE, { replicas: 2 })),
    );
    const before = await uidsIn(name);
    const fail = async () => {
      const { metadata } = (await podsIn(name)).find((pod) => !before.includes(pod.metadata.uid));
      await world.patch(
        { kind: 'Pod', metadata },
        { status: { conditions: [{ type: 'Ready', status: 'False' }] } },
        '/status',
      );
    };
    world.tap.intercept(/^GET \S+\/pods\/a-/, fail, 1);
    const result = await rollout(name);
    expect([result.code, result.json().steps[0].result, changes().length]).toEqual([1, 'failed', 1]);
    expect(result.stderr).toContain('is no longer Ready under its new limit');
  });

  it('resizes no pod that would get a CPU limit with it', async () => {
    const name = await scene(1, replicas(1, requesting('64Mi')));
    await world.apply(limitRange(name, 'cpu', [{ type: 'Container', default: { cpu: '100m' } }]));
    await expect
      .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources.limits.cpu)
      .toBe('100m');
    expect(results((await rollout(name)).json())).toEqual(['restart done']);
  });

  it('resizes no pod past a policy on memory', async () => {
    const name = await scene(2, replicas(2, requesting('64Mi')));
    await enforce(world, {
      namespace: name,
      resource: 'pods',
      ...NO_LARGE_LIMIT,
      attempt: () => world.tryPod(name, BARE),
    });
    expect([results((await rollout(name)).json()), changes()]).toEqual([Array(2).fill('WouldBeRefused not-run'), []]);
  });

  it('quotes a denial that the dry run did not meet, and counts the pod that is lost', async () => {
    const name = await scene(2, (each) => [workload('DaemonSet', each, 'cni')]);
    const expression = "request.dryRun && object.metadata.?name.orValue('') != 'trial'";
    const attempt = () => world.tryPod(name, BARE);
    await enforce(world, {
      namespace: name,
      resource: 'pods',
      operations: ['CREATE'],
      expression,
      message: 'not for controllers',
      attempt,
    });
    expect(await world.headroom(['rollout', name, '--yes', '--timeout', '3'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/failed: .*no successor yet .*not for controllers/),
      stdout: expect.stringContaining('Left: 1 failed, 1 not run.'),
    });
  });

  it('names the planned pods that are not measured, and takes a flag of a dry run as a what-if', async () => {
    const name = await scene(2, replicas(2));
    const [measured, other] = (await podsIn(name)).map(({ metadata }) => metadata.name);
    const items = [usage(name, measured, '1Gi')];
    world.tap.intercept(/metrics\.k8s\.io/, (_, response) => response.end(JSON.stringify({ metadata: {}, items })));
    const settings = await world.create(settingsConfigMap({ HEADROOM_MEMORY_LIMIT: '32Gi' }));
    onTestFinished(() => world.remove(settings));
    expect(await world.headroom(['rollout', name, '--dry-run', '--namespaces', name])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`the memory use of ${name}/${other} is not measured`),
    });
  });

  it('finishes the current step on Ctrl-C, and starts no other', async () => {
    const name = await scene(2, replicas(2));
    const running = start(name);
    world.tap.intercept(EVICTION, async () => {
      running.child.kill('SIGINT');
      await running.until('it to notice', () => running.output.includes('Stopping after'));
    });
    expect(await running.ended).toBe(130);
    expect(running.output).toContain('Covered: 0 of 2 pods before, 1 of 2 pods now. Left: 1 not run.');
  });

  it('judges each step again, and waits out a 429', async () => {
    const name = await scene(2, replicas(2));
    const [, { metadata }] = await podsIn(name);
    const optOut = { metadata: { annotations: { 'headroom.dev/rollout': 'false' } } };
    world.tap.intercept(EVICTION, () => world.patch({ kind: 'Pod', metadata }, optOut), 1);
    world.tap.fail(EVICTION, 429, 1);
    const result = await rollout(name);
    expect([result.code, results(result.json())]).toEqual([0, ['evict done', 'OptedOut not-run']]);
  });

  it('never gets past a budget, even where BudgetBlocked is included', async () => {
    const spec = { maxUnavailable: 0, selector: {} };
    const budget = (namespace) => ({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { namespace, name: 'all' },
      spec,
    });
    const name = await scene(2, (each) => [budget(each), ...replicas(2)(each)]);
    const before = await uidsIn(name);
    const result = await rollout(name, '--include', 'BudgetBlocked', '--timeout', '1');
    expect([result.code, results(result.json())]).toEqual([0, Array(2).fill('BudgetBlocked not-run')]);
    expect(result.json().steps[0].message).toContain('Cannot evict pod');
    expect(await uidsIn(name)).toEqual(before);
  });

  it("leaves a DaemonSet's pod that a newer taint would keep from coming back", async () => {
    const name = await scene(2, (home) => [workload('DaemonSet', home, 'cni')]);
    const taint = (taints) => world.admin.must('PATCH', '/api/v1/nodes/n2', { spec: { taints } });
    onTestFinished(() => taint([]));
    await taint([{ key: 'dedicated', value: 'db', effect: 'NoSchedule' }]);
    expect(results((await rollout(name)).json())).toEqual(['evict done', 'NoController not-run']);
    expect((await podsIn(name)).filter(isReady)).toHaveLength(2);
  });

  it.each([
    ['StatefulSet', { updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 2 } } }],
    ['Deployment', { paused: true }],
  ])('leaves the pods of a %s that holds an update back, and only then', async (kind, hold) => {
    const name = await scene(2, (each) => [workload(kind, each, 'db', PROBED, { replicas: 2 })]);
    const path = `/apis/apps/v1/namespaces/${name}/${kind.toLowerCase()}s/db`;
    const planAfter = async (spec) => {
      const { metadata } = await world.admin.must('PATCH', path, { spec });
      await expect.poll(async () => (await world.get(path)).status.observedGeneration).toBe(metadata.generation);
      return results((await rollout(name, '--dry-run', '--include', 'Unhealthy')).json());
    };
    expect(await planAfter(hold)).toEqual(Array(2).fill('evict not-run'));
    const template = { spec: { containers: [container('app', { request: '1Gi', limit: '60Gi' })] } };
    expect(await planAfter({ template })).toEqual(Array(2).fill('Unhealthy not-run'));
  });

  it('leaves the pods that keep a deleted claim, and takes no step without seeing the claims', async () => {
    const spec = { accessModes: ['ReadWriteMany'], resources: { requests: { storage: '1Gi' } } };
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    const name = await scene(2, (namespace) => [
      { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { namespace, name: 'data' }, spec },
      ...replicas(2, { ...BARE, volumes })(namespace),
    ]);
    await world.admin.must('DELETE', `/api/v1/namespaces/${name}/persistentvolumeclaims/data`);
    expect((await world.headroom(['rollout', name, '--yes'])).stdout).toMatch(/Unhealthy: 2 pods\n.*\n.*claim data is/);
    world.tap.fail(/persistentvolumeclaims/, 403);
    expect(await rollout(name)).toMatchObject({ code: 1, stderr: expect.stringContaining('persistentvolumeclaims') });
    expect(changes()).toEqual([]);
  });

  it('leaves a pod whose successor the server would refuse', async () => {
    const name = await scene(2, replicas(2));
    await world.label(name, { 'pod-security.kubernetes.io/enforce': 'restricted' });
    await expect.poll(async () => (await world.tryPod(name, BARE)).status).toBe(403);
    const { code, stdout } = await world.headroom(['rollout', name]);
    expect(stdout).toMatch(/Skipped as WouldBeRefused: 2 pods\n.*\n.*violates PodSecurity/);
    expect([code, changes()]).toEqual([0, []]);
  });

  it('is bounded by --dry-run, its question, --node and --max', async () => {
    const claimed = { containers: [{ ...PROBED.containers[0], volumeMounts: [{ name: 'data', mountPath: '/data' }] }] };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec }];
    const name = await scene(4, (each) => [
      workload('DaemonSet', each, 'agent'),
      workload('StatefulSet', each, 'store', claimed, { replicas: 2, volumeClaimTemplates }),
    ]);
    const { stdout } = await world.headroom(['rollout', name, '--dry-run']);
    expect(stdout).toMatch(/^evict +\S+ +StatefulSet\/store +2 /m);
    expect(stdout).toContain('Dry run: 0 of 4 pods covered now, and 4 if the plan were carried out.');
    expect((await world.headroom(['rollout', name], { stdin: 'n\n' })).stderr).toContain('cancelled');
    expect(changes()).toEqual([]);

    const { steps } = (await rollout(name, '--node', 'n2', '--max', '1')).json();
    expect(steps.map(({ node, result }) => `${node} ${result}`)).toEqual(['n2 done', 'n2 not-run']);
    expect((await rollout(name)).json().coverage).toMatchObject({ before: { covered: 1 }, after: { covered: 4 } });
  });

  it('checks its rights before it starts', async () => {
    const name = await scene(3, (each) => [
      ...replicas(1, requesting('64Mi'))(each),
      workload('DaemonSet', each, 'agent'),
    ]);
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'resizer' } };
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch', 'patch'] }];
    await world.apply(
      { ...rbac, kind: 'ClusterRole', rules },
      {
        ...rbac,
        kind: 'ClusterRoleBinding',
        roleRef: { kind: 'ClusterRole', name: 'resizer' },
        subjects: [{ kind: 'User', name: 'resizer' }],
      },
    );
    const KUBECONFIG = world.plane.writeKubeconfig({ token: world.plane.access.token, as: 'resizer' }, world.tap.url);
    const { code, stderr } = await world.headroom(['rollout', name, '--yes'], { env: { KUBECONFIG } });
    expect(stderr).toContain(
      `may not create pods/eviction in ${name}; create pods in ${name}; create leases.coordination.k8s.io in kube-system. Nothing was changed.`,
    );
    expect([code, changes()]).toEqual([1, []]);
  });

  it('takes no step without seeing the budgets', async () => {
    const name = await scene(2, replicas(2));
    world.tap.fail(/poddisruptionbudgets/, 403);
    expect(await rollout(name)).toMatchObject({ code: 1, stderr: expect.stringContaining('poddisruptionbudgets') });
    expect(changes()).toEqual([]);
  });

  it.each([
    [['default'], 'not a targeted namespace'],
    [['--node', 'n9'], 'there is no node "n9"'],
    [['--include', 'Static'], '"Static" cannot be included'],
    [['--max', '0'], 'whole number'],
  ])('refuses %j', async (args, words) => {
    expect(await world.headroom(['rollout', '--dry-run', ...args])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  });
});
