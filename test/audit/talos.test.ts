import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { toHtml } from '../../cli/audit/output/html/page.js';
import { toMarkdown, toWide } from '../../cli/audit/output/full.js';
import { toSarif } from '../../cli/audit/output/sarif.js';
import { toSummary } from '../../cli/audit/output/summary.js';
import { readManifests } from '../../tools/manifests.js';
import { TALOSCTL } from '../../tools/talosctl.js';
import { cleanEnvironment, execute, headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { requesting } from '../support/objects.js';
import { need } from '../support/tools.js';
import { auditOf, mirror, node, podOn, usage } from './support.js';

const auditCase = async (name, flags) => auditOf(await readManifests(dataPath(`cases/${name}.yaml`)), flags);
const findingOf = ({ findings }, rule) => findings.find((each) => each.rule === rule);
const patchesOf = ({ command }) => [...command.matchAll(/--patch '([^']*)'/g)].map(([, patch]) => JSON.parse(patch));
const pagesOf = (report) => [
  toSummary(report).join('\n'),
  toWide(report).join('\n'),
  toMarkdown(report),
  toHtml(report),
];
const STATIC = 'static-pod-first-victim';
const PRESSURE = 'talos-fires-on-pod-pressure';

const controlPlane = (version) => [
  node('n', `Talos (v${version})`, { capacity: { memory: '63000Mi' } }),
  ...['apiserver', 'controller-manager', 'scheduler'].map((name) =>
    podOn('n', 'kube-system', `kube-${name}-n`, requesting('256Mi'), mirror()),
  ),
];

const WITH_TRIGGER = { triggerExpression: expect.stringContaining('Podruntime') };

describe('the patch for a static pod', () => {
  it.each([
    ["Talos's own", () => auditCase('static-pod-patch'), WITH_TRIGGER],
    ["one's own", () => auditCase('static-pod-advice'), WITH_TRIGGER],
    ['one on Talos 1.14', () => auditOf(controlPlane('1.14.0')), {}],
  ])('is one OOMConfig and no limit, for %s', async (_, report, trigger) => {
    expect(patchesOf(findingOf(await report(), STATIC))).toEqual([
      {
        apiVersion: 'v1alpha1',
        kind: 'OOMConfig',
        cgroupRankingExpression: expect.stringContaining('/pod[0-9a-f]{32}$'),
        ...trigger,
      },
    ]);
  });

  it('is withheld where it would leave Talos free to kill etcd', async () => {
    const { mend, command } = findingOf(await auditOf(controlPlane('1.13.3')), STATIC);
    expect([mend, command]).toEqual([expect.stringContaining('Upgrade'), undefined]);
  });
});

it.each([
  ['1.11.5', undefined],
  ['1.12.1', 'Upgrade'],
  ['1.12.2', 'OOMConfig'],
  ['1.13.9', 'OOMConfig'],
  ['1.14.0', undefined],
])('on Talos %s, offers %s against pressure inside pods', async (version, offer) => {
  const found = findingOf(await auditOf([node('n', `Talos (v${version})`), podOn('n', 'sys', 'p')]), PRESSURE);
  expect(found && (found.command ? patchesOf(found)[0].kind : found.mend.split(' ')[0])).toBe(offer);
});

it('shows that no victim is the dangerous state on an old Talos, in every format', async () => {
  const report = await auditCase('protected-on-old-talos');
  expect(report).toMatchObject({ nodes: [{ killsAnyCgroup: 'now' }], workloads: [{ verdict: 'at-risk' }] });
  for (const page of pagesOf(report)) {
    expect(page).toContain('Danger: Talos can kill any cgroup on n1');
    expect(page).toContain('ANY CGROUP');
    expect(page).not.toMatch(/1 protected|\bnone +none|Every pod has a memory limit/);
  }
  expect(JSON.stringify(toSarif(report))).toContain('That is so now');
});

it('foretells that no namespace gets its first default beside such a node', async () => {
  const { namespaces, coverageAfter } = await auditOf([node('z', 'Talos (v1.13.3)'), podOn('z', 'sys', 'p')]);
  expect([namespaces, coverageAfter.covered]).toMatchObject([[{ status: 'observed', reason: 'UnsafeTalos' }], 0]);
});

it('puts a node first in the summary that the restarts would leave in that state', async () => {
  const crowded = ['a', 'b', 'c'].flatMap((name) => [podOn(name, 'sys', `${name}1`), podOn(name, 'sys', `${name}2`)]);
  const report = await auditOf(
    [...crowded, node('z', 'Talos (v1.12.4)'), podOn('z', 'sys', 'p'), usage('sys', 'p', '1Mi')],
    { acknowledge: 'UnsafeTalos' },
  );
  expect(toSummary(report).join('\n')).toMatch(
    /after the restarts.*RESTARTS\nz +- +sys\/p 1Mi +ANY CGROUP.*\na +- +unknown +none/s,
  );
});

it('says in every format that the order is unknown without a measurement', async () => {
  for (const page of pagesOf(await auditCase('root-pressure-clause'))) expect(page).toMatch(/order is unknown/);
});

const talosctl = need(TALOSCTL, 'talosctl')?.talosctl;

it.skipIf(!talosctl)('prints patches that talosctl finds valid, and that change nothing the second time', async () => {
  const cwd = scratchFolder();
  const run = (...args) => execute(talosctl, args, { cwd, env: cleanEnvironment({ HOME: cwd }) });
  const must = async (...args) => expect(await run(...args)).toMatchObject({ code: 0 });
  const apply = (from, to, patches) =>
    must('machineconfig', 'patch', from, '-o', to, ...patches.flatMap((each) => ['--patch', each]));
  const read = (name) => parseAllDocuments(readFileSync(join(cwd, name), 'utf8')).map((each) => each.toJS());

  const [trigger] = patchesOf(findingOf(await auditCase('root-pressure-clause'), PRESSURE));
  const [ranking] = patchesOf(findingOf(await auditOf(controlPlane('1.12.9')), STATIC));
  const { stdout: reservations } = await headroom(['reserve', '--memory', '8Gi', '--cpu', '4', '-o', 'talos']);
  const patches = [JSON.stringify(trigger), JSON.stringify(ranking), reservations];
  await must('gen', 'config', 'test', 'https://127.0.0.1:6443', '--output-types', 'controlplane', '-o', 'base');
  await apply('base', 'once', patches);
  await apply('once', 'twice', patches);
  await must('validate', '--strict', '--mode', 'metal', '--config', 'twice');
  expect(read('twice')).toEqual(read('once'));
  expect(read('once')[0]).toMatchObject(parseAllDocuments(reservations)[0].toJS());
  expect(read('once')).toContainEqual({ ...trigger, ...ranking });

  // So both expressions above were compiled.
  for (const field of ['triggerExpression', 'cgroupRankingExpression']) {
    await apply('base', 'broken', [JSON.stringify({ ...trigger, [field]: 'no_such_figure > 1.0' })]);
    expect((await run('validate', '--mode', 'metal', '--config', 'broken')).stderr).toContain('no_such_figure');
  }
});
