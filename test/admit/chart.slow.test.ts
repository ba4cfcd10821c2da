import { expect, it, onTestFinished } from 'vitest';
import { readCluster } from '../../shared/snapshot/from-cluster.js';
import { gather } from '../../shared/snapshot/gather.js';
import { audit } from '../../shared/core/audit/audit.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { readManifests } from '../../tools/manifests.js';
import { helmPath, render, runAdmit } from '../support/chart.js';
import { dataPath } from '../support/data.js';
import { BARE, container, limitRange, namespace, OVERSIZED, pod, requesting, workload } from '../support/objects.js';
import { startInjector } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';

const apiServerFlags = [
  '--feature-gates=MutatingAdmissionPolicy=true',
  '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
];

describeOnServer('admit, as the chart installs it', { apiServerFlags, skip: !helmPath }, (world) => {
  const memoryOf = ({ resources: { requests, limits } }) => `${requests?.memory}/${limits?.memory}`;
  const memoryFor = async (name, spec, metadata) => {
    const { body } = await world.tryPod(name, spec, metadata);
    return body.spec
      ? [...(body.spec.initContainers ?? []), ...body.spec.containers].map(memoryOf).join(' ')
      : body.message;
  };
  const becomes = (name, spec, memory, metadata) => expect.poll(() => memoryFor(name, spec, metadata)).toBe(memory);

  /** Applies admit's part of the chart, and runs the rendered Deployment. */
  async function install(admit, settings) {
    const objects = (await render({ admit, settings })).filter(({ metadata }) =>
      metadata.name.includes('headroom-admit'),
    );
    const hooks = objects.filter(({ kind }) => kind.startsWith('Mutating'));
    await world.apply(namespace('headroom'), ...objects);
    const server = admit.kind === 'policy' ? undefined : await runAdmit(world);
    const probe = await world.newNamespace({ labels: { 'headroom.dev/limit': '1Gi' } });
    await becomes(probe, BARE, '32Mi/1Gi');
    onTestFinished(async () => {
      for (const hook of hooks) await world.remove(hook);
      await becomes(probe, BARE, 'undefined/undefined');
    });
    return server;
  }

  it("the policy gives a namespace's own request", async () => {
    await install({ kind: 'policy' }, { namespaceLimits: [{ namespaces: ['own-*'], limit: '8Gi', request: '64Mi' }] });
    await becomes(
      await world.newNamespace({ prefix: 'own', labels: { 'headroom.dev/limit': '8Gi' } }),
      BARE,
      '64Mi/8Gi',
    );
  });

  it('the policy gives nothing in a namespace that has a workload which the default would harm', async () => {
    await install({ kind: 'policy' });
    const name = await heldNamespace();
    await becomes(name, BARE, '32Mi/32Gi');
    await world.apply(workload('Deployment', name, 'jvm', { containers: [container('app', { args: ['-Xmx48g'] })] }));
    await world.settle(name);
    await becomes(name, BARE, 'undefined/undefined');
  });

  async function heldNamespace() {
    const name = await world.newNamespace();
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    expect((await world.settle(name)).status).toBe('held');
    return name;
  }

  it.each(['webhook', 'policy'])(
    'the %s protects a held namespace, rescues in a protected one and keeps an earlier limit',
    async (kind) => {
      await install({ kind });
      const held = await heldNamespace();
      await becomes(held, BARE, '32Mi/32Gi');
      await becomes(held, requesting('50Gi'), '50Gi/50Gi');
      const twice = { env: [{ name: 'A' }, { name: 'A' }] };
      const mixed = {
        initContainers: [container('init'), container('side', { request: '1Gi', restartPolicy: 'Always' })],
        containers: [
          container('own', { limit: '1Gi' }),
          { ...container('cpu', twice), resources: { limits: { cpu: '1' } } },
        ],
      };
      await becomes(held, mixed, '32Mi/32Gi 1Gi/32Gi 1Gi/1Gi 32Mi/32Gi');
      await becomes(held, { ...BARE, resources: { limits: { memory: '1Gi' } } }, 'undefined/undefined');
      const generated = await world.create(pod(held, undefined, mixed, { generateName: 'made-' }));
      expect(generated.metadata.annotations).toEqual({ 'headroom.dev/defaulted': 'init,side,cpu' });

      const guarded = await world.newNamespace();
      expect((await world.settle(guarded)).status).toBe('protected');
      await expect
        .poll(async () => (await world.tryPod(guarded, BARE)).body.metadata.annotations)
        .toHaveProperty(['kubernetes.io/limit-ranger']);
      await becomes(guarded, requesting('41Gi'), '41Gi/41Gi');
      await world.create(pod(guarded, 'rescued', requesting('41Gi')));
      expect(await world.settle(guarded)).toMatchObject({
        status: 'held',
        scan: { blockers: [{ name: 'rescued', reason: 'RequestAboveDefault' }] },
      });

      const lowered = await world.newNamespace();
      await world.settle(lowered);
      expect(await world.settle(lowered, { limit: '4Gi' })).toMatchObject({ status: 'held', default: undefined });
      await expect
        .poll(async () => (await world.tryPod(lowered, BARE)).body.metadata.annotations)
        .toEqual({ 'headroom.dev/defaulted': 'app' });
      await becomes(lowered, BARE, '32Mi/32Gi');
    },
  );

  it.each(['webhook', 'policy'])(
    'the %s covers a sidecar that another webhook injects, before or after it',
    async (kind) => {
      await install({ kind });
      const [held, guarded] = [await heldNamespace(), await world.newNamespace()];
      await world.settle(guarded);
      for (const injector of ['a-first', 'zzz-last']) {
        const inject = await startInjector(world, injector);
        for (const name of [held, guarded]) {
          await becomes(name, BARE, '32Mi/32Gi 32Mi/32Gi', inject(container('proxy')));
          await becomes(name, BARE, '32Mi/32Gi 40Gi/40Gi', inject(container('proxy', { request: '40Gi' })));
        }
      }
    },
  );

  it('keeps a ratio above the larger of two minimums, with no API request for a pod', async () => {
    await install({ ratios: { memoryRequestToLimitPercent: 50 } });
    const limited = (limit) => ({ containers: [container('app', { limit })] });
    const minimum = (name, memory) =>
      limitRange(name, `min-${memory.toLowerCase()}`, [{ type: 'Container', min: { memory } }]);
    for (const label of [
      'headroom.dev/overrides',
      'clusterresourceoverrides.admission.autoscaling.openshift.io/enabled',
    ]) {
      const name = await world.newNamespace({ labels: { [label]: 'true' } });
      await becomes(name, limited('100Mi'), '50Mi/100Mi');
      await world.apply(minimum(name, '100Mi'));
      await becomes(name, limited('100Mi'), '100Mi/100Mi');
      await world.apply(minimum(name, '150Mi'));
      await becomes(name, limited('200Mi'), '150Mi/200Mi');
      world.tap.reset();
      for (let i = 0; i < 10; i++) expect(await memoryFor(name, limited('1Gi'))).toBe('512Mi/1Gi');
      expect(world.tap.requests).toEqual([]);
    }
  });

  it('raises nothing that a quota counts', async () => {
    const [home, budget, { spec }] = await readManifests(dataPath('cases/ratio-against-quota.yaml'));
    await world.apply(home, budget);
    // No controller runs here to fill in the status, which is what the server enforces.
    await world.patch(budget, { status: { hard: budget.spec.hard, used: { 'limits.cpu': '0' } } }, '/status');
    await install({ ratios: { limitCPUToMemoryPercent: 200 } });
    const cpuLimit = async () => {
      const { body } = await world.tryPod(home.metadata.name, spec);
      return body.spec?.containers[0].resources.limits.cpu ?? body.message;
    };
    expect(await cpuLimit()).toBe('1');
    await world.remove(budget);
    await expect.poll(cpuLimit).toBe('8');
  });

  const auditOnly = async (name) =>
    audit(
      await gather(
        await readCluster(world.cluster, parseSettings({ namespaces: name, namespaceSelector: 'none' })),
        MAIN_FUNCTIONS,
      ),
    );

  it.each(['webhook', 'policy'])('the audit sees the %s', async (kind) => {
    const held = await heldNamespace();
    expect((await auditOnly(held)).workloads).toMatchObject([{ verdict: 'exposed' }]);
    await install({ kind });
    expect(await auditOnly(held)).toMatchObject({ workloads: [{ verdict: 'on-restart' }], gaps: [] });
  });

  it('the audit gets only the ConfigMaps in use, and misses optional evidence only where it matters', async () => {
    const [plain, busy, held] = [await world.newNamespace(), await world.newNamespace(), await heldNamespace()];
    const reading = (name, limit) => container(name, { limit, envFrom: [{ configMapRef: { name } }] });
    await world.apply(
      workload('Deployment', plain, 'web', { containers: [container(), reading('own', '1Gi')] }),
      workload('Deployment', busy, 'web', {
        containers: [reading('jvm'), reading('own', '1Gi')],
        runtimeClassName: 'runc',
      }),
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: busy, name: 'jvm' }, data: { OPTS: '-Xmx40g' } },
    );
    const configMapPaths = () => world.tap.requests.map(({ url }) => url).filter((url) => url.includes('configmaps'));
    world.tap.reset();
    expect((await auditOnly(busy)).findings).toContainEqual(expect.objectContaining({ rule: 'heap-above-default' }));
    expect(configMapPaths()).toEqual([`/api/v1/namespaces/${busy}/configmaps/jvm`]);

    world.tap.fail(/configmaps|runtimeclasses|admissionregistration/, 403);
    const gap = (kind) => ({ kind: expect.stringContaining(kind), mayHideBlockers: false });
    expect((await auditOnly(plain)).gaps).toEqual([]);
    expect((await auditOnly(busy)).gaps).toMatchObject([gap('ConfigMap'), gap('RuntimeClass')]);
    expect((await auditOnly(held)).gaps).toMatchObject([gap('Mutating')]);
  });

  it('takes a patch back when a later sidecar needs the room', async () => {
    await install({ ratios: { memoryRequestToLimitPercent: 100 } });
    const name = await world.newNamespace({ labels: { 'headroom.dev/overrides': 'true' } });
    const spec = {
      containers: [container('app', { request: '100Mi', limit: '1Gi' })],
      resources: { requests: { memory: '1Gi' } },
    };
    await becomes(name, spec, '1Gi/1Gi');
    const inject = await startInjector(world, 'zzz-last');
    await becomes(name, spec, '100Mi/1Gi 500Mi/undefined', inject(container('proxy', { request: '500Mi' })));
  });

  it('judges its own namespace too, and lets pods through while it hangs or is gone', async () => {
    const server = await install({});
    await world.label('headroom', { 'headroom.dev/limit': '32Gi' });
    const name = await heldNamespace();
    await becomes(name, BARE, '32Mi/32Gi');
    await becomes('headroom', BARE, '32Mi/32Gi');
    const { webhooks } = await world.get(
      '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/zz-headroom-admit',
    );
    expect(webhooks).toMatchObject(Array(3).fill({ timeoutSeconds: 2, failurePolicy: 'Ignore' }));

    // The request's own deadline is what would refuse the pod if the webhook's timeout did not hold.
    const create = (podName) =>
      world.admin.must('POST', `/api/v1/namespaces/${name}/pods?timeout=8s`, pod(name, podName));
    server.child.kill('SIGSTOP');
    expect(memoryOf((await create('while-hung')).spec.containers[0])).toBe('undefined/undefined');
    await server.stop();
    expect(memoryOf((await create('while-gone')).spec.containers[0])).toBe('undefined/undefined');
  });
});
