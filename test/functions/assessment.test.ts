import { expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { startServer, startWatch } from '../support/cli.js';
import { forgetEverything } from '../support/forget.js';
import {
  cozyPackage,
  limitRange,
  OVERSIZED,
  ownedBy,
  packageSource,
  pod,
  quota,
  requesting,
  workload,
} from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const DATABASE = ownedBy({ apiVersion: 'example.invalid/v1', kind: 'Database', metadata: { name: 'db', uid: '1' } });
const updateOf = (data, verb = 'update') => ({ type: `dev.knative.apiserver.resource.${verb}`, data });

describeOnServer('one assessment and one queue', { crds: [inCheckout('examples/crds')] }, (world) => {
  const json = async (...args) => (await world.headroom([...args, '-o', 'json'])).json();
  const named = ({ namespaces }, name) => namespaces.find((each) => each.name === name);
  async function protectedNamespace({ byPackage = false } = {}) {
    await forgetEverything(world);
    const name = await world.newNamespace(byPackage ? { labels: {} } : {});
    if (byPackage) await world.apply(packageSource(name, { default: { main: name } }), cozyPackage(name));
    await world.settle(name);
    return name;
  }

  it.each([
    ['LimitRanger says that it gave the limit', undefined],
    ['a LimitRange for CPU has overwritten that note', 'LimitRanger plugin set: cpu limit for container app'],
  ])("sees that an operator's pod would be refused at a lower limit where %s", async (_, note) => {
    const name = await protectedNamespace();
    const limitOf = ({ spec }) => spec.containers[0].resources.limits?.memory;
    await expect.poll(async () => limitOf((await world.tryPod(name, requesting('8Gi'))).body)).toBe('32Gi');
    const member = await world.create(pod(name, 'db-1', requesting('8Gi'), DATABASE));
    if (note) await world.patch(member, { metadata: { annotations: { 'kubernetes.io/limit-ranger': note } } });
    const figures = 'requests 8Gi; the default limit is 4Gi';

    expect((await json('audit', '--limit', '4Gi')).findings).toContainEqual(
      expect.objectContaining({
        rule: 'request-above-default',
        kind: 'Database',
        name: 'db',
        message: expect.stringContaining(figures),
      }),
    );
    expect((await world.headroom(['reconcile', '--limit', '4Gi'])).stdout).toContain(figures);
    expect((await world.headroom(['status', '--limit', '4Gi'])).stdout).toContain(figures);
    expect((await world.events(name)).at(-1).message).toContain(figures);
    await world.annotate(name, { 'headroom.dev/ack': (await world.stored(name)).token });
    expect(await world.settle(name, { limit: '4Gi' })).toMatchObject({
      status: 'held',
      ack: undefined,
      default: undefined,
    });
  });

  it.each([
    ['Packages', /\/packages\?/],
    ['ResourceQuotas', /\/resourcequotas\?/],
  ])('audit and reconcile agree on a blocker of the standing default while %s cannot be read', async (_, list) => {
    const name = await protectedNamespace({ byPackage: true });
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    world.tap.fail(list, 500);
    const held = {
      status: 'held',
      blockers: [{ name: 'big', figures: 'it requests 40Gi; the default limit is 32Gi' }],
    };
    expect(named(await json('audit', '--limit', '64Gi'), name)).toMatchObject(held);
    await json('reconcile', '--limit', '64Gi');
    expect(await world.stored(name)).toMatchObject({ status: 'held', default: undefined });
  });

  it.each(['has just started', 'has had a resync'])('a process that %s does not drop such a blocker', async (age) => {
    const name = await protectedNamespace({ byPackage: true });
    world.tap.fail(/\/packages\?/, 500);
    const pipeline = world.pipeline(undefined, { limit: '64Gi' });
    if (age.includes('resync')) await pipeline.resync();
    expect((await world.stored(name)).default).toBe('32Gi');
    await pipeline.handle(updateOf(await world.create(workload('Deployment', name, 'big', OVERSIZED)), 'add'));
    expect((await world.stored(name)).default).toBeUndefined();
  });

  it('makes no scan for a status update of a blocker on record, but one for its edit and its end', async () => {
    const name = await protectedNamespace();
    const { handle } = world.pipeline();
    const requestsFor = async (event) => (world.tap.reset(), await handle(event), world.tap.requests.length);
    const blocker = await world.create(workload('Deployment', name, 'big', OVERSIZED));
    await handle(updateOf(blocker));
    expect((await world.stored(name)).status).toBe('held');
    expect(await requestsFor(updateOf(await world.patch(blocker, { status: { replicas: 1 } }, '/status')))).toBe(0);
    const edited = await world.patch(blocker, { spec: { template: { spec: requesting('50Gi') } } });
    expect(await requestsFor(updateOf(edited))).toBeGreaterThan(0);
    await world.remove(blocker);
    await handle(updateOf(edited, 'delete'));
    expect((await world.stored(name)).scan.blockers).toEqual([]);
  });

  it('runs the command that was named, not the value of a flag', async () => {
    const name = await protectedNamespace();
    await world.label(name, { 'headroom.dev/system': null });
    for (const flags of [
      ['--exclude', 'cleanup'],
      ['--namespaces', 'cleanup', '-o', 'table'],
    ])
      expect((await world.headroom([...flags, 'status'])).stdout).toMatch(/^NAMESPACE +STATUS/m);
    expect((await world.stored(name)).default).toBe('32Gi');
  });

  it('fails an event whose work another run took up, while every worker was busy', async () => {
    const busy = await Promise.all(Array.from({ length: 16 }, () => world.newNamespace()));
    const name = await world.newNamespace();
    const { handle } = world.pipeline(['scan']);
    const trigger = (each) =>
      handle({ type: 'dev.knative.apiserver.ref.update', kind: 'Namespace', name: each, namespace: '' });
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    const waiting = world.tap.intercept(/^GET \/api\/v1\/namespaces\/[^/]+$/, () => gate);
    world.tap.fail(new RegExp(`/${name}/pods`), 500);
    const others = busy.map(trigger);
    await expect.poll(() => waiting.hits).toBeGreaterThanOrEqual(12);
    const first = trigger(name);
    await new Promise(setImmediate);
    const second = trigger(name);
    await new Promise(setImmediate);
    open();
    await Promise.all(others);
    for (const outcome of await Promise.all([first, second]))
      expect(outcome.failures).toMatchObject([{ namespace: name }]);
  });

  it('spends at most 30 requests on a batch that repeats a Package event 2,000 times', async () => {
    const name = await protectedNamespace({ byPackage: true });
    const server = await startServer([], world.env);
    const event = { specversion: '1.0', id: '1', source: '/', ...updateOf(cozyPackage(name)) };
    const send = async (times = 2000) => {
      world.tap.reset();
      const headers = { 'content-type': 'application/cloudevents-batch+json' };
      return (await fetch(server.url, { method: 'POST', headers, body: JSON.stringify(Array(times).fill(event)) }))
        .status;
    };
    // The first also protects what earlier Packages install.
    await send();
    expect(await send()).toBe(204);
    expect(world.tap.requests.length).toBeLessThanOrEqual(5);
    // Where the event does call for a default, the repeats cost one more resync at most.
    const costs = [];
    for (const times of [1, 2000]) {
      await world.patch({ kind: 'Namespace', metadata: { name } }, { metadata: { labels: null, annotations: null } });
      await world.remove(limitRange(name, 'headroom-system-defaults'));
      expect(await send(times)).toBe(200);
      costs.push(world.tap.requests.length);
    }
    expect(costs[1] - costs[0]).toBeLessThanOrEqual(5);
  });

  it('opens no more than 48 connections, however many namespaces are triggered at once', async () => {
    const server = await startServer([], world.env);
    const names = await Promise.all(Array.from({ length: 40 }, () => world.newNamespace()));
    const before = world.tap.connections;
    const events = names.map((name) => ({ specversion: '1.0', id: name, source: '/', ...updateOf(quota(name, 'q')) }));
    const headers = { 'content-type': 'application/cloudevents-batch+json' };
    expect((await fetch(server.url, { method: 'POST', headers, body: JSON.stringify(events) })).status).toBe(200);
    expect(world.tap.connections - before).toBeLessThanOrEqual(48);
  });

  it.each(['hangs', 'fails'])(
    "withdraws under watch while another namespace's scan %s under 200 updates",
    async (fault) => {
      const name = await protectedNamespace();
      const stuck = await world.newNamespace();
      await startWatch([], world.env);
      await expect.poll(async () => (await world.stored(stuck)).status).toBe('protected');
      const lists = new RegExp(`/namespaces/${stuck}/\\w+\\?`);
      const rule =
        fault === 'hangs' ? world.tap.intercept(lists, () => new Promise(() => undefined)) : world.tap.fail(lists, 500);
      const noisy = await world.create(workload('Deployment', stuck, 'big', OVERSIZED));
      for (let count = 0; count < 200; count++)
        await world.patch(noisy, { metadata: { annotations: { count: `${count}` } } });

      await world.create(workload('Deployment', name, 'big', OVERSIZED));
      await expect.poll(async () => (await world.stored(name)).default).toBeUndefined();
      expect(rule.hits).toBeGreaterThan(0);
      expect((await world.stored(stuck)).default).toBe('32Gi');
    },
  );
});
