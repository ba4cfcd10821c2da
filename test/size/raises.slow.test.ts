import { expect, it, onTestFinished } from 'vitest';
import { isReady, results, rolloutRig } from '../rollout/rig.js';
import {
  BARE,
  container,
  limitRange,
  ownedBy,
  pod,
  quota,
  requesting,
  settingsConfigMap,
  warning,
  workload,
} from '../support/objects.js';
import { autoscaler } from '../support/custom-resources.js';
import { enforce } from '../support/policies.js';
import { register, startAdmit, startInjector } from '../support/webhook.js';
import { describeOnServer, nextSecond } from '../support/world.js';

const one = (fields) => ({ containers: [container('app', fields)] });
const OWNER = ownedBy({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: 'web-5d8f7c6b9d', uid: 'u' } });
const OPERATOR = ownedBy({ apiVersion: 'example.com/v1', kind: 'Cluster', metadata: { name: 'database', uid: 'u' } });
const SMALL = one({ request: '32Mi', limit: '1Gi' });

describeOnServer('raised requests', { controllers: true }, (world) => {
  const { kubelet, podsIn, uidsIn, rollout, scene } = rolloutRig(world, { nodes: ['n1', 'n2'] });
  const requestsOf = ({ spec }) => spec.containers.map(({ resources }) => resources.requests?.memory);

  async function ask(...entries) {
    const configMap = settingsConfigMap({ HEADROOM_REQUESTS: entries.join() });
    await world.apply(configMap);
    onTestFinished(() => world.remove(configMap));
  }

  async function withAdmit(name) {
    await register(world, 'zz-admit', await (await startAdmit(world)).port());
    await expect.poll(async () => requestsOf((await world.tryPod(name, BARE, OWNER)).body)).toEqual(['480Mi']);
  }

  const forbidLargeRequests = (namespace, message) =>
    enforce(world, {
      namespace,
      resource: 'pods',
      expression:
        "object.spec.containers.all(c, quantity(c.?resources.?requests.?memory.orValue('0')).isLessThan(quantity('256Mi')))",
      message,
      attempt: () => world.tryPod(namespace, requesting('1Gi')),
    });

  it('reach new pods and injected containers, and get none refused', async () => {
    const name = await scene(0, () => []);
    await ask(`${name}/Deployment/web/app=480Mi`, `${name}/Deployment/web/proxy=64Gi`);
    const inject = await startInjector(world, 'zzz-late');
    await withAdmit(name);
    const admitted = async (spec, metadata = OWNER) => {
      const { status, body } = await world.tryPod(name, spec, metadata);
      expect(status, body.message).toBe(201);
      return [...requestsOf(body), body.status.qosClass];
    };
    const nearlyGuaranteed = { requests: { cpu: '1', memory: '32Mi' }, limits: { cpu: '1', memory: '256Mi' } };

    expect((await world.tryPod(name, BARE, OWNER)).body.metadata.annotations['headroom.dev/raised']).toBe('app=32Mi');
    expect(await admitted(BARE, {})).toEqual(['32Mi', 'Burstable']);
    expect(await admitted(one({ request: '1Gi' }))).toEqual(['1Gi', 'Burstable']);
    expect(await admitted(one({ request: '32Mi', limit: '256Mi' }))).toEqual(['256Mi', 'Burstable']);
    expect(await admitted(one({ resources: nearlyGuaranteed }))).toEqual(['255Mi', 'Burstable']);
    expect(await admitted({ ...BARE, resources: { requests: { memory: '64Mi' } } })).toEqual(['32Mi', 'Burstable']);
    expect(await admitted(BARE, { ...OWNER, ...inject(container('proxy')) })).toEqual(['480Mi', '32Gi', 'Burstable']);

    await world.apply(limitRange(name, 'small', [{ type: 'Pod', max: { memory: '300Mi' } }]));
    await expect.poll(() => admitted(one({ request: '32Mi', limit: '300Mi' }))).toEqual(['300Mi', 'Burstable']);
    await world.apply(quota(name, 'q', { hard: { 'requests.memory': '100Mi' } }));
    await expect.poll(() => admitted(one({ request: '32Mi', limit: '300Mi' }))).toEqual(['32Mi', 'Burstable']);
  });

  // The second message does not speak of memory, so only the probe can connect it with the raise.
  it.each([
    ['memory requests must stay below 256Mi', '1Gi'],
    ['see the house rules', '1Gi'],
    ['memory requests must stay below 256Mi', undefined],
  ])('stop where a later policy says "%s", so that the pods are made after all (limit: %s)', async (message, limit) => {
    const name = await scene(0, () => []);
    await ask(`${name}/Deployment/web/app=480Mi`);
    await withAdmit(name);
    await forbidLargeRequests(name, message);
    await world.apply(workload('Deployment', name, 'web', one({ request: '32Mi', limit })));
    await expect.poll(async () => (await world.settle(name)).status).toBe('held');
    const figures = expect.stringContaining('--requests gives it a request of 480Mi for app');
    const { scan, token } = await world.stored(name);
    expect(scan.blockers).toMatchObject([{ kind: 'Deployment', name: 'web', reason: 'DeniedByPolicy', figures }]);
    await expect.poll(async () => (await podsIn(name)).map(requestsOf)).toEqual([['32Mi']]);

    await world.annotate(name, { 'headroom.dev/ack': token });
    expect(await world.settle(name)).toMatchObject({ status: 'held' });
    await world.apply(settingsConfigMap({ HEADROOM_REQUESTS: '' }));
    // Without a limit, the default may be what the policy objects to.
    expect('blocked' in (await world.settle(name)).scan).toBe(limit === undefined);
    // A denial in the second when the default returns would count as new.
    await nextSecond();
    await world.annotate(name, { 'headroom.dev/ack': (await world.stored(name)).token });
    expect(await world.settle(name)).toMatchObject({ status: 'protected' });
  });

  it("stop where a policy denies an injected container or a Rollout's pod, but not for a denial of the template itself", async () => {
    const name = await scene(0, () => []);
    const raised = ['Deployment/web/app', 'Deployment/my-api/proxy', 'Rollout/shop/app'];
    await ask(...raised.map((each) => `${name}/${each}=480Mi`));
    const inject = await startInjector(world, 'aa-early');
    await withAdmit(name);
    await forbidLargeRequests(name, 'memory requests must stay below 256Mi');
    await world.apply(workload('Deployment', name, 'web', one({ request: '300Mi', limit: '1Gi' })));
    const warnings = () => world.get(`/api/v1/namespaces/${name}/events?fieldSelector=reason=FailedCreate`);
    await expect.poll(async () => (await warnings()).items).not.toEqual([]);
    expect(await world.settle(name)).toMatchObject({ status: 'protected' });

    const api = workload('Deployment', name, 'my-api', SMALL);
    const { labels, annotations } = inject(container('proxy', { request: '64Mi', limit: '1Gi' }));
    api.spec.template.metadata = { labels: { ...labels, app: 'my-api' }, annotations };
    const metadata = ownedBy({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Rollout',
      metadata: { name: 'shop', uid: 'u' },
    });
    await world.apply(api, workload('ReplicaSet', name, 'shop-5d8f7c6b9d', SMALL, { metadata }));
    await expect
      .poll(async () => (await world.settle(name)).scan.blocked?.map((each) => each.name))
      .toEqual(['my-api', 'shop']);
    await expect.poll(async () => (await podsIn(name)).map(requestsOf)).toEqual([['32Mi', '64Mi'], ['32Mi']]);
  });

  it.each([
    ['memory requests must stay below 256Mi', 'has a pod left'],
    ['see the house rules', 'has a pod left'],
    ['memory requests must stay below 256Mi', 'has no pod left'],
    ['see the house rules', 'has no pod left'],
  ])('stop where a later policy says "%s" to an operator that %s', async (message, state) => {
    const name = await scene(0, () => []);
    await ask(`${name}/Deployment/web/app=480Mi`, `${name}/Cluster/database/app=480Mi`);
    await withAdmit(name);
    if (state === 'has a pod left') await world.create(pod(name, 'database-1', SMALL, OPERATOR));
    expect(await world.settle(name)).toMatchObject({ status: 'protected' });
    await forbidLargeRequests(name, message);

    const { body } = await world.tryPod(name, SMALL, OPERATOR);
    expect(body.message).toContain(message);
    await world.create(warning(name, 'denied', `cannot create an instance: ${body.message}`));
    await expect.poll(async () => (await world.settle(name)).status).toBe('held');
    await expect
      .poll(async () => (await world.tryPod(name, SMALL, OPERATOR)).body.spec?.containers[0].resources.requests)
      .toEqual({ memory: '32Mi' });
  });

  it("go on where an operator's pod is denied for another cause", async () => {
    const name = await scene(0, () => []);
    await ask(`${name}/Deployment/web/app=480Mi`, `${name}/Cluster/database/app=480Mi`);
    await withAdmit(name);
    await world.create(pod(name, 'database-1', SMALL, OPERATOR));
    expect(await world.settle(name)).toMatchObject({ status: 'protected' });
    const attempt = () => world.tryPod(name, SMALL, OPERATOR);
    await enforce(world, { namespace: name, resource: 'pods', message: 'see the house rules', attempt });
    await world.create(warning(name, 'denied', (await attempt()).body.message));
    expect(await world.settle(name)).toMatchObject({ status: 'protected' });
  });

  it('stop while an autoscaler reads the request, with no hold', async () => {
    const name = await scene(1, (home) => [workload('Deployment', home, 'web', one({ request: '64Mi' }))]);
    const entry = `${name}/Deployment/web/app`;
    await ask(`${entry}=480Mi`);
    await withAdmit(name);
    const next = async () => requestsOf((await world.tryPod(name, one({ request: '64Mi' }), OWNER)).body);

    await world.apply(autoscaler(name, 'web'));
    expect(await world.settle(name)).toMatchObject({ status: 'protected', scan: { autoscaled: [entry] } });
    await expect.poll(next).toEqual(['64Mi']);
    expect((await world.headroom(['status'])).stderr).toContain(`${entry} in --requests is not applied`);

    await world.remove(autoscaler(name, 'web'));
    await world.settle(name);
    await expect.poll(next).toEqual(['480Mi']);
  });

  it('reach running pods in place, and the kernel by a replacement that needs admit', async () => {
    const name = await scene(2, (home) => [
      workload('Deployment', home, 'web', one({ request: '32Mi', limit: '1Gi' }), { replicas: 2 }),
    ]);
    await ask(`${name}/Deployment/web/app=480Mi`, `${name}/Deployment/web/typo=1Gi`);
    const before = await uidsIn(name);
    const status = await world.headroom(['status', '-o', 'json']);
    expect([status.json().unmatchedRequests, status.stderr]).toEqual([
      [`${name}/Deployment/web/typo`],
      expect.stringContaining('matches no container'),
    ]);

    const first = await rollout(name);
    expect([first.code, results(first.json())]).toEqual([
      0,
      ['resize done', 'resize done', 'RaisedInPlace not-run', 'RaisedInPlace not-run'],
    ]);
    expect([await uidsIn(name), (await podsIn(name)).map(requestsOf)]).toEqual([before, [['480Mi'], ['480Mi']]]);

    expect(results((await rollout(name, '--include', 'RaisedInPlace')).json())).toEqual(
      Array(2).fill('NoDefault not-run'),
    );
    await withAdmit(name);
    expect(results((await rollout(name, '--include', 'RaisedInPlace')).json())).toEqual(Array(2).fill('evict done'));
    expect((await podsIn(name)).filter(isReady).map(requestsOf)).toEqual([['480Mi'], ['480Mi']]);
    expect((await rollout(name)).json().steps).toEqual([]);
  });

  it('are not promised for a successor while admit is down', async () => {
    const name = await scene(2, (home) => [workload('Deployment', home, 'web', BARE, { replicas: 2 })]);
    await ask(`${name}/Deployment/web/app=480Mi`);
    const step = { action: 'evict', message: expect.stringContaining('Its request is not raised') };
    expect((await rollout(name, '--dry-run')).json().steps).toMatchObject([step, step]);
  });

  it('do not count until the kubelet has allocated them', async () => {
    const name = await scene(1, (home) => [
      workload('Deployment', home, 'web', one({ request: '32Mi', limit: '1Gi' })),
    ]);
    await ask(`${name}/Deployment/web/app=480Mi`);
    kubelet.appliesResize = () => false;
    const { code, stderr } = await rollout(name, '--timeout', '1');
    expect([code, stderr]).toEqual([1, expect.stringContaining('has not applied the request')]);
  });
});
