import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { Pipeline } from '../../shared/reconcile/pipeline.js';
import { Background } from '../../tools/processes.js';
import { BIN, cleanEnvironment, execute, scratchFolder, startServer } from '../support/cli.js';
import { forgetEverything } from '../support/forget.js';
import {
  limitRange,
  memoryDefaults,
  namespace,
  OVERSIZED,
  quota,
  settingsConfigMap,
  workload,
} from '../support/objects.js';
import { enforce } from '../support/policies.js';
import { startAdmit } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';

const OURS = 'headroom-system-defaults';
const ping = ({ url }) =>
  fetch(url, {
    method: 'POST',
    headers: { 'ce-specversion': '1.0', 'ce-id': '1', 'ce-source': '/', 'ce-type': 'dev.knative.sources.ping' },
  });

describeOnServer('failures', {}, (world) => {
  beforeEach(() => forgetEverything(world));
  const reasons = async (name) => (await world.events(name)).map(({ type, reason }) => `${type} ${reason}`);
  const statusOf = async (name) =>
    (await world.headroom(['status', '-o', 'json'])).json().namespaces.find((each) => each.name === name);
  async function protectedNamespace(options, settings) {
    const name = await world.newNamespace(options);
    await world.settle(name, settings);
    return name;
  }

  describe('a policy that wants an owner label on the Namespace', () => {
    async function pinned() {
      const name = await protectedNamespace();
      const lift = await enforce(world, {
        namespace: name,
        resource: 'namespaces',
        expression: "'owner' in object.metadata.labels",
        message: 'it needs an owner',
        attempt: () => world.admin.send('PATCH', `/api/v1/namespaces/${name}?dryRun=All`, {}),
      });
      return { name, lift };
    }

    it.each([
      ['a blocker', (name) => workload('Deployment', name, 'big', OVERSIZED), {}, 'held'],
      [
        'a blocker of the default that cannot be raised',
        (name) => workload('Deployment', name, 'big', OVERSIZED),
        { limit: '64Gi' },
        'protected',
      ],
      ['a foreign quota', (name) => quota(name, 'q', { hard: { memory: '1Gi' } }), {}, 'foreign'],
    ])('does not keep the default beside %s', async (_, make, settings, afterwards) => {
      const { name, lift } = await pinned();
      await world.apply(make(name));
      const { failures } = await world.trigger(undefined, name, settings);
      expect(failures).toContainEqual(
        expect.objectContaining({
          permanent: true,
          message: expect.stringMatching(/nothing was recorded.*needs an owner/),
        }),
      );
      await world.trigger(undefined, name, settings);
      await world.trigger(['apply'], name, settings);
      expect((await world.stored(name)).default).toBeUndefined();
      expect(await reasons(name)).toEqual(['Normal NoBlockers', 'Warning WriteRefused']);
      await lift();
      expect((await world.settle(name, settings)).status).toBe(afterwards);
    });

    it('does not block the emergency exit', async () => {
      const { name } = await pinned();
      const { stderr } = await world.headroom(['cleanup', '--all', '--force', '--yes']);
      expect(stderr).toMatch(/the LimitRange was removed, but nothing was recorded.*needs an owner/);
      expect((await world.stored(name)).default).toBeUndefined();
      expect((await statusOf(name)).reason).toBe('LimitRangeMissing');
    });
  });

  describe('a policy that denies our LimitRange', () => {
    const deny = (name) =>
      enforce(world, {
        namespace: name,
        resource: 'limitranges',
        message: 'no ranges here',
        attempt: () =>
          world.admin.send('POST', `/api/v1/namespaces/${name}/limitranges?dryRun=All`, limitRange(name, 'try', [])),
      });

    it('leaves the namespace pending with one Warning, is answered 500, and is fixed by the next resync', async () => {
      const name = await world.newNamespace();
      const lift = await deny(name);
      const server = await startServer([], world.env);
      const response = await ping(server);
      expect([response.status, await response.text()]).toEqual([500, expect.stringContaining('no ranges here')]);
      const { version } = await world.stored(name);
      await ping(server);
      expect(await world.stored(name)).toMatchObject({ status: 'pending', limit: undefined, version });
      expect(await world.events(name)).toMatchObject([
        { type: 'Warning', reason: 'WriteRefused', message: expect.stringContaining('no ranges here') },
      ]);
      expect(await statusOf(name)).toMatchObject({
        status: 'pending',
        reason: 'WriteRefused',
        message: expect.stringContaining('no ranges here'),
      });
      await lift();
      await ping(server);
      expect(await world.stored(name)).toMatchObject({ status: 'protected', default: '32Gi', limit: '32Gi' });
      expect((await world.stored(name)).state).toEqual({ version: 1, lastLimit: '32Gi' });
    });

    it('does not call a default protected that cannot be raised, and still withdraws it', async () => {
      const name = await protectedNamespace();
      await deny(name);
      await world.trigger(undefined, name, { limit: '64Gi' });
      expect(await world.stored(name)).toMatchObject({ status: 'pending', default: '32Gi' });
      await world.apply(workload('Deployment', name, 'big', OVERSIZED));
      expect(await world.settle(name, { limit: '64Gi' })).toMatchObject({ status: 'held', default: undefined });
    });
  });

  it.each(['before', 'after'])(
    'in separate processes, a partial scan %s apply notices brings no missing default back',
    async (when) => {
      const name = await protectedNamespace();
      await world.remove(limitRange(name, OURS));
      if (when === 'after') for (const each of ['apply', 'scan']) await world.trigger([each], name);
      await world.apply(workload('Deployment', name, 'big', OVERSIZED));
      world.tap.fail(/deployments/, 500);
      for (const each of ['scan', 'apply', 'apply']) await world.trigger([each], name);
      expect(await world.stored(name)).toMatchObject({ status: 'pending', default: undefined });
    },
  );

  describe('a controller that undoes our writes', () => {
    it.each([
      ['deletes our LimitRange', [['scan', 'apply', 'cleanup']], 'LimitRange'],
      ['deletes it under separate processes', [['scan'], ['apply']], 'LimitRange'],
      ['strips our labels', [['scan', 'apply', 'cleanup']], 'labels'],
      ['strips our labels and annotations', [['scan', 'apply', 'cleanup']], 'keys'],
    ])(
      'and %s gets at most 6 writes from the 20th second to the 40th, and one Warning',
      async (_, processes, undone) => {
        const name = await world.newNamespace();
        // The processes' clock is the test's, so that it need not wait.
        let seconds = 0;
        const pipelines = processes.map((names) => {
          const context = {
            ...world.context(),
            now: () => new Date(seconds * 1000),
            waitInBackground: () => new Promise(() => undefined),
          };
          return new Pipeline(
            context,
            MAIN_FUNCTIONS.filter((each) => names.includes(each.name)),
          );
        });
        const trigger = async () => {
          for (const { handle } of pipelines)
            await handle({ type: 'dev.knative.apiserver.ref.update', kind: 'Namespace', name, namespace: '' });
        };
        const undo = () =>
          undone === 'LimitRange'
            ? world.admin.send('DELETE', `/api/v1/namespaces/${name}/limitranges/${OURS}`)
            : world.patch(namespace(name), {
                metadata: {
                  labels: { 'headroom.dev/status': null, 'headroom.dev/limit': null },
                  ...(undone === 'keys' && { annotations: null }),
                },
              });
        for (let turn = 0; turn < 10; turn++) await trigger().then(undo);
        for (seconds = 2; seconds <= 40; seconds += 2) {
          if (seconds === 20) world.tap.reset();
          await trigger().then(undo);
        }
        expect(world.tap.writes().length).toBeLessThanOrEqual(6);
        seconds = 41;
        await trigger();
        expect((await world.stored(name)).status).not.toBe('protected');
        const warnings = (await reasons(name)).filter((each) => each === 'Warning Contested');
        expect(warnings).toHaveLength(1);

        if (undone === 'LimitRange') {
          seconds = 400;
          for (let turn = 0; turn < 2; turn++) await trigger();
          expect(await world.stored(name)).toMatchObject({ status: 'protected', default: '32Gi' });
        }
        await world.apply(workload('Deployment', name, 'big', OVERSIZED));
        await trigger();
        expect(await world.stored(name)).toMatchObject({ status: 'held', default: undefined });
      },
    );

    it('is waited out by watch, which then tries again by itself', async () => {
      const name = await protectedNamespace();
      const watch = new Background(process.execPath, [BIN, 'watch'], { env: cleanEnvironment(world.env) });
      onTestFinished(() => watch.stop());
      await watch.until('the backoff', async () => {
        if (watch.output.includes('Contested')) return true;
        await world.admin.send('DELETE', `/api/v1/namespaces/${name}/limitranges/${OURS}`);
      });
      await expect.poll(() => world.stored(name)).toMatchObject({ status: 'protected', default: '32Gi' });
    });
  });

  describe('the settings', () => {
    it.each([
      [
        'HEADROOM_NAMESPACE',
        'HEADROOM_NAMESPACES',
        (name) => ({ HEADROOM_NAMESPACE: name, HEADROOM_MEMORY_LIMIT: '64Gi' }),
      ],
      [
        'HEADROOM_MEMORY_LIMT',
        'HEADROOM_MEMORY_LIMIT',
        (name) => ({ HEADROOM_NAMESPACES: name, HEADROOM_MEMORY_LIMT: '64Gi' }),
      ],
      [
        'headroom_exclude',
        'HEADROOM_EXCLUDE',
        (name) => ({ HEADROOM_NAMESPACES: name, headroom_exclude: ',', HEADROOM_MEMORY_LIMIT: '0' }),
      ],
    ])('name the unknown key %s, change nothing, and still withdraw', async (key, meant, data) => {
      const name = await protectedNamespace({ labels: {} }, { namespaces: 'ns-*', limit: '64Gi' });
      const fresh = await world.newNamespace();
      await world.apply(workload('Deployment', name, 'fits', OVERSIZED), settingsConfigMap(data(name)));
      world.tap.reset();
      for (const command of ['reconcile', 'cleanup', 'status', 'audit'])
        expect(await world.headroom([command])).toMatchObject({
          code: 1,
          stderr: expect.stringContaining(`unknown key ${key}; did you mean ${meant}?`),
        });
      expect(world.tap.writes()).toEqual([]);
      await world.patch(workload('Deployment', name, 'fits'), {
        spec: {
          template: {
            spec: { containers: [{ name: 'app', image: 'x', resources: { requests: { memory: '65Gi' } } }] },
          },
        },
      });
      await world.trigger(undefined, name);
      expect(await world.stored(name)).toMatchObject({ status: 'held', default: undefined, state: { target: '64Gi' } });
      expect((await world.stored(fresh)).status).toBeUndefined();
    });

    it("judge a lone --limit against the cluster's request", async () => {
      const name = await world.newNamespace();
      await world.apply(settingsConfigMap({ HEADROOM_MEMORY_LIMIT: '16Mi', HEADROOM_MEMORY_REQUEST: '8Mi' }));
      expect(await world.headroom(['reconcile', '--limit', '16Mi'])).toMatchObject({ code: 0 });
      expect((await world.stored(name)).limitRange.spec.limits).toEqual(memoryDefaults('16Mi', '8Mi'));
      expect(await world.headroom(['status', '--limit', '12Mi'])).toMatchObject({ code: 0 });
      expect(await world.headroom(['status', '--limit', '4Mi'])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('8Mi is above'),
      });
    });
  });

  describe('being blind', () => {
    it('watch is ready only while every watch is open, and its metrics name the one that is not', async () => {
      const refuse = () => world.tap.fail(/\/jobs\?.*watch=true/, 403);
      refuse();
      const watch = new Background(process.execPath, [BIN, 'watch', '--port=0', '--host=127.0.0.1'], {
        env: cleanEnvironment(world.env),
      });
      onTestFinished(() => watch.stop());
      const get = async (path) => fetch(`http://127.0.0.1:${await watch.port()}/${path}`);
      const state = async () => [
        (await get('health/readiness')).status,
        (await (await get('metrics')).text()).match(/^headroom_watch_up.* 0$/gm),
      ];
      const blind = [503, ['headroom_watch_up{resource="jobs.batch"} 0']];
      await expect.poll(state).toEqual(blind);
      expect(watch.output).not.toContain('"watching"');
      world.tap.reset();
      await expect.poll(state).toEqual([200, null]);
      refuse();
      world.tap.cutConnections();
      await expect.poll(state).toEqual(blind);
    });

    /** What a server does with a version from its future: 200, silence, and an end at the timeout. */
    const silence = (resource, meanwhile) =>
      world.tap.intercept(
        new RegExp(`/${resource}\\?.*watch=true`),
        async (_, response) => (await meanwhile?.(), response.writeHead(200).end()),
      );

    it('admit lists again after a silent watch', async () => {
      const name = await world.newNamespace();
      silence('namespaces');
      const admit = await startAdmit(world);
      await world.label(name, { 'headroom.dev/limit': '32Gi' });
      const review = {
        apiVersion: 'admission.k8s.io/v1',
        kind: 'AdmissionReview',
        request: {
          uid: '1',
          operation: 'CREATE',
          kind: { kind: 'Pod' },
          namespace: name,
          object: workload('Pod', name, 'p'),
        },
      };
      await expect
        .poll(async () => (await admit.client.send('POST', '/admit', review)).body.response.patchType)
        .toBe('JSONPatch');
    });

    it('a watch of changes starts over when its version lies in the future', async () => {
      const fromTheFuture = JSON.stringify({ metadata: { resourceVersion: '99999999' }, items: [] });
      world.tap.intercept(/resourcequotas\?limit/, (_, response) => response.end(fromTheFuture), 1);
      world.tap.intercept(/resourceVersion=99999999/, (_, response) => response.writeHead(200).end());
      const [stop, seen] = [new AbortController(), []];
      const handlers = {
        changesOnly: true,
        onSync: () => seen.push('sync'),
        onChange: ({ type }) => void seen.push(type),
        onError: (error) => seen.push(error),
      };
      const watching = listAndWatch(world.cluster, 'ResourceQuota', handlers, stop.signal);
      onTestFinished(() => (stop.abort(), watching));
      await expect.poll(() => seen).toEqual(['sync', 'sync']);
      await world.apply(quota('default', 'seen', {}));
      await expect.poll(() => seen).toContain('ADDED');
    });
  });

  describe('diagnosis', () => {
    it("asks for gzip, and shows each of the server's warnings once", async () => {
      const name = await world.newNamespace();
      const attempt = async () =>
        (
          await world
            .headroom(['reconcile', '--kubeconfig', world.plane.kubeconfig])
            .finally(() => world.admin.send('DELETE', `/api/v1/namespaces/${name}/limitranges/${OURS}`))
        ).stderr;
      await enforce(world, {
        namespace: name,
        resource: 'limitranges',
        message: 'größer, bitte',
        action: 'Warn',
        attempt,
      });
      expect((await attempt()).match(/warning: the API server says: .*größer, bitte/g)).toHaveLength(1);
      await world.headroom(['status']);
      expect(new Set(world.tap.requests.map(({ headers }) => headers['accept-encoding']))).toEqual(new Set(['gzip']));
    });

    it('logs a programming error with a stack that points into the source', async () => {
      await world.newNamespace();
      const preload = join(scratchFolder(), 'fault.cjs');
      writeFileSync(
        preload,
        `const { stringify } = JSON; JSON.stringify = (v, ...rest) => (v?.blockers ? v.no.such : stringify(v, ...rest));`,
      );
      const env = { ...world.env, NODE_OPTIONS: `--require ${preload}` };
      const stack = /TypeError.*shared\/core\/protect\/scan\.ts:\d+/s;
      const server = await startServer([], env);
      await ping(server);
      await expect.poll(() => server.output).toMatch(stack);
      expect(await world.headroom(['reconcile'], { env })).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(stack),
      });
    });

    it('logs at the level that it is given', async () => {
      await world.newNamespace();
      expect((await world.headroom(['reconcile', '--log-level', 'info'])).stderr).toMatch(
        /^\{"level":"info".*"action":"protected"/m,
      );
      const server = await startServer([], { ...world.env, HEADROOM_LOG_LEVEL: 'debug' });
      await ping(server);
      await expect.poll(() => server.output).toMatch(/"level":"debug".*"verb":"list","kind":"Pod"/);
      expect(await world.headroom(['status', '--log-level', 'loud'])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('use one of debug'),
      });
    });

    it.skipIf(process.platform !== 'linux').each([
      ['2>&1 | true', ''],
      ['>/dev/full', 'headroom: the output cannot be written'],
      ['>/dev/full 2>&1', ''],
    ])('finishes a pass with %s, and prints no stack', async (redirection, complaint) => {
      const names = [await protectedNamespace(), await protectedNamespace()];
      world.tap.intercept(/^PATCH/, () => sleep(200));
      const line = `"${process.execPath}" "${BIN}" cleanup --all --yes --log-level info ${redirection}`;
      const { stderr } = await execute('sh', ['-c', line], { env: cleanEnvironment(world.env) });
      for (const name of names) expect((await world.stored(name)).default).toBeUndefined();
      expect(stderr).toContain(complaint);
      expect(stderr).not.toMatch(/^\s+at /m);
    });

    it.skipIf(process.platform !== 'linux')('finishes a pass whose progress goes to "head -1"', async () => {
      const names = [await protectedNamespace(), await protectedNamespace(), await protectedNamespace()];
      // A line of progress comes every three seconds. The second finds no reader, while one namespace is left.
      for (const [index, name] of names.entries())
        world.tap.intercept(new RegExp(`^DELETE .*/${name}/limitranges`), () => sleep(3300 * (index + 1)));
      const line = `"${process.execPath}" "${BIN}" cleanup --all --yes 2>&1 | head -1`;
      const { stdout } = await execute('sh', ['-c', line], { env: cleanEnvironment(world.env) });
      expect(stdout).toMatch(/^Cleaning up: \d+ of \d+ namespaces\n$/);
      for (const name of names)
        expect(await world.stored(name)).toMatchObject({ default: undefined, status: undefined });
    });

    it.skipIf(process.platform !== 'linux')('watch goes on when its log cannot be written', async () => {
      const name = await world.newNamespace();
      const full = openSync('/dev/full', 'w');
      const watch = new Background(process.execPath, [BIN, 'watch'], {
        env: cleanEnvironment(world.env),
        stdio: ['ignore', full, full],
      });
      onTestFinished(() => watch.stop());
      await expect.poll(async () => (await world.stored(name)).status).toBe('protected');
      expect(readFileSync(`/proc/${watch.child.pid}/status`, 'utf8')).toMatch(/State:\s+[RS]/);
    });
  });

  describe('CloudEvents', () => {
    it('unquotes and percent-decodes header values', async () => {
      const name = await world.newNamespace();
      const headers = {
        'ce-specversion': '"1.0"',
        'ce-id': '100%',
        'ce-source': '/',
        'ce-type': '"dev.knative.apiserver.ref.upd\\ate"',
        'ce-kind': '%4eamespace',
        'ce-name': name.replace('-', '%2D'),
      };
      expect((await fetch((await startServer([], world.env)).url, { method: 'POST', headers })).status).toBe(200);
      expect((await world.stored(name)).status).toBe('protected');
    });

    it('answers two reserve questions in one batch with a batch of two', async () => {
      const { url } = await startServer(['--function', 'reserve'], world.env);
      const ask = (memory) => ({
        specversion: '1.0',
        id: memory,
        source: '/',
        type: 'dev.headroom.reserve.requested',
        data: { memory, cpu: 4 },
      });
      const headers = { 'content-type': 'application/cloudevents-batch+json' };
      const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(['8Gi', '8GB'].map(ask)) });
      expect(response.headers.get('content-type')).toBe(headers['content-type']);
      expect(await response.json()).toMatchObject([
        { specversion: '1.0', type: 'dev.headroom.reserve.calculated', data: { autoscaler: { memory: '6800Mi' } } },
        { specversion: '1.0', type: 'dev.headroom.reserve.rejected' },
      ]);
    });
  });
});
