import { beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { createReserveHandler } from '../../functions/reserve/index.js';
import { inCheckout, readManifests } from '../../tools/manifests.js';
import { startServer } from '../support/cli.js';
import { helmRelease } from '../support/objects.js';
import { hasReference, referencePath } from '../support/reference.js';
import { describeOnServer } from '../support/world.js';

const crds = [
  hasReference ? referencePath('schemas/crds/flux') : inCheckout('examples/crds/flux.yaml'),
  inCheckout('examples/reserve/kubevirt-crd.yaml'),
];
const NAME = 'shop-kubelet-reservations';
const RESYNC = { type: 'dev.knative.sources.ping' };
const SMALL = { resources: { memory: '8Gi', cpu: 4 } };
const BROKEN = { kubelet: { kubeReservedMemory: '1GB' } };
const QUIET = { changes: [], failures: [] };

describeOnServer('reserve', { crds }, (world) => {
  beforeAll(async () => world.apply(...(await readManifests(inCheckout('examples/reserve/instance-types.yaml')))));

  /** A new handler each time, so that nothing can be remembered in the process. */
  const handle = (event) => createReserveHandler(world.context())(event);

  async function tenant(nodeGroups) {
    const namespace = await world.newNamespace({ prefix: 'tenant', labels: {} });
    const release = helmRelease(
      namespace,
      'shop',
      { values: { nodeGroups } },
      { annotations: { 'headroom.dev/reserve': 'true' } },
    );
    const { uid } = (await world.create(release)).metadata;
    const notify = {
      type: 'dev.knative.apiserver.ref.update',
      apiversion: release.apiVersion,
      kind: 'HelmRelease',
      name: 'shop',
      namespace,
    };
    const stored = async () => {
      const { status, body } = await world.admin.send('GET', `/api/v1/namespaces/${namespace}/configmaps/${NAME}`);
      return status === 404 ? undefined : body;
    };
    return {
      namespace,
      release,
      uid,
      notify,
      stored,
      configMap: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: NAME } },
      memoryOf: async (group) => JSON.parse((await stored()).data[`${group}.json`]).autoscaler.memory,
      change: (groups) => world.patch(release, { spec: { values: { nodeGroups: groups } } }),
      optOut: () => world.patch(release, { metadata: { annotations: { 'headroom.dev/reserve': null } } }),
    };
  }

  async function expectQuiet({ notify }) {
    await handle(RESYNC);
    world.tap.reset();
    expect([await handle(notify), await handle(RESYNC)]).toEqual([QUIET, QUIET]);
    expect(world.tap.writes()).toEqual([]);
  }

  it('keeps an owned, labelled ConfigMap beside a release, and writes nothing for a repeated event', async () => {
    const shop = await tenant({ md0: { instanceType: 'u1.xlarge' } });
    expect((await handle(shop.notify)).changes).toMatchObject([{ namespace: shop.namespace, action: 'reserved' }]);
    expect(world.tap.writes().map(({ line }) => line)).toEqual([
      `POST /api/v1/namespaces/${shop.namespace}/configmaps`,
    ]);
    const { metadata, data } = await shop.stored();
    expect(metadata).toMatchObject({
      labels: { 'app.kubernetes.io/managed-by': 'headroom' },
      ownerReferences: [{ apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', name: 'shop', uid: shop.uid }],
    });
    expect(parse(data['md0.kubelet.yaml']).kubeReserved).toEqual({ memory: '819Mi', cpu: '200m' });
    const printed = await world.headroom(['reserve', '--instance-type', 'u1.xlarge', '-o', 'talos']);
    expect(data['md0.talos.yaml']).toBe(printed.stdout);
    await expectQuiet(shop);
  });

  it("keeps a pool's results under Cozystack's prefix, and takes them from its parent", async () => {
    const namespace = await world.newNamespace({ prefix: 'tenant', labels: {} });
    const annotations = {
      'apps.cozystack.io-headroom.dev/reserve': 'true',
      'apps.cozystack.io-headroom.dev/kernel-overhead': '192Mi',
    };
    const create = (name, values) => world.create(helmRelease(namespace, name, { values }, { annotations }));
    const dataOf = async (name) =>
      (await world.get(`/api/v1/namespaces/${namespace}/configmaps/${name}-kubelet-reservations`)).data;
    await create('kubernetes-my-shop', { nodeGroups: { 'md-0': SMALL, half: { resources: { memory: '8Gi' } } } });
    await handle(RESYNC);
    expect(await dataOf('kubernetes-my-shop')).toHaveProperty(['md-0.json']);

    await create('kubernetes-nodes-my-shop-md-0', { cluster: 'my-shop', ...SMALL, diskSize: '20Gi' });
    await handle(RESYNC);
    const [parent, pool] = await Promise.all(['kubernetes-my-shop', 'kubernetes-nodes-my-shop-md-0'].map(dataOf));
    expect(JSON.parse(pool['md-0.json']).autoscaler).toEqual({
      memory: '6622Mi',
      cpu: '3600m',
      'ephemeral-disk': '18176Mi',
    });
    expect(Object.keys(parent).filter((key) => key.startsWith('md-0'))).toEqual([]);
    expect(parse(parent['half.autoscaler.yaml']).metadata.annotations).toEqual({});
    expect(parent['problems.txt']).toMatch(/"half": the autoscaler needs both.*\n.*"md-0" is left out/);
    await expectQuiet({ notify: RESYNC });
  });

  it("calculates from a Node's capacity, less its huge pages, and measures its kernel overhead", async () => {
    const capacity = { memory: '64300Mi', cpu: '16', 'hugepages-2Mi': '1Gi' };
    const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'live' }, status: { capacity } };
    await world.create(node);
    const [assumed, given, small, unknown] = await Promise.all(
      ['live -o json', 'live --memory 63Gi', 'live --memory 62Gi', 'nowhere'].map((line) =>
        world.headroom(['reserve', '--node', ...line.split(' ')]),
      ),
    );
    await world.remove(node);
    expect(assumed.json()).toMatchObject({
      autoscaler: { memory: `${64_300 - 2 * 1024 - 4501 - 1024}Mi`, cpu: '15000m' },
      node: { nominal: '64Gi', isNominalAssumed: true, kernelOverhead: '1236Mi', percent: 1.9 },
    });
    expect(given.stdout).toContain('--memory 63Gi --kernel-overhead 212Mi');
    expect(small).toMatchObject({ code: 2, stderr: expect.stringContaining('the node reports more') });
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('no node "nowhere"') });
  });

  it('reads the release rather than the event', async () => {
    const shop = await tenant({ md0: SMALL });
    const data = { ...shop.release, spec: { values: { nodeGroups: { forged: SMALL } } } };
    await handle({ type: 'dev.knative.apiserver.resource.delete', data });
    expect(Object.keys((await shop.stored()).data).filter((key) => !key.startsWith('md0.'))).toEqual([]);
  });

  it('keeps the last good result of an invalid group, warns once, and goes on with the others', async () => {
    const shop = await tenant({ md0: SMALL, md1: SMALL });
    await handle(shop.notify);
    await shop.change({ md0: { ...BROKEN, resources: { memory: '32Gi' } }, md1: { resources: { memory: '16Gi' } } });
    await handle(shop.notify);
    expect([await shop.memoryOf('md0'), await shop.memoryOf('md1')]).toEqual(['6800Mi', '13599Mi']);
    await expectQuiet(shop);
    await shop.change({ md1: SMALL });
    await handle(shop.notify);
    expect(await world.events(shop.namespace)).toMatchObject([
      {
        type: 'Warning',
        reason: 'InvalidNodeGroup',
        involvedObject: { kind: 'HelmRelease', uid: shop.uid },
        message: expect.stringContaining('node group "md0": kubelet.kubeReservedMemory is "1GB"'),
      },
    ]);

    await shop.change({ md0: { kubelet: null } });
    await handle(shop.notify);
    expect(await shop.memoryOf('md0')).toBe('28426Mi');
    expect((await shop.stored()).data).not.toHaveProperty(['problems.txt']);
  });

  it.each([
    ['a group that was never valid', { md0: { instanceType: 'u9' } }, /instanceType is "u9"/],
    ['a name that is no ConfigMap key', { 'a/b': SMALL }, /not usable in a ConfigMap key/],
    ['a value that is cut in mid-character', { md0: { resources: { cpu: `x${'😀'.repeat(99)}` } } }, /resources.cpu/],
    ['a list of groups', [SMALL], /nodeGroups is .*not a map/],
    ['no groups', undefined, /has no nodeGroups/],
    ['too many groups', Object.fromEntries(Array.from({ length: 151 }, (_, n) => [`g${n}`, {}])), /more than the 150/],
  ])('warns once of %s', async (_, groups, message) => {
    const shop = await tenant(groups);
    await handle(shop.notify);
    await expectQuiet(shop);
    expect(Object.keys((await shop.stored()).data)).toEqual(['problems.txt']);
    expect(await world.events(shop.namespace)).toMatchObject([{ message: expect.stringMatching(message) }]);
  });

  it('fits the most groups, with the longest names and values, into a ConfigMap', async () => {
    const long = (tail) => tail.padStart(100, '0');
    const kubelet = {
      systemReservedMemory: long('1Gi'),
      kubeReservedMemory: long('1Gi'),
      systemReservedCpu: long('1'),
      kubeReservedCpu: long('1'),
      evictionHardMemory: long('5%'),
      evictionSoftMemory: long('9%'),
    };
    const shop = await tenant(
      Object.fromEntries(Array.from({ length: 150 }, (_, n) => [`${n}`.padStart(63, 'g'), { ...SMALL, kubelet }])),
    );
    expect((await handle(shop.notify)).failures).toEqual([]);
    expect(Object.keys((await shop.stored()).data)).toHaveLength(150 * 6);
    await world.remove(shop.release);
  });

  it('drops a removed group, and on a resync deletes the ConfigMap of a release that opted out', async () => {
    const shop = await tenant({ md0: SMALL, md1: SMALL });
    await handle(RESYNC);
    await shop.change({ md0: null });
    await handle(RESYNC);
    expect(new Set(Object.keys((await shop.stored()).data).map((key) => key.split('.')[0]))).toEqual(new Set(['md1']));
    await shop.optOut();
    expect((await handle(RESYNC)).changes).toMatchObject([{ namespace: shop.namespace, action: 'removed' }]);
    expect(await shop.stored()).toBeUndefined();
    await expectQuiet(shop);
  });

  it('never adopts, edits or deletes a ConfigMap of that name that is not ours', async () => {
    const shop = await tenant({ md0: SMALL, md1: BROKEN });
    const theirs = await world.create({ ...shop.configMap, data: { mine: 'yes' } });
    await expectQuiet(shop);
    expect(world.logs).toContainEqual(expect.objectContaining({ namespace: shop.namespace, reason: 'NameTaken' }));
    await shop.optOut();
    await expectQuiet(shop);
    expect(await shop.stored()).toEqual(theirs);
  });

  it("repairs an edited ConfigMap on its event, and keeps others' labels", async () => {
    const shop = await tenant({ md0: SMALL });
    await handle(shop.notify);
    const { data } = await shop.stored();
    await world.patch(shop.configMap, { metadata: { labels: { team: 'a' } }, data: { 'md0.json': '{}', extra: '' } });
    await handle({ ...shop.notify, apiversion: 'v1', kind: 'ConfigMap', name: NAME });
    const repaired = await shop.stored();
    expect([repaired.data, repaired.metadata.labels.team]).toEqual([data, 'a']);
  });

  it('gives a release that was made again none of the results of its namesake', async () => {
    const shop = await tenant({ md0: SMALL });
    await handle(shop.notify);
    await world.remove(shop.release);
    await expectQuiet(shop);
    const { spec } = shop.release;
    const again = await world.create({ ...shop.release, spec: { ...spec, values: { nodeGroups: { md0: BROKEN } } } });
    await handle(shop.notify);
    const { metadata, data } = await shop.stored();
    expect([metadata.ownerReferences.map(({ uid }) => uid), Object.keys(data)]).toEqual([
      [again.metadata.uid],
      ['problems.txt'],
    ]);
  });

  it('follows a changed instance type', async () => {
    const type = {
      apiVersion: 'instancetype.kubevirt.io/v1beta1',
      kind: 'VirtualMachineClusterInstancetype',
      metadata: { name: 'own' },
    };
    await world.create({ ...type, spec: { cpu: { guest: 2 }, memory: { guest: '8Gi' } } });
    const shop = await tenant({ md0: { instanceType: 'own' } });
    await handle(shop.notify);
    await world.patch(type, { spec: { memory: { guest: '16Gi' } } });
    await handle({ ...shop.notify, apiversion: type.apiVersion, kind: type.kind, name: 'own', namespace: '' });
    expect(await shop.memoryOf('md0')).toBe('13599Mi');
  });

  it('takes a failed read of instance types for a failure, and still serves the other releases', async () => {
    await handle(RESYNC);
    const [typed, sized] = [await tenant({ md0: { instanceType: 'u1.large' } }), await tenant({ md0: SMALL })];
    world.tap.fail(/virtualmachineclusterinstancetypes/, 403);
    const { failures } = await handle(RESYNC);
    expect(failures).toContainEqual({
      namespace: typed.namespace,
      message: expect.stringContaining('cannot list'),
      permanent: true,
    });
    expect([await typed.stored(), await world.events(typed.namespace)]).toEqual([undefined, []]);
    expect(await sized.memoryOf('md0')).toBe('6800Mi');
  });

  it('records one Warning when another replica gets there first', async () => {
    const shop = await tenant({ md0: { ...SMALL, ...BROKEN } });
    const race = world.tap.intercept(/^POST .*configmaps/, () => handle(shop.notify), 1);
    expect(await handle(shop.notify)).toEqual(QUIET);
    expect([race.hits, (await world.events(shop.namespace)).length]).toEqual([1, 1]);
  });

  it('makes no request for an event about anything else', async () => {
    const about = (apiversion, kind, name) => ({
      type: 'dev.knative.apiserver.ref.add',
      apiversion,
      kind,
      name,
      namespace: 'a',
    });
    const events = [
      about('v1', 'Pod', 'a'),
      about('v1', 'ConfigMap', 'a'),
      about('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'a/b'),
    ];
    for (const event of [...events, { type: 'other' }]) expect(await handle(event)).toEqual(QUIET);
    expect(world.tap.requests).toEqual([]);
  });

  it('answers over HTTP, and keeps results, with only the rights that the docs list', async () => {
    const rbac = (kind, rest) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind,
      metadata: { name: 'reserve' },
      ...rest,
    });
    const rule = (group, resource, verbs) => ({ apiGroups: [group], resources: [resource], verbs });
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'reserve', namespace: 'default' } };
    await world.apply(
      account,
      rbac('ClusterRole', {
        rules: [
          rule('helm.toolkit.fluxcd.io', 'helmreleases', ['get', 'list']),
          rule('instancetype.kubevirt.io', 'virtualmachineclusterinstancetypes', ['list']),
          rule('', 'configmaps', ['get', 'list', 'create', 'patch', 'delete']),
          rule('', 'events', ['create']),
        ],
      }),
      rbac('ClusterRoleBinding', {
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'reserve' },
        subjects: [{ kind: 'ServiceAccount', ...account.metadata }],
      }),
    );
    const { token } = (await world.admin.must('POST', `${await world.pathOf(account)}/token`, { spec: {} })).status;
    const { url } = await startServer(['--function', 'reserve'], {
      KUBECONFIG: world.plane.writeKubeconfig({ token }),
    });
    const post = async (event) => {
      const body = JSON.stringify({ specversion: '1.0', id: '1', source: '/test', ...event });
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/cloudevents+json' },
        body,
      });
      return [
        response.status,
        response.headers.get('ce-type'),
        response.status === 200 ? await response.json() : undefined,
      ];
    };
    const ask = (data) => post({ type: 'dev.headroom.reserve.requested', data });

    const printed = (await world.headroom(['reserve', '--memory', '8Gi', '--cpu', '2', '-o', 'json'])).json();
    expect(await ask({ instanceType: 'u1.large' })).toEqual([200, 'dev.headroom.reserve.calculated', printed]);
    expect((await ask({ nodeGroups: { md0: { instanceType: 'u1.large' } } }))[2]).toEqual({
      nodeGroups: { md0: printed },
    });
    expect(await ask({ memory: '8GB', cpus: 4 })).toMatchObject([
      200,
      'dev.headroom.reserve.rejected',
      { rejected: true, problems: [{ field: 'cpus' }, { field: 'memory', value: '8GB' }] },
    ]);
    expect((await ask('8Gi'))[1]).toBe('dev.headroom.reserve.rejected');

    const shop = await tenant({ md0: SMALL });
    const statuses = [(await post(RESYNC))[0], (await post(shop.notify))[0]];
    await shop.change({ md0: BROKEN });
    statuses.push((await post(shop.notify))[0]);
    await shop.optOut();
    statuses.push((await post(shop.notify))[0], (await post(RESYNC))[0]);
    expect(statuses).toEqual([200, 204, 200, 200, 204]);
    expect([await shop.stored(), (await world.events(shop.namespace)).length]).toEqual([undefined, 1]);
  });

  it('--check lists the nodes that fall short, and exits 1 for them', async () => {
    const node = (name, status) =>
      world.create({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { name } }, status });
    const capacity = { memory: '8388608Ki', cpu: '4' };
    await node('bare', { capacity, allocatable: { memory: '8286208Ki', cpu: '4' } });
    await node('good', { capacity, allocatable: { memory: '6800Mi', cpu: '3600m' } });
    await node('new', {});
    await node('tiny', { capacity: { memory: '500Mi', cpu: '1' } });
    const check = (...args) => world.headroom(['reserve', '--check', ...args]);

    const all = await check();
    expect(all.code).toBe(1);
    expect(all.stdout).toMatch(/^bare +8192Mi +100Mi +1391Mi +1291Mi +4000m +0m +400m +400m$/m);
    expect(all.stdout).toMatch(/^tiny: memory is "500Mi"/m);
    expect(all.stderr).toContain('new is left out');
    expect((await check('-o', 'json')).json()).toMatchObject({
      checked: 3,
      nodes: [{ name: 'bare' }, { name: 'tiny' }],
    });
    expect(await check('-l', 'name=good')).toMatchObject({
      code: 0,
      stdout: '1 node checked, and none reserves too little.\n',
    });
    expect((await check('-l', 'name=good', '--kube-reserved-memory', '1Gi')).code).toBe(1);
    expect(world.tap.writes()).toEqual([]);

    world.tap.fail(/nodes/, 403);
    expect(await check()).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('cannot list nodes') });
  });
});
