import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { mainKinds, runEventSource } from '../../cli/watch/event-source.js';
import { Filter } from '../../cli/watch/filter.js';
import { retrySeconds } from '../../cli/watch/route.js';
import { deliver, sinkHandler } from '../../shared/server/deliver.js';
import { resyncEvent, toMessage } from '../../shared/server/wire.js';
import { createMessageHandler, OUTCOME_HEADER } from '../../shared/server/handler.js';
import { mayMatter } from '../../shared/core/protect/event-filter.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { inCheckout } from '../../tools/manifests.js';
import { headroom, scratchFolder, startWatch } from '../support/cli.js';
import { readJsonLines } from '../support/data.js';
import {
  BARE,
  container,
  cozyPackage,
  limitRange,
  namespace,
  OVERSIZED,
  packageSource,
  pod,
  settingsConfigMap,
  workload,
} from '../support/objects.js';
import { expireWatches, startSink } from '../support/sink.js';
import { describeOnServer } from '../support/world.js';

const requesting = (memory, limits) => ({
  containers: [{ name: 'app', image: 'example.invalid/app', resources: { requests: { memory }, limits } }],
});

describeOnServer('watch as a Knative source', { crds: [inCheckout('examples/crds')] }, (world) => {
  /** Gives what has been sent since it was last asked. Each kind's watch keeps its order, so `last` shows the end. */
  async function startSource({ args = [], env = {}, answer } = {}) {
    const sink = await startSink(answer);
    const variables = Object.entries(env).map(([name, value]) => [name, value.replace('$SINK', sink.url)]);
    await startWatch(args, { ...world.env, K_SINK: sink.url, ...Object.fromEntries(variables) });
    let told = 0;
    const sentUpTo = async (...last) => {
      await expect.poll(() => sink.lines().slice(told)).toEqual(expect.arrayContaining(last));
      return sink
        .lines()
        .slice(told, (told = sink.events.length))
        .sort();
    };
    return { sink, sentUpTo };
  }
  async function protectedNamespace(settings) {
    const name = await world.newNamespace();
    await world.settle(name, settings);
    return name;
  }

  it('sends nothing but the resync through five simulated minutes of harmless churn', async () => {
    const name = await protectedNamespace();
    const quota = await world.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { namespace: name, name: 'pods' },
      spec: { hard: { pods: '1000' } },
    });
    await world.apply(packageSource('churn', { default: { main: name } }), cozyPackage('churn'));
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const [sink, stop, { settings, log }] = [await startSink(), new AbortController(), world.context()];
    const receive = sinkHandler(sink.url);
    const destination = {
      send: async (event) => void (await deliver(receive, event)),
      filter: new Filter(['scan', 'apply', 'cleanup'], settings),
    };
    const kinds = () => mainKinds(world.cluster, settings.last);
    const options = {
      cluster: world.cluster,
      apiServer: '/',
      log,
      resyncSeconds: 300,
      kinds,
      destinations: [destination],
    };
    const source = runEventSource(options, stop.signal);
    onTestFinished(() => (stop.abort(), source.finally(vi.useRealTimers)));
    while (sink.events.length === 0) await sleep(50);
    const own = { labels: { 'app.kubernetes.io/name': 'headroom' } };
    for (let second = 0; second < 300; second += 10) {
      const tenant = await world.newNamespace({ prefix: second % 20 ? 'tenant' : 'team', labels: {} });
      await world.create(pod(tenant, 'large', OVERSIZED));
      const status = { hard: { pods: '1000' }, used: { pods: String(second) } };
      await world.patch(quota, { status }, '/status');
      await world.patch(cozyPackage('churn'), { metadata: { annotations: { seen: String(second) } } });
      for (const each of [pod(name, 'app', BARE), pod(name, 'scan', requesting('96Mi', { memory: '384Mi' }), own)]) {
        await world.create(each);
        await world.patch(each, { status: { phase: 'Running' } }, '/status');
        await world.remove(each);
      }
      vi.advanceTimersByTime(10_000);
      if (second === 150) await expireWatches(world, () => world.newNamespace({ prefix: 'tenant' }));
    }
    await world.create(workload('Deployment', name, 'big', OVERSIZED));
    await world.label(name, { last: 'true' });
    const last = ['resource.add Deployment big', `resource.update Namespace ${name}`];
    await expect.poll(() => sink.lines().sort()).toEqual(['ping', 'ping', ...last]);
  });

  it('sends each function what triggers it, and a blocker once for each change of its spec', async () => {
    const name = await protectedNamespace();
    const env = { K_SINK: '$SINK/scan', HEADROOM_SINK_APPLY: '$SINK/apply', HEADROOM_SINK_CLEANUP: '$SINK/cleanup' };
    const { sentUpTo } = await startSource({ env });
    expect(await sentUpTo('apply ping', 'cleanup ping', 'scan ping')).toHaveLength(3);

    const big = await world.create(workload('Deployment', name, 'big', OVERSIZED));
    for (const replicas of [1, 2]) await world.patch(big, { status: { replicas } }, '/status');
    await world.patch(big, { spec: { template: { spec: requesting('40Gi', { memory: '40Gi' }) } } });
    await world.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { namespace: name, name: 'q' } });
    const expected = [
      'apply resource.add ResourceQuota q',
      'scan ref.update Deployment big',
      'scan resource.add Deployment big',
    ];
    expect(await sentUpTo(...expected)).toEqual(expected);
  });

  it('sends what changed while a watch was expired, and only that', async () => {
    const name = await protectedNamespace();
    const blocker = (title) => workload('Deployment', name, title, OVERSIZED);
    await world.apply(blocker('stays'), blocker('goes'));
    const { sentUpTo } = await startSource();
    await sentUpTo('ping');
    await expireWatches(world, async () => {
      await world.remove(blocker('goes'));
      await world.apply(blocker('comes'), workload('Deployment', name, 'harmless', BARE));
    });
    const expected = ['ref.delete Deployment goes', 'resource.add Deployment comes'];
    expect(await sentUpTo(...expected)).toEqual(expected);
  });

  it('names a blocker of the standing default without its object, which a cold function would drop', async () => {
    const name = await protectedNamespace({ limit: '256Mi' });
    const { sentUpTo } = await startSource();
    await world.create(workload('Deployment', name, 'small', requesting('512Mi')));
    expect(await sentUpTo('ref.add Deployment small')).toEqual(['ping', 'ref.add Deployment small']);
  });

  it('sends a namespace that a Package names, whichever comes first', async () => {
    const { sentUpTo } = await startSource();
    await world.apply(packageSource('early', { default: { main: 'late' } }), cozyPackage('early'));
    await sentUpTo('resource.add Package early', 'resource.add PackageSource early');
    await world.apply(namespace('late'));
    expect(await sentUpTo('resource.add Namespace late')).toHaveLength(1);
  });

  it('sends the end of what it saw before the namespace was targeted', async () => {
    const name = await world.newNamespace({ labels: {} });
    const objects = [workload('Deployment', name, 'big', OVERSIZED), limitRange(name, 'theirs')];
    await world.apply(...objects);
    const { sentUpTo } = await startSource();
    await world.label(name, { 'headroom.dev/system': 'true' });
    await sentUpTo(`resource.update Namespace ${name}`);
    for (const each of objects) await world.remove(each);
    expect(await sentUpTo('resource.delete Deployment big', 'resource.delete LimitRange theirs')).toHaveLength(2);
  });

  it('sends a pod whose injected sidecar has no request, under a memory autoscaler', async () => {
    const name = await protectedNamespace();
    const metrics = [
      { type: 'Resource', resource: { name: 'memory', target: { type: 'Utilization', averageUtilization: 80 } } },
    ];
    const spec = {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      maxReplicas: 5,
      metrics,
    };
    await world.create({
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: { namespace: name, name: 'web' },
      spec,
    });
    const { sentUpTo } = await startSource();
    await world.create(pod(name, 'web-sized', requesting('1Gi')));
    const injected = await world.create(
      pod(name, 'web-injected', { containers: [...requesting('1Gi').containers, container('proxy')] }),
    );
    expect(await sentUpTo('ping', 'ref.add Pod web-injected')).toHaveLength(2);

    const memoryTargets = [{ workload: spec.scaleTargetRef }];
    const last = { defaults: [], given: [], memoryTargets, onRecord: new Set() };
    expect(
      [false, true].map((isUpdate) => mayMatter({ kind: 'Pod', object: injected, isUpdate }, parseSettings(), last)),
    ).toEqual([true, false]);
  });

  it('reads changed settings again until it has them', async () => {
    const name = await world.newNamespace({ prefix: 'tenant' });
    const { sink, sentUpTo } = await startSource();
    await sentUpTo('ping');
    const fault = world.tap.fail(/^GET .*configmaps\/headroom-settings$/, 500, 1);
    const settings = await world.create(settingsConfigMap({ HEADROOM_EXCLUDE: ',' }));
    onTestFinished(() => world.remove(settings));
    await expect.poll(() => [fault.hits, sink.lines()]).toEqual([1, ['ping', 'ping', 'ping']]);
    await world.create(workload('Deployment', name, 'big', OVERSIZED));
    expect(await sentUpTo('resource.add Deployment big')).toHaveLength(3);
  });

  it('tries the resync again until the sink is up, long before the next is due', async () => {
    let refusals = 8;
    const { sink } = await startSource({ answer: () => (refusals-- > 0 ? 503 : 204) });
    await expect.poll(() => sink.lines()).toEqual(Array(9).fill('ping'));
  });

  it("marks a function's own 503, after which the sink does not count as down", async () => {
    world.tap.fail(/configmaps/, 500);
    const answer = await createMessageHandler(world.pipeline().handle, world.context().log)(toMessage(resyncEvent()));
    expect(answer).toMatchObject({ status: 503, headers: { [OUTCOME_HEADER]: 'failed' } });
  });

  it("takes Knative's extensions and CA", async () => {
    const [cert, key] = ['server.crt', 'server.key'].map((file) =>
      readFileSync(join(world.plane.folder, file), 'utf8'),
    );
    const sink = await startSink(undefined, (handler) => createServer({ cert, key }, handler));
    const K_CE_OVERRIDES = JSON.stringify({ extensions: { cluster: 'é 1\n' } });
    await startWatch([], { ...world.env, K_SINK: sink.url.replace('http', 'https'), K_CA_CERTS: cert, K_CE_OVERRIDES });
    await expect.poll(() => sink.events[0]?.headers['ce-cluster']).toBe('%C3%A9%201%0A');
  });

  it.each([
    ['--sink $SINK', true, true],
    ['--sink $SINK --filter', false, false],
    ['', false, true],
    ['--no-filter', true, true],
  ])('with "%s" sends a harmless pod: %s, and records it: %s', async (line, isSent, isRecorded) => {
    const name = await protectedNamespace();
    const [sink, file] = [await startSink(), join(scratchFolder(), 'events.jsonl')];
    const args = line.replace('$SINK', sink.url).split(' ').filter(Boolean);
    await startWatch([...args, '--record', file], { ...world.env, K_SINK: sink.url });
    await expect.poll(sink.lines).toContain('ping');
    await world.create(pod(name, 'harmless', BARE));
    await world.label(name, { last: 'true' });
    await world.create(workload('Deployment', name, 'big', OVERSIZED));
    const last = [`resource.update Namespace ${name}`, 'resource.add Deployment big'];
    await expect.poll(sink.lines).toEqual(expect.arrayContaining(last));
    const isHarmless = ({ headers }) => headers['ce-name'] === 'harmless';
    expect([sink.events.some(isHarmless), readJsonLines(file).some(isHarmless)]).toEqual([isSent, isRecorded]);
  });
});

it.each([
  ['down', [1, 2, 4, 5, 5, 5]],
  ['failed', [1, 2, 4, 8, 256, 300]],
])('pauses before it tries a sink again that is %s for %j seconds', (loss, seconds) => {
  expect([0, 1, 2, 3, 8, 2000].map((failures) => retrySeconds(loss, failures, 300))).toEqual(seconds);
});

it.each([
  [{ K_SINK: 'scan:80' }, 'K_SINK is "scan:80": use a URL'],
  [{ K_SINK: '' }, '--filter needs somewhere to send'],
  [{ HEADROOM_SINK_APPLY: 'apply' }, 'HEADROOM_SINK_APPLY is "apply"'],
  [{ K_CE_OVERRIDES: '{' }, 'K_CE_OVERRIDES must be like'],
  [{ K_CE_OVERRIDES: '{"extensions":{"type":"a"}}' }, 'K_CE_OVERRIDES must be like'],
])('refuses %j', async (env, cause) => {
  const result = await headroom(['watch', '--filter'], { env: { K_SINK: 'http://127.0.0.1:1', ...env } });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});
