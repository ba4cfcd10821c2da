import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, it } from 'vitest';
import { readManifests } from '../../tools/manifests.js';
import { startWatch } from '../support/cli.js';
import { hasReference } from '../support/reference.js';
import { loadSnapshot, SNAPSHOT_CRDS, SNAPSHOT_FILES, snapshotFacts } from '../support/snapshot.js';
import { describeOnServer } from '../support/world.js';

const options = { crds: SNAPSHOT_CRDS, skip: !hasReference };

const HELD = ['cozy-clickhouse-operator', 'cozy-gpu-operator'];

async function standing(world) {
  const namespaces = (await world.get('/api/v1/namespaces?labelSelector=headroom.dev/status')).items;
  const limitRanges = (await world.get('/api/v1/limitranges?labelSelector=app.kubernetes.io/managed-by=headroom'))
    .items;
  return {
    statuses: Object.fromEntries(
      namespaces.map(({ metadata }) => [metadata.name, metadata.labels['headroom.dev/status']]),
    ),
    defaults: Object.fromEntries(limitRanges.map(({ metadata, spec }) => [metadata.namespace, spec.limits])),
  };
}

function settled() {
  const protectedOnes = snapshotFacts().systemNamespaces.filter((name) => !HELD.includes(name));
  expect(protectedOnes).toHaveLength(50);
  const limits = [{ type: 'Container', default: { memory: '32Gi' }, defaultRequest: { memory: '32Mi' } }];
  return {
    statuses: {
      ...Object.fromEntries(protectedOnes.map((name) => [name, 'protected'])),
      ...Object.fromEntries(HELD.map((name) => [name, 'held'])),
    },
    defaults: Object.fromEntries(protectedOnes.map((name) => [name, limits])),
  };
}

describeOnServer('reconcile on the Cozystack snapshot', options, (world) => {
  let tenantBefore;
  const tenant = async () => [
    await world.stored('tenant-root'),
    (await world.get('/api/v1/namespaces/tenant-root/limitranges')).items,
  ];
  beforeAll(async () => {
    await loadSnapshot(world);
    tenantBefore = await tenant();
  });

  const reconcile = async (...flags) => expect((await world.headroom(['reconcile', ...flags])).code).toBe(0);
  const purge = async () => expect((await world.headroom(['cleanup', '--all', '--purge', '--yes'])).code).toBe(0);

  it('predicts the result in a dry run that writes nothing', async () => {
    await purge();
    world.tap.reset();
    const { namespaces } = (await world.headroom(['reconcile', '--dry-run', '-o', 'json'])).json();
    expect(Object.fromEntries(namespaces.map(({ name, status }) => [name, status]))).toEqual(settled().statuses);
    expect(world.tap.writes()).toEqual([]);
  });

  it('protects 50 namespaces, holds two and leaves tenant-root alone', async () => {
    await purge();
    world.tap.reset();
    const result = await world.headroom(['reconcile']);
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('50 protected, 2 held') });
    expect(await standing(world)).toEqual(settled());
    expect((await world.stored('cozy-gpu-operator')).scan.blockers).toMatchObject([
      { kind: 'Job', name: 'gpu-operator-node-feature-discovery-prune', reason: 'PodLimitBelowDefault' },
    ]);
    expect((await world.stored(HELD[0])).scan.blockers).toMatchObject([{ reason: 'ReadsDefault' }]);
    expect(await tenant()).toEqual(tenantBefore);
    expect(world.tap.requests.filter(({ url }) => url.includes('tenant-root'))).toEqual([]);
  });

  it('gets no pod of the 113 workloads refused', async () => {
    await reconcile();
    const workloads = (await readManifests(SNAPSHOT_FILES[2])).filter(({ spec }) => spec.template);
    expect(workloads).toHaveLength(113);
    for (const { metadata, spec } of workloads) {
      // Neither the priority classes nor the security contexts are in the snapshot, and both are checked before memory.
      await world.label(metadata.namespace, { 'pod-security.kubernetes.io/enforce': null });
      const { status, body } = await world.tryPod(metadata.namespace, {
        ...spec.template.spec,
        priorityClassName: undefined,
      });
      expect(status, `${metadata.name}: ${body.message}`).toBe(201);
    }
  });

  it('writes nothing in a second pass', async () => {
    await reconcile();
    world.tap.reset();
    expect(await world.headroom(['reconcile'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('0 namespaces changed'),
    });
    expect(world.tap.writes()).toEqual([]);
  });

  it('removes every default at --limit 0', async () => {
    await reconcile();
    await reconcile('--limit', '0');
    expect(await standing(world)).toEqual({ statuses: {}, defaults: {} });
    expect(await tenant()).toEqual(tenantBefore);
  });
});

describeOnServer('watch on the Cozystack snapshot', options, (world) => {
  it('reaches the same result as the objects are created, and falls silent', async () => {
    const watch = await startWatch([], world.env);
    await loadSnapshot(world);
    await expect.poll(() => standing(world), { timeout: 90_000, interval: 500 }).toEqual(settled());

    const busy = () => world.tap.requests.filter(({ url }) => !url.includes('watch=true')).length;
    for (let before = -1; before !== busy(); await sleep(2000)) before = busy();
    world.tap.reset();
    await sleep(3000);
    expect(busy()).toBe(0);
    expect(await standing(world)).toEqual(settled());
    expect(watch.output).not.toContain('"level":"error"');
    expect(await watch.stop('SIGTERM')).toBe(0);
  });
});
