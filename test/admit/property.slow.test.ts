import fc from 'fast-check';
import { expect, it } from 'vitest';
import { container, limitRange, memoryDefaults } from '../support/objects.js';
import { everydayPods, limitRangeSets, ratioSets } from '../support/pods.js';
import { SEED } from '../support/seed.js';
import { ratioFlags, register, reviewOf, startAdmit, startInjector } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';

const RATIO_SETS = 6;
const NAMESPACES_EACH = 8;
const PODS_EACH = 12;

const sidecars = fc.option(
  fc.constantFrom({}, { request: '64Mi' }, { request: '100Mi', limit: '1Gi' }, { limit: '2Gi' }),
  { freq: 2 },
);
const situations = fc.record({
  ranges: limitRangeSets,
  status: fc.constantFrom('none', 'none', 'held', 'protected'),
  pods: fc.array(fc.record({ spec: everydayPods, sidecar: sidecars, isEarly: fc.boolean() }), {
    minLength: PODS_EACH,
    maxLength: PODS_EACH,
  }),
});
const rounds = fc.record({
  ratios: ratioSets,
  places: fc.array(situations, { minLength: NAMESPACES_EACH, maxLength: NAMESPACES_EACH }),
});

describeOnServer(`the webhook, on generated pods (seed ${SEED})`, {}, (world) => {
  async function prepare({ ranges, status }) {
    const labels = { 'headroom.dev/overrides': 'true', ...(status !== 'none' && { 'headroom.dev/limit': '32Gi' }) };
    const name = await world.newNamespace({ labels });
    const ours = limitRange(name, 'headroom-system-defaults', memoryDefaults('32Gi'), {
      labels: { 'app.kubernetes.io/managed-by': 'headroom' },
    });
    await world.apply(
      ...(status === 'protected' ? [ours] : ranges.map((limits, index) => limitRange(name, `range-${index}`, limits))),
    );
    return name;
  }

  it('admits whatever is admitted without it, and changes nothing in a second call', { timeout: 300_000 }, async () => {
    const inject = { true: await startInjector(world, 'a-first'), false: await startInjector(world, 'z-last') };
    const tally = { admitted: 0, patched: 0, patchedSidecars: 0 };
    for (const [round, { ratios, places }] of fc
      .sample(rounds, { seed: SEED, numRuns: RATIO_SETS, unbiased: true })
      .entries()) {
      const names = await Promise.all(places.map(prepare));
      const server = await startAdmit(world, ratioFlags(ratios));
      const marker = { headroom: `round-${round}` };
      await register(world, `m-headroom-${round}`, await server.port(), { objectSelector: { matchLabels: marker } });
      const probe = await world.newNamespace({ labels: { 'headroom.dev/limit': '1Gi' } });
      await expect
        .poll(
          async () =>
            (await world.tryPod(probe, { containers: [container()] }, { labels: marker })).body.metadata.annotations,
        )
        .toBeDefined();

      for (const [index, { pods, ...place }] of places.entries()) {
        for (const { spec, sidecar, isEarly } of pods) {
          const metadata = sidecar ? inject[isEarly](container('injected', sidecar)) : {};
          const without = await world.tryPod(names[index], spec, metadata);
          if (without.status !== 201) continue;
          const { status, body } = await world.tryPod(names[index], spec, {
            ...metadata,
            labels: { ...metadata.labels, ...marker },
          });
          const story = JSON.stringify({ ratios, place, spec, sidecar, isEarly });
          expect(status, `${body.message} ${story}`).toBe(201);
          expect((await server.client.send('POST', '/admit', reviewOf(body))).body.response, story).toEqual({
            uid: 'one',
            allowed: true,
          });
          const differs = (pick) => JSON.stringify(pick(body.spec)) !== JSON.stringify(pick(without.body.spec));
          tally.admitted++;
          tally.patched += Number(differs((each) => each));
          tally.patchedSidecars += Number(sidecar !== null && differs(({ containers }) => containers.at(-1)));
        }
      }
      expect(server.output).not.toContain('"level":"error"');
      await server.stop();
    }
    console.log(tally);
    expect(tally.patched).toBeGreaterThan(100);
    expect(tally.patchedSidecars).toBeGreaterThan(20);
  });
});
