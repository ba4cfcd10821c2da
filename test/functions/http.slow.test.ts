import { gzipSync } from 'node:zlib';
import { CloudEvent, HTTP } from 'cloudevents';
import { expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { startServer } from '../support/cli.js';
import { dataPath, readJsonLines } from '../support/data.js';
import { cozyPackage, namespace, OVERSIZED, packageSource, pod, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const post = (server, { headers, body }) => fetch(server.url, { method: 'POST', headers, body });
const changed = (object) =>
  new CloudEvent({ type: 'dev.knative.apiserver.resource.update', source: '/test', data: object });
const ping = () => new CloudEvent({ type: 'dev.knative.sources.ping', source: '/test' });
const batch = (...events) => ({
  headers: { 'content-type': 'application/cloudevents-batch+json' },
  body: JSON.stringify(events),
});

describeOnServer('the HTTP interface', {}, (world) => {
  it.each([
    ['binary', HTTP.binary],
    ['structured', HTTP.structured],
    ['batch', (event) => batch(new CloudEvent({ type: 'com.example.other', source: '/test' }), event)],
  ])('converges on one %s event, replies with what changed, then answers 204', async (_, encode) => {
    const server = await startServer([], world.env);
    const name = await world.newNamespace();
    const response = await post(server, encode(changed(namespace(name))));
    expect(response.status).toBe(200);
    const reply = HTTP.toEvent({ headers: Object.fromEntries(response.headers), body: await response.text() });
    expect(reply.validate()).toBe(true);
    expect(reply.type).toBe('dev.headroom.changed');
    expect(reply.data).toContainEqual({ namespace: name, action: 'protected', reason: 'NoBlockers' });
    expect((await world.stored(name)).default).toBe('32Gi');
    const again = await post(server, encode(changed(namespace(name))));
    expect([again.status, await again.text(), again.headers.get('ce-id')]).toEqual([204, '', null]);
  });

  it('takes a compressed event too', async () => {
    const server = await startServer([], world.env);
    const name = await world.newNamespace();
    const { headers, body } = HTTP.structured(changed(namespace(name)));
    expect(
      (await post(server, { headers: { ...headers, 'content-encoding': 'gzip' }, body: gzipSync(body) })).status,
    ).toBe(200);
    expect((await world.stored(name)).default).toBe('32Gi');
  });

  it('serves one function to a process', async () => {
    const [scan, apply] = [
      await startServer(['--function', 'scan'], world.env),
      await startServer([], { ...world.env, HEADROOM_FUNCTION: 'apply' }),
    ];
    const name = await world.newNamespace();
    expect((await post(apply, HTTP.binary(ping()))).status).toBe(204);
    await post(scan, HTTP.binary(ping()));
    expect(await world.stored(name)).toMatchObject({ scan: { blockers: [] }, default: undefined });
    await post(apply, HTTP.binary(ping()));
    expect((await world.stored(name)).default).toBe('32Gi');
  });

  it('answers 503 for a failed namespace, after doing the others', async () => {
    const server = await startServer([], world.env);
    const [failing, other] = [await world.newNamespace(), await world.newNamespace()];
    const fault = world.tap.fail(new RegExp(`^POST .*${failing}/limitranges`), 500);
    const response = await post(server, HTTP.binary(ping()));
    expect([response.status, await response.text()]).toEqual([
      503,
      expect.stringContaining(`cannot create limitranges in ${failing}`),
    ]);
    expect(fault.hits).toBe(1);
    expect((await world.stored(other)).default).toBe('32Gi');
    const metrics = async () => (await fetch(`${server.url}/metrics`)).text();
    expect(await metrics()).toMatch(/^headroom_resync_failed 1$/m);
    world.tap.reset();
    await post(server, HTTP.binary(ping()));
    for (const line of [
      'headroom_resync_failed 0',
      'headroom_events_total{outcome="failed"} 1',
      'headroom_event_duration_seconds_count{outcome="changed"} 1',
      'headroom_api_requests_total{verb="create",resource="limitranges",code="500"} 1',
    ]) {
      expect(await metrics()).toContain(line);
    }
  });

  it('names the cause of every malformed event, makes no request and logs no body', async () => {
    const server = await startServer([], world.env);
    const { headers } = HTTP.binary(changed({}));
    const structured = { 'content-type': 'application/cloudevents+json' };
    for (const [message, status, cause] of [
      [{ body: 'hello' }, 400, 'ce-specversion'],
      [{ headers: { ...headers, 'ce-type': '' }, body: '{}' }, 400, 'ce-type: missing'],
      [{ headers: { ...headers, 'ce-specversion': '9' }, body: '{}' }, 400, 'must be 1.0'],
      [{ headers, body: '{"password": hunter2' }, 400, 'not valid JSON'],
      [{ headers: structured, body: '{"specversion":"1.0","id":"1","type":"t"}' }, 400, 'source: missing'],
      [batch(ping(), 7), 400, 'event 2 of the batch'],
      [{ ...batch(), body: '{}' }, 400, 'must be a JSON array'],
      [{ headers, body: JSON.stringify('x'.repeat(4 * 2 ** 20)) }, 413, '4 MiB'],
    ]) {
      const response = await post(server, message);
      expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(cause)]);
    }
    const large = pod('any', 'large', undefined, { annotations: { note: `hunter2${'x'.repeat(3 * 2 ** 20)}` } });
    for (const event of [
      changed(large),
      changed(null),
      changed(pod('../../secrets', 'p', OVERSIZED)),
      changed({ kind: 'constructor' }),
    ]) {
      expect((await post(server, HTTP.structured(event))).status).toBe(204);
    }
    for (const path of ['health/liveness', 'health/readiness', 'metrics'])
      expect((await fetch(`${server.url}/${path}`)).status).toBe(200);
    expect(world.tap.requests).toEqual([]);
    expect(server.output).not.toContain('hunter2');
    for (const line of server.output.trim().split('\n')) expect(JSON.parse(line).level).toBeDefined();
  });
});

describeOnServer("Knative's own recordings", { crds: [inCheckout('examples/crds')] }, (world) => {
  const recording = (name) => readJsonLines(dataPath(`events/${name}.jsonl`));
  const isPing = ({ headers }) => headers['ce-type'] === 'dev.knative.sources.ping';

  /** Posts each as it was recorded, and gives the statuses. */
  async function deliver(server, events) {
    const statuses = [];
    for (const { headers, body } of events)
      statuses.push((await post(server, { headers, body: JSON.stringify(body) })).status);
    return statuses;
  }

  it.each(['resource', 'reference'])('are answered 200 or 204 throughout in %s mode', async (mode) => {
    await world.apply(
      namespace('cozy-linstor'),
      packageSource('cozystack.linstor', { default: { a: 'cozy-linstor' } }),
      cozyPackage('cozystack.linstor'),
    );
    const server = await startServer([], world.env);
    const result = (
      await world.headroom([
        'replay',
        dataPath(`events/apiserversource-${mode}.jsonl`),
        '--sink',
        server.url,
        '-o',
        'json',
      ])
    ).json();
    expect(result).toMatchObject({ sent: 96, failures: [] });
    expect((result.answers[200] ?? 0) + result.answers[204]).toBe(96);
    expect(server.output).not.toContain('"level":"error"');
    // The recorded 40Gi Deployment is not in this cluster, and the cluster is what counts.
    expect((await world.stored('cozy-linstor')).status).toBe('protected');
  });

  it('cost no request where a workload is harmless', async () => {
    const server = await startServer([], world.env);
    const harmless = recording('apiserversource-resource').filter(
      ({ headers, body }) =>
        /Pod|Deployment|Set$|Job|Event/.test(headers['ce-kind']) && !JSON.stringify(body).includes('40Gi'),
    );
    expect(harmless.length).toBeGreaterThan(40);
    expect(await deliver(server, harmless)).toEqual(harmless.map(() => 204));
    expect(world.tap.requests).toEqual([]);
  });

  it('resync on each ping of the PingSource, which has no body', async () => {
    const server = await startServer([], world.env);
    const pings = recording('pingsource');
    expect(pings).toHaveLength(3);
    for (const ping of pings) {
      const name = await world.newNamespace();
      expect(await deliver(server, [ping, ping])).toEqual([200, 204]);
      expect((await world.stored(name)).default).toBe('32Gi');
    }
  });

  it("protect, withdraw and restore on the Broker's deliveries, duplicates included", async () => {
    const server = await startServer([], world.env);
    const events = recording('broker');
    const deletion = events.findIndex(
      ({ headers }) => /delete$/.test(headers['ce-type']) && headers['ce-kind'] === 'ReplicaSet',
    );
    const name = 'cozy-reloader';
    const big = workload('Deployment', name, 'big', OVERSIZED);
    const changes = async (part) => (await deliver(server, part)).filter((status) => status !== 204);

    await world.apply(namespace(name, { 'headroom.dev/system': 'true' }));
    expect(await deliver(server, events.filter(isPing))).toEqual([200, 204, 204]);
    expect((await world.stored(name)).default).toBe('32Gi');

    await world.apply(big);
    expect(await changes(events.slice(0, deletion).filter((event) => !isPing(event)))).toEqual([200]);
    const held = await world.stored(name);
    expect(held).toMatchObject({ status: 'held', default: undefined, scan: { blockers: [{ name: 'big' }] } });

    await world.remove(big);
    await world.annotate(name, { 'headroom.dev/ack': held.token });
    expect(await changes(events.slice(deletion))).toEqual([200]);
    expect(await world.stored(name)).toMatchObject({ status: 'protected', default: '32Gi', ack: undefined });
  });

  it('end at the dead-letter sink, which logs where each should have gone and touches nothing', async () => {
    const server = await startServer(['--function', 'dead-letter'], world.env);
    expect(await deliver(server, recording('dead-letter'))).toEqual([204, 204]);
    const errors = () => server.output.match(/.*"level":"error".*\n/g)?.map((line) => JSON.parse(line));
    await expect.poll(errors).toMatchObject(
      ['cleanup', 'scan'].map((name) => ({
        kind: 'Namespace',
        name: 'cozy-velero',
        destination: `http://headroom-${name}.headroom.svc.cluster.local`,
        status: '503',
      })),
    );
    expect(server.output).not.toContain('managedFields');
    expect(world.tap.requests).toEqual([]);
  });
});
