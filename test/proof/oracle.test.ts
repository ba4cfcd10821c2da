import fc from 'fast-check';
import pMap from 'p-map';
import { expect, it } from 'vitest';
import { podBlockers } from '../../shared/core/protect/blockers.js';
import { podSpecSchema } from '../../shared/core/kube/pod.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { BARE } from '../support/objects.js';
import { podsAround } from '../support/pods.js';
import { SEED } from '../support/seed.js';
import { describeOnServer } from '../support/world.js';

const CASES = Number(process.env.ORACLE_CASES ?? 500);
const CASES_PER_DEFAULT = 50;

const generatedDefaults = fc
  .record({
    limit: fc.constantFrom(128n << 20n, 4_000_000_000n, (4n << 30n) + 2n, 32n << 30n, 1n << 40n),
    share: fc.constantFrom(0n, 1n, 4n, 1024n),
  })
  .map(({ limit, share }) => ({ limit, request: share === 0n ? 0n : limit / share }));

describeOnServer(`the API server as the oracle (seed ${SEED})`, {}, (world) => {
  it(
    `refuses a pod over the default exactly where the core sees a blocker, in ${CASES} cases`,
    { timeout: 120_000 + CASES * 50 },
    async () => {
      const plain = await world.newNamespace({ labels: {} });
      // Before 1.34 the server drops pod-level resources, so no stored pod or template has any.
      const { body } = await world.tryPod(plain, { ...BARE, resources: { limits: { memory: '1Gi' } } });
      const hasPodLevel = body.spec.resources !== undefined;
      expect(hasPodLevel).toBe(!process.env.OLDEST);
      const tally = {
        refusedAnyway: 0,
        admitted: 0,
        RequestAboveDefault: 0,
        ...(hasPodLevel && { PodLimitBelowDefault: 0, PodRequestBelowDefault: 0 }),
      };
      const shipped = { limit: 32n << 30n, request: 32n << 20n };
      const allDefaults = [
        shipped,
        ...fc.sample(generatedDefaults, {
          seed: SEED,
          numRuns: Math.ceil(CASES / CASES_PER_DEFAULT) - 1,
          unbiased: true,
        }),
      ];

      for (const [index, bytes] of allDefaults.entries()) {
        const values = { limit: String(bytes.limit), request: String(bytes.request) };
        const name = await world.newNamespace();
        await world.settle(name, values);
        await expect
          .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources.limits, {
            timeout: 60_000,
          })
          .toBeDefined();

        const judge = async (generated) => {
          const spec = hasPodLevel ? generated : { ...generated, resources: undefined };
          const [without, withDefault] = await Promise.all([world.tryPod(plain, spec), world.tryPod(name, spec)]);
          const story = JSON.stringify({ values, spec, without: without.body.message, with: withDefault.body.message });
          expect([201, 422], story).toEqual(expect.arrayContaining([without.status, withDefault.status]));
          const blockers = podBlockers(podSpecSchema.parse(spec), parseSettings(values));
          expect(blockers.length > 0, story).toBe(without.status === 201 && withDefault.status !== 201);
          tally[blockers[0]?.reason ?? (without.status === 201 ? 'admitted' : 'refusedAnyway')]++;
        };
        await pMap(
          fc.sample(podsAround(bytes), { seed: SEED + index, numRuns: CASES_PER_DEFAULT, unbiased: true }),
          judge,
          { concurrency: 4 },
        );
      }
      console.log(tally);
      // Agreement is worth something only if every verdict came up.
      for (const amount of Object.values(tally)) expect(amount).toBeGreaterThan(CASES / 100);
    },
  );
});
