import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { listAll } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { inCheckout } from '../../tools/manifests.js';
import { scratchFolder } from '../support/cli.js';
import { cozyPackage, limitRange } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

describeOnServer('the API client', {}, (world) => {
  const system = { name: 'kube-system' };
  function connect(files, options, context) {
    const cluster = new ApiCluster({ files, context }, options);
    onTestFinished(() => cluster.close());
    return cluster;
  }
  function watch(kind, query) {
    const seen = [];
    const stop = new AbortController();
    const handlers = {
      query,
      onSync: (objects) => seen.push(`SYNC ${objects.length}`),
      onChange: ({ type, object }) => void seen.push(`${type} ${object.metadata.name}`),
      onError: () => undefined,
    };
    const following = listAndWatch(world.cluster, kind, handlers, stop.signal);
    onTestFinished(() => (stop.abort(), following));
    return seen;
  }

  it('keeps its connection alive', async () => {
    const cluster = connect([world.tap.kubeconfig]);
    const before = world.tap.connections;
    for (let i = 0; i < 20; i++) await cluster.get('Namespace', system);
    expect(world.tap.connections - before).toBe(1);
  });

  it('gives up on a silent server', async () => {
    const hang = world.tap.intercept(/kube-system/, () => new Promise(() => undefined));
    await expect(connect([world.tap.kubeconfig], { deadlineMs: 1000 }).get('Namespace', system)).rejects.toThrow(
      /cannot get namespaces kube-system.*timed out/,
    );
    expect(hang.hits).toBe(1);
  });

  it('waits out a plain-text 429, but not for ever', async () => {
    const throttle = (times) =>
      world.tap.intercept(
        /kube-system/,
        (_, response) => response.writeHead(429, { 'retry-after': '0' }).end('Too many requests'),
        times,
      );
    const twice = throttle(2);
    expect((await world.cluster.get('Namespace', system)).metadata.name).toBe('kube-system');
    expect(twice.hits).toBe(2);
    const always = throttle();
    await expect(world.cluster.get('Namespace', system)).rejects.toThrow('429 Too Many Requests: Too many requests');
    expect(always.hits).toBe(5);
  });

  it('repeats a request that met a closed idle connection', async () => {
    await world.cluster.get('Namespace', system);
    const cut = world.tap.intercept(/kube-system/, (_, response) => response.destroy(), 1);
    expect((await world.cluster.get('Namespace', system)).metadata.name).toBe('kube-system');
    expect(cut.hits).toBe(1);
  });

  it('does not take a 404 for a built-in kind, or a page that is no list, as an empty list', async () => {
    world.tap.fail(/\/pods/, 404);
    world.tap.intercept(/\/jobs/, (_, response) => response.end('<html>Sign in</html>'));
    await expect(listAll(world.cluster, 'Pod')).rejects.toThrow('cannot list pods: 404');
    await expect(listAll(world.cluster, 'Job')).rejects.toThrow('not what a Kubernetes API server sends');
  });

  it('resumes a watch after a cut connection without losing a change', async () => {
    const home = await world.newNamespace();
    const seen = watch('LimitRange', { namespace: home });
    await expect.poll(() => world.tap.requests.some(({ url }) => url.includes('watch=true'))).toBe(true);
    await world.apply(limitRange(home, 'before', []));
    await expect.poll(() => seen).toHaveLength(2);
    world.tap.cutConnections();
    await world.apply(limitRange(home, 'during', []));
    await expect.poll(() => seen).toEqual(['SYNC 0', 'ADDED before', 'ADDED during']);
    expect(world.tap.requests.filter(({ url }) => url.includes('watch=true')).length).toBeGreaterThan(1);
  });

  it('lists again when the watched version has expired', async () => {
    const home = await world.newNamespace();
    const expire = async (_, response) => {
      await world.apply(limitRange(home, 'missed', []));
      response.end(`${JSON.stringify({ type: 'ERROR', object: { kind: 'Status', code: 410, message: 'too old' } })}\n`);
    };
    const expired = world.tap.intercept(/watch=true/, expire, 1);
    const seen = watch('LimitRange', { namespace: home });
    await expect.poll(() => seen).toEqual(['SYNC 0', 'SYNC 1']);
    expect(expired.hits).toBe(1);
  });

  it('notices an API that is installed later', async () => {
    const seen = watch('Package');
    await expect.poll(() => seen).toEqual(['SYNC 0']);
    await world.installCrds(inCheckout('examples/crds/cozystack.yaml'));
    await expect.poll(() => seen).toEqual(['SYNC 0', 'SYNC 0']);
    await world.apply(cozyPackage('late'));
    await expect.poll(() => seen.at(-1)).toBe('ADDED late');
  });

  it('merges kubeconfigs as kubectl does: the first file wins, and --context picks', async () => {
    const second = world.plane.writeKubeconfig({ token: 'wrong' });
    expect(await connect([world.tap.kubeconfig, second]).connect()).toBe(world.tap.url);
    await expect(connect([second], {}, 'other').connect()).rejects.toThrow(
      'has no context "other"; pass --context (it has: local)',
    );
  });

  it('runs an exec plugin once, not for every request', async () => {
    const script = join(scratchFolder(), 'plugin.cjs');
    const credential = {
      apiVersion: 'client.authentication.k8s.io/v1',
      kind: 'ExecCredential',
      status: { token: world.plane.access.token },
    };
    writeFileSync(
      script,
      `require('fs').writeFileSync(__filename, 'process.exit(1)'); console.log('${JSON.stringify(credential)}')`,
    );
    const cluster = connect([world.plane.writeKubeconfig({ exec: { command: process.execPath, args: [script] } })]);
    for (let i = 0; i < 3; i++) expect((await cluster.get('Namespace', system)).metadata.name).toBe('kube-system');
  });
});
