import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { flagOf } from '../../cli/reserve/flags.js';
import { calculateReservation, summarizeReservation } from '../../shared/core/reserve/index.js';
import { headroom } from '../support/cli.js';
import { hasReference, referencePath, vectors } from '../support/reference.js';

const cases = vectors('kubelet');
const plain = cases.filter(({ note }) => note === undefined);

/** The reason and the field that each of Cozystack's causes comes to. */
const CAUSES = [
  [/^instance type does not exist$/, 'UnknownInstanceType'],
  [/is (a )?malformed|is not a quantity$/, 'Malformed'],
  [/is zero$/, 'Zero'],
  [/out of range$/, expect.stringMatching(/^(Zero|OutOfRange)$/)],
  [/^hard threshold is not below/, 'HardNotBelowSoft'],
  [/^one threshold is a percentage/, 'MixedThresholds'],
  [/left to allocate$/, 'NothingLeft'],
  [/on a node of unknown/, 'SizeUnknown'],
];

const refused = (reason, field) => ({ problems: [{ reason, field }] });
const CORRECTIONS = {
  'smallest whole-Mi node that fits': refused('NothingLeft', 'memory'),
  '2Ti, 256 cores': { autoscaler: { memory: '1948303Mi', cpu: '255000m' } },
  'cpu finer than a millicore': { autoscaler: { memory: '6800Mi', cpu: '1801m' } },
  'under 1Mi left': refused('NothingLeft', 'memory'),
  'soft threshold of 100%': refused('OutOfRange', 'kubelet.evictionSoftMemory'),
  'soft threshold above node memory': refused('OutOfRange', 'kubelet.evictionSoftMemory'),
  'absolute hard threshold of zero': refused('Zero', 'kubelet.evictionHardMemory'),
  'exponent together with a suffix': refused('Malformed', 'kubelet.systemReservedMemory'),
  'cpu reservation finer than a millicore': refused('Malformed', 'kubelet.systemReservedCpu'),
  'node cpu in fractional millicores': {
    ...cases.find(({ name }) => name === '8Gi, 4 cores')?.output,
    systemReserved: { memory: '409Mi', cpu: '125m' },
    kubeReserved: { memory: '409Mi', cpu: '125m' },
    autoscaler: { memory: '6800Mi', cpu: '2251m' },
  },
};

describe.skipIf(!hasReference)("Cozystack's rendered results", () => {
  it.each(plain.filter(({ output }) => !output.rejected))('match for $name', ({ input, output }) => {
    const { reservation } = calculateReservation(input);
    expect(JSON.stringify(summarizeReservation(reservation))).toBe(JSON.stringify(output));
  });

  it.each(plain.filter(({ output }) => output.rejected))('refuse $name for the same cause', ({ input, output }) => {
    const [, reason] = CAUSES.find(([pattern]) => pattern.test(output.cause));
    const [, field = ''] = /^(?:no )?(\w+Memory|\w+Cpu|memory|cpu) (?:is|percentage|left)/.exec(output.cause) ?? [];
    expect(calculateReservation(input).problems).toContainEqual(
      expect.objectContaining({ reason, field: expect.stringMatching(`${field}$`) }),
    );
  });

  it.each(cases.filter(({ note }) => note !== undefined))('are corrected for $name', ({ name, input, output }) => {
    const { reservation, problems } = calculateReservation(input);
    const actual = reservation
      ? summarizeReservation(reservation)
      : { problems: problems.map(({ reason, field }) => ({ reason, field })) };
    const correction = CORRECTIONS[name];
    expect(actual).toEqual(correction.problems || output.rejected ? correction : { ...output, ...correction });
  });

  it('come out of the command line, without a kubeconfig', async () => {
    const { input, output } = cases.find(({ name }) => name === 'all six overrides');
    const { kubelet, ...size } = input;
    const flags = Object.entries({ ...size, ...kubelet }).flatMap(([name, value]) => [flagOf(name), value]);
    const { code, stdout, stderr } = await headroom(['reserve', ...flags, '-o', 'json']);
    expect({ code, stdout, stderr }).toEqual({
      code: 0,
      stdout: `${JSON.stringify(output, undefined, 2)}\n`,
      stderr: '',
    });
  });

  it("exist for each of Cozystack's instance types that has room for them", () => {
    const types = new Map(
      Object.entries(JSON.parse(readFileSync(referencePath('clusters/instancetypes.json'), 'utf8'))),
    );
    const refusedNames = [...types.keys()].filter((instanceType) => !calculateReservation({ instanceType }, types).ok);
    expect(refusedNames).toEqual([...types.keys()].filter((name) => types.get(name).memory === '512Mi'));
  });
});
