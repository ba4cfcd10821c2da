import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { AdminClient } from '../../tools/control-plane/admin-client.js';
import { readManifests } from '../../tools/manifests.js';
import { Background } from '../../tools/processes.js';
import { helmPath, isHook, render, tokenOf } from '../support/chart.js';
import { BIN, cleanEnvironment } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { forgetEverything } from '../support/forget.js';
import { BARE, container, namespace, pod, warning, workload } from '../support/objects.js';
import { enforce, NO_LARGE_LIMIT } from '../support/policies.js';
import { register, startAdmit, startMutator } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';

const LARGE = { containers: [container('app', { limit: '9Gi' })] };
const POLICY = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingAdmissionPolicy' };
const BY_POLICY = ['Deployment', 'Namespace'].map((kind) => ({ kind, reason: 'DeniedByPolicy' }));

describeOnServer('admission policies on pods', { controllers: true }, (world) => {
  beforeEach(() => forgetEverything(world));
  const podsIn = async (name) => (await world.get(`/api/v1/namespaces/${name}/pods`)).items;
  const denials = async (name) =>
    (await world.get(`/api/v1/namespaces/${name}/events?fieldSelector=reason=FailedCreate`)).items;
  const deny = (name, policy, spec = LARGE) =>
    enforce(world, { namespace: name, resource: 'pods', ...policy, attempt: () => world.tryPod(name, spec) });
  function watch(...flags) {
    const running = new Background(process.execPath, [BIN, 'watch', ...flags], { env: cleanEnvironment(world.env) });
    onTestFinished(() => running.stop());
  }

  it.each([false, true])(
    'without the probe a denial withdraws the default, and the pods come back (admit: %s)',
    async (withAdmit) => {
      const name = withAdmit ? 'with-admit' : 'f27';
      const objects = await readManifests(dataPath('cases/admission-policy.yaml'));
      await world.apply(...JSON.parse(JSON.stringify(objects).replaceAll('f27', name)));
      const unequal = { containers: [container('app', { request: '1Mi', limit: '2Mi' })] };
      await expect.poll(async () => (await world.tryPod(name, unequal)).body.message).toContain('must be the same');
      await expect.poll(() => podsIn(name)).toHaveLength(2);
      if (withAdmit) await register(world, 'admit', await (await startAdmit(world)).port());

      watch('--no-probe');
      await expect.poll(async () => (await world.tryPod(name, BARE)).body.message).toContain('must be the same');
      const [gone] = await podsIn(name);
      await world.remove({ kind: 'Pod', ...gone });

      await expect
        .poll(() => world.stored(name))
        .toMatchObject({
          status: 'held',
          default: undefined,
          limit: '32Gi',
          scan: { blocked: [{ kind: 'Deployment', name: 'dns', reason: 'DeniedByPolicy' }] },
        });
      await expect.poll(() => podsIn(name), { timeout: 60_000 }).toHaveLength(2);
      expect((await podsIn(name)).map(({ spec }) => spec.containers[0].resources)).toEqual([{}, {}]);
      expect((await world.events(name)).at(-1).message).toContain('no-memory-overcommit says');
      // No pod is denied any more, which must not pass for a fixed policy.
      expect((await world.settle(name, { probe: 'false' })).scan.blockers).toHaveLength(1);
      expect((await world.headroom(['ack', '--all', '--yes'])).stderr).toContain(`Leaving ${name}`);
    },
  );

  it.each([
    'images must come from the mirror',
    'this resource must use an image of ours',
    'every container needs CPU limits',
  ])('the denial "%s" withdraws nothing', async (message) => {
    const name = await world.newNamespace();
    await world.settle(name);
    await deny(name, { message });
    await world.apply(workload('Deployment', name, 'web'));
    await expect.poll(() => denials(name)).not.toEqual([]);
    expect(await world.settle(name)).toMatchObject({ status: 'protected', default: '32Gi' });
  });

  it('with the probe no pod is denied, and the hold ends only once the policy allows the default', async () => {
    const name = await world.newNamespace();
    const lift = await deny(name, NO_LARGE_LIMIT);
    await world.apply(workload('Deployment', name, 'web'));
    const audit = (await world.headroom(['audit', '--probe', '-o', 'json'])).json();
    expect(audit.findings[0]).toMatchObject({ rule: 'denied-by-policy', namespace: name, name: 'web' });

    const probing = { probe: 'true' };
    const held = await world.settle(name, probing);
    expect(held).toMatchObject({
      status: 'held',
      limit: undefined,
      scan: { blockers: BY_POLICY },
    });
    await world.annotate(name, { 'headroom.dev/ack': held.token });
    expect(await world.settle(name, probing)).toMatchObject({ status: 'held', default: undefined });
    await world.patch(workload('Deployment', name, 'web'), { spec: { replicas: 3 } });
    await expect.poll(() => podsIn(name)).toHaveLength(3);
    expect(await denials(name)).toEqual([]);
    expect(world.tap.writes().filter(({ line }) => line.includes('limitranges'))).toEqual([]);

    await lift();
    await world.settle(name, probing);
    await world.annotate(name, { 'headroom.dev/ack': (await world.stored(name)).token });
    expect(await world.settle(name, probing)).toMatchObject({ status: 'protected', default: '32Gi' });
  });

  it.each(['Deployment', 'DaemonSet', 'CronJob'])(
    "the probe's pod of a %s has a controller, as the real one has",
    async (kind) => {
      const name = await world.newNamespace();
      await deny(name, {
        ...NO_LARGE_LIMIT,
        expression: `has(object.metadata.ownerReferences) && ${NO_LARGE_LIMIT.expression}`,
      });
      await world.apply(workload(kind, name, 'web'));
      expect((await world.settle(name, { probe: 'true' })).scan.blockers).toMatchObject([
        { kind, reason: 'DeniedByPolicy' },
      ]);
    },
  );

  it('the probe reaches a namespace that was observed before it was switched on', async () => {
    const name = await world.newNamespace();
    await deny(name, NO_LARGE_LIMIT);
    await world.apply(workload('Deployment', name, 'web'));
    for (const more of [['--no-probe'], []]) await world.headroom(['reconcile', '--enforce', ',', ...more]);
    expect(await world.stored(name)).toMatchObject({
      status: 'observed',
      scan: { blockers: BY_POLICY },
    });
  });

  it('the probe blames the default for no pod that is denied without it too', async () => {
    const name = await world.newNamespace();
    await deny(name, { message: 'memory is not the reason' });
    await world.apply(workload('CronJob', name, 'nightly'));
    expect((await world.settle(name, { probe: 'true' })).status).toBe('protected');
  });

  it('costs a settled resync one dry run for each namespace, also where the usual sample is denied for its image', async () => {
    const [plain, strict] = [await world.newNamespace(), await world.newNamespace()];
    const expression = "object.spec.containers.all(c, c.image.startsWith('example.invalid/'))";
    await deny(strict, { expression, message: 'a foreign image' }, { containers: [{ name: 'app', image: 'other' }] });
    for (const name of [plain, strict]) await world.apply(workload('CronJob', name, 'nightly'));
    const pipeline = world.pipeline();
    await pipeline.resync();
    world.tap.reset();
    expect(await pipeline.resync()).toMatchObject({ changes: [], failures: [] });
    expect([world.tap.writes(), world.tap.dryRuns().length]).toEqual([[], 2]);

    // The sample takes an image from the namespace there, so a later policy on memory is seen.
    await world.patch(
      { ...POLICY, metadata: { name: `pods-${strict}` } },
      { spec: { validations: [{ expression, message: 'a foreign image' }, NO_LARGE_LIMIT] } },
    );
    await expect.poll(async () => (await world.tryPod(strict, BARE)).status).toBe(422);
    await pipeline.resync();
    const blocked = [{ name: 'nightly' }, { kind: 'Namespace' }];
    expect(await world.stored(strict)).toMatchObject({ status: 'held', scan: { blocked } });
  });

  it('sees past a list of allowed images where no limit-free workload is in sight', async () => {
    const name = await world.newNamespace();
    const images = { expression: "object.spec.containers.all(c, c.image.startsWith('example.invalid/'))" };
    await deny(name, { ...images, message: 'a foreign image' }, { containers: [{ name: 'app', image: 'other' }] });
    const pipeline = world.pipeline();
    await pipeline.resync();
    await world.apply(pod(name, 'sized', { containers: [container('app', { limit: '1Gi' })] }));
    await world.patch(
      { ...POLICY, metadata: { name: `pods-${name}` } },
      { spec: { validations: [{ ...images, message: 'a foreign image' }, NO_LARGE_LIMIT] } },
    );
    await expect.poll(async () => (await world.tryPod(name, BARE)).status).toBe(422);
    await pipeline.resync();
    expect(await world.stored(name)).toMatchObject({ status: 'held', scan: { blocked: [{ kind: 'Namespace' }] } });
  });

  it('probes a denial that has another cause once, and not at every resync', async () => {
    const name = await world.newNamespace();
    await world.apply(workload('CronJob', name, 'nightly'));
    const pipeline = world.pipeline();
    await pipeline.resync();
    const message = 'Error creating: admission webhook "owners.example.com" denied the request: needs an owner label';
    await world.apply(workload('DaemonSet', name, 'agent'));
    await world.apply({
      ...warning(name, 'denied', message),
      involvedObject: { kind: 'DaemonSet', name: 'agent', namespace: name },
    });
    const dryRuns = async () => (world.tap.reset(), await pipeline.resync(), world.tap.dryRuns().length);
    expect([await dryRuns(), await dryRuns()]).toEqual([3, 1]);
  });

  it('tries one of many like pods that have no controller, and lets it speak for all', async () => {
    const name = await world.newNamespace();
    const labels = { app: 'task' };
    for (let index = 0; index < 20; index++) await world.create(pod(name, `task-${index}`, BARE, { labels }));
    const expression = `!has(object.metadata.labels) || ${NO_LARGE_LIMIT.expression}`;
    const attempt = () => world.tryPod(name, LARGE, { labels });
    await enforce(world, { namespace: name, resource: 'pods', ...NO_LARGE_LIMIT, expression, attempt });
    await world.trigger(['scan'], name);
    expect(world.tap.dryRuns()).toHaveLength(4);
    expect((await world.stored(name)).scan.blocked).toContainEqual({
      kind: 'Pod',
      name: '*',
      reason: 'DeniedByPolicy',
    });
  });

  it('takes a workload off the list for admit once it is deleted', async () => {
    const name = await world.newNamespace();
    await deny(name, {
      ...NO_LARGE_LIMIT,
      expression: `has(object.metadata.ownerReferences) && ${NO_LARGE_LIMIT.expression}`,
    });
    await world.apply(workload('CronJob', name, 'a'), workload('CronJob', name, 'b'));
    const listed = async () => (await world.settle(name)).scan.blocked.map((each) => each.name);
    // The sample has no owner, and so tells nothing of operators' pods here.
    expect(await listed()).toEqual(['a', 'b', '*']);
    await world.remove(workload('CronJob', name, 'a'));
    expect(await listed()).toEqual(['b', '*']);
  });

  it("keeps another webhook's memory through probes that cannot tell, and through its restart", async () => {
    let isUp = true;
    const value = { limits: { memory: '2Gi' } };
    const fill = ({ spec }) =>
      isUp && !spec.containers[0].resources.limits ? [{ op: 'add', path: '/spec/containers/0/resources', value }] : [];
    await startMutator(world, 'sizer', fill, { namespaceSelector: { matchLabels: { sized: 'yes' } } });
    const name = await world.newNamespace({ labels: { 'headroom.dev/system': 'true', sized: 'yes' } });
    await expect
      .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources)
      .toMatchObject(value);
    const pipeline = world.pipeline();
    const status = async () => (await pipeline.resync(), (await world.stored(name)).status);
    expect(await status()).toBe('foreign');

    const message = 'exceeded quota: count';
    world.tap.intercept(/^POST .*\/pods\?/, (_, response) => response.writeHead(403).end(JSON.stringify({ message })));
    expect((await world.settle(name)).status).toBe('foreign');
    world.tap.reset();
    isUp = false;
    expect([await status(), await status(), await status()]).toEqual(['foreign', 'foreign', 'protected']);
  });

  it('goes on without the probe under an account that may not create pods, and says so', async () => {
    const name = await world.newNamespace();
    const message = 'pods is forbidden: User "a" cannot create resource "pods"';
    world.tap.intercept(/^POST .*\/pods\?/, (_, response) => response.writeHead(403).end(JSON.stringify({ message })));
    const audit = (await world.headroom(['audit', '-o', 'json'])).json();
    expect([audit.gaps, audit.unchecked]).toEqual([
      [],
      expect.arrayContaining([expect.objectContaining({ kind: 'Pod' })]),
    ]);
    expect((await world.settle(name)).status).toBe('protected');
  });

  it.skipIf(!helmPath)("the chart's account may probe, and is refused a real pod", async () => {
    const objects = await render({ mode: 'deployment' });
    await world.apply(namespace('headroom'), ...objects.filter((each) => !isHook(each) && each.kind !== 'Deployment'));
    const token = await tokenOf(world, 'headroom-functions');
    const account = new AdminClient({ ...world.plane.access, token });
    onTestFinished(() => account.close());
    const name = await world.newNamespace();
    const intrude = () =>
      account.send('POST', '/api/v1/namespaces/default/pods', pod('default', undefined, BARE, { generateName: 'a' }));
    await expect.poll(async () => (await intrude()).body.message).toContain('only as a dry run');

    const create = (query) => account.send('POST', `/api/v1/namespaces/${name}/pods${query}`, pod(name, 'real'));
    expect((await create('?dryRun=All')).status).toBe(201);
    expect((await create('')).body.message).toMatch(/denied request.*dry run/);
    expect(await podsIn(name)).toEqual([]);

    await deny(name, NO_LARGE_LIMIT);
    await world.apply(workload('CronJob', name, 'nightly'));
    const KUBECONFIG = world.plane.writeKubeconfig({ token }, world.tap.url);
    expect((await world.headroom(['reconcile', '--probe'], { env: { KUBECONFIG } })).code).toBe(0);
    expect((await world.stored(name)).scan.blockers).toMatchObject([{ name: 'nightly' }, { kind: 'Namespace' }]);
  });
});
