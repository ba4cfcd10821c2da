import { expect, it } from 'vitest';
import { dataPath, readJson } from '../support/data.js';
import { limitRange, quota, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const THE_DEFAULT = JSON.stringify({
  limits: [{ type: 'Container', default: { memory: '32Gi' }, defaultRequest: { memory: '32Mi' } }],
});
const COEXISTING = [
  'quota on pod count',
  'foreign cpu defaults',
  'foreign cpu ratio per pod',
  'foreign claim item that mentions memory',
  'foreign item of a custom type that mentions memory',
];
const isTheDefault = (spec) => JSON.stringify(spec) === THE_DEFAULT;

describeOnServer('the recorded admissions', {}, (world) => {
  it('withholds from every case that the default harms, and from no other without a foreign policy', async () => {
    const tally = { harmed: 0, protected: 0 };
    const cases = readJson(dataPath('vectors/admission.json'));
    for (const each of cases.filter(({ limitRanges }) => limitRanges.some(isTheDefault))) {
      const name = await world.newNamespace();
      const ranges = each.limitRanges
        .filter((spec) => !isTheDefault(spec))
        .map(({ limits }, i) => limitRange(name, `range-${i}`, limits));
      const quotas = (each.resourceQuotas ?? []).map((spec, i) => quota(name, `quota-${i}`, spec));
      await world.apply(...ranges, ...quotas);
      // This one is invalid without a default, so no template can hold it.
      if (each.name !== 'hugepages alone') await world.apply(workload('Deployment', name, 'case', each.pod));
      const stored = await world.settle(name);
      if (!each.admitted && each.admittedWithoutDefault) {
        expect(stored.default, each.name).toBeUndefined();
        tally.harmed++;
      } else if (ranges.length + quotas.length === 0 || COEXISTING.includes(each.name)) {
        expect(stored.default, each.name).toBe('32Gi');
        tally.protected++;
      }
    }
    expect(tally).toEqual({ harmed: 20, protected: 23 + COEXISTING.length });
  });
});
