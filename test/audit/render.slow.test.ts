import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { HELM_3 } from '../../tools/control-plane/binaries.js';
import { inCheckout } from '../../tools/manifests.js';
import { helmPath } from '../support/chart.js';
import { BIN, cleanEnvironment, execute, headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { namespace, OVERSIZED, requesting } from '../support/objects.js';
import { need } from '../support/tools.js';
import { binaries } from '../support/world.js';
import { app, custom, flux, fromGit, release, repository, source, store } from './gitops.js';

const gitops = need(
  {
    folder: 'gitops',
    programs: ['flux', 'sops', 'age-keygen'],
    packages: ['flux=2', 'go-sops', 'age'],
    isPinned: true,
  },
  'Flux and SOPS',
);
/** The kustomize in this kubectl runs no later Helm. */
const helm3 = need(HELM_3, "kustomize's helmCharts")?.helm;

const pathWith = (helm = helmPath) =>
  [...[helm, binaries.kubectl, gitops.flux].map(dirname), process.env.PATH].join(':');
/** Whatever is not on loopback meets a closed port. */
const OFFLINE = { HTTP_PROXY: 'http://127.0.0.1:9', HTTPS_PROXY: 'http://127.0.0.1:9', NO_PROXY: '' };

/** Each path below a folder, with the time of its last change. */
const stateOf = (root) =>
  ['', ...readdirSync(root, { recursive: true })].map((name) => [name, statSync(join(root, name)).mtimeMs]);

/** The exit code and the findings, of an audit that must leave the repository and the temporary folder as they were. */
async function rendered(files, args = ['-f', '.'], PATH = pathWith()) {
  const [cwd, TMPDIR] = [typeof files === 'string' ? files : repository(files), scratchFolder()];
  const before = stateOf(cwd);
  const result = await headroom(['audit', '--render', ...args, '-o', 'json'], {
    cwd,
    env: { ...OFFLINE, PATH, TMPDIR },
  });
  expect([stateOf(cwd), readdirSync(TMPDIR)]).toEqual([before, []]);
  return [result.code, result.stdout === '' ? result.stderr : result.json().findings];
}

const saying = (words) => expect.stringContaining(words);
const blocker = (more) => ({ rule: 'request-above-default', message: saying('requests 48Gi'), ...more });
const unrendered = (words) => ({ rule: 'not-rendered', message: saying(words) });
const [PASSES, BLOCKED] = [
  [0, []],
  [1, [blocker()]],
];
const stays = (words) => [1, [unrendered(words)]];

const TEMPLATE = JSON.stringify(store({ name: 'NAME', namespace: undefined }, 'sys', requesting('MEMORY')))
  .replace('NAME', '{{ .Release.Name }}')
  .replace('MEMORY', '{{ .Values.memory }}');
const chart = (folder = 'chart', fields = {}, template = TEMPLATE) => ({
  [`${folder}/Chart.yaml`]: { apiVersion: 'v2', name: 'store', version: '1.0.0', ...fields },
  [`${folder}/values.yaml`]: { memory: '1Gi' },
  [`${folder}/templates/store.yaml`]: template,
});
const LARGE = { memory: '48Gi' };
const LOCAL = { chart: './chart', ...fromGit('flux-system') };
const local = (spec, more, metadata) => release({ chart: { spec: { ...LOCAL, ...more } }, ...spec }, metadata);
const data = (kind, name, entries) => ({ apiVersion: 'v1', kind, metadata: { name, namespace: 'sys' }, data: entries });
const sizes = (memory) => data('ConfigMap', 'sizes', { 'values.yaml': `memory: ${memory}` });
const SIZES = { valuesFrom: [{ kind: 'ConfigMap', name: 'sizes' }] };
const deploying = (path, spec, metadata) => flux({ path, ...fromGit('flux-system'), ...spec }, metadata);
const replacing = (kind, path, value) => ({
  patches: [{ target: { kind }, patch: JSON.stringify([{ op: 'replace', path, value }]) }],
});
const REQUEST = '/spec/template/spec/containers/0/resources/requests/memory';
const argo = (spec) => app({ destination: { namespace: 'storage' }, ...spec });
const k3s = custom('helm.cattle.io/v1', 'HelmChart');

/** A Helm repository and an OCI registry in one, with the chart at 1.0.0 and a large 2.0.0. */
async function startRegistry() {
  const cwd = repository({
    ...chart('1'),
    ...chart('2', { version: '2.0.0' }),
    '2/values.yaml': LARGE,
    '2/small.yaml': { memory: '2Gi' },
  });
  await execute(helmPath, ['package', '1', '2'], { cwd });
  await execute(helmPath, ['repo', 'index', '.'], { cwd });
  const routes = new Map(
    readdirSync(cwd)
      .filter((name) => name.includes('.'))
      .map((name) => [`/${name}`, readFileSync(join(cwd, name))]),
  );
  const digestOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  const blob = (mediaType, bytes) => {
    routes.set(`/v2/store/blobs/${digestOf(bytes)}`, bytes);
    return { mediaType: `application/vnd.cncf.helm.${mediaType}`, digest: digestOf(bytes), size: bytes.length };
  };
  const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
  const digests = ['1.0.0', '2.0.0'].map((version) => {
    const config = blob('config.v1+json', JSON.stringify({ apiVersion: 'v2', name: 'store', version }));
    const layers = [blob('chart.content.v1.tar+gzip', routes.get(`/store-${version}.tgz`))];
    const manifest = JSON.stringify({ schemaVersion: 2, mediaType: MANIFEST, config, layers });
    for (const ref of [version, digestOf(manifest)]) routes.set(`/v2/store/manifests/${ref}`, manifest);
    return digestOf(manifest);
  });
  routes.set('/v2/store/tags/list', JSON.stringify({ name: 'store', tags: ['1.0.0', '2.0.0'] }));
  const server = createServer(({ url }, response) => {
    const body = routes.get(url.split('?')[0]);
    if (url.startsWith('/hang')) return;
    if (body === undefined) return void response.writeHead(404).end();
    const type = url.includes('/manifests/') ? MANIFEST : 'application/octet-stream';
    response
      .writeHead(200, { 'content-type': type, 'content-length': body.length, 'docker-content-digest': digestOf(body) })
      .end(body);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  return { url: `http://${host}`, oci: `oci://${host}/store`, digests };
}

describe.skipIf(!gitops || !helmPath || !helm3 || !binaries)('--render', () => {
  it.each([
    ['argo-destination', ['-f', '.', '--namespaces', 'storage'], 'store'],
    ['bootstrapped', ['-f', 'clusters/home'], 'store'],
    ['capabilities', ['-f', 'clusters/home'], 'exporter'],
    ['chart-namespace', ['-f', '.', '--namespaces', 'storage'], 'store'],
    ['kustomize-helm', ['-k', '.'], 'store'],
    ['twins', ['-f', '.'], 'store (production/store.yaml)'],
    ['values-files', ['-f', 'apps'], 'store'],
  ])('names the blocker of the case %s', async (folder, args, name) => {
    const result = await rendered(dataPath(`cases/repositories/${folder}`), args, pathWith(helm3));
    expect(result).toMatchObject([1, [blocker({ namespace: 'storage', name })]]);
  });

  it.each([
    ['inline values', [local({ values: LARGE })], BLOCKED],
    ["a ConfigMap's values", [local(SIZES), sizes('48Gi')], BLOCKED],
    ['inline values over those', [local({ ...SIZES, values: { memory: '1Gi' } }), sizes('48Gi')], PASSES],
    [
      "a Secret's single value over inline ones",
      [
        local({
          values: { memory: '1Gi' },
          valuesFrom: [{ kind: 'Secret', name: 's', valuesKey: 'k', targetPath: 'memory' }],
        }),
        data('Secret', 's', { k: btoa('48Gi') }),
      ],
      BLOCKED,
    ],
    ['a ConfigMap that lacks the key', [local(SIZES), data('ConfigMap', 'sizes', {})], stays('without the values of')],
    ['a ConfigMap out of sight', [local(SIZES)], stays('without the values of ConfigMap sizes')],
    ['two ConfigMaps of one name', [local(SIZES), sizes('48Gi'), sizes('1Gi')], stays('differs between')],
    ['a post-renderer', [local({ postRenderers: [{ kustomize: {} }] })], stays('its postRenderers')],
    [
      'a password from a Secret',
      [local({ valuesFrom: [{ kind: 'Secret', name: 's', targetPath: 'auth.password' }] })],
      PASSES,
    ],
    [
      'values files that may be missing',
      [local({}, { valuesFiles: ['gone.yaml', 'large.yaml'], ignoreMissingValuesFiles: true })],
      BLOCKED,
    ],
    [
      'an object that would go to another cluster',
      [local(), local({ kubeConfig: {} }, {}, { name: 'b' })],
      stays('another cluster'),
    ],
    ['values that Helm refuses', [local({ values: 'text' })], stays('helm failed')],
    [
      "Argo CD's parameters",
      [argo({ source: { path: 'chart', helm: { parameters: [{ name: 'memory', value: '48Gi' }] } } })],
      [1, [blocker({ namespace: 'storage' })]],
    ],
    [
      "Argo CD's variables in a parameter",
      [
        {
          ...argo({
            source: { path: 'chart', helm: { parameters: [{ name: 'memory', value: '${ARGOCD_APP_NAME}$NONE' }] } },
          }),
          metadata: { name: '48e9' },
        },
      ],
      [1, [{ rule: 'request-above-default' }]],
    ],
    [
      'a variable that only Argo CD knows',
      [argo({ source: { path: 'chart', helm: { parameters: [{ name: 'memory', value: '$ARGOCD_APP_REVISION' }] } } })],
      stays('only Argo CD knows'),
    ],
    ["Argo CD's values as text", [argo({ source: { path: 'chart', helm: { values: 'memory: 48Gi' } } })], BLOCKED],
    ["Argo CD's values file", [argo({ source: { path: 'chart', helm: { valueFiles: ['../large.yaml'] } } })], BLOCKED],
    ["Argo CD's plugin", [argo({ source: { path: 'chart', plugin: { name: 'x' } } })], stays('names a plugin')],
  ])('judges a local chart with %s, or says why not', async (_, objects, result) => {
    expect(await rendered({ ...chart(), 'large.yaml': LARGE, 'a.yaml': objects })).toMatchObject(result);
  });

  const fromRepository = (url, spec) => [
    release({ chart: { spec: { chart: 'store', sourceRef: { kind: 'HelmRepository', name: 'store' }, ...spec } } }),
    source('HelmRepository', { url }),
  ];
  const fromRegistry = (url, ref) => [
    release({ chartRef: { kind: 'OCIRepository', name: 'store' } }),
    source('OCIRepository', { url, insecure: true, ref }),
  ];

  it.each([
    ['the version of a HelmRepository', ({ url }) => fromRepository(url, { version: '1.x' }), PASSES],
    ['its newest', ({ url }) => fromRepository(url), BLOCKED],
    [
      "a values file in place of the chart's own",
      ({ url }) => fromRepository(url, { valuesFiles: ['small.yaml'] }),
      PASSES,
    ],
    ['a digest over a tag', ({ oci, digests }) => fromRegistry(oci, { tag: '2.0.0', digest: digests[0] }), PASSES],
    ['the digest of a large chart', ({ oci, digests }) => fromRegistry(oci, { digest: digests[1] }), BLOCKED],
    ['a range of tags', ({ oci }) => fromRegistry(oci, { semver: '>=1.0.0' }), BLOCKED],
    [
      "Argo CD's chart, with values from another source",
      ({ url }) =>
        argo({
          sources: [
            { repoURL: url, chart: 'store', targetRevision: '1.0.0', helm: { valueFiles: ['$own/large.yaml'] } },
            { ref: 'own' },
          ],
        }),
      BLOCKED,
    ],
    [
      "k3s's HelmChart under its HelmChartConfig",
      ({ url }) => [
        k3s({ repo: url, chart: 'store', version: '1.0.0', targetNamespace: 'storage', valuesContent: 'memory: 2Gi' }),
        { ...k3s({ valuesContent: 'memory: 48Gi' }), kind: 'HelmChartConfig' },
      ],
      [1, [blocker({ namespace: 'storage' })]],
    ],
    ['a version that does not exist', ({ url }) => fromRepository(url, { version: '3.0.0' }), stays('helm failed')],
    ['a scheme that a plugin would serve', () => fromRepository('s3://bucket'), stays('no HTTP or OCI repository')],
  ])('pulls %s', async (_, objectsAt, result) => {
    expect(await rendered({ 'large.yaml': LARGE, 'a.yaml': objectsAt(await startRegistry()) })).toMatchObject(result);
  });

  it("gets a chart's dependencies from a repository, at the locked version, and from the disk", async () => {
    const { url } = await startRegistry();
    const wrapper = (repository, version) => ({
      ...chart('sys', { name: 'wrapper', dependencies: [{ name: 'store', version, repository }] }, ''),
      'sys/values.yaml': {},
    });
    const lock = { 'sys/Chart.lock': { dependencies: [{ name: 'store', version: '1.0.0', repository: url }] } };
    expect(await rendered(wrapper(url, '*'))).toMatchObject(BLOCKED);
    expect(await rendered({ ...wrapper(url, '*'), ...lock })).toEqual(PASSES);
    const onDisk = { ...wrapper('file://../chart', '1.0.0'), ...chart(), 'sys/values.yaml': { store: LARGE } };
    expect(await rendered(onDisk)).toMatchObject([1, [blocker({ namespace: 'sys' })]]);
  });

  it('does not pass a chart whose namespace is a guess that is not targeted', async () => {
    const files = { ...chart(), 'chart/values.yaml': LARGE, 'a.yaml': namespace('sys') };
    expect(await rendered(files, ['-f', '.', '--namespaces', 'sys'])).toMatchObject(stays('namespace is not known'));
    expect(await rendered(files, ['-f', '.', '--namespaces', 'sys', '-n', 'sys'])).toMatchObject(BLOCKED);
  });

  it("shows a chart the APIs of the input's CRDs, of other charts' CRDs, and those that are named", async () => {
    const asking = chart(
      'chart',
      {},
      `{{ if .Capabilities.APIVersions.Has (print "example.org" "/v1") }}${TEMPLATE} {{ end }}`,
    );
    const files = { ...asking, 'a.yaml': local({ values: LARGE }) };
    const crd = custom(
      'apiextensions.k8s.io/v1',
      'CustomResourceDefinition',
    )({
      group: 'example.org',
      names: { kind: 'Thing' },
      versions: [{ name: 'v1' }],
    });
    expect(await rendered(files)).toEqual(PASSES);
    expect(await rendered(files, ['-f', '.', '--api-versions', 'a.org/v1,example.org/v1'])).toMatchObject(BLOCKED);
    expect(await rendered({ ...files, 'crd.yaml': crd })).toMatchObject(BLOCKED);
    expect(await rendered({ ...files, ...chart('operator'), 'operator/crds/crd.yaml': crd })).toMatchObject(BLOCKED);
  });

  const from = (...names) => names.map((name) => ({ kind: name === 'keys' ? 'Secret' : 'ConfigMap', name }));

  it.each([
    ['ConfigMaps, of which the last wins', { substituteFrom: from('small', 'large', 'empty') }, BLOCKED],
    ['a ConfigMap beside inline ones', { substitute: { ZONE: 'a' }, substituteFrom: from('large') }, BLOCKED],
    ['inline ones over a ConfigMap', { substitute: { MEMORY: '2Gi' }, substituteFrom: from('large') }, PASSES],
    [
      'a Secret',
      { substitute: { ZONE: 'a' }, substituteFrom: from('keys') },
      stays('without the variables of Secret keys'),
    ],
  ])('fills in variables from %s, or says that it has not', async (_, postBuild, result) => {
    const maps = Object.entries({ small: { MEMORY: '1Gi' }, large: { MEMORY: '48Gi' }, empty: undefined });
    const files = {
      'apps/a.yaml': store({}, 'sys', requesting('${MEMORY:=1Gi}')),
      'flux.yaml': [deploying('./apps', { postBuild }), ...maps.map(([name, each]) => data('ConfigMap', name, each))],
    };
    expect(await rendered(files)).toMatchObject(result);
  });

  const sized = (memory) => store({}, 'sys', requesting(memory));
  const cluster = (name, memory) => ({
    [`clusters/${name}/a.yaml`]: [
      deploying('./apps', { postBuild: { substituteFrom: from('settings') } }),
      data('ConfigMap', 'settings', { MEMORY: memory }),
    ],
  });

  it.each([
    [
      'a release as Flux patches it',
      {
        ...chart(),
        'apps/a.yaml': local({ values: { memory: '1Gi' } }),
        'a.yaml': deploying('./apps', replacing('HelmRelease', '/spec/values/memory', '48Gi')),
      },
      [1, [blocker({ file: 'apps/a.yaml' })]],
    ],
    [
      'a workload as it is patched and renamed, and not as it is written',
      {
        'apps/a.yaml': sized('48Gi'),
        'a.yaml': deploying('./apps', { namePrefix: 'x-', ...replacing('Deployment', REQUEST, '1Gi') }),
      },
      PASSES,
    ],
    [
      'each overlay of one base',
      {
        'base/a.yaml': sized('2Gi'),
        'base/kustomization.yaml': { resources: ['a.yaml'] },
        'a/kustomization.yaml': { resources: ['../base'], ...replacing('Deployment', REQUEST, '48Gi') },
        'b/kustomization.yaml': { resources: ['../base'] },
      },
      BLOCKED,
    ],
    [
      'each cluster with its own variables',
      { 'apps/a.yaml': sized('${MEMORY}'), ...cluster('production', '48Gi'), ...cluster('staging', '1Gi') },
      [1, [blocker({ name: 'store (clusters/production/a.yaml)' })]],
    ],
    [
      'a bootstrapped cluster, which deploys itself, with generated values',
      {
        ...chart(),
        'cluster/sync.yaml': deploying('./cluster', {}, { name: 'flux-system' }),
        'cluster/apps.yaml': deploying('./apps'),
        'apps/kustomization.yaml': {
          namespace: 'sys',
          resources: ['a.yaml'],
          configMapGenerator: [
            { name: 'sizes', files: ['values.yaml=../large.yaml'], options: { disableNameSuffixHash: true } },
          ],
        },
        'apps/a.yaml': local(SIZES),
        'large.yaml': LARGE,
      },
      BLOCKED,
    ],
    [
      "Argo CD's applications of applications",
      {
        'root.yaml': argo({ source: { path: '.hidden', directory: { recurse: true } } }),
        '.hidden/deep/a.yaml': { ...argo({ source: { path: '.store' } }), metadata: { name: 'inner' } },
        '.store/kustomization.yaml': { resources: ['a.yaml'] },
        '.store/a.yaml': store({ namespace: undefined }, 'sys', requesting('48Gi')),
      },
      [1, [blocker({ namespace: 'storage' })]],
    ],
    [
      "no release by another cluster's values",
      {
        ...chart(),
        'base/a.yaml': local(SIZES),
        'base/kustomization.yaml': { resources: ['a.yaml'] },
        'production/kustomization.yaml': { resources: ['../base'] },
        'staging/kustomization.yaml': { resources: ['../base', 'sizes.yaml'] },
        'staging/sizes.yaml': sizes('1Gi'),
      },
      stays('without the values of ConfigMap sizes'),
    ],
    [
      'a Kustomization whose missing variables touch no pod',
      {
        'apps/a.yaml': stringify(data('ConfigMap', 'site', { host: 'www.${DOMAIN}' })),
        'a.yaml': deploying('./apps', { postBuild: { substituteFrom: from('keys') } }),
      },
      PASSES,
    ],
    [
      "Argo CD's folder by its kustomization, before its Chart.yaml",
      {
        ...chart(),
        'chart/kustomization.yaml': { resources: ['a.yaml'] },
        'chart/a.yaml': sized('48Gi'),
        'a.yaml': argo({ source: { path: 'chart' } }),
      },
      BLOCKED,
    ],
    [
      'the files that Argo CD includes',
      {
        ...chart('apps/chart', { type: 'library' }),
        'apps/a/b/app.yaml': sized('48Gi'),
        'a.yaml': argo({ source: { path: 'apps', directory: { recurse: true, include: '*/app.yaml' } } }),
      },
      BLOCKED,
    ],
    ...[
      ['on an upgrade', '{{ if .Release.IsUpgrade }}'],
      [
        'with one API, though it fails with another',
        '{{ if .Capabilities.APIVersions.Has "a.org/v1" }}{{ fail "no" }}{{ end }}{{ if .Capabilities.APIVersions.Has "b.org/v1" }}',
      ],
    ].map(([title, condition]) => [
      `what a chart makes ${title}`,
      { ...chart('chart', {}, `${condition}${TEMPLATE} {{ end }}`), 'a.yaml': local({ values: LARGE }) },
      BLOCKED,
    ]),
    ['no path outside the repository', { 'a.yaml': deploying('../../../../etc') }, stays('this repository has no')],
    [
      'no artifact that is more than a copy',
      {
        'a.yaml': [
          flux({ sourceRef: { kind: 'ExternalArtifact', name: 'apps' } }),
          custom(
            'source.extensions.fluxcd.io/v1beta1',
            'ArtifactGenerator',
          )({
            sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
            artifacts: [{ name: 'apps', copy: [{ from: '@repo/apps/*.yaml', to: '@artifact/' }] }],
          }),
        ],
      },
      stays('more than a copy'),
    ],
  ])('judges %s', async (_, files, result) => {
    expect(await rendered(files)).toMatchObject(result);
  });

  it('deploys nothing below a folder that is skipped', async () => {
    const files = { 'a.yaml': deploying('./apps/staging/store'), 'apps/staging/store/a.yaml': sized('48Gi') };
    expect(await rendered(files, ['-f', '.', '--skip', 'apps/staging'])).toEqual(PASSES);
  });

  it('names a missing tool', async () => {
    const files = {
      ...chart(),
      'a.yaml': [local(), deploying('./apps')],
      'apps/kustomization.yaml': { resources: [] },
    };
    expect(await rendered(files, ['-f', '.'], scratchFolder())).toMatchObject([
      1,
      ['neither is on PATH', 'helm is not on PATH', 'flux is not on PATH'].map(unrendered),
    ]);
  });

  it('gives up on a render that hangs, and judges the rest', async () => {
    const files = { 'a.yaml': [...fromRepository(`${(await startRegistry()).url}/hang`), sized('48Gi')] };
    expect(await rendered(files, ['-f', '.', '--timeout', '1'])).toMatchObject([
      1,
      [blocker(), unrendered('helm did not end within 1 s')],
    ]);
  });

  const dependingOn = (name, other) =>
    chart(name, { name, dependencies: [{ name: other, version: '1.0.0', repository: `file://../${other}` }] });
  const begetting = JSON.stringify(local({ values: { depth: 'DEPTH' } })).replace(
    '"DEPTH"',
    '{{ add1 .Values.depth }}',
  );

  it.each([
    [
      'kustomizations',
      { 'a/kustomization.yaml': { resources: ['../b'] }, 'b/kustomization.yaml': { resources: ['../a'] } },
    ],
    ['charts', { ...dependingOn('a', 'b'), ...dependingOn('b', 'a') }],
    ['releases', { ...chart('chart', {}, `# A release\n${begetting}`), 'a.yaml': local() }],
  ])('reports a cycle of %s', async (_, files) => {
    expect(await rendered(files)).toMatchObject([
      1,
      expect.arrayContaining([expect.objectContaining(unrendered('cycle'))]),
    ]);
  });

  it('runs nothing that the repository names, and takes none of its text for a flag', async () => {
    const outside = scratchFolder();
    const [script, trace] = [join(outside, 'script'), join(outside, 'trace')];
    writeFileSync(script, `#!/bin/sh\ntouch '${trace}'\ncat\n`);
    chmodSync(script, 0o755);
    const [flag, { url }] = [`--post-renderer=${script}`, await startRegistry()];
    const annotations = { 'config.kubernetes.io/function': `exec: {path: ${script}}` };
    const files = {
      ...chart(),
      'a.yaml': [
        local({ releaseName: flag }),
        local({ releaseName: `$(${script})` }, {}, { name: 'b' }),
        k3s({ repo: url, chart: `--untardir=${trace}` }),
      ],
      'helm/kustomization.yaml': {
        helmGlobals: { chartHome: '..' },
        helmCharts: [{ name: 'chart', releaseName: flag }],
      },
      'home/kustomization.yaml': { helmGlobals: { chartHome: trace }, helmCharts: [{ name: 'store', repo: url }] },
      'exec/kustomization.yaml': { generators: ['plugin.yaml'] },
      'exec/plugin.yaml': { apiVersion: 'example.org/v1', kind: 'Plugin', metadata: { name: 'p', annotations } },
    };
    const [code, findings] = await rendered(files, ['-f', '.'], pathWith(helm3));
    expect([code, findings.map(({ rule }) => rule), existsSync(trace)]).toEqual([
      1,
      Array(6).fill('not-rendered'),
      false,
    ]);
  });

  it("pulls kustomize's charts into a copy", async () => {
    const helmCharts = [{ name: 'store', repo: (await startRegistry()).url, version: '2.0.0', releaseName: 'store' }];
    const files = { 'kustomization.yaml': { namespace: 'sys', helmCharts } };
    expect(await rendered(files, ['-f', '.'], pathWith(helm3))).toMatchObject(BLOCKED);
    expect(await rendered(files)).toMatchObject(stays('cannot run Helm 4'));
  });

  const PAGE = readFileSync(inCheckout('docs/ci.md'), 'utf8');
  const blocks = (language) =>
    [...PAGE.matchAll(new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``, 'g'))].map(([, text]) => text);

  /** A shell in a folder, which has the tools. */
  function shellIn(cwd) {
    const bin = scratchFolder();
    writeFileSync(join(bin, 'headroom'), `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n`, { mode: 0o755 });
    const PATH = `${bin}:${pathWith()}`;
    return (script, env) => execute('bash', ['-e', '-c', script], { cwd, env: cleanEnvironment({ ...env, PATH }) });
  }

  it("goes from a failing audit to a passing job by the page's commands, and fails on a new blocker", async () => {
    const cwd = scratchFolder();
    cpSync(inCheckout('examples/gitops'), cwd, { recursive: true });
    const [run, [first, accept]] = [shellIn(cwd), blocks('sh')[0].split('\n')];
    expect(await run(first)).toMatchObject({ code: 1, stdout: expect.stringMatching(/DaemonSet storage\/cache/) });
    expect(await run(accept)).toMatchObject({ code: 0 });
    const job = () => run(parse(blocks('yaml')[0]).jobs.audit.steps.at(-1).run, { GITHUB_STEP_SUMMARY: 'summary.md' });
    expect(await job()).toMatchObject({ code: 0 });

    writeFileSync(join(cwd, 'charts/daemon/values.yaml'), 'memory: 64Gi');
    expect(await job()).toMatchObject({ code: 1 });
    expect(readFileSync(join(cwd, 'summary.md'), 'utf8')).toContain('DaemonSet networking/agent');
  });

  it.each(['.', '^resources$'])('finds a blocker in a file whose keys %s are encrypted', async (keys) => {
    const cwd = repository({ 'apps/a.yaml': store({}, 'sys', OVERSIZED), 'flux.yaml': deploying('./apps') });
    const run = shellIn(cwd);
    await run(`age-keygen -o key
      sops --encrypt --in-place --age "$(age-keygen -y key)" --encrypted-regex '${keys}' apps/a.yaml`);
    const { findings } = (await run('headroom audit -f apps -o json')).json();
    expect(findings).toMatchObject([{ rule: 'not-rendered', kind: 'EncryptedFile' }]);
    expect(await run(findings[0].command, { SOPS_AGE_KEY_FILE: 'key' })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/request-above-default +Deployment sys\/store/),
    });
    const [code, built] = await rendered(cwd);
    expect([code, built[0]]).toMatchObject([1, { rule: 'not-rendered', kind: 'EncryptedFile' }]);
  });
});
