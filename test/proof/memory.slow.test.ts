import pMap from 'p-map';
import { expect, it } from 'vitest';
import { residentMemory } from '../../tools/bench/measure.js';
import { createRealPod, fillWithRealPods } from '../../tools/control-plane/real-pods.js';
import { inCheckout } from '../../tools/manifests.js';
import { startServer, startWatch } from '../support/cli.js';
import { helmRelease } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

/** The chart's memory limit in MiB, and the heap that Node gives itself under it. */
const LIMIT = 384;
const HEAP = { NODE_OPTIONS: '--max-old-space-size=192' };

describeOnServer("under the chart's memory limit", { crds: [inCheckout('examples/crds')] }, (world) => {
  const env = () => ({ KUBECONFIG: world.plane.kubeconfig, ...HEAP });
  const post = async ({ url }, type, body) => {
    const headers = { 'ce-specversion': '1.0', 'ce-id': '1', 'ce-source': '/', 'ce-type': type };
    return (await fetch(url, { method: 'POST', headers, body })).status;
  };

  it('watch starts on 8 namespaces of 1,000 real pods, and withdraws beside their blockers', async () => {
    const names = [];
    for (let count = 0; count < 8; count++) {
      const name = await world.newNamespace();
      await createRealPod(world.plane, name, 'z-big', '40Gi');
      await world.settle(name, { limit: '64Gi' });
      await fillWithRealPods(world.plane, name, 1000);
      names.push(name);
    }
    const watch = await startWatch([], env());
    for (const name of names) {
      await expect
        .poll(() => world.stored(name), { timeout: 90_000 })
        .toMatchObject({ default: undefined, scan: { blockers: [{ name: 'z-big' }] } });
    }
    expect(residentMemory(watch)).toBeLessThan(LIMIT);
  });

  it('reserve resyncs 1,000 HelmReleases of 150 KB, and takes an event for each while the server hangs', async () => {
    const home = await world.newNamespace({ labels: {} });
    const values = Object.fromEntries(
      Array.from({ length: 1500 }, (_, key) => [`key-${key}`, { text: `${key}`.repeat(22) }]),
    );
    const releases = Array.from({ length: 1000 }, (_, index) => helmRelease(home, `release-${index}`, { values }));
    expect(JSON.stringify(releases[0]).length).toBeGreaterThan(130_000);
    await pMap(releases, (release) => world.create(release), { concurrency: 4 });
    const server = await startServer(['--function', 'reserve'], { ...world.env, ...HEAP });
    expect(await post(server, 'dev.knative.sources.ping')).toBe(204);

    let open;
    const gate = new Promise((resolve) => (open = resolve));
    world.tap.intercept(/configmaps/, () => gate);
    const answers = [];
    for (const release of releases) {
      answers.push(post(server, 'dev.knative.apiserver.resource.update', JSON.stringify(release)));
      if (answers.length % 20 === 0) await post(server, 'com.example.other');
    }
    open();
    expect(new Set(await Promise.all(answers))).toEqual(new Set([204]));
    expect(residentMemory(server)).toBeLessThan(LIMIT);
  }, 400_000);
});
