import { readFileSync } from 'node:fs';
import ts from 'typescript';
import { expect, it } from 'vitest';
import * as core from '../../shared/core/index.js';
import { inCheckout } from '../../tools/manifests.js';
import { execute } from '../support/cli.js';
import { expectKept, inProduct } from './support.js';
import { OVERSIZED, pod } from '../support/objects.js';

const CONSUMER = inCheckout('test/release/consumer.ts');
const options = { target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.Preserve };

it('exports every released value', async () => {
  const built = await import(inProduct('dist/core.js'));
  expectKept(
    'exports',
    Object.entries(built).map(([name, value]) => `${name}: ${typeof value}`),
  );
});

it("type-checks a program that was written against the release's types", () => {
  const paths = { 'kube-headroom': [inProduct('shared/core/index.ts')] };
  const program = ts.createProgram([CONSUMER], { ...options, paths, strict: true, types: [] });
  const errors = program.getSemanticDiagnostics(program.getSourceFile(CONSUMER));
  expect(errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '))).toEqual([]);
});

it('audits a pod that was parsed for a rollout', () => {
  const { value } = core.parseRolloutPod(pod('storage', 'big', OVERSIZED, { uid: '1' }));
  const namespace = core.namespaceSchema.parse({ metadata: { name: 'storage' } });
  const forecasts = [{ namespace, limitRanges: [], quotas: [], blockers: [] }];
  const rest = { retired: [], limitRanges: [], nodes: [], usage: [], autoscalers: [], gaps: [] };
  const report = core.audit({ ...rest, settings: core.parseSettings(), forecasts, sources: [value] });
  expect(report.totals.limitFreeContainers).toBe(1);
});

it('gives that program the same answers', async () => {
  const stdin = ts.transpile(readFileSync(CONSUMER, 'utf8'), options);
  // Inside a package, Node resolves the package's own name through its `exports`.
  const result = await execute(process.execPath, ['--input-type=module'], { stdin, cwd: inProduct('') });
  expect(result.code, result.stderr).toBe(0);
  expect(result.json()).toEqual({
    targeting: 'targeted',
    blocker: 'RequestAboveDefault',
    scan: 'big',
    apply: 'create',
    cleanup: { 'headroom.dev/scan': null },
    audit: 1,
    admit: '/spec/containers/0/resources',
    reserve: { memory: '6800Mi', cpu: '3600m' },
    heaps: ['1Gi'],
  });
});
