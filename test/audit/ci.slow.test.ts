import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { inCheckout } from '../../tools/manifests.js';
import { helmPath } from '../support/chart.js';
import { BIN, cleanEnvironment, execute, scratchFolder } from '../support/cli.js';
import { OVERSIZED, workload } from '../support/objects.js';
import { need } from '../support/tools.js';
import { binaries } from '../support/world.js';

const tools = need(
  { folder: 'yq', programs: ['yq', 'jq'], packages: ['go-yq', 'jq'], isPinned: true },
  "the docs' CI job",
);
const gitops = need(
  {
    folder: 'gitops',
    programs: ['flux', 'sops', 'age-keygen'],
    packages: ['flux=2', 'go-sops', 'age'],
    isPinned: true,
  },
  'Flux and SOPS',
);
const PAGE = readFileSync(inCheckout('docs/ci.md'), 'utf8');
const blocks = (language) =>
  [...PAGE.matchAll(new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``, 'g'))].map(([, text]) => text);

/** A copy of the example, and a shell in it that has the tools. */
function example() {
  const [cwd, bin] = [scratchFolder(), scratchFolder()];
  cpSync(inCheckout('examples/gitops'), cwd, { recursive: true });
  writeFileSync(join(bin, 'headroom'), `#!/bin/sh\nexec '${process.execPath}' '${BIN}' "$@"\n`);
  chmodSync(join(bin, 'headroom'), 0o755);
  const PATH = [
    bin,
    ...[tools.yq, helmPath, binaries.kubectl, gitops?.flux ?? []].flat().map(dirname),
    process.env.PATH,
  ].join(':');
  const edit = (file, from, to) =>
    writeFileSync(join(cwd, file), readFileSync(join(cwd, file), 'utf8').replace(from, to));
  const write = (file, ...objects) => {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), objects.map((object) => stringify(object)).join('---\n'));
  };
  return {
    cwd,
    edit,
    write,
    run: (script, env) => execute('bash', ['-e', '-c', script], { cwd, env: cleanEnvironment({ ...env, PATH }) }),
  };
}

describe.skipIf(!tools || !helmPath || !binaries)('the example repository', () => {
  it("goes from a failing audit to a passing one, by the page's commands", async () => {
    const { run, edit } = example();
    const [first, render, second, accept, last] = blocks('sh');
    expect(await run(first)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^Nothing was judged[^]*2 HelmReleases/),
    });
    expect(await run(render)).toMatchObject({ code: 0 });
    const judged = await run(second);
    expect(judged).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/request-above-default +DaemonSet storage\/cache/),
    });
    expect(judged.stdout).not.toContain('not-rendered');
    expect(await run(accept)).toMatchObject({ code: 0 });
    expect(await run(last)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('No new findings. The baseline accepts 1.'),
    });

    edit('clusters/production/larger-cache.yaml', '48Gi', '4Gi');
    expect((await run(`${last.trim()} --wide`)).stdout).toContain('cache has changed since it was rendered');
    await run(render);
    expect(await run(last)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/no longer found:\n {2}request-above-default of DaemonSet storage\/cache/),
    });
  });

  const release = (more) => `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: &name cache, namespace: storage }
spec:
  chart: { spec: { chart: ./charts/daemon, sourceRef: { kind: GitRepository, name: flux-system } } }
  ${more}
`;
  const configMap = (memory) => `---
apiVersion: v1
kind: ConfigMap
metadata: { name: sizes, namespace: storage }
data: { values.yaml: 'memory: ${memory}' }
`;
  const SIZES = 'valuesFrom: [{ kind: ConfigMap, name: sizes }]';

  it.each([
    ['values with an alias', release('values: { memory: 48Gi, name: *name }'), ['request-above-default']],
    [
      'a List',
      `apiVersion: v1\nkind: List\nitems:\n-\n${release('values: { memory: 48Gi }').replace(/^/gm, '  ')}`,
      ['request-above-default'],
    ],
    ["a ConfigMap's values", release(SIZES) + configMap('48Gi'), ['request-above-default']],
    ['inline values over those', release(`${SIZES}\n  values: { memory: 1Gi }`) + configMap('48Gi'), []],
    [
      'a ConfigMap that lacks the key',
      release(SIZES) + configMap('1Gi').replace('values.yaml', 'other'),
      ['not-rendered'],
    ],
    ['a ConfigMap out of sight', release(SIZES), ['not-rendered']],
    ['a post-renderer', release('postRenderers: [{ kustomize: {} }]'), ['not-rendered']],
    ['a password from a Secret', release('valuesFrom: [{ kind: Secret, name: s, targetPath: auth.password }]'), []],
  ])('judges a release with %s, or says that it has not', async (_, text, rules) => {
    const { cwd, run } = example();
    writeFileSync(join(cwd, 'release.yaml'), text);
    await run(blocks('sh')[1].replace('-k clusters/production', '-f release.yaml'));
    const { findings } = (await run('headroom audit -f release.yaml -f rendered -o json')).json();
    expect(findings.map(({ rule }) => rule)).toEqual(rules);
  });

  it('passes the CI job with its baseline, and fails it on a new blocker', async () => {
    const { cwd, run, edit } = example();
    const { env, steps } = parse(blocks('yaml')[0]).jobs.audit;
    const job = async () => {
      await run('rm -rf rendered');
      const codes = [];
      for (const step of steps.filter((each) => each.run).slice(-3))
        codes.push((await run(step.run, { ...env, GITHUB_STEP_SUMMARY: 'summary.md' })).code);
      return codes;
    };
    const accepted = [
      { rule: 'request-above-default', namespace: 'storage', kind: 'DaemonSet', name: 'cache', container: 'main' },
    ];
    writeFileSync(join(cwd, '.headroom-baseline.json'), JSON.stringify({ version: 1, accepted }));
    expect(await job()).toEqual([0, 0, 0]);

    edit('charts/daemon/values.yaml', '64Mi', '64Gi');
    expect(await job()).toEqual([0, 0, 1]);
    expect(JSON.parse(readFileSync(join(cwd, 'headroom.sarif'), 'utf8')).runs[0].results).toMatchObject([
      {
        level: 'error',
        locations: [{ physicalLocation: { artifactLocation: { uri: 'rendered/helmrelease.networking.agent.yaml' } } }],
      },
      { suppressions: [{ kind: 'external' }] },
    ]);
    expect(readFileSync(join(cwd, 'summary.md'), 'utf8')).toContain('DaemonSet networking/agent');
  });
});

describe.skipIf(!tools || !gitops || !helmPath || !binaries)('with the real Flux and SOPS', () => {
  const kustomization = (spec) => ({
    apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
    kind: 'Kustomization',
    metadata: { name: 'apps', namespace: 'flux-system' },
    spec: { path: './workloads', sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec },
  });
  const variables = (name, data) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, namespace: 'flux-system' },
    data,
  });
  const cache = (memory) =>
    workload('DaemonSet', 'storage', 'cache', {
      containers: [{ name: 'main', image: 'cache', resources: { requests: { memory } } }],
    });
  const replacing = (kind, path, value) => ({
    patches: [{ target: { kind, name: 'cache' }, patch: JSON.stringify([{ op: 'replace', path, value }]) }],
  });

  /** The findings after the CI job's step that renders. */
  async function renderAndJudge({ run }, input) {
    const AUDIT = `headroom audit ${input} -f rendered`;
    await run(parse(blocks('yaml')[0]).jobs.audit.steps.find(({ name }) => name === 'Render').run, { AUDIT });
    return (await run(`${AUDIT} -o json`)).json().findings;
  }
  const BLOCKER = { rule: 'request-above-default', message: expect.stringContaining('requests 48Gi') };
  const from = (...names) => names.map((name) => ({ kind: name === 'keys' ? 'Secret' : 'ConfigMap', name }));

  it.each([
    ['ConfigMaps, of which the last wins', { substituteFrom: from('small', 'large', 'empty') }, [BLOCKER]],
    ['a ConfigMap beside inline ones', { substitute: { ZONE: 'a' }, substituteFrom: from('large') }, [BLOCKER]],
    ['inline ones over a ConfigMap', { substitute: { MEMORY: '2Gi' }, substituteFrom: from('large') }, []],
    [
      'a Secret',
      { substitute: { ZONE: 'a' }, substituteFrom: from('keys') },
      [{ rule: 'not-rendered', message: expect.stringContaining('without the variables of Secret keys') }],
    ],
  ])('fills in variables from %s, or says that it has not', async (_, postBuild, findings) => {
    const repository = example();
    repository.write('workloads/cache.yaml', cache('${MEMORY:=1Gi}'));
    repository.write(
      'flux.yaml',
      kustomization({ postBuild }),
      variables('small', { MEMORY: '1Gi' }),
      variables('large', { MEMORY: '48Gi' }),
      variables('empty'),
    );
    expect(await renderAndJudge(repository, '-f flux.yaml')).toMatchObject(findings);
  });

  it('judges a release as Flux patches it, and not as it is written', async () => {
    const repository = example();
    const patches = replacing('HelmRelease', '/spec/values/memory', '48Gi');
    repository.write('flux.yaml', kustomization({ path: './apps', ...patches }));
    expect(await renderAndJudge(repository, '-f flux.yaml -f apps')).toMatchObject([BLOCKER]);
  });

  it('judges a workload as Flux patches it, though its file is read last', async () => {
    const repository = example();
    const patches = replacing('DaemonSet', '/spec/template/spec/containers/0/resources/requests/memory', '48Gi');
    repository.write('workloads/cache.yaml', cache('1Gi'));
    repository.write('flux.yaml', kustomization(patches));
    await renderAndJudge(repository, '-f flux.yaml');
    const judged = await repository.run('headroom audit -f flux.yaml -f rendered -f workloads -o json');
    expect(judged.json().findings).toMatchObject([BLOCKER]);
  });

  it('renders a release again when an overlay of it joins the input', async () => {
    const repository = example();
    expect(await renderAndJudge(repository, '-f apps')).toEqual([]);
    expect(await renderAndJudge(repository, '-f apps -k clusters/production')).toMatchObject([BLOCKER]);
  });

  it("says so where one cluster's Kustomization was rendered in place of another's", async () => {
    const repository = example();
    repository.write('large/cache.yaml', cache('48Gi'));
    repository.write('workloads/cache.yaml', cache('1Gi'));
    repository.write('fleet/production.yaml', kustomization({ path: './large' }));
    repository.write('fleet/staging.yaml', kustomization({}));
    expect(await renderAndJudge(repository, '-f fleet')).toMatchObject([
      { rule: 'not-rendered', file: 'fleet/production.yaml', message: expect.stringContaining('fleet/staging.yaml') },
    ]);
  });

  it.each(['.', '^resources$'])('finds a blocker in a file whose keys %s are encrypted', async (keys) => {
    const { run, write } = example();
    write('workloads/cache.yaml', workload('DaemonSet', 'storage', 'cache', OVERSIZED));
    await run(`age-keygen -o key
      sops --encrypt --in-place --age "$(age-keygen -y key)" --encrypted-regex '${keys}' workloads/cache.yaml`);
    const { findings } = (await run('headroom audit -f workloads -o json')).json();
    expect(findings).toMatchObject([{ rule: 'not-rendered', kind: 'EncryptedFile' }]);
    expect(await run(findings[0].command, { SOPS_AGE_KEY_FILE: 'key' })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/request-above-default +DaemonSet storage\/cache/),
    });
  });
});
