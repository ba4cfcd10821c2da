import { beforeAll, expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import {
  BARE,
  limitRange,
  memoryDefaults,
  namespace,
  OVERSIZED,
  quota,
  requesting,
  workload,
} from '../support/objects.js';
import { describeOnServer } from '../support/world.js';
import { mirror, node, podOn, statusesIn, usage } from './support.js';

const SYSTEM = { 'headroom.dev/system': 'true' };

describeOnServer('audit on a cluster', { crds: [inCheckout('examples/crds')] }, (world) => {
  const audit = (...args) => world.headroom(['audit', '-o', 'json', ...args]);

  beforeAll(() =>
    world.apply(
      ...['plain', 'blocked', 'large', 'ranged', 'budgeted', 'tenant-a'].map((name) => namespace(name, SYSTEM)),
      namespace('garbled', SYSTEM, { 'headroom.dev/state': '{"version":2}' }),
      namespace('lowered', SYSTEM, { 'headroom.dev/state': '{"version":1,"lastLimit":"64Gi"}' }),
      workload('Deployment', 'blocked', 'web', OVERSIZED),
      workload('CronJob', 'large', 'backup', requesting('6Gi')),
      limitRange('ranged', 'theirs', memoryDefaults('1Gi')),
      quota('budgeted', 'budget', { hard: { 'requests.memory': '1Ti' } }),
      node('n'),
      podOn('n', 'plain', 'older', requesting('1Gi')),
      podOn('n', 'tenant-a', 'batch', requesting('2Gi')),
    ),
  );

  it('lists each kind once, over all namespaces', async () => {
    expect(await audit('--no-probe')).toMatchObject({ code: 1, stderr: '' });
    const paths = world.tap.requests.map(({ url }) => url.split('?')[0]);
    expect(paths).toEqual([...new Set(paths)]);
    expect(paths.filter((path) => path.includes('/namespaces/'))).toEqual([
      '/api/v1/namespaces/kube-system/configmaps/headroom-settings',
    ]);
  });

  it('measures where metrics.k8s.io is served, and estimates where it is not', async () => {
    expect((await audit()).json().nodes[0].victimsNow).toMatchObject([
      { name: 'batch', estimated: true },
      { name: 'older', estimated: true },
    ]);
    const items = [usage('plain', 'older', '5242880Ki'), usage('tenant-a', 'batch', '1Gi')];
    world.tap.intercept(/metrics\.k8s\.io/, (_, response) => response.end(JSON.stringify({ metadata: {}, items })));
    expect((await audit()).json().nodes[0].victimsNow).toMatchObject([
      { name: 'older', memoryBytes: 5 * 2 ** 30, estimated: false },
      { name: 'batch', estimated: false },
    ]);
  });

  it('names the cluster, and places its findings for SARIF', async () => {
    expect((await audit()).json().cluster).toEqual({ name: 'local', server: world.tap.url });
    const { results } = (await world.headroom(['audit', '-o', 'sarif'])).json().runs[0];
    expect(results).not.toEqual([]);
    for (const { locations } of results)
      expect(locations[0].physicalLocation.artifactLocation.uri).toMatch(/^cluster\//);
  });

  it('asks the kubelets only with --kubelet-stats, for audit, kills and rollout, and names one that fails', async () => {
    const memory = (gibibytes) => ({ usageBytes: gibibytes * 2 ** 30, workingSetBytes: 2 ** 20 });
    const entry = (namespace, name, gibibytes) => ({ podRef: { namespace, name }, memory: memory(gibibytes) });
    const summary = { node: { nodeName: 'n' }, pods: [entry('plain', 'older', 5), entry('tenant-a', 'batch', 3)] };
    world.tap.intercept(/nodes\/n\/proxy\/stats\/summary/, (_, response) => response.end(JSON.stringify(summary)));
    expect((await audit('--kubelet-stats')).json().nodes[0].victimsNow).toMatchObject([
      { name: 'older', memoryBytes: 5 * 2 ** 30, estimated: false },
      { name: 'batch' },
    ]);

    world.tap.reset();
    world.tap.fail(/proxy\/stats/, 403);
    const kills = await world.headroom(['kills', '--kubelet-stats', '-o', 'json']);
    expect([kills.code, kills.json().gaps, world.tap.writes()]).toMatchObject([
      0,
      [{ kind: 'KubeletStats', message: expect.stringContaining('cannot get nodes/proxy n') }],
      [],
    ]);
    for (const flags of [['--kubelet-stats'], []]) {
      world.tap.requests.length = 0;
      await world.headroom(['rollout', '--dry-run', ...flags]);
      expect(world.tap.requests.filter(({ url }) => url.includes('/proxy/'))).toHaveLength(flags.length);
    }
  });

  it('has status name the nodes that kill any cgroup, and kills fail without Events', async () => {
    await world.create(node('old', 'Talos (v1.13.3)'));
    expect((await world.headroom(['status'])).stdout).toMatch(/kills any cgroup.*\n {2}Talos \(v1\.13\.3\): old\n/);
    const { nodesAtRisk } = (await world.headroom(['status', '-o', 'json'])).json();
    await world.remove(node('old'));
    expect(nodesAtRisk).toEqual([{ name: 'old', osImage: 'Talos (v1.13.3)' }]);

    world.tap.fail(/^GET \/api\/v1\/(nodes|events)\?/, 403);
    expect((await world.headroom(['status'])).stdout).toContain('Talos versions are not checked');
    expect(await world.headroom(['kills'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('in what could be read'),
    });
  });

  it('says what an account may not read, and promises no default on partial evidence', async () => {
    const rbac = (kind, fields) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind,
      metadata: { name: 'auditor' },
      ...fields,
    });
    await world.apply(
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: 'default', name: 'auditor' } },
      rbac('ClusterRole', {
        rules: [
          {
            apiGroups: [''],
            resources: ['namespaces', 'pods', 'events', 'limitranges', 'resourcequotas', 'replicationcontrollers'],
            verbs: ['list'],
          },
          {
            apiGroups: ['apps', 'cozystack.io', 'metrics.k8s.io', 'autoscaling.k8s.io'],
            resources: ['*'],
            verbs: ['list'],
          },
          { apiGroups: ['batch'], resources: ['jobs'], verbs: ['list'] },
        ],
      }),
      rbac('ClusterRoleBinding', {
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'auditor' },
        subjects: [{ kind: 'ServiceAccount', namespace: 'default', name: 'auditor' }],
      }),
    );
    const { status } = await world.admin.must('POST', '/api/v1/namespaces/default/serviceaccounts/auditor/token', {
      spec: {},
    });
    const asAuditor = ['audit', '--kubeconfig', world.plane.writeKubeconfig({ token: status.token })];
    const gapsOf = async () => (await world.headroom([...asAuditor, '-o', 'json'])).json().gaps;
    await expect.poll(gapsOf).toMatchObject([
      { kind: 'CronJob', message: expect.stringContaining('grant "list" on cronjobs.batch'), mayHideBlockers: true },
      { kind: 'Node', mayHideBlockers: false },
    ]);
    expect(statusesIn((await world.headroom([...asAuditor, '-o', 'json'])).json())).toMatchObject({
      plain: 'pending',
      blocked: 'held',
    });
    expect((await world.headroom(asAuditor)).stdout).toContain('could not read CronJob, Node');
    for (const args of [['--wide'], ['-o', 'markdown'], ['-o', 'sarif'], ['-o', 'html']])
      expect((await world.headroom([...asAuditor, ...args])).stdout).toContain('cannot list cronjobs.batch');
  });

  it.each([
    ['nodes', 0, 'protected'],
    ['pods', 1, 'pending'],
    ['limitranges', 1, 'pending'],
    ['namespaces', 1, 'pending'],
  ])('goes on without %s, and exits %i', async (resource, code, status) => {
    world.tap.fail(new RegExp(`^GET /api/v1/${resource}\\?`), 403);
    const result = await audit('--namespaces', 'plain', '--namespace-selector', 'none');
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(`cannot list ${resource}`) });
    expect(statusesIn(result.json())).toEqual({ plain: status });
  });

  it('names a Package that it cannot understand, which may hide a target', async () => {
    const items = [{ metadata: { name: 'odd' }, spec: { variant: 5 } }];
    world.tap.intercept(/\/packages\?/, (_, response) => response.end(JSON.stringify({ metadata: {}, items })));
    expect((await audit()).json().gaps).toMatchObject([
      { message: expect.stringContaining('Package odd'), mayHideBlockers: true },
    ]);
  });

  it('foretells each reconcile, and writes nothing', async () => {
    const foretell = async (...args) => {
      world.tap.reset();
      const foretold = statusesIn((await audit(...args)).json());
      expect(world.tap.writes()).toEqual([]);
      expect((await world.headroom(['reconcile', ...args])).code).toBe(0);
      const { items } = await world.get('/api/v1/namespaces?labelSelector=headroom.dev/status');
      expect(
        Object.fromEntries(items.map(({ metadata }) => [metadata.name, metadata.labels['headroom.dev/status']])),
      ).toEqual(foretold);
      return foretold;
    };
    expect(await foretell()).toEqual({
      plain: 'protected',
      large: 'protected',
      blocked: 'held',
      lowered: 'held',
      ranged: 'foreign',
      budgeted: 'foreign',
      garbled: 'invalid',
    });
    await world.remove(limitRange('ranged', 'theirs'));
    await world.annotate('lowered', { 'headroom.dev/ack': (await world.stored('lowered')).token });
    expect(await foretell()).toMatchObject({ ranged: 'protected', lowered: 'protected' });
    expect(await foretell('--limit', '4Gi', '--exclude', 'tenant-*,ranged')).toMatchObject({
      plain: 'held',
      large: 'held',
    });
  });

  it('sees through the limit that the API server gives a mirror pod', async () => {
    const name = await world.newNamespace();
    await world.settle(name);
    const probe = async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources.limits?.memory;
    await expect.poll(probe).toBe('32Gi');
    await world.create(podOn('m', name, 'static', requesting('512Mi'), mirror()));
    await world.create(podOn('m', name, 'newer'));
    const { workloads, nodes } = (await audit()).json();
    expect(workloads.filter((each) => each.namespace === name)).toMatchObject([
      { name: 'newer', verdict: 'protected', limitFreeContainers: 1 },
      { name: 'static', verdict: 'static' },
    ]);
    expect(nodes[0]).toMatchObject({ name: 'm', victimsNow: [{ name: 'static' }], victimsAfter: [{ name: 'static' }] });
  });
});
