import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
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

it('has no link to a missing file or heading', () => {
  const prose = (path) => read(path).replace(/^```[^]*?^```/gm, '');
  const anchorsOf = (path) =>
    [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const resolves = (page, link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return existsSync(inCheckout(target)) && (!anchor || anchorsOf(target).includes(anchor));
  };
  const manual = readdirSync(inCheckout('docs')).filter((name) => name.endsWith('.md'));
  const links = ['README.md', 'CONTRIBUTING.md', ...manual.map((name) => `docs/${name}`)].flatMap((page) =>
    [...prose(page).matchAll(/\]\((?![a-z]+:)([^)]+)\)/g)].map(([, link]) => ({ page, link })),
  );
  expect(links).not.toEqual([]);
  expect(links.filter(({ page, link }) => !resolves(page, link))).toEqual([]);
});

it('says what to do for every alert', () => {
  const template = read('deploy/chart/templates/alerts.yaml');
  // One rule is repeated for each of a list of statuses.
  const statuses = [...template.matchAll(/\(list "([A-Z]\w+)"/g)].map(([, status]) => status);
  const alerts = [...template.matchAll(/- alert: (\w+)({{)?/g)].flatMap(([, name, perStatus]) =>
    perStatus ? statuses.map((status) => name + status) : [name],
  );
  expect(alerts).toContain('HeadroomNamespaceHeld');
  expect(
    missingFrom(
      'docs/runbook.md',
      alerts.map((alert) => `\`${alert}\``),
    ),
  ).toEqual([]);
});

it('explains every reason', () => {
  expect(
    missingFrom(
      'docs/runbook.md',
      REASONS.map((reason) => `\`${reason}\``),
    ),
  ).toEqual([]);
});

it('explains every setting, and the chart has each', () => {
  const settings = Object.values(SETTINGS);
  expect(
    missingFrom(
      'docs/reference.md',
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
  'lists what $name watches',
  ({ name, watches }) => {
    const row = new RegExp(`^\\| ${name} .*`, 'm').exec(read('docs/knative.md'))?.[0] ?? '';
    expect(watches.filter((kind) => !row.includes(isCustom(kind) ? 'custom resources' : kind))).toEqual([]);
  },
);
