import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { FUNCTION_SPECS } from '../functions/registry.js';
import { isCustom } from '../shared/core/kube/kinds.js';
import { REASONS } from '../shared/core/protect/reasons.js';
import { SETTINGS } from '../shared/core/settings/settings.js';
import { inCheckout } from '../tools/manifests.js';

const read = (path) => readFileSync(inCheckout(path), 'utf8');
const missingFrom = (path, words) => words.filter((word) => !read(path).includes(word));

it('asks nobody to delete anything with kubectl', () => {
  const pages = readdirSync(inCheckout('docs')).filter((name) => name.endsWith('.md'));
  expect(pages.filter((name) => /kubectl.* delete /.test(read(`docs/${name}`)))).toEqual([]);
});

it('explains every reason', () => {
  expect(
    missingFrom(
      'docs/statuses.md',
      REASONS.map((reason) => `\`${reason}\``),
    ),
  ).toEqual([]);
});

it('explains every setting, and the chart has each', () => {
  const settings = Object.values(SETTINGS);
  expect(
    missingFrom(
      'docs/settings.md',
      settings.flatMap(({ flag, variable }) => [flag, variable]),
    ),
  ).toEqual([]);
  expect(
    missingFrom(
      'deploy/chart/templates/_settings.tpl',
      settings.map(({ variable }) => variable),
    ),
  ).toEqual([]);
  expect(
    missingFrom(
      'deploy/chart/values.schema.json',
      settings.map(({ name }) => `"${name}"`),
    ),
  ).toEqual([]);
});

it.each(Object.values(FUNCTION_SPECS).filter(({ watches }) => watches.length > 0))(
  'lists what wakes $name',
  ({ name, watches }) => {
    const row = new RegExp(`^\\| ${name} .*`, 'm').exec(read('docs/events.md'))?.[0] ?? '';
    expect(watches.filter((kind) => !row.includes(isCustom(kind) ? 'custom resources' : kind))).toEqual([]);
  },
);
