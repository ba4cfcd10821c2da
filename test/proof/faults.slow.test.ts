import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { expect, it } from 'vitest';
import { AdminClient } from '../../tools/control-plane/admin-client.js';
import { scratchFolder, startServer, startWatch } from '../support/cli.js';
import { container, OVERSIZED, pod, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

// Without the watch cache and with quick compaction, a page token expires for real within seconds.
const apiServerFlags = ['--watch-cache=false', '--etcd-compaction-interval=2s'];

describeOnServer('real processes under faults', { apiServerFlags }, (world) => {
  const trigger = ({ url }, name) =>
    fetch(url, {
      method: 'POST',
      headers: {
        'ce-specversion': '1.0',
        'ce-id': '1',
        'ce-source': '/',
        'ce-type': 'dev.knative.apiserver.ref.update',
        'ce-kind': 'Namespace',
        'ce-name': name,
      },
    }).then(
      ({ status }) => status,
      () => 'no answer',
    );

  async function protectedNamespace() {
    const name = await world.newNamespace();
    await world.settle(name);
    return name;
  }
  async function blockedNamespace() {
    const name = await protectedNamespace();
    return { name, blocker: await world.create(workload('Deployment', name, 'big', OVERSIZED)) };
  }
  async function heldNamespace() {
    const { name, blocker } = await blockedNamespace();
    await world.settle(name);
    await world.remove(blocker);
    return { name, token: (await world.settle(name)).token };
  }

  /** Kills a server between its nth write being stored and its hearing of that. */
  async function killAtWrite(nth, name, env) {
    const server = await startServer([], { ...world.env, ...env });
    const storeAndKill = async ({ method, url, body }, response) => {
      if (rule.hits < nth) return;
      await world.admin.must(method, url, body);
      await server.stop();
      response.destroy();
    };
    const rule = world.tap.intercept(/^(?!GET)/, storeAndKill, nth);
    expect(await trigger(server, name)).toBe('no answer');
    expect(rule.hits).toBe(nth);
    world.tap.reset();
  }

  it.each([1, 2, 3])(
    'killed at write %i of a withdrawal, the hold is made although the blocker vanishes',
    async (nth) => {
      const { name, blocker } = await blockedNamespace();
      await killAtWrite(nth, name);
      await world.remove(blocker);
      expect(await world.settle(name)).toMatchObject({ status: 'held', default: undefined, token: expect.any(String) });
    },
  );

  it.each([1, 2, 3])('killed at write %i of a release, the default returns', async (nth) => {
    const { name, token } = await heldNamespace();
    await world.annotate(name, { 'headroom.dev/ack': token });
    await killAtWrite(nth, name);
    expect(await world.settle(name)).toMatchObject({ status: 'protected', default: '32Gi', ack: undefined });
  });

  it('killed in a cleanup, the last limit is kept and the default goes', async () => {
    const name = await protectedNamespace();
    await killAtWrite(1, name, { HEADROOM_MEMORY_LIMIT: '0' });
    expect((await world.stored(name)).default).toBe('32Gi');
    expect(await world.settle(name, { limit: '0' })).toMatchObject({
      default: undefined,
      state: { lastLimit: '32Gi' },
    });
  });

  it('finishes the request in flight on SIGTERM', async () => {
    const { name } = await blockedNamespace();
    const server = await startServer([], world.env);
    const terminate = () => (
      server.child.kill('SIGTERM'),
      server.until('the drain', () => server.output.includes('draining'))
    );
    const rule = world.tap.intercept(/^PATCH/, terminate, 1);
    expect(await trigger(server, name)).toBe(200);
    expect(rule.hits).toBe(1);
    expect(await server.ended).toBe(0);
    expect(await world.stored(name)).toMatchObject({ status: 'held', default: undefined });
  });

  it('starts a list over when its page token has expired, and finds the blocker', async () => {
    const name = await protectedNamespace();
    await pMap(Array.from({ length: 500 }), (_, i) => world.create(pod(name, `a-${i}`)), { concurrency: 8 });
    const rescued = { containers: [container('app', { limit: '41Gi' })] };
    await world.create(pod(name, 'z-last', rescued, { annotations: { 'headroom.dev/defaulted': 'app' } }));
    const server = await startServer([], world.env);
    let expired = false;
    const untilExpired = async ({ url }) => {
      while (!expired) {
        await world.annotate('default', { churn: String(Math.random()) });
        expired = (await world.admin.send('GET', url)).status === 410;
      }
    };
    world.tap.intercept(/continue=/, untilExpired, 1);
    expect(await trigger(server, name)).toBe(200);
    expect(await (await fetch(`${server.url}/metrics`)).text()).toContain('verb="list",resource="pods",code="410"} 1');
    expect(await world.stored(name)).toMatchObject({
      status: 'held',
      default: undefined,
      scan: { blockers: [{ name: 'z-last' }] },
    });
    await world.label(name, { 'headroom.dev/system': null });
  });

  it('takes up a rotated bearer token', async () => {
    const held = await heldNamespace();
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: 'default', name: 'rotating' } };
    await world.apply({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRoleBinding',
      metadata: { name: 'rotating' },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', ...account.metadata }],
    });
    const tokenFile = join(scratchFolder(), 'token');
    const issue = async () => {
      await world.create(account);
      const { status } = await world.admin.must('POST', `${await world.pathOf(account)}/token`, { spec: {} });
      writeFileSync(tokenFile, `${status.token}\n`);
      return status.token;
    };
    const old = new AdminClient({ ...world.plane.access, token: await issue() });
    const server = await startServer([], { KUBECONFIG: world.plane.writeKubeconfig({ tokenFile }) });
    await expect.poll(() => trigger(server, held.name)).toBe(204);

    await world.remove(account);
    await issue();
    await expect.poll(async () => (await old.send('GET', '/api')).status, { interval: 500 }).toBe(401);
    old.close();
    const { name } = await blockedNamespace();
    expect(await trigger(server, name)).toBe(200);
    expect(await (await fetch(`${server.url}/metrics`)).text()).toContain('code="401"');
    expect((await world.stored(name)).status).toBe('held');
    expect((await world.stored(held.name)).token).toBe(held.token);
  });

  it('carries on under watch when the API server restarts, and sees what it missed', async () => {
    const [held, name] = [await heldNamespace(), await protectedNamespace()];
    const watch = await startWatch([], { KUBECONFIG: world.plane.kubeconfig });
    await world.plane.killApiServer();
    await watch.until('the outage to be noticed', () => watch.output.includes('ECONNREFUSED'));
    watch.child.kill('SIGSTOP');
    await world.plane.startApiServer();
    await world.create(workload('Deployment', name, 'big', OVERSIZED));
    watch.child.kill('SIGCONT');
    await expect
      .poll(() => world.stored(name), { timeout: 60_000 })
      .toMatchObject({ status: 'held', default: undefined });
    expect(await world.stored(held.name)).toMatchObject({ token: held.token, default: undefined });
    expect(await watch.stop('SIGTERM')).toBe(0);
  });
});
