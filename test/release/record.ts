// Has the release store things, and saves them as the API server gives them back.
import { readFileSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { forgetEverything } from '../support/forget.js';
import { helmRelease, namespace, OVERSIZED, quota, workload } from '../support/objects.js';
import { fixture, inProduct, PING, post, render, run, save, serve, start } from './support.js';

async function saved(world, path) {
  const { apiVersion, kind, metadata, spec, data } = await world.get(path);
  const { name, namespace, labels, annotations, ownerReferences } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations, ownerReferences }, spec, data };
}

export function record(world) {
  it('a recording', async () => {
    await forgetEverything(world);
    const file = fixture('recording.jsonl');
    rmSync(file, { force: true });
    const watch = start(['watch', '--record', file], world.env);
    await watch.until('its watches', () => watch.output.includes('"watching"'));
    await world.apply(namespace('recorded', { 'headroom.dev/system': 'true' }));
    await expect.poll(() => readFileSync(file, 'utf8')).toContain('"ce-kind":"LimitRange"');
    expect(await watch.stop('SIGTERM')).toBe(0);
  });

  it.each(['headroom', 'cozystack'])('a namespace in each status, as %s', async (identity) => {
    await forgetEverything(world);
    const { IDENTITIES } = await import(inProduct('dist/core.js'));
    const { stateKey, ackKey, limitRange } = IDENTITIES[identity];
    const cases = ['lowered', 'protected', 'blocked', 'mended', 'foreign', 'invalid', 'pending'];
    const names = Object.fromEntries(cases.map((name) => [name, `${identity}-${name}`]));
    const reconcile = async (...flags) => expect((await run(['reconcile', ...flags], world.env)).code).toBe(0);

    await world.apply(namespace(names.lowered));
    await reconcile('--namespaces', names.lowered, '--identity', identity);

    const settings = { identity, limit: '24Gi', request: '16Mi', namespaces: [`${identity}-*`] };
    const quotaIn = (name) => quota(name, 'theirs', { hard: { 'limits.memory': '1Ti' } });
    const staying = [workload('Deployment', names.blocked, 'big', OVERSIZED), quotaIn(names.foreign)];
    const [blocker, policy] = [workload('Deployment', names.mended, 'big', OVERSIZED), quotaIn(names.pending)];
    const configMap = parse(await render({ settings }, '--show-only', 'templates/settings.yaml'));
    await world.apply(configMap, ...Object.values(names).map((name) => namespace(name)), ...staying, blocker, policy);
    await world.annotate(names.invalid, { [stateKey]: '{' });
    await reconcile();
    await world.remove(blocker);
    await reconcile();
    // With apply alone, the scan that would settle it never comes.
    await world.remove(policy);
    await post(await serve(['--function', 'apply'], world.env), PING);

    const paths = [
      await world.pathOf(configMap),
      ...Object.values(names).map((name) => `/api/v1/namespaces/${name}`),
      `/api/v1/namespaces/${names.protected}/limitranges/${limitRange}`,
    ];
    const { namespaces } = (await run(['status', '-o', 'json'], world.env)).json();
    save(identity, {
      ackKey,
      objects: [...(await Promise.all(paths.map((path) => saved(world, path)))), ...staying],
      statuses: namespaces.map(({ name, status, limit, reason, ack }) => ({ name, status, limit, reason, ack })),
    });
  });

  it('the results of reserve', async () => {
    const values = { nodeGroups: { md0: { resources: { memory: '8Gi', cpu: 4 } } } };
    const release = helmRelease('default', 'shop', { values }, { annotations: { 'headroom.dev/reserve': 'true' } });
    await world.apply(release);
    expect((await post(await serve(['--function', 'reserve'], world.env), PING)).status).toBe(200);
    const results = await saved(world, '/api/v1/namespaces/default/configmaps/shop-kubelet-reservations');
    save('reserve', { release, results });
  });
}
