import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { execute, scratchFolder } from '../support/cli.js';

export const HISTORIES = 1000;

/** Bundles the simulation, with one piece of one source file replaced if asked, and runs it. */
export async function simulate({ file, from, to, seed = 1 } = {}, histories = HISTORIES) {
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
  return { ...(await run('--seed', String(seed), '--histories', String(histories))), run };
}
