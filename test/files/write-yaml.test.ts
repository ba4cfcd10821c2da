import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { toYaml } from '../../shared/files/write-yaml.js';

it.each([
  'yes',
  'No',
  'on',
  'y',
  'n',
  '~',
  '',
  '0777',
  '0o7',
  '089',
  '1_000',
  '0_9',
  '1_e0',
  '0x1F',
  '0b1',
  '1e3',
  '.5',
  '1:30',
])('quotes the text %j', (text) => expect(toYaml({ key: text })).toBe(`key: "${text}"\n`));

it('folds no line, makes no anchor, and leaves out what is undefined', () => {
  const shared = { text: 'word '.repeat(50).trim() };
  const written = toYaml({ first: shared, second: shared, absent: undefined });
  expect(written).toBe(`first:\n  text: ${shared.text}\nsecond:\n  text: ${shared.text}\n`);
});

it.each(['1.1', '1.2'] as const)('is read back as the same values by YAML %s', (version) => {
  const value = { on: [true, 1, 0.5, null, '500m', '1Gi', '10%', '2026-01-01', 'a: b\nc\n', {}, []] };
  expect(parse(toYaml(value), { version })).toEqual(value);
});
