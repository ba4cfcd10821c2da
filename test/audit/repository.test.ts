import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { audit } from '../../shared/core/audit/audit.js';
import { execute, headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { namespace, OVERSIZED, pod, requesting } from '../support/objects.js';
import { binaries } from '../support/world.js';
import { asStream, limited } from './support.js';
import { readInput } from '../../cli/common/source.js';
import { app, custom, flux, fromGit, release, repository, rulesOf, source, store } from './gitops.js';

async function auditFiles(files, { only = [''], ...flags } = {}) {
  const root = repository(files);
  return audit(await readInput({ ...flags, filename: only.map((path) => join(root, path)) }));
}
const BY_HAND = { labels: { 'app.kubernetes.io/instance': 'store' } };
const INSTANCE = { labels: { ...BY_HAND.labels, 'app.kubernetes.io/managed-by': 'Helm' } };
const CHART = {
  'charts/x/Chart.yaml': { apiVersion: 'v2' },
  'charts/x/templates/a.yaml': 'a: {{ .Values.a }}: {{- end',
};
const byFlux = (tool) => ({
  labels: { [`${tool}.toolkit.fluxcd.io/name`]: 'store', [`${tool}.toolkit.fluxcd.io/namespace`]: 'sys' },
});
const helmChart = custom('helm.cattle.io/v1', 'HelmChart');
const SOPS = { sops: { mac: 'ENC[AES256_GCM,data:A]' } };

describe('the cases', () => {
  const BLOCKER = 'request-above-default Deployment';
  const run = (name, ...args) => headroom(['audit', '-f', dataPath(`cases/${name}`), '-o', 'json', ...args]);

  it.each([
    ['helmrelease-only.yaml', [], 1, ['not-rendered HelmRelease', 'custom-request-above-default HelmRelease']],
    [
      'helmrelease-only.yaml',
      ['--fail-on', 'never'],
      0,
      ['not-rendered HelmRelease', 'custom-request-above-default HelmRelease'],
    ],
    [
      'helmrelease-only.yaml',
      ['--ignore', 'not-rendered'],
      1,
      ['not-rendered HelmRelease', 'custom-request-above-default HelmRelease'],
    ],
    ['sops-whole-file.yaml', [], 1, ['not-rendered EncryptedFile']],
    ['kustomize-patch', [], 1, ['request-above-default Deployment', 'not-rendered Overlay']],
    ['k3s-helmchart.yaml', [], 1, ['not-rendered HelmChart', 'custom-request-above-default HelmChart']],
    [
      'render-sources.yaml',
      [],
      1,
      ['not-rendered HelmRelease', 'not-rendered HelmRelease', 'not-rendered Application'],
    ],
    ['name-selector.yaml', ['--namespace-selector', 'kubernetes.io/metadata.name=storage'], 1, [BLOCKER]],
    ['repositories/argo-destination', ['--namespaces', 'storage'], 1, [BLOCKER]],
    ['repositories/bootstrapped/clusters/home', [], 1, ['not-rendered Kustomization']],
    ['repositories/capabilities', [], 1, ['not-rendered HelmRelease']],
    ['repositories/chart-namespace', ['--namespaces', 'storage'], 1, ['not-rendered Chart']],
    ['repositories/kustomize-helm', [], 1, ['not-rendered Overlay']],
    ['repositories/left-out', [], 0, []],
    ['repositories/other-tools', [], 0, []],
    ['repositories/twins', [], 1, [BLOCKER]],
    ['repositories/twins', ['--skip', 'production'], 0, []],
    ['repositories/twins', ['--skip', 'staging/**'], 1, [BLOCKER]],
    ['repositories/values-files', [], 1, ['not-rendered HelmRelease']],
    ['repositories/wrapper-chart', [], 1, ['not-rendered Chart', 'custom-request-above-default Chart']],
    ['repositories/wrapper-chart', ['--skip', './system/store/'], 0, []],
  ])('%s with %j exits %i', async (name, args, code, rules) => {
    const result = await run(name, ...args);
    expect([result.code, rulesOf(result.json())]).toEqual([code, rules]);
  });

  it.skipIf(!binaries)('kustomize-patch is built by -k, or the lack of a program is named', async () => {
    const folder = dataPath('cases/kustomize-patch/prod');
    const build = (PATH, path = folder) => headroom(['audit', '-k', path, '-o', 'json'], { env: { PATH } });
    expect((await build(dirname(binaries.kubectl))).json().findings).toMatchObject([
      { rule: 'request-above-default', file: join(folder, 'kustomization.yaml'), line: 1 },
    ]);
    for (const [result, words] of [
      [await build(scratchFolder()), 'neither is on PATH'],
      [await build('', dataPath('cases')), 'there is no kustomization.yaml'],
      [
        await build(dirname(binaries.kubectl), repository({ 'kustomization.yaml': { resources: ['gone.yaml'] } })),
        'gone.yaml',
      ],
    ])
      expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(words) });
  });
});

it.each([
  ['a release beside its labelled workload', { 'a.yaml': [release(), store(INSTANCE)] }, []],
  [
    'a release beside a workload that only borrows its label',
    { 'a.yaml': [release(), store(BY_HAND)] },
    ['HelmRelease'],
  ],
  ['a release in a dump', { 'a.yaml': [release({ releaseName: 'x' }), store(byFlux('helm'))] }, []],
  ['a release beside a namesake elsewhere', { 'a.yaml': [release(), store(INSTANCE, 'other')] }, ['HelmRelease']],
  [
    'a release beside a labelled ConfigMap',
    { 'a.yaml': [release(), { ...store(INSTANCE), kind: 'ConfigMap', apiVersion: 'v1' }] },
    ['HelmRelease'],
  ],
  ['a release into an excluded namespace', { 'a.yaml': release({ targetNamespace: 'tenant-a' }) }, []],
  [
    'such a release whose values name another namespace',
    { 'a.yaml': release({ targetNamespace: 'tenant-a', values: { cni: { namespaceOverride: 'sys' } } }) },
    ['HelmRelease'],
  ],
  [
    "the same in k3s's HelmChart",
    { 'a.yaml': helmChart({ targetNamespace: 'tenant-a', valuesContent: 'a: 1\nnamespace: "sys"' }) },
    ['HelmChart'],
  ],
  [
    'the same in its valuesFrom',
    {
      'a.yaml': [
        release({ targetNamespace: 'tenant-a', valuesFrom: [{ kind: 'ConfigMap', name: 'v' }] }),
        {
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { name: 'v', namespace: 'sys' },
          data: { 'values.yaml': 'namespaceOverride: sys' },
        },
      ],
    },
    ['HelmRelease'],
  ],
  [
    'two releases of one name beside one rendering',
    { 'a.yaml': [release(), store(INSTANCE)], 'b.yaml': release({ values: { large: true } }) },
    ['HelmRelease', 'HelmRelease'],
  ],
  [
    'a workload whose namespace is a variable',
    {
      'c/a.yaml': flux({ path: './apps', postBuild: { substitute: { NS: 'sys' } } }),
      'apps/a.yaml': store({}, '${NS}'),
    },
    ['Deployment'],
  ],
  [
    'a Kustomization with patches in their old form',
    { 'c/a.yaml': flux({ path: './apps', patchesStrategicMerge: [{}] }), 'apps/a.yaml': store() },
    ['Kustomization'],
  ],
  [
    'an Application of a folder with Jsonnet',
    { 'c/a.yaml': app({ source: { path: 'apps' } }), 'apps/a.yaml': store(), 'apps/b.jsonnet': '{}' },
    ['Application'],
  ],
  [
    'an Application that excludes its Jsonnet',
    {
      'c/a.yaml': app({ source: { path: 'apps', directory: { exclude: '*.jsonnet' } } }),
      'apps/a.yaml': store(),
      'apps/b.jsonnet': '{}',
    },
    [],
  ],
  ['a release into a variable', { 'a.yaml': release({ targetNamespace: '${NS}' }) }, ['HelmRelease']],
  ['a Kustomization of a folder in the input', { 'c/a.yaml': flux({ path: './apps' }), 'apps/a.yaml': store() }, []],
  [
    'a Kustomization that patches it',
    { 'c/a.yaml': flux({ path: './apps', patches: [{}] }), 'apps/a.yaml': store() },
    ['Kustomization'],
  ],
  ['a Kustomization of the root of some source', { 'a.yaml': [flux({ path: './' }), store()] }, ['Kustomization']],
  ...[
    ['the bootstrapped repository', fromGit('flux-system'), []],
    ['another repository', fromGit('store'), ['Kustomization']],
    ['an artifact', { sourceRef: { kind: 'OCIRepository', name: 'store' } }, ['Kustomization']],
  ].map(([title, from, kinds]) => [
    `a Kustomization of ${title}`,
    {
      'a.yaml': [flux({ path: './apps', ...from }), source('GitRepository', { url: 'https://example.invalid/a/b' })],
      'apps/a.yaml': store(),
    },
    kinds,
  ]),
  ['a chart that nothing installs', CHART, ['Chart']],
  [
    'a chart and its release',
    { ...CHART, 'a.yaml': release({ chart: { spec: { chart: './charts/x', ...fromGit('flux-system') } } }) },
    ['HelmRelease'],
  ],
  [
    'a workload with a variable of Flux',
    { 'a.yaml': flux({ path: './apps', postBuild: {} }), 'apps/a.yaml': store({}, 'sys', limited('${MEMORY:=1Gi}')) },
    ['Deployment'],
  ],
  [
    'the same beside its built form',
    {
      'a.yaml': flux({ path: './apps', postBuild: {} }),
      'apps/a.yaml': store({}, 'sys', limited('${MEMORY:=1Gi}')),
      'built.yaml': store(),
    },
    [],
  ],
  [
    "a generator's data, or a tool's settings",
    {
      'kustomization.yaml': { resources: ['a.yaml'], configMapGenerator: [{ files: ['values.yaml=mine.yaml'] }] },
      'mine.yaml': { kind: 'DaemonSet' },
      'tsconfig.json': '{\n  // Strict\n  "strict": true\n}',
      'a.yaml': store(),
    },
    [],
  ],
  [
    'an Application that requests too much',
    {
      'a.yaml': {
        ...app({ sources: [{ helm: { valuesObject: { resources: { requests: { memory: '48Gi' } } } } }] }),
      },
    },
    ['Application', 'custom-request-above-default'],
  ],
  ['a Kustomization that flux has built', { 'a.yaml': [flux({ path: './x' }), store(byFlux('kustomize'))] }, []],
  ['an Application of a plain folder', { 'a.yaml': app({ source: { path: 'apps' } }), 'apps/a.yaml': store() }, []],
  [
    'an Application of a chart',
    { 'a.yaml': app({ source: { path: 'apps' } }), 'apps/Chart.yaml': { apiVersion: 'v2' } },
    ['Application'],
  ],
  [
    'an Application that is tracked',
    {
      'a.yaml': [
        app(),
        store({ annotations: { 'argocd.argoproj.io/tracking-id': 'store:apps/Deployment:sys/store' } }),
      ],
    },
    [],
  ],
  [
    'an Application beside a workload that only borrows its label',
    { 'a.yaml': [app({ destination: { namespace: 'sys' } }), store(BY_HAND)] },
    ['Application'],
  ],
  [
    'an Application of a tag',
    { 'a.yaml': app({ source: { path: 'apps', targetRevision: 'v1.2.0' } }), 'apps/a.yaml': store() },
    ['Application'],
  ],
  [
    'a Kustomization of a tag',
    {
      'a.yaml': [flux({ path: './apps', ...fromGit('store') }), source('GitRepository', { ref: { tag: 'v1' } })],
      'apps/a.yaml': store(),
    },
    ['Kustomization'],
  ],
  [
    'a root Application beside the kustomization of Argo CD',
    { 'kustomization.yaml': { resources: ['a.yaml'] }, 'a.yaml': store(), 'root.yaml': app() },
    ['Application'],
  ],
  [
    'an Application that was taken off a list of them',
    {
      'kustomization.yaml': { resources: ['a.yaml'] },
      'a.yaml': app({ source: { path: 'apps' } }),
      'old.yaml': app({}, { name: 'old' }),
      'apps/a.yaml': store(),
    },
    [],
  ],
  [
    "a release of one's own chart in an excluded namespace",
    {
      ...CHART,
      'a.yaml': release({
        targetNamespace: 'tenant-a',
        chart: { spec: { chart: './charts/x', ...fromGit('flux-system') } },
      }),
    },
    ['HelmRelease'],
  ],
  ['an ApplicationSet', { 'a.yaml': { ...app(), kind: 'ApplicationSet' } }, ['ApplicationSet']],
  ['a plain kustomization', { 'kustomization.yaml': { resources: ['a.yaml'] }, 'a.yaml': store() }, []],
  ['one with a remote base', { 'kustomization.yaml': { resources: ['https://example.invalid/x'] } }, ['Overlay']],
  ['one with a chart', { 'kustomization.yaml': { helmCharts: [{ name: 'x' }] } }, ['Overlay']],
  [
    'one with a component that patches',
    {
      'a/kustomization.yaml': { components: ['../c'] },
      'c/kustomization.yaml': { kind: 'Component', patches: [{ patch: 'x' }] },
    },
    ['Overlay'],
  ],
  [
    'one with a component whose component patches',
    {
      'a/kustomization.yaml': { components: ['../b'] },
      'b/kustomization.yaml': { kind: 'Component', components: ['../c', '../b'] },
      'c/kustomization.yaml': { kind: 'Component', patches: [{ patch: 'x' }] },
    },
    ['Overlay'],
  ],
  [
    'an encrypted Secret',
    {
      'a.yaml': [
        store(),
        { apiVersion: 'v1', kind: 'Secret', ...SOPS },
        { apiVersion: 'ENC[A]', kind: 'ENC[B]', data: {}, ...SOPS },
      ],
    },
    [],
  ],
  [
    'a workload with encrypted figures',
    { 'a.yaml': { ...store({}, 'sys', limited('ENC[A]')), ...SOPS } },
    ['EncryptedFile'],
  ],
])('takes %s for not rendered: %j', async (_, files, kinds) => {
  const { findings, gaps } = await auditFiles(files);
  expect([findings.map(({ rule, kind }) => (rule === 'not-rendered' ? kind : rule)), gaps]).toEqual([kinds, []]);
});

it("takes an Application's folder for this repository's only where git knows the URL", async () => {
  const root = repository({
    'a.yaml': app({ source: { repoURL: 'https://example.invalid/Team/fleet', path: 'apps' } }),
    'apps/a.yaml': store(),
  });
  const git = (...args) => execute('git', ['-C', root, ...args]);
  const rules = async () => rulesOf((await headroom(['audit', '-f', root, '-o', 'json'])).json());
  await git('init');
  await git('remote', 'add', 'other', 'git@example.invalid:vendor/fleet.git');
  expect(await rules()).toEqual(['not-rendered Application']);
  await git('remote', 'add', 'origin', 'git@example.invalid:team/fleet.git');
  expect(await rules()).toEqual([]);
});

it.each([
  ['a template that is named itself', CHART, 'charts/x/templates/a.yaml', 'render it first'],
  ['a variable that nothing fills in', { 'a.yaml': store({}, 'sys', limited('${MEMORY}')) }, '', 'not a'],
  ['a manifest in JSON with a comment', { 'a.json': '{\n// Ours\n"apiVersion": "v1"}' }, '', 'JSON has none'],
])('refuses %s', async (_, files, path, words) => {
  expect(await headroom(['audit', '-f', join(repository(files), path)])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(words),
  });
});

it('judges each of several objects of one name, under an identity of its own', async () => {
  const [big, bigger] = ['40Gi', '50Gi'].map((size) => store({}, 'sys', requesting(size)));
  const root = repository({
    'a.yaml': [big, store(), bigger],
    'b.yaml': big,
    'c.yaml': store({}, 'sys', requesting('60Gi')),
  });
  const { results } = (await headroom(['audit', '-f', '.', '-o', 'sarif'], { cwd: root })).json().runs[0];
  expect(new Set(results.map(({ partialFingerprints }) => JSON.stringify(partialFingerprints))).size).toBe(4);
  const { findings } = (await headroom(['audit', '-f', '.', '-o', 'json'], { cwd: root })).json();
  expect(findings.map(({ name }) => name).sort()).toEqual([
    'store',
    'store (a.yaml)',
    'store (a.yaml, 3)',
    'store (b.yaml)',
  ]);
});

it('takes the misspelt kind of a release for an error, and not for an object to pass over', async () => {
  const { gaps } = await auditFiles({ 'a.yaml': { ...helmChart(), kind: 'Helmchart' } });
  expect(gaps).toMatchObject([{ message: expect.stringContaining('HelmChart.helm.cattle.io') }]);
});

const TIER = { tier: 'system' };
const [big, unplaced] = ['sys', undefined].map((home) => store({ namespace: home }, 'sys', OVERSIZED));

it.each([
  [
    "kustomize's labels",
    {
      'a/kustomization.yaml': { resources: ['a.yaml'], labels: [{ pairs: TIER }] },
      'a/a.yaml': [namespace('sys'), big],
    },
  ],
  [
    "kustomize's commonLabels",
    { 'a/kustomization.yaml': { resources: ['a.yaml'], commonLabels: TIER }, 'a/a.yaml': [namespace('sys'), big] },
  ],
  [
    'a renamed placeholder',
    {
      'a/kustomization.yaml': { resources: ['a.yaml'], namespace: 'sys' },
      'a/a.yaml': [namespace('_', TIER), unplaced],
    },
  ],
  [
    "Flux's commonMetadata",
    { 'c/a.yaml': flux({ path: './a', commonMetadata: { labels: TIER } }), 'a/a.yaml': [namespace('sys'), big] },
  ],
  [
    "Argo CD's managedNamespaceMetadata",
    {
      'c/a.yaml': app({
        source: { path: 'a' },
        destination: { namespace: 'sys' },
        syncPolicy: { managedNamespaceMetadata: { labels: TIER } },
      }),
      'a/a.yaml': unplaced,
    },
  ],
  [
    "a component's namespace",
    {
      'ns.yaml': namespace('sys', TIER),
      'a/kustomization.yaml': { resources: ['a.yaml'], components: ['../c'] },
      'a/a.yaml': store({}, 'other', OVERSIZED),
      'c/kustomization.yaml': { kind: 'Component', namespace: 'sys' },
    },
  ],
  [
    "an Application of another overlay's base",
    {
      'c/a.yaml': [namespace('sys', TIER), app({ source: { path: 'base' }, destination: { namespace: 'sys' } })],
      'base/kustomization.yaml': { resources: ['a.yaml'] },
      'base/a.yaml': unplaced,
      'dev/kustomization.yaml': { resources: ['../base'], namespace: 'dev' },
    },
  ],
])('finds a blocker that reaches a selected namespace through %s', async (_, files) => {
  expect(rulesOf(await auditFiles(files, { namespaceSelector: 'tier=system' }))).toEqual([
    'request-above-default Deployment',
  ]);
});

it('targets a Namespace that is selected in one of its files', async () => {
  const files = {
    'a.yaml': [namespace('sys', { tier: 'system' }), store({}, 'sys', OVERSIZED)],
    'b.yaml': namespace('sys', { tier: 'other' }),
  };
  expect(rulesOf(await auditFiles(files, { namespaceSelector: 'tier=system' }))).toEqual([
    'request-above-default Deployment',
  ]);
});

it.each([
  ['beside a chart at the root', { 'Chart.yaml': { apiVersion: 'v2', type: 'library' } }],
  ['beside a kustomization that cannot be read', { 'deploy/kustomization.yaml': { resources: 'a.yaml' } }],
  ['below a kustomization that does not list its folder', { 'kustomization.yaml': { resources: [] } }],
])('judges a file %s', async (_, files) => {
  const report = await auditFiles({ ...files, 'deploy/a.yaml': store({}, 'sys', OVERSIZED) });
  expect(rulesOf(report)).toEqual(['request-above-default Deployment']);
});

it.each([
  [{ patches: [{ path: 'p.yaml' }] }, ['']],
  [{ patchesStrategicMerge: ['p.yaml'] }, ['base.yaml', 'prod/p.yaml']],
  [{ patchesJson6902: [{ path: 'p.yaml' }] }, ['']],
])('invents no blocker from a patch that %j names, in %j', async (kustomization, only) => {
  const patch = 'patchesJson6902' in kustomization ? [[{ op: 'add', path: '/x' }]] : store({}, 'sys', OVERSIZED);
  const files = {
    'base.yaml': store({}, 'sys', limited('64Gi')),
    'prod/p.yaml': patch,
    'prod/kustomization.yaml': kustomization,
  };
  const report = await auditFiles(files, { only });
  expect([rulesOf(report), report.gaps]).toEqual([['not-rendered Overlay'], []]);
});

it('places objects by their kustomization or Flux, and skips placeholders and test hooks', async () => {
  const hook = (name, value, more) => pod('sys', name, OVERSIZED, { annotations: { 'helm.sh/hook': value }, ...more });
  const { namespaces, workloads } = await auditFiles({
    'a/kustomization.yaml': { namespace: 'first', resources: ['app.yaml'] },
    'a/app.yaml': [namespace('_'), store({}, '_')],
    'b/app.yaml': store({}, null),
    'flux.yaml': flux({ path: './b', targetNamespace: 'second' }),
    'hooks.yaml': [hook('test', 'test'), hook('install', 'test, post-install'), hook('running', 'test', { uid: '1' })],
  });
  expect(namespaces.map(({ name }) => name)).toEqual(['first', 'second', 'sys']);
  expect(workloads.map(({ namespace, name }) => `${namespace}/${name}`)).toEqual([
    'first/store',
    'second/store',
    'sys/install',
    'sys/running',
  ]);
});

it.each([
  [
    "a kustomization over the object's own",
    { 'kustomization.yaml': { namespace: 'outer', resources: ['base'] } },
    ['outer'],
  ],
  ['Flux over a kustomization', { 'flux.yaml': flux({ path: './base', targetNamespace: 'outer' }) }, ['outer']],
  [
    'each overlay of one base',
    {
      'a/kustomization.yaml': { namespace: 'a', resources: ['../base'] },
      'b/kustomization.yaml': { namespace: 'b', resources: ['../base'] },
      'c/kustomization.yaml': { resources: ['../base', '../c'] },
    },
    ['a', 'b', 'inner'],
  ],
  ['no kustomization that leaves the file out', { 'kustomization.yaml': { namespace: 'outer' } }, ['inner']],
])('takes the namespace from %s', async (_, files, namespaces) => {
  const { findings } = await auditFiles({
    'base/kustomization.yaml': { namespace: 'inner', resources: ['app.yaml'] },
    'base/app.yaml': store({}, 'own', OVERSIZED),
    ...files,
  });
  expect(findings.map(({ rule, namespace }) => [rule, namespace])).toEqual(
    namespaces.map((name) => ['request-above-default', name]),
  );
});

describe('a baseline', () => {
  const big = (name, metadata) => pod('sys', name, OVERSIZED, metadata);
  const run = (objects, ...args) => headroom(['audit', '-f', '-', '-o', 'json', ...args], { stdin: asStream(objects) });

  it('survives moved lines and renamed pods, keeps its notes, and lists what is gone', async () => {
    const file = join(scratchFolder(), 'baseline.json');
    const hook = big(undefined, { generateName: 'hook-' });
    expect(await run([big('web-7d9f8b6c5d-x2k4q'), hook, big('fixed')], '--write-baseline', file)).toMatchObject({
      code: 0,
    });
    const noted = readFileSync(file, 'utf8').replace('"name": "web-*"', '"name": "web-*", "reason": "soon"');
    writeFileSync(file, Buffer.from(`\ufeff${noted.replaceAll('\n', '\r\n')}`, 'utf16le'));

    const later = [pod('sys', 'fine', limited()), big('web-5c8d7f9b4-zq7lm'), hook];
    const same = await run(later, '--baseline', file);
    expect([same.code, same.json()]).toMatchObject([
      0,
      { findings: [], baseline: { accepted: { length: 2 }, gone: [{ name: 'fixed' }] } },
    ]);
    const worse = await run([...later, big('web-cache')], '--baseline', file);
    expect([worse.code, worse.json().findings]).toMatchObject([1, [{ name: 'web-cache' }]]);

    await run(later, '--write-baseline', file, '--ignore', 'request-above-default');
    expect(JSON.parse(readFileSync(file, 'utf8')).accepted).toHaveLength(3);
    await run(later, '--write-baseline', file);
    expect(JSON.parse(readFileSync(file, 'utf8')).accepted).toMatchObject([{ name: 'hook-*' }, { reason: 'soon' }]);
  });

  it('alone lets an unjudged release pass, and only one that it names', async () => {
    const [file, judged] = [join(scratchFolder(), 'baseline.json'), pod('sys', 'fine', limited())];
    expect(await run([release(), judged], '--ignore', 'not-rendered')).toMatchObject({ code: 1 });
    const accepted = [{ rule: 'not-rendered', namespace: 'sys', kind: 'HelmRelease', name: 'store' }];
    writeFileSync(file, JSON.stringify({ version: 1, accepted }));
    expect(await run([release(), judged], '--baseline', file)).toMatchObject({ code: 0 });
    expect(await run([release(), release({}, { name: 'new' }), judged], '--baseline', file)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('1 source was not judged in full; pass --render'),
    });
  });

  it('replaces no other file, and is not written from a partial reading', async () => {
    const root = repository({ 'app.yaml': store() });
    const [other, fresh] = [join(root, 'app.yaml'), join(root, 'new.json')];
    expect(await run([big('a')], '--write-baseline', other)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('it is no baseline'),
    });
    expect(readFileSync(other, 'utf8')).toBe(asStream([store()]));
    expect(await run([big('a'), { kind: 1 }], '--write-baseline', fresh)).toMatchObject({ code: 2 });
    expect(await run([big('a')], '--baseline', fresh)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cannot read'),
    });
  });

  it('refuses a rule that does not exist', async () => {
    expect(await run([], '--ignore', 'zero-limits')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('did you mean zero-limit?'),
    });
  });
});
