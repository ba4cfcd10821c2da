// The chart as Helm installs it with its default values, with real controllers, the real functions and the real webhook.
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { AdminClient } from '../../tools/control-plane/admin-client.js';
import { StandInKubelet } from '../../tools/control-plane/kubelet.js';
import { inCheckout, readManifests } from '../../tools/manifests.js';
import { isReady, results } from '../rollout/rig.js';
import { CHART, helm, helmPath, runAdmit, runPod, tokenOf } from '../support/chart.js';
import { scratchFolder } from '../support/cli.js';
import { autoscaler, serveCustomKinds, verticalAutoscaler } from '../support/custom-resources.js';
import { dataPath } from '../support/data.js';
import {
  BARE,
  container,
  namespace,
  OVERSIZED,
  pod,
  quota,
  requesting,
  settingsConfigMap,
  warning,
  workload,
} from '../support/objects.js';
import { enforce, NO_LARGE_LIMIT } from '../support/policies.js';
import { startMutator } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';

const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/zz-headroom-admit';
const [COVERED, NOTHING] = ['32Mi/32Gi', 'undefined/undefined'];
const AT_MOST_12GI = { expression: NO_LARGE_LIMIT.expression.replace('8Gi', '12Gi'), message: 'at most 12Gi of RAM' };
const memoryOf = ({ spec }) =>
  `${spec.containers[0].resources.requests?.memory}/${spec.containers[0].resources.limits?.memory}`;

const helmIn =
  (world) =>
  async (...args) => {
    const result = await helm([...args, '-n', 'headroom'], {}, { KUBECONFIG: world.plane.kubeconfig });
    if (result.code !== 0) throw new Error(result.stderr);
  };

const OPTIONS = { controllers: true, moreControllers: ['resourcequota'], skip: !helmPath };

describeOnServer("the chart's default values", OPTIONS, (world) => {
  const run = helmIn(world);
  const stops = [];
  const keep = (stop) => stops.push(stop);
  let functions, admit;
  beforeAll(async () => {
    await serveCustomKinds(world);
    const kubelet = await StandInKubelet.start(world.plane, { nodes: ['n1', 'n2', 'n3'] });
    keep(() => kubelet.stop());
    await run('install', 'headroom', CHART, '--create-namespace');
    const deployment = await world.get('/apis/apps/v1/namespaces/headroom/deployments/headroom-functions');
    // Only the clock is faster.
    deployment.spec.template.spec.containers[0].args.push('--resync=3');
    functions = await runPod(world, deployment, { keep });
    admit = await runAdmit(world, { keep });
    await functions.until('its first resync', async () => (await world.stored('headroom')).status === 'protected');
  });
  afterAll(() => Promise.all(stops.map((stop) => stop())));

  const becomes = (name, wanted) => expect.poll(() => world.stored(name)).toMatchObject(wanted);
  const podsOf = async (name, app) =>
    (await world.get(`/api/v1/namespaces/${name}/pods?labelSelector=app=${app}`)).items.filter(isReady);
  const runs = (name, app, ...memory) =>
    expect.poll(async () => (await podsOf(name, app)).map(memoryOf)).toEqual(memory);
  const tried = async (name, spec = BARE, metadata) => {
    const { body } = await world.tryPod(name, spec, metadata);
    return body.spec ? memoryOf(body) : body.message;
  };
  const restart = (name, app) => world.admin.must('DELETE', `/api/v1/namespaces/${name}/pods?labelSelector=app=${app}`);
  const deny = (name, policy, metadata) =>
    enforce(world, {
      namespace: name,
      resource: 'pods',
      ...policy,
      attempt: () => world.tryPod(name, { containers: [container('app', { limit: '13Gi' })] }, metadata),
    });

  /** Emptied and retired when the test ends, so that the nodes keep their room and later resyncs are short. */
  async function newNamespace(options) {
    const name = await world.newNamespace(options);
    onTestFinished(async () => {
      await world.label(name, { 'headroom.dev/system': null });
      for (const kind of ['deployments', 'statefulsets', 'replicasets'])
        await world.admin.must('DELETE', `/apis/apps/v1/namespaces/${name}/${kind}`);
      await world.admin.must('DELETE', `/api/v1/namespaces/${name}/pods`);
    });
    return name;
  }
  async function protectedNamespace() {
    const name = await newNamespace();
    await becomes(name, { status: 'protected' });
    await world.apply(workload('DaemonSet', name, 'cni'));
    await runs(name, 'cni', COVERED, COVERED, COVERED);
    return name;
  }
  async function expectOthersCovered(name) {
    await becomes(name, { status: 'held', default: undefined });
    await restart(name, 'cni');
    await runs(name, 'cni', COVERED, COVERED, COVERED);
  }

  it('covers a Deployment of 40Gi, and the pods that restart beside it', async () => {
    const name = await protectedNamespace();
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    await runs(name, 'big', '40Gi/40Gi');
    await expectOthersCovered(name);
  });

  it("admits an operator's bare pod of 40Gi five times of five", async () => {
    const name = await protectedNamespace();
    for (let attempt = 0; attempt < 5; attempt++)
      expect(memoryOf(await world.create(pod(name, `big-${attempt}`, OVERSIZED)))).toBe('40Gi/40Gi');
  });

  it('covers the pods of a Namespace and a DaemonSet in one apply, without a scan', async () => {
    functions.child.kill('SIGSTOP');
    onTestFinished(() => void functions.child.kill('SIGCONT'));
    for (let attempt = 0; attempt < 5; attempt++) {
      const name = await newNamespace();
      await world.apply(workload('DaemonSet', name, 'cni'));
      await runs(name, 'cni', COVERED, COVERED, COVERED);
      expect((await world.stored(name)).status).toBeUndefined();
    }
    const ruled = await newNamespace();
    await world.apply(quota(ruled, 'theirs', { hard: { pods: '9' }, scopes: ['NotBestEffort'] }));
    await expect.poll(() => tried(ruled)).toBe(NOTHING);
  });

  it("is not called for a tenant's namespace, even one that is labelled as a system one", async () => {
    const calls = async () =>
      (await world.admin.sendText('GET', '/metrics')).text.match(/^apiserver_admission_webhook_request_total.*/gm);
    const names = [await newNamespace({ prefix: 'tenant' }), await newNamespace({ labels: {} })];
    const before = await calls();
    for (const name of names) expect(await tried(name)).toBe(NOTHING);
    expect(await calls()).toEqual(before);
  });

  it('covers new pods after a rollback of a raised limit', async () => {
    const name = await protectedNamespace();
    await run('upgrade', 'headroom', CHART, '--set', 'settings.limit=64Gi');
    await becomes(name, { default: '64Gi' });
    await run('rollback', 'headroom');
    await becomes(name, { status: 'held', default: undefined });
    await restart(name, 'cni');
    await runs(name, 'cni', ...Array(3).fill('32Mi/64Gi'));
  });

  it('brings back a workload that a policy denies in words of its own, and covers the others', async () => {
    const name = await protectedNamespace();
    const expression = `object.metadata.?labels.?app.orValue('') != 'db' || ${AT_MOST_12GI.expression}`;
    await deny(name, { ...AT_MOST_12GI, expression }, { labels: { app: 'db' } });
    await world.apply(workload('Deployment', name, 'db'));
    await runs(name, 'db', NOTHING);
    await expectOthersCovered(name);
    expect((await world.headroom(['status'])).stdout).toContain(
      'Deployment db stays uncovered (DeniedByPolicy): give its',
    );
  });

  it('brings back a workload whose raised request a policy denies', async () => {
    const name = await protectedNamespace();
    const setRequests = (HEADROOM_REQUESTS) => world.patch(settingsConfigMap({}), { data: { HEADROOM_REQUESTS } });
    await setRequests(`${name}/Deployment/db/app=13Gi`);
    onTestFinished(() => setRequests(null));
    await deny(name, { ...AT_MOST_12GI, expression: AT_MOST_12GI.expression.replace('limits', 'requests') });
    const spec = { containers: [container('app', { request: '1Gi', limit: '16Gi' })] };
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'db-a', uid: '1', controller: true }];
    await expect.poll(() => tried(name, spec, { ownerReferences })).toContain(AT_MOST_12GI.message);
    await world.apply(workload('Deployment', name, 'db', spec));
    await runs(name, 'db', '1Gi/16Gi');
    await expectOthersCovered(name);
  });

  it("lets an operator's pods through, although it reports their denial on a resource that they do not name", async () => {
    const name = await protectedNamespace();
    const labels = { app: 'db' };
    const expression = `object.metadata.?labels.?app.orValue('') != 'db' || ${NO_LARGE_LIMIT.expression}`;
    await deny(name, { ...NO_LARGE_LIMIT, expression }, { labels });
    const ownerReferences = [{ apiVersion: 'x.io/v1', kind: 'PodSet', name: 'database-a', uid: '1', controller: true }];
    await world.apply(warning(name, 'denied', await tried(name, BARE, { labels, ownerReferences })));
    await expectOthersCovered(name);
    for (const metadata of [{ labels }, { labels, ownerReferences }])
      await expect.poll(() => tried(name, BARE, metadata)).toBe(NOTHING);
    expect((await world.headroom(['status'])).stdout).toContain('no built-in workload makes stays uncovered');
  });

  it('gives the default back to a workload that a policy denies without it', async () => {
    const name = await protectedNamespace();
    await deny(name, {
      expression:
        'object.spec.containers.all(c, c.?resources.?requests.?cpu.hasValue() && c.?resources.?limits.?memory.hasValue())',
      message: 'CPU and memory requests and limits are required',
    });
    await world.apply(workload('Deployment', name, 'web'));
    await becomes(name, { status: 'held', default: undefined, scan: { blocked: [{ name: 'web' }] } });
    const containers = [{ ...container('app'), resources: { requests: { cpu: '10m' } } }];
    await world.patch(workload('Deployment', name, 'web'), { spec: { template: { spec: { containers } } } });
    await runs(name, 'web', COVERED);
  });

  it('finds a policy whose denial nobody reports, and names the pods that still break it', async () => {
    const name = await protectedNamespace();
    await deny(name, AT_MOST_12GI);
    await becomes(name, { status: 'held', default: undefined, limit: undefined });
    // The API server may keep a deleted LimitRange for 30 s.
    await expect.poll(() => tried(name), { timeout: 40_000 }).toBe(NOTHING);
    const { namespaces } = (await world.headroom(['status', '-o', 'json'])).json();
    expect(namespaces.find((each) => each.name === name).defaultedPods).toHaveLength(3);
  });

  it("does not displace another webhook's memory, and gives the default once that is gone", async () => {
    const value = { requests: { memory: '2Gi' }, limits: { memory: '2Gi' } };
    const fill = ({ spec }) =>
      spec.containers[0].resources.limits?.memory ? [] : [{ op: 'add', path: '/spec/containers/0/resources', value }];
    await startMutator(world, 'sizer', fill, { namespaceSelector: { matchLabels: { sized: 'yes' } } });
    const ready = await newNamespace({ labels: { sized: 'yes' } });
    await expect.poll(() => tried(ready)).toBe('2Gi/2Gi');

    const name = await newNamespace({ labels: { 'headroom.dev/system': 'true', sized: 'yes' } });
    await world.apply(workload('Deployment', name, 'web'));
    await runs(name, 'web', '2Gi/2Gi');
    await becomes(name, { status: 'foreign', default: undefined });
    expect(await tried(name)).toBe('2Gi/2Gi');
    await expect.poll(async () => (await world.events(name)).map(({ reason }) => reason)).toEqual(['ForeignMutation']);
    await world.label(name, { sized: null });
    await becomes(name, { status: 'protected' });
  });

  const withFields = (fields, more) => ({ containers: [container('app', fields)], ...more });
  const reading = (name) =>
    withFields({ env: [{ name, valueFrom: { resourceFieldRef: { resource: 'limits.memory' } } }] });
  const SHM = { volumes: [{ name: 'shm', emptyDir: { medium: 'Memory', sizeLimit: '32Gi' } }] };
  it.each([
    ['HeapAboveDefault', async () => (await readManifests(dataPath('cases/heap-promise.yaml')))[0].spec.template.spec],
    ['MemoryVolumeAboveDefault', () => withFields({ volumeMounts: [{ name: 'shm', mountPath: '/dev/shm' }] }, SHM)],
    ['GuestSizedFromLimit', () => ({ ...BARE, runtimeClassName: 'kata' })],
    ['ReadsDefault', () => reading('POD_MEMORY_LIMIT')],
  ])('gives no default to a pod with %s, even while the LimitRange stands', async (reason, specOf) => {
    await world.apply({
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'kata' },
      handler: 'kata',
    });
    const [name, spec] = [await protectedNamespace(), await specOf()];
    expect(await tried(name, spec)).toBe(NOTHING);
    await world.apply(workload('Deployment', name, 'app', spec));
    await runs(name, 'app', NOTHING);
    await expectOthersCovered(name);
    expect((await world.stored(name)).scan.blocked).toEqual([{ kind: 'Deployment', name: 'app', reason }]);
  });

  it.each([
    ['AutoscalerReadsRequest', autoscaler, BARE, NOTHING],
    ['AutoscalerScalesLimit', verticalAutoscaler, requesting('16Gi'), '16Gi/undefined'],
  ])('tells admit of %s, for more workloads than the first five', async (reason, scalerOf, spec, memory) => {
    const name = await protectedNamespace();
    const apps = [...'abcdefg'];
    await world.apply(
      ...apps.flatMap((app) => [scalerOf(name, app), workload('Deployment', name, app, spec, { replicas: 0 })]),
    );
    await becomes(name, { scan: { more: 2, blocked: apps.map((app) => ({ name: app, reason })) } });
    await expectOthersCovered(name);
    await world.patch(workload('Deployment', name, 'g'), { spec: { replicas: 1 } });
    await runs(name, 'g', memory);
  });

  it('rolls out in a held namespace, past harmless effects, and leaves only the blocked workload', async () => {
    const name = await newNamespace({ labels: {} });
    await world.apply(
      workload('Deployment', name, 'agent', reading('GOMEMLIMIT'), { replicas: 2 }),
      verticalAutoscaler(name, 'agent'),
      workload('StatefulSet', name, 'big', OVERSIZED),
      workload('Deployment', name, 'jvm', withFields({ args: ['-Xmx48g'] })),
    );
    await Promise.all([
      runs(name, 'agent', NOTHING, NOTHING),
      runs(name, 'big', '40Gi/undefined'),
      runs(name, 'jvm', NOTHING),
    ]);
    await world.apply(workload('StatefulSet', name, 'store', requesting('1Gi')));
    await runs(name, 'store', '1Gi/undefined');
    await world.label(name, { 'headroom.dev/system': 'true' });
    await becomes(name, { status: 'held', limit: '32Gi' });
    const report = (await world.headroom(['rollout', name, '--yes', '--pause', '0', '-o', 'json'])).json();
    expect(results(report)).toEqual([
      'resize done',
      'resize done',
      'evict done',
      'evict done',
      'WouldBeRefused not-run',
    ]);
    await Promise.all([
      runs(name, 'agent', COVERED, COVERED),
      runs(name, 'store', '1Gi/32Gi'),
      runs(name, 'big', '40Gi/40Gi'),
      runs(name, 'jvm', NOTHING),
    ]);
  });

  it('names the pod whose default uses up a later quota', async () => {
    const name = await newNamespace();
    await becomes(name, { status: 'protected' });
    await world.apply(pod(name, 'old'), pod(name, 'sized', withFields({ limit: '1Gi' })));
    await world.apply(quota(name, 'later', { hard: { 'limits.memory': '16Gi' } }));
    await becomes(name, { status: 'foreign', limit: undefined });
    await expect.poll(() => tried(name, withFields({ limit: '1Gi' }))).toContain('exceeded quota');
    expect((await world.headroom(['status'])).stdout).toMatch(/still have the default, .*: old\.\n/);
    const { findings } = (await world.headroom(['audit', '-o', 'json'])).json();
    expect(findings.filter(({ rule }) => rule === 'default-left-in-pods')).toMatchObject([
      { namespace: name, message: expect.stringMatching(/: old\.$/) },
    ]);
  });

  it('gives no first default beside Talos 1.13.3, keeps those that stand, and goes on once it is acknowledged', async () => {
    const standing = await protectedNamespace();
    const report = (version) =>
      world.admin.must('PATCH', '/api/v1/nodes/n3/status', {
        status: { nodeInfo: { osImage: `Talos (v${version})` } },
      });
    onTestFinished(() => report('1.13.6'));
    await report('1.13.3');
    const warnings = async (name) =>
      (await world.events(name)).filter(({ type }) => type === 'Warning').map(({ reason }) => reason);
    await expect.poll(() => warnings(standing)).toEqual(['UnsafeTalos']);
    const metrics = await fetch(`http://127.0.0.1:${await functions.port()}/metrics`);
    expect(await metrics.text()).toContain('headroom_unsafe_talos 1');

    const name = await newNamespace();
    await world.apply(workload('DaemonSet', name, 'cni'));
    await runs(name, 'cni', NOTHING, NOTHING, NOTHING);
    await becomes(name, { status: 'observed', default: undefined, limit: undefined });
    expect(await world.stored(standing)).toMatchObject({ status: 'protected', default: '32Gi' });
    expect((await world.headroom(['status'])).stdout).toMatch(new RegExp(`${name} +observed .* UnsafeTalos`));
    expect([await warnings(name), await warnings(standing)]).toEqual([['UnsafeTalos'], ['UnsafeTalos']]);

    await run('upgrade', 'headroom', CHART, '--set', 'settings.acknowledge={UnsafeTalos}');
    await becomes(name, { status: 'protected' });
  });

  it('keeps each replica trusted with nobody at work, and lets admit change nothing else', async () => {
    const name = await protectedNamespace();
    const { webhooks } = await world.get(WEBHOOKS);
    const withConfig = (change) => ({
      webhooks: webhooks.map((each) => ({ ...each, clientConfig: { ...each.clientConfig, ...change } })),
    });
    const certificates = async () =>
      (await world.get(WEBHOOKS)).webhooks.map(
        ({ clientConfig }) => atob(clientConfig.caBundle ?? '').split('BEGIN').length - 1,
      );
    const first = admit;
    admit = await runAdmit(world, { keep });
    expect(await certificates()).toEqual([2, 2, 2]);
    await world.admin.must('PATCH', WEBHOOKS, withConfig({ caBundle: undefined }));
    await expect.poll(certificates).toEqual([2, 2, 2]);
    await first.stop();
    await expect.poll(() => tried(name, OVERSIZED)).toBe('40Gi/40Gi');

    const account = new AdminClient({ ...world.plane.access, token: await tokenOf(world, 'headroom-admit') });
    onTestFinished(() => account.close());
    for (const patch of [
      withConfig({ service: undefined, url: 'https://127.0.0.1:1' }),
      { webhooks: webhooks.map((each) => ({ ...each, namespaceSelector: {} })) },
      { webhooks: [...webhooks, { ...webhooks[0], name: 'more.admit.headroom.dev' }] },
    ])
      expect((await account.send('PATCH', `${WEBHOOKS}?dryRun=All`, patch)).body.message).toContain(
        'only the caBundle',
      );
  });

  it('starts the pods of a cold cluster, in which admit cannot be reached and nothing else runs', async () => {
    const name = await protectedNamespace();
    await functions.stop();
    // Its Service takes connections and answers none, as before the CNI runs.
    admit.child.kill('SIGSTOP');
    await world.plane.killApiServer();
    await world.plane.startApiServer();
    const create = await world.admin.send('POST', `/api/v1/namespaces/${name}/pods?timeout=8s`, pod(name, 'first'));
    expect(memoryOf(create.body)).toBe(COVERED);
    const before = (await podsOf(name, 'cni')).map(({ metadata }) => metadata.uid);
    await restart(name, 'cni');
    const fresh = async () => (await podsOf(name, 'cni')).filter(({ metadata }) => !before.includes(metadata.uid));
    await expect.poll(async () => (await fresh()).map(memoryOf), { timeout: 60_000 }).toEqual(Array(3).fill(COVERED));
  });
});

const RELEASE = '88f94e6';
function releasedChart() {
  const folder = scratchFolder();
  const input = execFileSync('git', ['archive', RELEASE, 'deploy/chart'], { cwd: inCheckout('') });
  execFileSync('tar', ['-xC', folder], { input });
  return `${folder}/deploy/chart`;
}

describeOnServer('Helm, from one release to the next', { skip: !helmPath }, (world) => {
  const run = helmIn(world);

  /** Every change to the probe's four objects, in the order in which the server stored them. */
  async function watchProbeRight() {
    const changes = [];
    const { resourceVersion } = (await world.get('/api/v1/namespaces')).metadata;
    const since = async () => {
      for (const [kind, group] of [
        ['clusterroles', 'rbac.authorization'],
        ['clusterrolebindings', 'rbac.authorization'],
        ['validatingadmissionpolicies', 'admissionregistration'],
        ['validatingadmissionpolicybindings', 'admissionregistration'],
      ]) {
        const query = `watch=true&timeoutSeconds=1&resourceVersion=${resourceVersion}&fieldSelector=metadata.name=headroom-probe`;
        const { text } = await world.admin.sendText('GET', `/apis/${group}.k8s.io/v1/${kind}?${query}`);
        for (const { type, object } of text
          .trim()
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line)))
          changes.push({ kind, exists: type !== 'DELETED', version: Number(object.metadata.resourceVersion) });
      }
      return changes.sort((a, b) => a.version - b.version);
    };
    return since;
  }

  it('upgrades, rolls back and uninstalls with no step by hand, and never grants the probe its right unconfined', async () => {
    const history = await watchProbeRight();
    await run('install', 'headroom', releasedChart(), '--create-namespace', '--set', 'admit.enabled=true');
    await run('upgrade', 'headroom', CHART);
    await runAdmit(world);
    await world.apply(namespace('system', { 'headroom.dev/system': 'true' }));
    await expect.poll(async () => memoryOf((await world.tryPod('system', BARE)).body)).toBe(COVERED);
    await run('rollback', 'headroom');
    await run('upgrade', 'headroom', CHART);
    await run('upgrade', 'headroom', CHART, '--set', 'confinement.enabled=false');
    await run('uninstall', 'headroom', '--no-hooks');
    await run('install', 'headroom', CHART);
    await run('uninstall', 'headroom', '--no-hooks');

    const now = {};
    const states = (await history()).map(({ kind, exists }) => {
      now[kind] = exists;
      const isConfined = now.validatingadmissionpolicies && now.validatingadmissionpolicybindings;
      return now.clusterroles && now.clusterrolebindings ? (isConfined ? 'confined' : 'unconfined') : 'no right';
    });
    expect(states.filter((state, index) => state !== states[index - 1]).join()).toBe(
      `${'no right,confined,'.repeat(3)}no right`,
    );
  });
});
