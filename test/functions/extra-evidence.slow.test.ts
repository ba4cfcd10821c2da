import { beforeAll, beforeEach, expect, it, onTestFinished } from 'vitest';
import { Background } from '../../tools/processes.js';
import { usage } from '../audit/support.js';
import { load } from '../release/support.js';
import { tokenOf } from '../support/chart.js';
import { BIN, cleanEnvironment } from '../support/cli.js';
import { autoscaler, custom, database, machine, rollout, serveCustomKinds } from '../support/custom-resources.js';
import { forgetEverything } from '../support/forget.js';
import { BARE, container, namespace, OVERSIZED, ownedBy, pod, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const memory = (amount) => ({ memory: amount });
const podSpec = (limit, request) => ({ containers: [container('app', { limit, request })] });

/** Each gives its objects with a memory limit, or without. */
const SUBJECTS = [
  [
    'an autoscaler',
    (name, limit) => [workload('Deployment', name, 'web', podSpec(limit)), autoscaler(name, 'web')],
    { kind: 'Deployment', name: 'web', container: 'app', reason: 'AutoscalerReadsRequest' },
    'HorizontalPodAutoscaler web aims at 80% of the request; the default request is 32Mi',
  ],
  [
    'a measured pod',
    (name, limit) => [pod(name, 'cache', podSpec(limit)), usage(name, 'cache', '70Gi')],
    { kind: 'Pod', name: 'cache', container: 'app', reason: 'UsageAboveDefault' },
    'it uses 70Gi; the default limit is 32Gi',
  ],
  [
    'a database',
    (name, limit) => [database(name, { requests: memory('64Gi'), limits: limit && memory(limit) })],
    { kind: 'Cluster', name: 'db', path: 'spec.resources', reason: 'RequestAboveDefault' },
    'requests 64Gi; the default limit is 32Gi',
  ],
  [
    'a virtual machine',
    (name, limit) => [machine(name, { memory: { guest: '64Gi' }, resources: { limits: limit && memory(limit) } })],
    { kind: 'VirtualMachine', name: 'vm', path: 'spec.template.spec.domain', reason: 'RequestAboveDefault' },
    "requests 64Gi plus KubeVirt's overhead",
  ],
  [
    'a Rollout',
    (name, limit) => [rollout(name, podSpec(limit, '40Gi'))],
    { kind: 'Rollout', name: 'web', container: 'app', path: 'spec.template.spec', reason: 'RequestAboveDefault' },
    'requests 40Gi',
  ],
];

describeOnServer('a cluster without metrics or operators', {}, (world) => {
  it('protects, logs once what it does without, and names that in status and in the audit', async () => {
    const name = await world.newNamespace();
    const pipeline = world.pipeline();
    for (let pass = 0; pass < 2; pass++) expect((await pipeline.resync()).failures).toEqual([]);
    expect((await world.stored(name)).status).toBe('protected');
    const message = 'Measured memory use is not checked: metrics.k8s.io is not served';
    expect(world.logs.filter((line) => line.message.includes(message))).toHaveLength(1);
    for (const command of ['status', 'audit']) {
      const run = await world.headroom([command, '-o', 'json']);
      expect([run.code, run.json().unchecked]).toEqual([0, [{ kind: 'PodMetrics', message }]]);
    }
    expect(world.tap.requests.filter(({ line }) => /kubevirt|cnpg|argoproj/.test(line))).toEqual([]);
  });
});

describeOnServer('extra evidence', {}, (world) => {
  beforeAll(() => serveCustomKinds(world));
  beforeEach(() => forgetEverything(world));
  const audit = async () => (await world.headroom(['audit', '-o', 'json'])).json();
  function watch(env = world.env) {
    const running = new Background(process.execPath, [BIN, 'watch'], { env: cleanEnvironment(env) });
    onTestFinished(() => running.stop());
    return running;
  }

  it.each(SUBJECTS)('%s holds its namespace, unless it has a limit', async (_, objects, blocker, figures) => {
    const [bare, limited] = [await world.newNamespace(), await world.newNamespace()];
    await world.apply(...objects(bare), ...objects(limited, '128Gi'));
    const report = await audit();
    expect(report.namespaces).toMatchObject(
      [
        { name: bare, status: 'held', blockers: [blocker] },
        { name: limited, status: 'protected' },
      ].sort((a, b) => (a.name < b.name ? -1 : 1)),
    );
    expect([report.gaps, report.unchecked]).toEqual([[], undefined]);

    const held = await world.settle(bare);
    expect(held).toMatchObject({ status: 'held', default: undefined, scan: { blockers: [blocker] } });
    const { kind, name, reason } = blocker;
    expect([held.limit, held.scan.blocked]).toEqual([
      '32Gi',
      reason === 'RequestAboveDefault' ? undefined : [{ kind, name, reason }],
    ]);
    expect((await world.events(bare)).at(-1).message).toContain(figures);
    expect(await world.settle(limited)).toMatchObject({ status: 'protected', default: '32Gi' });
  });

  it('an outage of the metrics ends no hold that a measurement made, and stops no other work', async () => {
    const [name, other] = [await world.newNamespace(), await world.newNamespace()];
    await world.apply(pod(name, 'cache', BARE), usage(name, 'cache', '70Gi'));
    const { token, version } = await world.settle(name);
    world.tap.fail(/metrics\.k8s\.io/, 500);
    expect(await world.settle(name)).toMatchObject({ version });
    expect(await world.settle(name, { acknowledge: token })).toMatchObject({ status: 'held', default: undefined });
    expect((await world.headroom(['ack', '--all', '--yes'])).stderr).toContain(`Leaving ${name}`);
    expect(await world.settle(other)).toMatchObject({ default: '32Gi' });

    world.tap.reset();
    await world.apply(usage(name, 'cache', '1Gi'));
    expect(await world.settle(name, { acknowledge: token })).toMatchObject({ status: 'protected' });
  });

  it('an outage of the metrics puts off an acknowledged lowering', async () => {
    const name = await world.newNamespace();
    const lowering = { limit: '16Gi', acknowledge: '32Gi:16Gi' };
    await world.settle(name);
    world.tap.fail(/metrics\.k8s\.io/, 500);
    await expect(world.settle(name, lowering)).rejects.toThrow("a lower limit needs the pods' use");
    expect(await world.stored(name)).toMatchObject({ status: 'protected', default: '32Gi' });
    world.tap.reset();
    expect(await world.settle(name, lowering)).toMatchObject({ status: 'protected', default: '16Gi' });
  });

  it('status names a blocker that the functions have yet to see', async () => {
    const name = await world.newNamespace();
    await world.settle(name);
    await world.apply(pod(name, 'cache', BARE), usage(name, 'cache', '70Gi'));
    expect((await world.headroom(['status', '-o', 'json'])).json().namespaces).toMatchObject([
      { reason: 'UsageAboveDefault', message: expect.stringContaining('the default exists although') },
    ]);
  });

  it('an autoscaler on CPU or on an absolute amount holds nothing', async () => {
    const name = await world.newNamespace();
    await world.apply(
      ...['cpu', 'amount'].map((each) => workload('Deployment', name, each)),
      autoscaler(name, 'cpu', { name: 'cpu' }),
      autoscaler(name, 'amount', { target: { type: 'AverageValue', averageValue: '1Gi' } }),
    );
    expect((await world.settle(name)).status).toBe('protected');
  });

  it('names the field on the custom resource above a StatefulSet', async () => {
    const name = await world.newNamespace();
    const owner = await world.create(custom('monitoring.coreos.com/v1', 'Prometheus', name, 'main', {}));
    await world.apply(workload('StatefulSet', name, 'prometheus-main', OVERSIZED, { metadata: ownedBy(owner) }));
    expect((await world.settle(name)).scan.blockers).toMatchObject([
      { owner: 'Prometheus main', path: 'spec.resources' },
    ]);
    expect((await audit()).findings[0].mend).toContain('under spec.resources of Prometheus main');
  });

  it.each(SUBJECTS.filter(([title]) => title !== 'a measured pod'))(
    'watch withdraws the default when %s appears',
    async (_, objects) => {
      const name = await world.newNamespace();
      watch();
      await expect.poll(() => world.stored(name)).toMatchObject({ default: '32Gi' });
      await world.apply(...objects(name));
      await expect.poll(() => world.stored(name)).toMatchObject({ status: 'held', default: undefined });
    },
  );

  it('an account that may read no extra evidence still protects, withdraws and cleans up, and says so once', async () => {
    await world.apply(namespace('headroom'), ...load('roles'));
    const KUBECONFIG = world.plane.writeKubeconfig(
      { token: await tokenOf(world, 'headroom-functions') },
      world.tap.url,
    );
    const name = await world.newNamespace();
    await world.apply(workload('Deployment', name, 'web', BARE));
    await expect.poll(async () => (await world.headroom(['reconcile'], { env: { KUBECONFIG } })).code).toBe(0);
    expect((await world.stored(name)).status).toBe('protected');
    const { unchecked } = (await world.headroom(['status', '-o', 'json'], { env: { KUBECONFIG } })).json();
    expect(unchecked.map(({ kind }) => kind)).toEqual([
      'Cluster.postgresql.cnpg.io',
      'HorizontalPodAutoscaler',
      'PodMetrics',
      'Rollout.argoproj.io',
      'VerticalPodAutoscaler',
      'VirtualMachine.kubevirt.io',
      // Its group is served, and the server checks the right before it looks for the kind.
      'VirtualMachineInstance.kubevirt.io',
    ]);

    const running = watch({ KUBECONFIG, PORT: '0', HEADROOM_HOST: '127.0.0.1', HEADROOM_PORT: '0' });
    const other = await world.newNamespace();
    await expect.poll(() => world.stored(other)).toMatchObject({ default: '32Gi' });
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    await expect.poll(() => world.stored(name)).toMatchObject({ status: 'held', default: undefined });
    await world.label(other, { 'headroom.dev/system': null });
    await expect.poll(() => world.stored(other)).toMatchObject({ status: undefined, default: undefined });
    expect(running.output.match(/Horizontal autoscalers are not checked/g)).toHaveLength(1);
    expect(running.output).not.toContain('"level":"error"');
  });
});
