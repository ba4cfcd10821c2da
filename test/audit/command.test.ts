import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { inCheckout, readManifests } from '../../tools/manifests.js';
import { execute, headroom, scratchFolder } from '../support/cli.js';
import { BARE, OVERSIZED, ownedBy, pod, requesting, settingsConfigMap, workload } from '../support/objects.js';
import { asStream, EXAMPLE, HOSTILE, limited, node, podOn } from './support.js';

const auditStdin = (stdin, ...args) => headroom(['audit', '-f', '-', ...args], { stdin });
const withoutPlaces = (report) => ({
  ...report,
  time: 0,
  findings: report.findings.map((each) => ({ ...each, file: 0, line: 0 })),
});

describe('input', () => {
  it('gives the same report however the example is saved', async () => {
    const clean = withoutPlaces((await headroom(['audit', ...EXAMPLE, '-o', 'json'])).json());
    expect(clean.totals).toEqual({ namespaces: 4, workloads: 4, limitFreeWorkloads: 4, limitFreeContainers: 4 });
    const documents = await readManifests(inCheckout('examples/cluster'));
    const others = ['logging', 'metrics', 'nodes', 'pods'].map((name) =>
      readFileSync(inCheckout(`examples/audit/${name}.yaml`), 'utf8'),
    );
    const unknown = { apiVersion: 'example.invalid/v1', kind: 'Deployment', spec: 5 };
    const list = { apiVersion: 'v1', items: [...documents, unknown], kind: 'List' };
    const yaml = [stringify(list, { indentSeq: false }), '# empty\n', ...others].join('---\n');
    for (const stdin of [yaml, Buffer.from(`\ufeff${yaml.replaceAll('\n', '\r\n')}`, 'utf16le')]) {
      const result = await auditStdin(stdin, '-o', 'json');
      expect(result.stderr).toBe('');
      expect(withoutPlaces(result.json())).toEqual(clean);
    }
  });

  it('reports a bad document with its file, line and value, reads the rest and exits 2', async () => {
    const text = [pod('system', 'bad', requesting('32GB')), pod('system', 'good')]
      .map((each) => stringify(each))
      .join('---\n');
    const line = text.split('\n').findIndex((each) => each.includes('32GB')) + 1;
    const result = await auditStdin(text, '-o', 'json', '--fail-on', 'never');
    expect(result).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`stdin:${line}: .*"32GB" is not a quantity`),
    });
    expect(result.json()).toMatchObject({ workloads: [{ name: 'good' }], gaps: [{ file: 'stdin', line }] });
  });

  it("skips a folder's values with a notice, and puts objects without a namespace in -n", async () => {
    const folder = scratchFolder();
    writeFileSync(join(folder, 'values.yaml'), 'replicas: 2\n');
    writeFileSync(join(folder, 'web.yaml'), stringify(workload('Deployment', null, 'web')));
    const result = await headroom(['audit', '-f', folder, '-n', 'storage', '-o', 'json']);
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('values.yaml:1: skipped') });
    expect(result.json().workloads).toMatchObject([{ namespace: 'storage', name: 'web' }]);
  });

  it('keeps apart two hooks with one generateName, and judges both of two namesakes', async () => {
    const hook = workload('Job', 'system', undefined, BARE, { metadata: { generateName: 'hook-' } });
    const result = await auditStdin(
      asStream([hook, hook, pod('system', 'p'), pod('system', 'p', limited())]),
      '-o',
      'json',
    );
    expect(result.json().workloads.map(({ name, verdict }) => `${name} ${verdict}`)).toEqual([
      'hook-(line 1) on-restart',
      'hook-(line 2) on-restart',
      'p protected',
      'p (stdin) on-restart',
    ]);
  });

  it.each([
    ['apps/v1', 'deployment'],
    ['apps/v1', 'Deployment '],
    ['extensions/v1beta1', 'Deployment'],
  ])('does not take %s %j for an unknown kind', async (apiVersion, kind) => {
    const result = await auditStdin(asStream([{ ...workload('Deployment', 'system', 'web'), apiVersion, kind }]));
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('write Deployment and apps/v1') });
  });

  it('takes the settings from their ConfigMap among the files', async () => {
    const objects = [settingsConfigMap({ HEADROOM_MEMORY_LIMIT: '64Gi' }), pod('system', 'p', OVERSIZED)];
    expect((await auditStdin(asStream(objects), '-o', 'json')).json()).toMatchObject({
      settings: { limit: '64Gi' },
      findings: [{ rule: 'predates-default' }],
    });
  });

  it.each([
    [['-f', '-'], 'found no manifest in stdin'],
    [['-f', 'no-such.yaml'], 'cannot read no-such.yaml'],
    [['-f', '-', '--limit', '4GB'], 'did you mean 4Gi?'],
    [['-f', '-', '--context', 'prod'], 'cannot be used with'],
    [['-f', '-', '-n', 'Not A Name'], 'lower-case'],
    [['-n', 'storage'], '--namespaces storage'],
    [['--fail-on', 'always'], 'error, warning, info, never'],
  ])('refuses %j', async (args, words) => {
    const result = await headroom(['audit', ...args]);
    expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(words) });
    expect(result.stderr).not.toMatch(/^\s+at /m);
  });
});

it.each([
  ['a blocker', OVERSIZED, [], 1],
  ['a blocker', OVERSIZED, ['--fail-on', 'never'], 0],
  ['a warning', limited(0), [], 0],
  ['a warning', limited(0), ['--fail-on', 'warning'], 1],
  ['an older pod', BARE, ['--fail-on', 'warning'], 0],
  ['an older pod', BARE, ['--fail-on', 'info'], 1],
])('exits as asked on %s (case %#)', async (_, spec, args, code) => {
  expect((await auditStdin(asStream([pod('system', 'p', spec)]), ...args)).code).toBe(code);
});

describe('output', () => {
  it('fits the summary on a screen, and leaves nothing out with --wide', async () => {
    const long = (index) => `${'very-long-name-'.repeat(4)}${index}`;
    const stdin = asStream(
      Array.from({ length: 40 }, (_, index) => [
        podOn(long(index), 'logging', long(index), index % 2 ? OVERSIZED : limited(0)),
        podOn(long(index), 'logging', `${long(index)}-b`),
      ]).flat(),
    );
    const lines = (await auditStdin(stdin, ...EXAMPLE)).stdout.trimEnd().split('\n');
    expect(lines.length).toBeLessThanOrEqual(24);
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
    expect(lines.join('\n')).toMatch(/error +request-above-default .* \+20$/m);

    const { stdout } = await auditStdin(stdin, ...EXAMPLE, '--wide');
    expect(stdout.match(/^Node /gm)).toHaveLength(43);
    const errors = stdout.split('\n\n').filter((block) => block.startsWith('error '));
    expect(errors.join('\n').match(/^(error| {2}Likewise) /gm)).toHaveLength(21);
    expect(stdout).toContain('headroom rollout networking');
  });

  it('points SARIF results at the file and line of their object', async () => {
    const folder = scratchFolder();
    writeFileSync(
      join(folder, 'my chart.json'),
      `${asStream([pod('a', 'small', limited()), pod('a', '{large}', OVERSIZED)])}\n{"kind":1}`,
    );
    const { version, runs } = (await headroom(['audit', '-f', '.', '-o', 'sarif'], { cwd: folder })).json();
    const at = (startLine) => [
      { physicalLocation: { artifactLocation: { uri: 'my%20chart.json' }, region: { startLine } } },
    ];
    expect(version).toBe('2.1.0');
    expect(runs).toMatchObject([
      {
        results: [
          {
            ruleId: 'request-above-default',
            level: 'error',
            message: { text: expect.stringContaining('Pod {{large}}') },
            locations: at(2),
          },
        ],
        invocations: [{ executionSuccessful: false, toolExecutionNotifications: [{ locations: at(3) }] }],
      },
    ]);
    expect(runs[0].tool.driver.rules[runs[0].results[0].ruleIndex].id).toBe('request-above-default');
  });

  const owner = workload('Deployment', 'system', HOSTILE);
  const hostile = asStream([
    owner,
    node(HOSTILE, HOSTILE),
    podOn(HOSTILE, 'system', HOSTILE, BARE, ownedBy(owner)),
    pod(HOSTILE, HOSTILE, OVERSIZED),
  ]);

  it.each([[[]], [['--wide']], [['-o', 'json']], [['-o', 'markdown']], [['-o', 'sarif']], [['-o', 'html']]])(
    'lets no control character of a name through with %j',
    async (args) => {
      const { stdout, code } = await auditStdin(hostile, ...args);
      expect(code).toBe(1);
      expect(stdout).toContain('u001b');
      expect(stdout).not.toContain('\u001b');
      expect(stdout).not.toMatch(/^\$\(id/m);
    },
  );

  it('escapes markup in Markdown, outside its code blocks', async () => {
    const prose = (await auditStdin(hostile, '-o', 'markdown')).stdout.replace(/^```sh\n.*\n```$/gm, '');
    expect(prose).toContain('\\<img src=x onerror=alert(1)\\>\\</script\\>\\|\\`\\*\\_\\[a\\](b)');
    expect(prose).not.toMatch(/(?<!\\)[<[]/);
  });

  it('prints commands in which a name is one word to the shell', async () => {
    const daemon = workload('DaemonSet', HOSTILE, 'agent');
    const objects = asStream([daemon, pod(HOSTILE, 'agent-a', BARE, ownedBy(daemon))]);
    const { command } = (await auditStdin(objects, '-o', 'json'))
      .json()
      .findings.find(({ rule }) => rule === 'predates-default');
    const { stdout } = await execute('sh', ['-c', `headroom() { printf '%s\\0' "$@"; }; ${command}`]);
    expect(stdout.split('\0')).toEqual(['rollout', HOSTILE, '']);
  });
});
