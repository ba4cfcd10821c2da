import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { readJsonLines } from '../support/data.js';
import { forgetEverything } from '../support/forget.js';
import { limitRange, namespace, OVERSIZED, pod } from '../support/objects.js';
import { reviewOf, tlsClient } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';
import { record } from './record.js';
import { expectKept, fixture, isRecording, load, PING, post, run, serve, start } from './support.js';

const crds = [inCheckout('examples/crds')];

/** Such as `.namespaces[].name: string`. */
function fieldsOf(value, path = '') {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (value === null || typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${path}.${key}`));
}

/** Each metric with its type, and with each of its labels. Outcomes are a closed set, so their values count too. */
const metricsOf = (text) => [
  ...text.match(/(?<=^# TYPE ).*/gm),
  ...[...text.matchAll(/^(\w+)\{(.*)\}/gm)].flatMap(([, name, labels]) =>
    labels.match(/outcome="\w+"|\w+(?==")/g).map((label) => `${name} ${label.replaceAll('"', '')}`),
  ),
];

if (isRecording) describeOnServer('the release stores', { crds }, record);

describeOnServer('the release', { crds }, (world) => {
  beforeEach(() => forgetEverything(world));
  const json = async (...args) => (await run([...args, '-o', 'json'], world.env)).json();

  describe('what it stored', () => {
    it.each(['headroom', 'cozystack'])(
      'as %s is settled, reads the same, and yields to its tokens',
      async (identity) => {
        const { objects, statuses, ackKey } = load(identity);
        const isPending = ({ metadata }) => metadata.name.endsWith('-pending');
        await world.apply(...objects.filter((object) => !isPending(object)));
        expect(await json('reconcile')).toMatchObject({ changes: [], failures: [] });
        expect(world.tap.writes()).toEqual([]);

        // A pending namespace is by nature not settled, so it comes only now.
        await world.apply(...objects.filter(isPending));
        expect((await json('status')).namespaces).toMatchObject(statuses);

        for (const { name, ack } of statuses.filter(({ ack }) => ack)) await world.annotate(name, { [ackKey]: ack });
        await json('reconcile');
        const after = {};
        for (const { name } of statuses) {
          const stored = await world.stored(name, `${identity}-system-defaults`);
          after[name.replace(`${identity}-`, '')] = [stored.status, stored.default];
        }
        expect(after).toEqual({
          protected: ['protected', '24Gi'],
          pending: ['protected', '24Gi'],
          mended: ['protected', '24Gi'],
          lowered: ['protected', '24Gi'],
          blocked: ['held', undefined],
          foreign: ['foreign', undefined],
          invalid: ['invalid', undefined],
        });
      },
    );

    it('for reserve is up to date, and is kept as the last good result', async () => {
      const { release, results } = load('reserve');
      results.metadata.ownerReferences[0].uid = (await world.create(release)).metadata.uid;
      await world.create(results);
      const url = await serve(['--function', 'reserve'], world.env);
      expect((await post(url, PING)).status).toBe(204);
      expect(world.tap.writes()).toEqual([]);

      await world.patch(release, { spec: { values: { nodeGroups: { md0: { resources: { memory: '8GB' } } } } } });
      await post(url, PING);
      const { data } = await world.get(await world.pathOf(results));
      expect(data).toEqual({ ...results.data, 'problems.txt': expect.stringContaining('8GB') });
    });

    it('as a recording is replayed', async () => {
      const file = fixture('recording.jsonl');
      await world.apply(namespace('recorded', { 'headroom.dev/system': 'true' }));
      const result = await json('replay', file);
      expect(result).toMatchObject({ sent: readJsonLines(file).length, failures: [] });
      expect((await world.stored('recorded')).default).toBe('32Gi');
      expectKept('replay', fieldsOf(result));
    });
  });

  describe('its JSON fields are kept', () => {
    it('by reconcile, status, audit, ack and cleanup', async () => {
      const [held, failing] = [await world.newNamespace(), await world.newNamespace()];
      await world.apply(pod(held, 'big', OVERSIZED));
      world.tap.fail(new RegExp(`^POST .*/${failing}/limitranges`), 403);
      expectKept('reconcile', fieldsOf(await json('reconcile')));
      expectKept('status', fieldsOf(await json('status')));
      world.tap.fail(/nodes/, 403);
      expectKept('audit', fieldsOf(await json('audit')));
      expectKept('ack', fieldsOf(await json('ack', held, '--yes')));
      world.tap.fail(new RegExp(`^PATCH .*/${failing}\\b`), 403);
      expectKept('cleanup', fieldsOf(await json('cleanup', '--all', '--yes')));
    });

    it.each([
      'audit -f examples/cluster -f examples/audit',
      'reserve --memory 8Gi --cpu 4 --compare',
      'reserve -f examples/reserve/values.yaml --instance-types examples/reserve/instance-types.yaml',
      'reserve --memory 8GB',
    ])('by %s', async (line) => {
      const args = line.split(' ').map((word) => (word.startsWith('examples/') ? inCheckout(word) : word));
      // The names of node groups are data, not fields.
      expectKept(
        line,
        fieldsOf(await json(...args)).map((field) => field.replace(/(?<=^\.nodeGroups\.)\w+/, '*')),
      );
    });

    it('by reserve --check', async () => {
      for (const memory of ['8Gi', '500Mi']) {
        const status = { capacity: { memory, cpu: '4' } };
        await world.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: memory.toLowerCase() }, status });
      }
      expectKept('reserve --check', fieldsOf(await json('reserve', '--check')));
    });
  });

  describe('its routes, event types and metrics are kept', () => {
    const ROUTES = ['/health/liveness', '/health/readiness', '/metrics'];
    const replyTo = async (...event) => {
      const response = await post(...event);
      expect(response.status, event[1]).toBe(200);
      return fieldsOf(await response.json(), response.headers.get('ce-type'));
    };

    it('by the server that npm start runs', async () => {
      const url = `http://127.0.0.1:${await start([], world.env, 'dist/server.js').port()}`;
      const name = await world.newNamespace();
      const replies = await replyTo(url, PING);
      const subjects = { resource: namespace(name), ref: { apiVersion: 'v1', kind: 'Namespace', name } };
      for (const [mode, data] of Object.entries(subjects)) {
        for (const verb of ['add', 'update', 'delete']) {
          await world.remove(limitRange(name, 'headroom-system-defaults'));
          await replyTo(url, `dev.knative.apiserver.${mode}.${verb}`, data);
        }
      }
      await world.label(name, { 'headroom.dev/system': null });
      await replyTo(url, 'dev.headroom.cleanup.requested');
      expect((await world.stored(name)).default).toBeUndefined();

      world.tap.fail(/namespaces/, 500);
      const others = [await post(url, 'com.example.other'), await post(url, ''), await post(url, PING)];
      expect(others.map(({ status }) => status)).toEqual([204, 400, 503]);
      for (const route of ROUTES) expect((await fetch(url + route)).status).toBe(200);
      expectKept('serve', [...replies, ...metricsOf(await (await fetch(`${url}/metrics`)).text())]);
    });

    it('by reserve', async () => {
      const url = await serve([], { ...world.env, HEADROOM_FUNCTION: 'reserve' });
      const ask = (memory) => replyTo(url, 'dev.headroom.reserve.requested', { memory, cpu: 4 });
      expectKept('serve reserve', [...(await ask('8Gi')), ...(await ask('8GB'))]);
    });

    it('by admit', async () => {
      const name = await world.newNamespace({ labels: { 'headroom.dev/limit': '32Gi' } });
      const server = start(['serve', '--function', 'admit'], {
        ...world.env,
        HEADROOM_TLS_CERT: join(world.plane.folder, 'server.crt'),
        HEADROOM_TLS_KEY: join(world.plane.folder, 'server.key'),
      });
      const client = tlsClient(await server.port(), world.plane.access.ca);
      for (const route of ROUTES) await expect.poll(async () => (await client.send('GET', route)).status).toBe(200);
      const { body } = await client.send('POST', '/admit', reviewOf(pod(name, 'bare')));
      const metrics = metricsOf((await client.sendText('GET', '/metrics')).text);
      expectKept('serve admit', [...fieldsOf(body), ...metrics.filter((metric) => metric.includes('admissions'))]);
    });
  });
});
