import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { AdminClient } from '../../tools/control-plane/admin-client.js';
import { inCheckout } from '../../tools/manifests.js';
import { CHART, helm, helmPath, isHook, ofKind, podOwners, render, runPod, tokenOf } from '../support/chart.js';
import { adapterPod, runKnative } from '../support/knative.js';
import { expireWatches } from '../support/sink.js';
import {
  cozyPackage,
  helmRelease,
  limitRange,
  memoryDefaults,
  namespace,
  OVERSIZED,
  packageSource,
  pod,
  quota,
  warning,
  workload,
} from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const NO_OPTIONAL_APIS = { sources: { cozystack: { enabled: false }, flux: { enabled: false } } };
const WATCH = { source: 'watch' };
const OURS = { labels: { 'app.kubernetes.io/managed-by': 'headroom' } };

/** Applies what a bare API server serves, and waits until the confinement is in force. */
async function install(world, values) {
  const objects = (await render(values)).filter((object) => !isHook(object));
  await world.apply(namespace('headroom'), ...objects.filter(({ apiVersion }) => !apiVersion.includes('knative')));
  const confinement = objects.find(
    ({ metadata, spec }) => metadata.name === 'headroom-confinement' && spec.validations,
  );
  const [{ expression }] = confinement.spec.matchConditions;
  for (const [, component] of expression.matchAll(/headroom-(functions|scan|reconcile)/g)) {
    const account = await clientFor(world, component);
    const intrude = async () =>
      (await account.send('PATCH', '/api/v1/namespaces/default?dryRun=All', { metadata: { labels: { a: 'b' } } })).body
        .message;
    await expect.poll(intrude).toContain('only its own labels');
  }
  return objects;
}

async function clientFor(world, component, home = component === 'sources' ? 'headroom-sources' : 'headroom') {
  const token = await tokenOf(world, `headroom-${component}`, home);
  const client = new AdminClient({ ...world.plane.access, token });
  onTestFinished(() => client.close());
  return client;
}

async function start(world, values) {
  const objects = await install(world, values);
  if (values.mode !== 'deployment') {
    const knative = await runKnative(world, objects);
    onTestFinished(() => knative.stop());
    return Object.assign(knative, { objects });
  }
  const functions = ofKind(objects, 'Deployment').filter(({ metadata }) => metadata.name !== 'headroom-admit');
  const pods = await Promise.all(functions.map((deployment) => runPod(world, deployment)));
  for (const pod of pods) {
    await expect
      .poll(async () => (await fetch(`http://127.0.0.1:${await pod.port()}/health/readiness`)).status)
      .toBe(200);
  }
  return {
    ping: () => undefined,
    adaptersAreUp: () => undefined,
    get problems() {
      return pods.flatMap(({ output }) => output.match(/.*"level":"(error|warn)".*/g) ?? []);
    },
  };
}

async function liveThrough(world, values, { byPackage }) {
  const functions = await start(world, values);
  const becomes = (name, wanted) => expect.poll(() => world.stored(name)).toMatchObject(wanted);

  // A source replays nothing, so what was there before is left to the resync.
  await functions.ping();
  await becomes('headroom', { status: 'protected', default: '32Gi' });

  const name = await world.newNamespace(byPackage ? { labels: {} } : {});
  await functions.adaptersAreUp();
  if (byPackage) await world.apply(packageSource(name, { default: { main: name } }), cozyPackage(name));
  await becomes(name, { status: 'protected', default: '32Gi' });

  const blocker = await world.create(workload('Deployment', name, 'big', OVERSIZED));
  await becomes(name, { status: 'held', default: undefined });

  await world.remove(blocker);
  expect((await world.headroom(['ack', name, '--yes', '--wait'])).code).toBe(0);
  await becomes(name, { status: 'protected', default: '32Gi' });

  await world.patch(limitRange(name, 'headroom-system-defaults'), { spec: { limits: memoryDefaults('1Gi') } });
  await becomes(name, { default: '32Gi' });

  await (byPackage ? world.remove(cozyPackage(name)) : world.label(name, { 'headroom.dev/system': null }));
  await becomes(name, { status: undefined, default: undefined });
  await expect
    .poll(async () => (await world.events(name)).map(({ reason }) => reason).sort())
    .toEqual(['Acknowledged', 'NoBlockers', 'NotTargeted', 'RequestAboveDefault']);

  if (values.knative?.source === 'watch') await missNothing(world, functions, becomes);

  // The processes keep their old environment, as revisions do in mid-rollout.
  await install(world, { ...values, settings: { ...values.settings, limit: 0 } });
  await functions.ping();
  await becomes('headroom', { status: undefined, default: undefined });
  expect(functions.problems).toEqual([]);
}

async function missNothing(world, { gateway }, becomes) {
  const resyncs = () => gateway.lines().filter((line) => line.endsWith(' ping')).length;
  const before = resyncs();
  const [hasty, quiet] = [await world.newNamespace({ labels: {} }), await world.newNamespace()];
  await becomes(quiet, { status: 'protected' });
  const fresh = await world.newNamespace();
  await world.create(workload('Deployment', fresh, 'big', OVERSIZED));
  await becomes(fresh, { status: 'held', default: undefined });

  await world.create(workload('Deployment', hasty, 'big', OVERSIZED));
  await world.label(hasty, { 'headroom.dev/system': 'true' });
  await becomes(hasty, { status: 'held', default: undefined });
  await calm(world);

  await expireWatches(world, () => world.create(workload('Deployment', quiet, 'big', OVERSIZED)));
  await becomes(quiet, { status: 'held', default: undefined });
  expect(resyncs()).toBe(before);
}

/** Until no request has been made for a moment. */
async function calm({ tap }) {
  for (let seen = -1; seen !== tap.requests.length; await sleep(300)) seen = tap.requests.length;
}

describeOnServer(
  'the rendered chart, with Cozystack and Flux',
  { crds: [inCheckout('examples/crds')], skip: !helmPath },
  (world) => {
    it.each([
      ['a Service for each function', { settings: { helmReleaseSelector: 'system' } }],
      ['one combined Service', { knative: { combined: true } }],
      ['a Broker', { broker: { enabled: true } }],
      ['one source for three Services', { knative: WATCH, settings: { helmReleaseSelector: 'system' } }],
      ['one source for one Service', { knative: { ...WATCH, combined: true } }],
      ['one source for a Broker', { knative: WATCH, broker: { enabled: true } }],
      ['a plain Deployment', { mode: 'deployment', settings: { helmReleaseSelector: 'system' } }],
    ])('protects, withholds, releases, repairs, retires and disables with %s', (_, values) =>
      liveThrough(world, values, { byPackage: true }),
    );

    it.each([{ mode: 'knative' }, { knative: WATCH }, { mode: 'deployment' }])(
      "keeps reservations beside a tenant's release with %j",
      async (shape) => {
        const functions = await start(world, { ...shape, reserve: { enabled: true } });
        const name = await world.newNamespace({ prefix: 'tenant', labels: {} });
        await functions.adaptersAreUp();
        const values = (memory) => ({ values: { nodeGroups: { workers: { resources: { memory, cpu: 4 } } } } });
        const result = async () =>
          (await world.admin.send('GET', `/api/v1/namespaces/${name}/configmaps/nodes-kubelet-reservations`)).body;
        for (const [memory, allocatable] of [
          ['8Gi', '6800Mi'],
          ['4Gi', '3297Mi'],
        ]) {
          await world.apply(
            helmRelease(name, 'nodes', values(memory), { annotations: { 'headroom.dev/reserve': 'true' } }),
          );
          await expect.poll(async () => (await result()).data?.['workers.json']).toContain(allocatable);
        }
        await world.apply(helmRelease(name, 'nodes'));
        await expect.poll(async () => (await result()).code).toBe(404);
      },
    );

    it("replaces adapters only for a new namespace, and does no work for tenants' objects or its own", async () => {
      const knative = await start(world, {});
      const names = [];
      for (const prefix of ['tenant', 'team', 'system']) names.push(await world.newNamespace({ prefix, labels: {} }));
      const [tenant, team, system] = names;
      await knative.adaptersAreUp();
      const { restarts, objects, deliveries } = knative;
      const sources = ofKind(objects, 'ApiServerSource');
      expect(restarts).toBeGreaterThanOrEqual(sources.length);

      await knative.ping();
      await world.label(system, { 'headroom.dev/system': 'true' });
      await expect.poll(() => world.stored(system)).toMatchObject({ status: 'protected' });
      const counting = await world.create(quota('headroom', 'pods', { hard: { pods: '100' } }));
      onTestFinished(() => world.remove(counting));
      await knative.lull();
      world.tap.reset();
      deliveries.length = 0;

      const ownPods = [
        ...sources.map(adapterPod),
        ...podOwners(objects).map(({ metadata: { name }, spec: { template } }) => {
          const containers = template.spec.containers.map(({ name, image, resources }) => ({ name, image, resources }));
          return pod('headroom', name, { containers }, { labels: template.metadata.labels });
        }),
      ];
      for (const each of ownPods) {
        const { namespace: home, name } = (await world.create(each)).metadata;
        const involvedObject = { kind: 'Pod', namespace: home, name };
        await world.create(warning(home, name, 'Readiness probe failed: connection refused', { involvedObject }));
        await world.remove(each);
      }
      // A pod is added, marked as deleted and removed, and has one Event.
      await expect.poll(() => deliveries.length).toBe(ownPods.length * 4);
      expect(world.tap.requests).toEqual([]);
      // An event that reaches a Service with no pod starts one, whose end would be the next event.
      await world.patch(counting, { status: { used: { pods: '1' } } }, '/status');
      await expect.poll(() => deliveries.at(-1).kind).toBe('ResourceQuota');
      const kept = ofKind(objects, 'Service', 'serving')
        .filter(({ spec }) => spec.template.metadata.annotations['autoscaling.knative.dev/min-scale'] !== '0')
        .map(({ metadata }) => metadata.name);
      expect(new Set(deliveries.map(({ to }) => to))).toEqual(new Set(kept));

      await knative.lull();
      world.tap.reset();
      deliveries.length = 0;
      for (const name of [tenant, team])
        await world.apply(
          workload('Deployment', name, 'big', OVERSIZED),
          quota(name, 'q', { hard: { memory: '1Gi' } }),
        );
      await expect.poll(() => deliveries.length).toBe(4);
      await knative.lull();
      expect([world.tap.requests, knative.restarts, knative.problems]).toEqual([[], restarts, []]);
    });

    it('logs a dead letter, and accepts it, but says nothing of a tenant', async () => {
      const objects = await install(world, { broker: { enabled: true } });
      const { ref } = ofKind(objects, 'Broker')[0].spec.delivery.deadLetterSink;
      const pod = await runPod(
        world,
        ofKind(objects, 'Service').find(({ metadata }) => metadata.name === ref.name),
      );
      const headers = {
        'ce-specversion': '1.0',
        'ce-id': '1',
        'ce-source': '/',
        'ce-type': 'lost',
        'ce-knativeerrorcode': '503',
      };
      const about = { 'ce-type': 'dev.knative.apiserver.ref.add', 'ce-kind': 'Pod', 'ce-namespace': 'tenant-a' };
      const url = `http://127.0.0.1:${await pod.port()}`;
      for (const each of [{ ...headers, ...about }, headers])
        expect((await fetch(url, { method: 'POST', headers: each })).status).toBe(204);
      await expect.poll(() => pod.output).toContain('"type":"lost","status":"503"');
      expect(pod.output).not.toContain('tenant-a');
    });
  },
);

describeOnServer('the rendered chart, without Cozystack and Flux', { skip: !helmPath }, (world) => {
  it.each([
    ['a Service for each function', NO_OPTIONAL_APIS],
    ['a plain Deployment', { mode: 'deployment' }],
  ])('lives through it all with %s', (_, values) => liveThrough(world, values, { byPackage: false }));

  it.each([false, true])('follows an install and a change without a ping, where combined is %s', async (combined) => {
    const name = await world.newNamespace();
    const names = new Set();
    for (const limit of ['32Gi', '64Gi', 0]) {
      const [job] = ofKind(await install(world, { knative: { combined }, settings: { limit } }), 'Job');
      names.add(job.metadata.name);
      // What fails in another namespace must not fail the Job, for which Flux waits.
      const failing = await world.newNamespace();
      world.tap.fail(new RegExp(`^PATCH .*/${failing}$`), 403);
      const pod = await runPod(world, job);
      expect(await pod.ended, pod.output).toBe(0);
      expect(pod.output.includes('injected fault')).toBe(limit !== 0);
      expect((await world.stored(name)).default).toBe(limit || undefined);
    }
    expect(names.size).toBe(3);
  });

  it('gives the source of knative.source=watch no right but to read', async () => {
    const objects = await install(world, { knative: WATCH, reserve: { enabled: true } });
    const rules = objects
      .filter(({ metadata }) => metadata.name === 'headroom-sources')
      .flatMap(({ rules }) => rules ?? []);
    expect(new Set(rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(['get', 'list', 'watch']));
    const client = await clientFor(world, 'sources', 'headroom');
    expect((await client.send('GET', '/api/v1/namespaces/kube-system/configmaps')).status).toBe(403);
  });

  it('refuses each account what is not its job', async () => {
    await install(world, { ...NO_OPTIONAL_APIS, reserve: { enabled: true } });
    const [ours, taken, empty] = [
      await world.newNamespace({ annotations: { theirs: 'x' } }),
      await world.newNamespace(),
      await world.newNamespace(),
    ];
    const standing = (where, metadata) =>
      limitRange(where, 'headroom-system-defaults', memoryDefaults('32Gi'), metadata);
    await world.apply(standing(ours, OURS), standing(taken), limitRange(ours, 'other', [], OURS));
    const ranges = (where) => `/api/v1/namespaces/${where}/limitranges`;
    const named = (where) => `${ranges(where)}/headroom-system-defaults`;
    const edit = (metadata) => ['PATCH', `/api/v1/namespaces/${ours}`, { metadata }];
    const all = ['scan', 'apply', 'cleanup', 'reconcile'];
    const RBAC = 'cannot ';
    const forbidden = [
      [['scan', 'cleanup'], ['POST', ranges(empty), standing(empty, OURS)], RBAC],
      [['scan', 'cleanup'], ['PATCH', named(ours), {}], RBAC],
      [['scan'], ['DELETE', named(ours)], RBAC],
      [['apply', 'cleanup'], ['GET', '/apis/apps/v1/deployments'], RBAC],
      [['apply', 'cleanup'], ['GET', '/api/v1/pods'], RBAC],
      [[...all, 'sources', 'reserve'], ['GET', '/api/v1/namespaces/kube-system/secrets'], RBAC],
      [[...all, 'sources', 'reserve'], ['GET', '/api/v1/namespaces/headroom/secrets/any'], RBAC],
      [all, ['PATCH', '/api/v1/namespaces/kube-system/configmaps/headroom-settings', {}], RBAC],
      [all, ['DELETE', `/api/v1/namespaces/${ours}`], RBAC],
      [['apply', 'cleanup'], ['DELETE', `${ranges(ours)}/other`], RBAC],
      [all, edit({ labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } }), 'only its own labels'],
      [all, edit({ labels: { 'headroom.dev/system': null } }), 'only its own labels'],
      [['scan'], edit({ labels: { 'headroom.dev/status': 'protected' } }), 'only its own labels'],
      [all, edit({ annotations: null }), 'only its own annotations'],
      [['scan'], edit({ annotations: { 'headroom.dev/state': '{}' } }), 'only its own annotations'],
      [['apply', 'cleanup'], edit({ annotations: { 'headroom.dev/ack': 'mine' } }), 'never write one'],
      [all, edit({ finalizers: ['example.com/stay'] }), 'finalizers or owners'],
      [['apply'], ['POST', ranges(empty), limitRange(empty, 'another', [], OURS)], 'only its own LimitRange'],
      [['apply'], ['PATCH', named(taken), { metadata: OURS }], 'only its own LimitRange'],
      [['apply', 'cleanup'], ['DELETE', named(taken)], 'only its own LimitRange'],
      [
        ['reserve'],
        ['PATCH', '/api/v1/namespaces/kube-system/configmaps/headroom-settings', { metadata: OURS }],
        'only its own ConfigMaps',
      ],
    ];
    for (const [components, request, cause] of forbidden) {
      for (const component of components) {
        const { status, body } = await (await clientFor(world, component)).send(...request);
        expect([status, body.message], `${component} ${JSON.stringify(request)}`).toEqual([
          403,
          expect.stringContaining(cause),
        ]);
      }
    }
  });
});

describeOnServer('helm itself', { skip: !helmPath }, (world) => {
  const run = (args, values) => helm([...args, '-n', 'headroom'], values, { KUBECONFIG: world.plane.kubeconfig });

  it('installs, upgrades, and leaves no default after uninstalling', async () => {
    // With no mode, as in the README, on a cluster without Knative.
    const values = { settings: { namespaces: ['kube-system'] } };
    const installed = await run(['install', 'headroom', CHART, '--create-namespace', '-f', '-'], values);
    expect(installed).toMatchObject({ code: 0, stdout: expect.stringContaining('headroom cleanup --all') });
    expect(installed.stdout).toContain('runs as a plain Deployment');
    expect((await run(['upgrade', 'headroom', CHART, '--reuse-values', '--set', 'settings.limit=64Gi'])).code).toBe(0);

    // It is left running, as a pod that is slow to end would be.
    await runPod(world, await world.get('/apis/apps/v1/namespaces/headroom/deployments/headroom-functions'));
    await expect.poll(async () => (await world.stored('kube-system')).default).toBe('64Gi');

    const uninstalling = run(['uninstall', 'headroom', '--timeout', '90s']);
    const path = '/apis/batch/v1/namespaces/headroom/jobs/headroom-uninstall';
    await expect.poll(async () => (await world.admin.send('GET', path)).status).toBe(200);
    const job = await runPod(world, await world.get(path));
    expect(await job.ended, job.output).toBe(0);
    const now = new Date().toISOString();
    // 1.30 refuses the first of these, and later versions insist on it.
    const conditions = ['SuccessCriteriaMet', 'Complete']
      .slice(process.env.OLDEST ? 1 : 0)
      .map((type) => ({ type, status: 'True' }));
    await world.admin.must('PATCH', `${path}/status`, {
      status: { startTime: now, completionTime: now, succeeded: 1, conditions },
    });
    expect(await uninstalling).toMatchObject({ code: 0 });
    expect((await world.get('/api/v1/limitranges')).items).toEqual([]);
    expect(
      (await world.get('/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector=app.kubernetes.io/name=headroom'))
        .items,
    ).toEqual([]);
  });
});
