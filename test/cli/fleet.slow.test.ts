import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ControlPlane } from '../../tools/control-plane/control-plane.js';
import { headroom, scratchFolder } from '../support/cli.js';
import { namespace, pod } from '../support/objects.js';
import { binaries } from '../support/world.js';

const NAMES = ['east', 'down', 'west'];

describe.skipIf(!binaries)('three clusters, of which one is down', () => {
  const planes = [];
  const kubeconfig = { apiVersion: 'v1', kind: 'Config', clusters: [], users: [], contexts: [] };
  beforeAll(async () => {
    for (const name of NAMES) {
      const plane = await ControlPlane.start(binaries, { etcdFlags: ['--unsafe-no-fsync'] });
      const { clusters, users } = parse(readFileSync(plane.kubeconfig, 'utf8'));
      const { 'certificate-authority': ca, ...cluster } = clusters[0].cluster;
      kubeconfig.clusters.push({
        name,
        cluster: { ...cluster, ...(ca && { 'certificate-authority-data': readFileSync(ca, 'base64') }) },
      });
      kubeconfig.users.push({ ...users[0], name });
      kubeconfig.contexts.push({ name, context: { cluster: name, user: name } });
      await plane.admin.apply(
        namespace(`${name}-system`, { 'headroom.dev/system': 'true' }),
        pod(`${name}-system`, 'p'),
      );
      if (name === 'down') await plane.stop();
      else planes.push(plane);
    }
  });
  afterAll(() => Promise.all(planes.map((plane) => plane.stop())));

  function runWith(changes, ...args) {
    const KUBECONFIG = join(scratchFolder(), 'config');
    writeFileSync(KUBECONFIG, JSON.stringify({ ...kubeconfig, ...changes }));
    return headroom(args, { env: { KUBECONFIG } });
  }
  const run = (...args) => runWith({}, ...args);

  it('gives three rows, and exits with 1', async () => {
    const [table, json] = await Promise.all([
      run('status', '--all-contexts'),
      run('status', '--all-contexts', '-o', 'json'),
    ]);
    expect(table).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /^CONTEXT.*\neast .* 0\/1 +0 protected, 1 pending\ndown .* not read\nwest .* 0\/1 +0 protected, 1 pending\n$/,
      ),
      stderr: expect.stringMatching(/^headroom: down: /m),
    });
    expect([json.code, json.json().clusters]).toMatchObject([
      1,
      [
        { context: 'east', error: '', namespaces: [{ name: 'east-system' }] },
        { context: 'down', error: expect.stringContaining('127.0.0.1') },
        { context: 'west', error: '', namespaces: [{ name: 'west-system' }] },
      ],
    ]);
  });

  it('gives the other rows where a login never ends', async () => {
    const exec = { command: process.execPath, args: ['-e', 'setInterval(() => {}, 1000)'] };
    const users = kubeconfig.users.map((each) => (each.name === 'east' ? { name: 'east', user: { exec } } : each));
    expect(await runWith({ users }, 'status', '--all-contexts')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/\neast .* not read\n.*\nwest .* 1 pending\n$/),
      stderr: expect.stringMatching(/^headroom: east: .*more than 30 s/m),
    });
  });

  it('takes --context twice, which other commands refuse', async () => {
    const both = ['--context', 'west', '--context', 'east', '-o', 'json'];
    const status = await run('status', ...both);
    expect([status.code, status.json().clusters.map(({ context }) => context)]).toEqual([0, ['west', 'east']]);
    expect((await run('status', '--context', 'west', '-o', 'json')).json().namespaces).toHaveLength(1);
    for (const command of ['reconcile', 'audit', 'rollout'])
      expect(await run(command, ...both)).toMatchObject({ code: 2, stderr: expect.stringContaining('once for each') });
  });
});
