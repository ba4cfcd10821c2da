import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Prometheus } from '../../shared/prometheus/server.js';
import { loopbackCertificate } from '../../tools/certificate.js';
import { startPrometheus, startVictoriaMetrics } from '../../tools/metrics-stores.js';
import { freePorts } from '../../tools/processes.js';
import { podOn } from '../audit/support.js';
import { execute, headroom, scratchFolder } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { namespace, pod, requesting, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';
import { fileOf, running, sized } from './support.js';
import { enforce } from '../support/policies.js';

const NOW = Math.floor(Date.now() / 1000);
const SECRET = 'hunter2-secret';
const stores = {};

/** The case's history in sys, the same without kube-state-metrics in bare, and what the other tests need. */
async function samples() {
  const { stdout } = await execute(process.execPath, [dataPath('cases/two-weeks-of-samples.mjs'), String(NOW)]);
  const lines = stdout.split('\n').filter((line) => line.includes('{'));
  const series = (name, labels, days, value) =>
    Array.from(
      { length: days * 24 },
      (_, hour) => `${name}{${labels}} ${value} ${NOW - (days * 24 - hour) * 3600 + 60}`,
    );
  const web = (home, more = '') => `namespace="${home}",pod="web-5d8f7c6b9d-aaaaa",container="app"${more}`;
  const use = (labels, days, mebibytes) =>
    series('container_memory_working_set_bytes', labels, days, mebibytes * 2 ** 20);
  return [
    ...lines,
    ...lines.filter((line) => !line.startsWith('kube_')).map((line) => line.replace('"sys"', '"bare"')),
    ...use(web('short'), 3, 100),
    ...use(web('mixed', ',cluster="a"'), 14, 100),
    ...use(web('mixed', ',cluster="b\\"x"'), 14, 700),
    ...use(web('killed'), 14, 100),
    ...series('kube_pod_container_status_last_terminated_reason', web('killed', ',reason="OOMKilled"'), 1, 1),
    ...use('namespace="owned",pod="odd",container="app"', 14, 300),
    ...series('kube_pod_owner', 'namespace="owned",pod="odd",owner_kind="ReplicaSet",owner_name="r"', 14, 1),
    ...series(
      'kube_replicaset_owner',
      'namespace="owned",replicaset="r",owner_kind="Deployment",owner_name="web"',
      14,
      1,
    ),
  ];
}

beforeAll(async () => {
  const lines = await samples();
  [stores.Prometheus, stores.VictoriaMetrics] = await Promise.all([
    startPrometheus(lines),
    startVictoriaMetrics(lines),
  ]);
});
afterAll(() => Promise.all(Object.values(stores).map((store) => store.stop())));

const sizeArgs = (home, url) => [
  'size',
  '-f',
  fileOf([sized('n', '16Gi'), workload('Deployment', home, 'web')]),
  '--prometheus',
  url,
  '-o',
  'json',
];
const size = (home, url, ...args) => headroom([...sizeArgs(home, url), ...args]);

describe.each(['Prometheus', 'VictoriaMetrics'])('on %s', (name) => {
  const sizeIn = (home, ...args) => size(home, stores[name].url, ...args);

  it.each(['sys', 'bare'])('finds the one sample of a pod that is gone, in %s', async (home) => {
    expect((await sizeIn(home)).json()).toMatchObject({
      source: 'prometheus',
      gaps: [],
      containers: [
        { workload: { name: 'web' }, container: 'app', peak: '900Mi', proposed: '1040Mi', uncertain: false },
      ],
    });
  });

  it('goes by kube-state-metrics where a name tells nothing, and by --since', async () => {
    expect((await sizeIn('owned')).json()).toMatchObject({ gaps: [], containers: [{ peak: '300Mi' }] });
    expect((await sizeIn('sys', '--since', '7d')).json()).toMatchObject({ gaps: [], containers: [{ peak: '100Mi' }] });
  });

  it('names a short history, and an OOM kill', async () => {
    expect((await sizeIn('short')).json()).toMatchObject({
      gaps: [{ message: expect.stringContaining('only 3 of 14 days') }],
      containers: [{ uncertain: true }],
    });
    expect((await sizeIn('killed')).json().containers).toMatchObject([
      { uncertain: true, note: expect.stringContaining('OOM') },
    ]);
  });

  it('refuses a store that mixes clusters, until one is chosen', async () => {
    expect(await sizeIn('mixed')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('several clusters'),
    });
    for (const [selector, peak] of [
      ['cluster=a', '100Mi'],
      ['{cluster="b\\"x"}', '700Mi'],
    ])
      expect((await sizeIn('mixed', '--prometheus-selector', selector)).json().containers).toMatchObject([{ peak }]);
  });

  it.each(['s.s', 'x"}[1d]) or vector(1) # ', 'x|sys'])('takes the namespace %j as text', async (home) => {
    expect(await sizeIn(home)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the history has no container_'),
    });
  });

  it('gives the audit peaks in place of samples', async () => {
    const file = fileOf([
      sized('n', '16Gi'),
      ...running('Deployment', 'web', requesting('512Mi')),
      podOn('n', 'tenant-a', 'shop'),
    ]);
    const { exposed, findings } = (
      await headroom(['audit', '-f', file, '-o', 'json'], { env: { HEADROOM_PROMETHEUS: stores[name].url } })
    ).json();
    expect(exposed).toEqual({ talos: 0, eviction: 1, kernel: 1, unmeasured: 0 });
    expect(findings.find(({ rule }) => rule === 'evicted-first').mend).toMatch(
      /^Set requests.memory: 1040Mi on container app. The figure may be too low, as the history lacks a pod/,
    );
  });
});

async function mock(handle, tls) {
  const server = (tls ? createSecureServer(tls, handle) : createServer(handle)).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

it.each([
  [{ warnings: ['a store is down'] }, 'a store is down'],
  [{ isPartial: true }, 'partial'],
])('takes %j for a gap', async (extra, words) => {
  const host = await mock(async ({ url }, response) =>
    response.end(JSON.stringify({ ...(await (await fetch(stores.Prometheus.url + url)).json()), ...extra })),
  );
  expect((await size('sys', `http://${host}`)).json()).toMatchObject({
    gaps: [{ message: expect.stringContaining(words) }],
    containers: [{ peak: '900Mi', uncertain: true }],
  });
});

it.each([
  ['is silent', () => undefined, 'no answer within 10 s'],
  ['is a web page', (_, response) => response.end('<html>'), "not that of Prometheus's query API"],
  [
    'hangs up in mid-answer',
    ({ socket }, response) => response.write('{"status"', () => socket.destroy()),
    'no answer (aborted)',
  ],
  [
    'sends half of a compressed answer',
    (_, response) => response.setHeader('content-encoding', 'gzip').end(gzipSync('{}').subarray(0, 12)),
    'no answer (unexpected end of file)',
  ],
  ['redirects', (_, response) => response.writeHead(302, { location: '/login' }).end(), 'answered 302'],
  ['wants a login', (_, response) => response.writeHead(401).end(), '--prometheus-header'],
  [
    'quotes the request',
    ({ headers, url }, response) =>
      response
        .writeHead(422)
        .end(JSON.stringify({ error: JSON.stringify([headers.authorization, headers['x-key'], url]) })),
    'answered 422',
  ],
  [
    'fails one query and hangs on the others',
    async ({ url }, response) => {
      if (url.includes('vector')) response.end(await (await fetch(stores.Prometheus.url + url)).text());
      else if (url.includes('kube_pod_owner')) response.writeHead(422).end();
    },
    'answered 422',
  ],
  [
    'fails one day of the fourteen',
    async ({ url }, response) =>
      url.includes('working_set') && Number(/time=(\d+)/.exec(url)[1]) < NOW - 12.5 * 86_400
        ? response.writeHead(503).end('{"error":"query timed out"}')
        : response.end(await (await fetch(stores.Prometheus.url + url)).text()),
    'query timed out',
  ],
])('gives an error and no credential for a server that %s', async (_, handle, words) => {
  const url = `http://admin:${SECRET}@${await mock(handle)}/?token=${SECRET}/=`;
  const result = await size('sys', url, '--prometheus-header', `X-Key: ${SECRET}`, '--log-level', 'debug');
  expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(words) });
  for (const secret of [SECRET, btoa(`admin:${SECRET}`)]) expect(result.stderr).not.toContain(secret);
});

it('sends the login, and gives up on an answer that never ends', async () => {
  const seen = [];
  const host = await mock(({ headers }, response) => (seen.push(headers), response.write('{')));
  const server = new Prometheus(`http://admin:p%40ss@${host}`, { headers: ['X-Scope-OrgID: a'] });
  await expect(server.query('up', 0, 500)).rejects.toThrow('no answer within 0.5 s');
  expect(seen).toMatchObject([{ authorization: `Basic ${btoa('admin:p@ss')}`, 'x-scope-orgid': 'a' }]);
});

it('reads a compressed answer over HTTPS, from a server whose certificate it trusts', async () => {
  const tls = await loopbackCertificate();
  const host = await mock(async ({ url }, response) => {
    const body = await (await fetch(stores.Prometheus.url + url)).text();
    response.setHeader('content-encoding', 'gzip').end(gzipSync(body));
  }, tls);
  expect(await size('sys', `https://${host}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('self-signed certificate'),
  });

  const ca = join(scratchFolder(), 'ca.pem');
  await writeFile(ca, tls.cert);
  const trusting = await headroom(sizeArgs('sys', `https://${host}`), { env: { NODE_EXTRA_CA_CERTS: ca } });
  expect(trusting.json()).toMatchObject({ gaps: [], containers: [{ peak: '900Mi' }] });
});

it('names a server that is down, and quotes no bad flag', async () => {
  const down = `http://127.0.0.1:${(await freePorts(1))[0]}`;
  expect(await size('sys', down)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`cannot query ${down}: no answer`),
  });
  for (const args of [
    [`admin:${SECRET}@host`],
    [`${down}/${SECRET}@host`],
    [down, '--prometheus-header', `Bearer ${SECRET}`],
    [stores.Prometheus.url, `http://admin:${SECRET}@host`],
    [down, `--prometheus-url=http://host?token=${SECRET}`],
    [down, '--since', `http://admin:${SECRET}@host`],
    [down, '--prometheus-selector', 'a="b"} or up{'],
  ]) {
    const { code, stderr } = await size('sys', ...args);
    expect([code, stderr]).toEqual([2, expect.not.stringContaining(SECRET)]);
  }
});

describeOnServer('through the API server', {}, (world) => {
  async function serve(home, name, port, address, store) {
    const metadata = { namespace: home, name };
    const backend = await world.create(pod(home, name));
    await world.patch(backend, { status: { podIP: address, podIPs: [{ ip: address }] } }, '/status');
    await world.apply(
      { apiVersion: 'v1', kind: 'Service', metadata, spec: { clusterIP: 'None', ports: [{ port }] } },
      {
        apiVersion: 'v1',
        kind: 'Endpoints',
        metadata,
        subsets: [{ addresses: [{ ip: address, targetRef: { kind: 'Pod', ...metadata } }], ports: [{ port }] }],
      },
    );
    if (store) world.plane.egress.routes.set(`${address}:${port}`, store.port);
  }

  it("finds the usual Services, never a tenant's, and names one that is down", async () => {
    await world.apply(
      namespace('sys', { 'headroom.dev/system': 'true' }),
      namespace('monitoring'),
      namespace('tenant-a'),
    );
    await world.apply(workload('Deployment', 'sys', 'web'));
    await serve('monitoring', 'prometheus-operated', 9090, '192.0.2.1', stores.Prometheus);
    await serve('tenant-a', 'prometheus-operated', 9090, '192.0.2.2', stores.Prometheus);
    const found = await world.headroom(['size', '-o', 'json']);
    expect(found.stderr).toBe('Reading history from monitoring/prometheus-operated:9090.\n');
    expect(found.json()).toMatchObject({ gaps: [], containers: [{ proposed: '1040Mi', uncertain: false }] });
    expect(world.tap.writes()).toEqual([]);

    await serve('monitoring', 'vmsingle-main', 8428, '192.0.2.3');
    expect((await world.headroom(['size', '-o', 'json'])).json()).toMatchObject({
      gaps: [{ message: expect.stringContaining('vmsingle-main') }],
      containers: [{ proposed: '1040Mi', uncertain: true }],
    });
    world.plane.egress.routes.set('192.0.2.3:8428', stores.VictoriaMetrics.port);
    const named = await world.headroom([
      'size',
      '--prometheus',
      'monitoring/vmsingle-main:8428/prometheus',
      '-o',
      'json',
    ]);
    expect(named.json()).toMatchObject({ gaps: [], containers: [{ proposed: '1040Mi' }] });
  });

  it('skips a raise that a policy would deny', async () => {
    await enforce(world, {
      namespace: 'sys',
      resource: 'pods',
      expression:
        "object.spec.containers.all(c, quantity(c.?resources.?requests.?memory.orValue('0')).isLessThan(quantity('1Gi')))",
      message: 'no large requests',
      attempt: () => world.tryPod('sys', requesting('2Gi')),
    });
    const { containers } = (await world.headroom(['size', '-o', 'json'])).json();
    expect(containers).toMatchObject([{ proposed: '', skipped: expect.stringMatching(/^Denied: it needs 1040Mi/) }]);
  });
});
