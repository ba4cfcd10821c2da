import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { inCheckout } from '../../tools/manifests.js';
import { helmPath, isHook, ofKind, render, runPod } from '../support/chart.js';
import { memoryDefaults, namespace, OVERSIZED, requesting, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const STEPS = [...readFileSync(inCheckout('docs/install.md'), 'utf8').matchAll(/```yaml\n(.*?)```/gs)].map(
  ([, text]) => text,
);
const NAMES = ['kube-system', 'rook-ceph', 'monitoring'];

describeOnServer('the steps of docs/install.md', { skip: !helmPath }, (world) => {
  async function commit(text) {
    const objects = (await render({ ...parse(text), mode: 'deployment' })).filter((object) => !isHook(object));
    await world.apply(...objects);
    return objects;
  }
  const summary = async () =>
    (await Promise.all(NAMES.map((name) => world.stored(name)))).map((each) => `${each.status} ${each.default ?? '-'}`);
  const becomes = (...wanted) => expect.poll(summary).toEqual(wanted);
  const status = async () => (await world.headroom(['status'])).stdout;

  it('lead from observing to a lower limit, by values alone', { timeout: 180_000 }, async () => {
    expect(STEPS).toHaveLength(5);
    await world.apply(...['headroom', 'rook-ceph', 'monitoring'].map((name) => namespace(name)));
    await world.apply(workload('Deployment', 'rook-ceph', 'osd', OVERSIZED));
    const cache = await world.create(workload('Deployment', 'monitoring', 'cache', requesting('20Gi')));

    const deployments = ofKind(await commit(STEPS[0]), 'Deployment');
    const running = await runPod(
      world,
      deployments.find(({ metadata }) => metadata.name === 'headroom-functions'),
    );
    await becomes('observed -', 'observed -', 'observed -');
    expect((await world.get('/api/v1/limitranges')).items).toEqual([]);
    expect(await world.stored('rook-ceph')).toMatchObject({ state: undefined, limit: undefined });
    expect(await status()).toMatch(
      /monitoring +observed +- +would be protected.*rook-ceph +observed +- +would be held.*requests 40Gi/s,
    );

    await commit(STEPS[1]);
    await becomes('observed -', 'observed -', 'protected 32Gi');

    await commit(STEPS[2]);
    await becomes('protected 32Gi', 'protected 128Gi', 'protected 32Gi');
    expect((await world.stored('rook-ceph')).limitRange.spec.limits).toEqual(memoryDefaults('128Gi', '64Mi'));
    expect(await status()).toMatch(/rook-ceph +protected +128Gi +--namespace-limits rook-ceph=128Gi\/64Mi/);

    const seen = [];
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    const { resourceVersion } = (await world.get('/api/v1/limitranges')).metadata;
    void (async () => {
      for await (const { type, object } of world.cluster.watch('LimitRange', {}, resourceVersion, stop.signal))
        if (type !== 'BOOKMARK') seen.push(`${type} ${object.metadata.namespace}`);
    })().catch(() => undefined);
    await commit(STEPS[3]);
    await becomes('protected 16Gi', 'protected 128Gi', 'held -');
    await expect
      .poll(() => seen.toSorted())
      .toEqual(['DELETED monitoring', 'MODIFIED headroom', 'MODIFIED kube-system']);

    // The lowering stays in the values, and does not end a hold that a blocker made.
    await world.remove(cache);
    await expect.poll(() => world.stored('monitoring')).toMatchObject({ status: 'held', scan: { blockers: [] } });
    const [, token] = /settings\.acknowledge:\n +- "(.*)"/.exec(await status());
    await commit(STEPS[4].replace('TOKEN', token));
    await becomes('protected 16Gi', 'protected 128Gi', 'protected 16Gi');
    await expect.poll(async () => (await world.events('monitoring')).at(-1).reason).toBe('Acknowledged');

    await running.stop();
    expect(running.output).not.toMatch(/"level":"error"/);
    world.tap.reset();
    for (let pass = 0; pass < 2; pass++) expect((await world.headroom(['reconcile'])).code).toBe(0);
    expect(world.tap.writes()).toEqual([]);
  });
});
