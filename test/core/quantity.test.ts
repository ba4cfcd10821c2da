import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  formatQuantity,
  Gi,
  MAX_INT64,
  Mi,
  MILLI,
  ONE,
  parseQuantity,
  roundAsStored,
} from '../../shared/core/kube/quantity.js';
import { dataPath, readJson } from '../support/data.js';

it.each([
  ['32Gi', 34_359_738_368n * ONE],
  ['1.5Gi', 1536n * Mi],
  ['0.1Gi', 107_374_182_400n * MILLI],
  ['32G', 32_000_000_000n * ONE],
  ['129e6', 129_000_000n * ONE],
  ['1E', 10n ** 18n * ONE],
  ['1E3', 1000n * ONE],
  ['512m', 512n * MILLI],
  ['9007199254740993', 9_007_199_254_740_993n * ONE],
  ['0.0000000001', 1n],
  ['-1Gi', -Gi],
  ['9Ei', MAX_INT64],
  [`1.${'0'.repeat(2000)}1`, ONE + 1n],
  ['1e-999999999', 1n],
])('reads quantity %# exactly', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});

it.each(['', '32GB', '1 Gi', '1K', '1e', '1e3Ki', '0x10', '1Gi\n'])('refuses %j', (text) => {
  expect(parseQuantity(text)).toBeUndefined();
});

it('keeps an absurd exponent above every real quantity', () => {
  expect(parseQuantity('1e999999999')).toBeGreaterThan(MAX_INT64);
});

it.each([
  ['32768Mi', '32Gi'],
  ['1.5Gi', '1536Mi'],
  ['32000M', '32G'],
  ['1000Mi', '1000Mi'],
  ['500M', '500M'],
  ['0.5', '500m'],
  ['0Gi', '0'],
])('spells %s as %s', (text, spelling) => {
  expect(formatQuantity(parseQuantity(text))).toBe(spelling);
});

it('reads back whatever it spells', () => {
  const values = fc
    .tuple(fc.bigInt(-(2n ** 40n), 2n ** 40n), fc.constantFrom(1n, MILLI, ONE, Mi, Gi))
    .map(([a, b]) => a * b);
  fc.assert(fc.property(values, (value) => void expect(parseQuantity(formatQuantity(value))).toBe(value)));
});

it('rounds away from zero to a whole 1m, as the server stores it', () => {
  expect([1n, -1n, MILLI].map(roundAsStored)).toEqual([MILLI, -MILLI, MILLI]);
});

describe("against the API server's answers", () => {
  // Independent of the code under test: a canonical spelling is a plain number and one suffix.
  function valueOfCanonical(text) {
    const [, whole, fraction = '', suffix] = /^([+-]?\d+)(?:\.(\d*))?(.*)$/.exec(text);
    const binary = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'].indexOf(suffix) + 1;
    const tens =
      { n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }[suffix] ??
      (binary ? 0 : Number(suffix.slice(1)));
    return (
      (BigInt(whole + fraction) * 1024n ** BigInt(binary) * 10n ** BigInt(tens + 9)) / 10n ** BigInt(fraction.length)
    );
  }
  // Beyond 63 bits the server's own spelling loses its suffix.
  const MISSPELLED_BY_THE_SERVER = ['1000E', '1000000E', `1${'0'.repeat(21)}`, `1${'0'.repeat(24)}`];

  it('gives the same verdict and value for all 452', () => {
    const cases = readJson(dataPath('vectors/quantities.json'));
    expect(cases).toHaveLength(452);
    for (const { input, canonical } of cases) {
      if (MISSPELLED_BY_THE_SERVER.includes(input)) expect(parseQuantity(input), input).toBeGreaterThan(MAX_INT64);
      else expect(parseQuantity(input), input).toBe(canonical === null ? undefined : valueOfCanonical(canonical));
    }
  });
});
