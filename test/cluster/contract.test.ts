import { describe, expect, it, onTestFinished } from 'vitest';
import { isStaleWrite } from '../../shared/cluster/api-error.js';
import { listAll, refOf } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import { limitRange, memoryDefaults, namespace, warning } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

function contract(getCluster) {
  let count = 0;
  async function scene(metadata) {
    const cluster = getCluster();
    const home = `contract-${++count}`;
    await cluster.create('Namespace', namespace(home));
    const range = await cluster.create('LimitRange', limitRange(home, 'range', memoryDefaults('32Gi'), metadata));
    return { cluster, home, range, ref: refOf(range) };
  }
  const annotate = (value, resourceVersion) => ({ metadata: { resourceVersion, annotations: { note: value } } });
  const codeOf = (call) =>
    call.then(
      () => 'succeeded',
      ({ code }) => code,
    );

  it("keeps a LimitRange's default, and gives it a uid and a creation time", async () => {
    const { cluster, ref } = await scene();
    expect(await cluster.get('LimitRange', ref)).toMatchObject({
      kind: 'LimitRange',
      metadata: { uid: expect.any(String), creationTimestamp: expect.stringMatching(/:\d\dZ$/) },
      spec: { limits: [{ default: { memory: '32Gi' } }] },
    });
  });

  it.each(['absent', '', '..', 'a/b'])('gets nothing for the name %j', async (name) => {
    const { cluster, home } = await scene();
    expect(await cluster.get('LimitRange', { namespace: home, name }).catch(() => undefined)).toBeUndefined();
  });

  it('refuses a taken name, a missing namespace and a terminating one, each as a stale write', async () => {
    const { cluster, home } = await scene();
    const attempt = (where, name) =>
      cluster.create('LimitRange', limitRange(where, name, [])).catch((error) => [error.code, isStaleWrite(error)]);
    expect(await attempt(home, 'range')).toEqual([409, true]);
    expect(await attempt('nowhere', 'range')).toEqual([404, true]);
    await cluster.delete('Namespace', { name: home }, {});
    expect((await cluster.get('Namespace', { name: home })).metadata.deletionTimestamp).toBeDefined();
    await expect.poll(() => attempt(home, `late-${Math.random()}`)).toEqual([403, true]);
  });

  it('lists by namespace, label and field, with kinds filled in', async () => {
    const { cluster, home } = await scene({ labels: { owner: 'contract' } });
    await cluster.create('LimitRange', limitRange(home, 'other', []));
    await cluster.create('Event', warning(home, 'bad', 'text'));
    await cluster.create('Event', warning(home, 'fine', 'text', { type: 'Normal' }));
    const names = async (kind, query) =>
      (await listAll(cluster, kind, query)).map((item) => `${item.kind}/${item.metadata.name}`);
    expect(await names('LimitRange', { namespace: home, firstPageSize: 1 })).toEqual([
      'LimitRange/other',
      'LimitRange/range',
    ]);
    expect(await names('LimitRange', { labelSelector: 'owner in (contract)' })).toEqual(['LimitRange/range']);
    expect(await names('Event', { namespace: home, fields: { type: 'Warning' } })).toEqual(['Event/bad']);
    expect(await names('Package')).toEqual([]);
  });

  it('patches only the version that was read; a no-op keeps the version', async () => {
    const { cluster, range, ref } = await scene();
    const stale = range.metadata.resourceVersion;
    const patched = await cluster.patch('LimitRange', ref, annotate('one', stale));
    expect(patched.metadata.annotations).toEqual({ note: 'one' });
    expect(await codeOf(cluster.patch('LimitRange', ref, annotate('one', stale)))).toBe(409);
    const fresh = patched.metadata.resourceVersion;
    expect((await cluster.patch('LimitRange', ref, annotate('one', fresh))).metadata.resourceVersion).toBe(fresh);
    const cleared = await cluster.patch('LimitRange', ref, annotate(null, fresh));
    expect(cleared.metadata.annotations?.note).toBeUndefined();
    expect(
      (await cluster.patch('LimitRange', ref, { metadata: {}, spec: { limits: memoryDefaults('1Gi') } })).spec.limits,
    ).toEqual(memoryDefaults('1Gi'));
  });

  it('deletes only under both preconditions', async () => {
    const { cluster, range, ref } = await scene();
    const { uid, resourceVersion } = range.metadata;
    expect(await codeOf(cluster.delete('LimitRange', ref, { uid: 'another', resourceVersion }))).toBe(409);
    expect(await codeOf(cluster.delete('LimitRange', ref, { uid, resourceVersion: '1' }))).toBe(409);
    expect(await codeOf(cluster.delete('LimitRange', ref, { uid, resourceVersion }))).toBe('succeeded');
    expect(await codeOf(cluster.delete('LimitRange', ref, { uid, resourceVersion }))).toBe(404);
  });

  it('keeps an object until its finalizers are gone', async () => {
    const { cluster, ref } = await scene({ finalizers: ['example.com/keep'] });
    await cluster.delete('LimitRange', ref, {});
    expect((await cluster.get('LimitRange', ref)).metadata.deletionTimestamp).toBeDefined();
    await cluster.patch('LimitRange', ref, { metadata: { finalizers: null } });
    expect(await cluster.get('LimitRange', ref)).toBeUndefined();
  });

  it('lists, then watches', async () => {
    const { cluster, home, ref } = await scene();
    const seen = [];
    const stop = new AbortController();
    const following = listAndWatch(
      cluster,
      'LimitRange',
      {
        query: { namespace: home },
        onSync: (objects) => seen.push(`SYNC ${objects.map(({ metadata }) => metadata.name)}`),
        onChange: ({ type, object }) => void seen.push(`${type} ${object.metadata.name}`),
        onError: (error) => seen.push(error),
      },
      stop.signal,
    );
    onTestFinished(() => (stop.abort(), following));
    await expect.poll(() => seen).toHaveLength(1);
    await cluster.create('LimitRange', limitRange(home, 'second', []));
    await cluster.patch('LimitRange', ref, annotate('one'));
    await cluster.delete('LimitRange', ref, {});
    await expect.poll(() => seen).toEqual(['SYNC range', 'ADDED second', 'MODIFIED range', 'DELETED range']);
  });
}

describe('the cluster in memory', () => {
  const cluster = new MemoryCluster();
  contract(() => cluster);
});

describeOnServer('the cluster on the Kubernetes API', {}, (world) => contract(() => world.cluster));
