import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { changeEvent } from '../../shared/server/wire.js';
import { inCheckout, readManifests } from '../../tools/manifests.js';
import { freePorts } from '../../tools/processes.js';
import { scratchFolder, startServer, startWatch } from '../support/cli.js';
import { dataPath, readJsonLines } from '../support/data.js';
import { container, OVERSIZED, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';
import { withoutVariables } from '../../shared/core/kube/redact.js';

const PING = JSON.stringify({ specversion: '1.0', id: '1', source: '/test', type: 'dev.knative.sources.ping' });

describe('the wire form', () => {
  it("is that of Knative's adapter, for all 96 recorded events", () => {
    const types = { add: 'ADDED', update: 'MODIFIED', delete: 'DELETED' };
    const recorded = readJsonLines(dataPath('events/apiserversource-resource.jsonl'));
    expect(recorded).toHaveLength(96);
    for (const { headers, body } of recorded) {
      const ours = changeEvent(headers['ce-source'], body.kind, {
        type: types[headers['ce-type'].split('.').at(-1)],
        object: body,
      });
      expect(ours).toEqual({
        headers: { ...headers, 'ce-id': expect.any(String), 'ce-time': expect.any(String) },
        body,
      });
    }
  });
});

it.each([
  { extraEnv: '- name: PW\n  value: hunter2' },
  { extraEnvironmentVars: { PW: 'hunter2' }, environmentVariables: { PW: 'hunter2' }, env_vars: ['PW=hunter2'] },
  { annotations: { copy: '{"extraEnv":[{"name":"PW","value":"hunter2"}]}' } },
  {
    patches: [
      { patch: 'spec:\n  env:\n  - value: hunter2' },
      { patch: '[{"path":"/a/env/0/value","value":"hunter2"}]' },
    ],
  },
])('records no value of %j', (values) => {
  const kept = { envFrom: [{ configMapRef: { name: 'a' } }], envoy: { image: 'b' }, labels: { env: 'production' } };
  const recorded = withoutVariables({ ...values, ...kept });
  expect([JSON.stringify(recorded), recorded]).toMatchObject([expect.not.stringContaining('hunter2'), kept]);
});

describeOnServer('recordings', { crds: [inCheckout('examples/crds')] }, (world) => {
  function file(content) {
    const path = join(scratchFolder(), 'events.jsonl');
    writeFileSync(path, content);
    return path;
  }

  it('replays the recording of the example cluster', async () => {
    await world.apply(...(await readManifests(inCheckout('examples/cluster'))));
    expect((await world.headroom(['replay', inCheckout('examples/events.jsonl')])).code).toBe(0);
    const statuses = await Promise.all(
      ['networking', 'storage', 'monitoring', 'tenant-shop'].map(async (name) => (await world.stored(name)).status),
    );
    expect(statuses).toEqual(['protected', 'protected', 'protected', undefined]);
  });

  it('records what watch sends to a sink, and replaying it rebuilds the same result', async () => {
    const recording = join(scratchFolder(), 'events.jsonl');
    const server = await startServer([], world.env);
    const watch = await startWatch(['--sink', server.url, '--record', recording], world.env);
    const [fine, blocked] = [await world.newNamespace(), await world.newNamespace()];
    await world.apply(workload('Deployment', blocked, 'big', OVERSIZED));
    const result = async () => [
      (await world.stored(fine)).default,
      (await world.stored(blocked)).status,
      (await world.stored(blocked)).default,
    ];
    await expect.poll(result).toEqual(['32Gi', 'held', undefined]);
    expect(await watch.stop('SIGTERM')).toBe(0);
    expect(statSync(recording).mode & 0o777).toBe(0o600);

    await world.headroom(['cleanup', '--all', '--purge', '--yes']);
    const changes = readJsonLines(recording).filter(({ headers }) => headers['ce-type'] !== 'dev.knative.sources.ping');
    expect(
      (await world.headroom(['replay', '-'], { stdin: changes.map((line) => JSON.stringify(line)).join('\n') })).code,
    ).toBe(0);
    expect(await result()).toEqual(['32Gi', 'held', undefined]);
  });

  it('keeps of the variables only what sizes a heap, and closes an older file to others', async () => {
    const recording = file('');
    const watch = await startWatch(['--record', recording], world.env);
    const name = await world.newNamespace();
    const env = [
      { name: 'PASSWORD', value: 'hunter2' },
      { name: 'JAVA_OPTS', value: '-Dkey=hunter2 -Xmx40g' },
    ];
    const store = workload('Deployment', name, 'store', { containers: [container('app', { env })] });
    store.metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(store) };
    await world.apply(store);
    await expect.poll(async () => (await world.stored(name)).status).toBe('held');
    await watch.stop('SIGTERM');
    const text = readFileSync(recording, 'utf8');
    expect(text).toContain('{"name":"PASSWORD","value":""},{"name":"JAVA_OPTS","value":"-Xmx40g"}');
    expect([text.includes('hunter2'), statSync(recording).mode & 0o777]).toEqual([false, 0o600]);
  });

  it.each([
    ['with CRLF, blank lines and a byte-order mark', `\ufeff${PING}\r\n\r\n`],
    ['as UTF-16', Buffer.from(`\ufeff${PING}\r\n`, 'utf16le')],
  ])('reads structured events saved %s', async (_, content) => {
    const name = await world.newNamespace();
    expect((await world.headroom(['replay', file(content), '-o', 'json'])).json()).toMatchObject({
      sent: 1,
      answers: { 200: 1 },
    });
    expect((await world.stored(name)).default).toBe('32Gi');
  });

  it('names every broken line, and sends nothing', async () => {
    const { code, stderr } = await world.headroom(['replay', file(`${PING}\n{"headers":\n{"headers":{},"body":{}}\n`)]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/events.jsonl:2: not valid JSON\n.*events.jsonl:3: not a CloudEvent/);
    expect(world.tap.requests).toEqual([]);
  });

  it('stops at a sink that does not answer', async () => {
    const [port] = await freePorts(1);
    const result = await world.headroom(['replay', file(`${PING}\n${PING}`), '--sink', `http://127.0.0.1:${port}`]);
    expect(result).toMatchObject({
      code: 1,
      stdout: 'Sent 0 of 2 events.\n',
      stderr: expect.stringContaining('check that the sink is up'),
    });
  });
});
