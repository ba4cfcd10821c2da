import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { execute, scratchFolder } from '../support/cli.js';

const HISTORIES = 2000;

/** Bundles the simulation, with one piece of one source file replaced if asked, and runs it. */
async function simulate({ file, from, to } = {}, histories = HISTORIES) {
  const outfile = join(scratchFolder(), 'simulation.mjs');
  const mutate = ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (file === undefined || path !== inCheckout(file)) return undefined;
      const source = readFileSync(path, 'utf8');
      expect(source.split(from), `${file} must hold "${from}" once`).toHaveLength(2);
      return { contents: source.replace(from, to), loader: 'ts' };
    });
  await build({
    entryPoints: [inCheckout('test/simulation/main.ts')],
    bundle: true,
    platform: 'node',
    format: 'esm',
    outfile,
    plugins: [{ name: 'mutate', setup: mutate }],
  });
  const run = (...args) => execute(process.execPath, [outfile, ...args]);
  return { ...(await run('--histories', String(histories))), run };
}

it(
  `keeps every promise in ${HISTORIES} histories, in which every fault and every turn comes up`,
  { timeout: 600_000 },
  async () => {
    const { code, stdout } = await simulate();
    expect(code, stdout).toBe(0);
    for (const [what, amount] of Object.entries(JSON.parse(/\{.*\}/.exec(stdout)[0])))
      expect(amount, what).toBeGreaterThan(HISTORIES / 10);
  },
);

it.each([
  [
    'a Namespace write without its version',
    'shared/cluster/write.ts',
    '{ resourceVersion, ...patch }',
    '{ ...patch }',
    /hold|lastLimit|state|foreign/,
  ],
  [
    'a delete without preconditions',
    'shared/cluster/write.ts',
    '{ uid, resourceVersion });',
    '{});',
    /something foreign was changed/,
  ],
  [
    'the name alone making a LimitRange ours',
    'shared/core/limit-range.ts',
    ' && metadata.labels[MANAGED_BY_LABEL] === identity.managedBy',
    '',
    /something foreign was changed/,
  ],
  ['any token releasing a hold', 'shared/core/hold.ts', '!acknowledges(ack, hold)', 'false', /without its token/],
  [
    'an acknowledgement judged before its scan',
    'shared/core/apply.ts',
    'scan?.ack === ack',
    'true',
    /older than its acknowledgement/,
  ],
  [
    'lastLimit following the limit',
    'shared/core/hold.ts',
    'max(scan.limit, state.lastLimit)',
    'scan.limit',
    /lastLimit fell/,
  ],
  [
    'a hold that withdraws nothing',
    'shared/core/apply.ts',
    "status: 'held', default: 'withdraw'",
    "status: 'held', default: 'leave'",
    /beside a (hold|blocker)/,
  ],
  [
    'a scan that always writes',
    'shared/core/scan.ts',
    'formatScan(previous) === formatScan(record)',
    'false',
    /settled cluster was written to/,
  ],
  [
    'a timestamp in the scan',
    'shared/core/scan.ts',
    'more: more > 0',
    'at: (globalThis.tick = (globalThis.tick ?? 0) + 1), more: more > 0',
    /did not die out/,
  ],
])('catches %s, and its seed replays the failure', { timeout: 600_000 }, async (_, file, from, to, promise) => {
  const { code, stdout, run } = await simulate({ file, from, to });
  const verdict = stdout.trim().split('\n').at(-1);
  expect({ code, verdict }).toEqual({ code: 1, verdict: expect.stringMatching(promise) });
  expect((await run(...verdict.split(' -- ')[1].split(' '))).stdout).toContain(verdict);
});
