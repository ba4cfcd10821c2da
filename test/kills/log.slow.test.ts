import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { at, cgroupOf, killLines } from './support.js';

const SIZE = 100 * 2 ** 20;
const kill = (index) =>
  `${killLines(cgroupOf(`uid-${index}`), { node: 'worker-1.example.invalid', time: at(index) }).join('\n')}\n`;

it.each([
  ['nothing but kills', kill, (written) => Math.min(written, 10_000)],
  ['kills far apart', (index) => `${'kern: info: other\n'.repeat(3000)}${kill(index)}`, (written) => written],
  ['one endless line', (index) => (index === 0 ? kill(0) : 'x'.repeat(2 ** 16)), () => 1],
])('reads 100 MB of %s in a heap of 64 MB', async (_, piece, listed) => {
  const file = join(scratchFolder(), 'dmesg.log');
  let written = 0;
  function* pieces() {
    for (let size = 0, text; size < SIZE; size += text.length) yield (text = piece(written++));
  }
  await writeFile(file, pieces());
  const { code, stderr, json } = await headroom(
    ['kills', '-f', dataPath('nodes/node.json'), '--talos-log', file, '-o', 'json'],
    {
      env: { NODE_OPTIONS: '--max-old-space-size=64' },
    },
  );
  expect(code, stderr).toBe(0);
  const { kills } = json();
  expect(kills).toHaveLength(listed(written));
  expect(kills.at(-1).time).toBe(at(kills.length === 1 ? 0 : written - 1));
  expect(stderr.includes(`latest 10000 kills are listed, of ${written}`)).toBe(piece === kill);
});
