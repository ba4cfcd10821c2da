import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { HOSTILE, node } from '../audit/support.js';
import { headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { at, cgroupOf, killLines, oomLine } from './support.js';

const INCIDENT = ['-f', dataPath('cases/incident.yaml')];
const NODE = ['-f', dataPath('nodes/node.json')];
const withLog = (stdin, ...args) => headroom(['kills', '--talos-log', '-', ...args], { stdin });
const LOG = [
  ...[0, 20, 40].flatMap((seconds) => killLines(cgroupOf('u-1'), { node: '10.0.2.15', time: at(seconds) })),
  ...killLines(cgroupOf('u-1'), { node: '10.0.2.15', time: at(41) }, []),
  oomLine('no eligible cgroup to kill', { ranked: 2 }),
].join('\n');

it('names the victim and the first suspect of an incident, as the audit does in every format', async () => {
  const [kills, audit, ...pages] = await Promise.all(
    ['kills -o json', 'audit -o json', 'audit --wide', 'audit -o markdown', 'audit -o html'].map((line) =>
      headroom([...line.split(' '), ...INCIDENT]),
    ),
  );
  expect(kills).toMatchObject({ code: 0, stderr: '' });
  expect(kills.json()).toMatchObject({
    kills: [{ namespace: 'kube-system', pod: 'cni', by: 'kernel', suspects: [{ namespace: 'media', pod: 'hog' }] }],
    gaps: [],
  });
  expect(audit.json().kills).toEqual(kills.json().kills);
  for (const { stdout } of pages) expect(stdout).toMatch(/2026-12-18T03:12:41Z.*the kernel.*Pod kube-system\/cni/);
});

it('groups repeats and ends with what to do, however the log was saved', async () => {
  const saved = Buffer.from(`\ufeff${LOG.replaceAll('\n', '\r\n')}`, 'utf16le');
  const [clean, windows] = await Promise.all([LOG, saved].map((log) => withLog(log, ...NODE)));
  expect(clean.stdout).toContain(`${at(0)} to ${at(40)}\n  Pod u-1 on n1, killed 3 times by Talos\n`);
  expect(clean.stdout).toMatch(/fired 2 times with no victim.*\n\nWhat to do for Pod u-1:\n.*headroom rollout/s);
  expect(windows.stdout).toBe(clean.stdout);
});

it("counts a cgroup's kill once under a node's name and its address, and advises no upgrade to what it runs", async () => {
  const log = ['n1', '10.0.2.15'].flatMap((node) => killLines('/sys/fs/cgroup/podruntime/kubelet', { node }));
  const file = join(scratchFolder(), 'node.json');
  const addresses = [{ type: 'InternalIP', address: '10.0.2.15' }];
  writeFileSync(file, JSON.stringify(node('n1', 'Talos (v1.13.9)', { addresses })));
  expect((await withLog(log.join('\n'), '-f', file, '-o', 'json')).json().kills).toMatchObject([
    { node: 'n1', mend: expect.stringContaining('check its OOMConfig') },
  ]);
});

it('gives no all-clear for a log with a kill that is cut off, or for files without pods', async () => {
  const log = `${oomLine('no eligible cgroup to kill', {})}\nkern: err: Memory cgroup out of memory: Killed process 12`;
  for (const [result, code, words] of [
    [await withLog(log, ...NODE), 0, 'a kill that could not be read'],
    [await headroom(['kills', ...NODE]), 1, 'no Pod or Event'],
  ])
    expect(result).toMatchObject({
      code,
      stdout: expect.stringContaining('in what could be read'),
      stderr: expect.stringContaining(words),
    });
});

it('reads a log without a cluster, from a given time on, and says that this is not all', async () => {
  const { code, json } = await withLog(LOG, '--since', at(10), '-o', 'json');
  expect(code).toBe(1);
  expect(json()).toMatchObject({
    kills: [{ time: at(20), node: '10.0.2.15' }, { time: at(40) }],
    earlier: 1,
    gaps: [{ message: expect.stringContaining('only the logs were read') }],
  });
});

it.each(['table', 'markdown', 'json'])("keeps a log's text as text in %s", async (format) => {
  const cgroup = HOSTILE.replace(/[\s"]/g, '');
  const { stdout } = await withLog(`[talos] Sending SIGKILL to cgroup {"cgroup": "${cgroup}"}`, ...NODE, '-o', format);
  expect(stdout).toContain('u001b');
  expect(stdout).not.toContain('\u001b');
  if (format === 'markdown') expect(stdout).not.toMatch(/(?<!\\)[<[]/);
});

it.each([
  [['--talos-log', dataPath('cases/incident.yaml'), ...NODE], 'no line of it comes from Talos'],
  [['--talos-log', 'no-such.log'], 'cannot read the log no-such.log'],
  [['--talos-log', '-', '-f', '-'], 'stdin can be read only once'],
  [['--since', '2026-03-01T10:00:00'], 'such as 90m'],
  [['--since', '2026-02-31'], 'such as 90m'],
  [['--kubelet-stats', ...NODE], 'cannot be used with'],
])('exits 2 for %j', async (args, words) => {
  expect(await headroom(['kills', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});
