import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { inCheckout } from '../../tools/manifests.js';
import { helmPath } from '../support/chart.js';
import { BIN, cleanEnvironment, execute, scratchFolder } from '../support/cli.js';
import { need } from '../support/tools.js';
import { binaries } from '../support/world.js';

const tools = need(
  { folder: 'yq', programs: ['yq', 'jq'], packages: ['go-yq', 'jq'], isPinned: true },
  "the docs' CI job",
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
  const PATH = [bin, ...[tools.yq, helmPath, binaries.kubectl].map(dirname), process.env.PATH].join(':');
  const edit = (file, from, to) =>
    writeFileSync(join(cwd, file), readFileSync(join(cwd, file), 'utf8').replace(from, to));
  return {
    cwd,
    edit,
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
