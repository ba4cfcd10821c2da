import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readInput } from '../../cli/common/source.js';
import { findKills, TalosLogReader } from '../../shared/core/index.js';
import { asStream } from '../audit/support.js';
import { scratchFolder } from '../support/cli.js';

export const T0 = Date.parse('2026-03-01T10:00:00Z');
export const at = (seconds) => new Date(T0 + seconds * 1000).toISOString().replace('.000', '');
export const cgroupOf = (uid, qos = 'besteffort') => `/sys/fs/cgroup/kubepods/${qos}/pod${uid}`;

const FORMS = {
  dmesg: (time, rest) => `user: warning: [${time}]: [talos] ${rest}`,
  logs: (time, rest) => `${time} \u001b[33mWARN\u001b[0m ${rest}`,
};

/** One line of the OOM handler, in the words of Talos's source. */
export function oomLine(message, fields = {}, { node, time = at(0), form = 'dmesg' } = {}) {
  const all = { component: 'controller-runtime', controller: 'runtime.OOMController', ...fields };
  const json = Object.entries(all).map(([key, value]) => `"${key}": ${JSON.stringify(value)}`);
  return `${node ? `${node}: ` : ''}${FORMS[form](time, `${message} {${json.join(', ')}}`)}`;
}

export const killLines = (cgroup, options, processes = [41, 42]) => [
  oomLine('OOM controller triggered', {}, options),
  oomLine('Sending SIGKILL to cgroup', { cgroup }, options),
  oomLine('victim processes:', { processes }, options),
];

export async function killsOf(objects, { lines, since } = {}) {
  const file = join(scratchFolder(), 'objects.json');
  writeFileSync(file, asStream(objects));
  const reader = new TalosLogReader('log');
  reader.push(lines?.join('\n') ?? '');
  const input = await readInput({ filename: [file] });
  expect(input.gaps).toEqual([]);
  return findKills({ ...input, since, logs: lines && [reader.end()] });
}
