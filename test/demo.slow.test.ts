import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { inCheckout } from '../tools/manifests.js';
import { execute, scratchFolder } from './support/cli.js';
import { binaries } from './support/world.js';

const demo = (...args) =>
  execute(inCheckout('node_modules/.bin/tsx'), [inCheckout('tools/demo/main.ts'), ...args], { cwd: scratchFolder() });

function expectTheWholeStory({ code, stdout, stderr }) {
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(readFileSync(/Open (.*)/.exec(stdout)?.[1], 'utf8')).toContain('volume-controller');
  expect(stdout).toMatch(/Limit:[^]*Request:[^]*cni-agent .* 480Mi[^]*Reserve:[^]*systemReserved/);
  expect(stdout).toMatch(
    /storage +protected[^]*request 32Mi, limit 32Gi[^]*storage +held[^]*storage +protected[^]*LimitRanges left: 0/,
  );
}

it.skipIf(!binaries)('tells its story on a real control plane', async () => {
  const result = await demo();
  expect(result.stdout).toContain('a real etcd');
  expect(result.stdout).toMatch(/running pods have a memory limit[^]*before, (\d+) of \1 pods now/);
  expect(result.stdout).toMatch(/Raised: the requests of \d pods/);
  expectTheWholeStory(result);
});

it('tells it in memory, and says so', async () => {
  const result = await demo('--in-memory');
  expect(result.stdout).toContain('in-memory cluster');
  expectTheWholeStory(result);
});
