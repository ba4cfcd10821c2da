import { expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import {
  cozyPackage,
  helmRelease,
  limitRange,
  memoryDefaults,
  namespace,
  OVERSIZED,
  packageSource,
  pod,
  quota,
  settingsConfigMap,
} from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const OUR_LABEL = { labels: { 'app.kubernetes.io/managed-by': 'headroom' } };
const CLEAN = { default: undefined, status: undefined, limit: undefined, scan: undefined };
const DISABLED = { limit: '0' };

describeOnServer('cleanup', { crds: [inCheckout('examples/crds')] }, (world) => {
  const request = (settings) => world.pipeline(undefined, settings).handle({ type: 'dev.headroom.cleanup.requested' });
  async function settled(...objects) {
    const name = await world.newNamespace();
    for (const make of objects) await world.apply(make(name));
    await world.settle(name);
    return name;
  }

  it('when disabled, removes all of ours and keeps the state', async () => {
    const plain = await settled();
    const held = await settled((name) => pod(name, 'big', OVERSIZED));
    const foreign = await settled((name) => quota(name, 'q', { hard: { memory: '1Gi' } }));
    const invalid = await settled();
    await world.annotate(invalid, { 'headroom.dev/state': 'broken' });
    const excluded = await world.newNamespace({ prefix: 'tenant', labels: {} });
    await world.apply(limitRange(excluded, 'headroom-system-defaults', memoryDefaults('48Gi'), OUR_LABEL));
    const { token } = await world.stored(held);

    expect((await request(DISABLED)).failures).toEqual([]);
    for (const name of [plain, held, foreign, invalid, excluded]) expect(await world.stored(name)).toMatchObject(CLEAN);
    expect((await world.stored(invalid)).state).toBe('broken');
    expect((await world.stored(excluded)).state).toEqual({ version: 1, lastLimit: '48Gi' });
    expect((await world.events(plain)).at(-1).reason).toBe('Disabled');

    world.reset();
    await request(DISABLED);
    expect(world.tap.writes()).toEqual([]);
    await world.remove(pod(held, 'big'));
    expect(await world.settle(held)).toMatchObject({ status: 'held', token });
  });

  it('leaves what has only our name or only our label', async () => {
    const name = await world.newNamespace();
    await world.apply(
      limitRange(name, 'headroom-system-defaults', memoryDefaults('1Gi')),
      limitRange(name, 'labelled', memoryDefaults('1Gi'), OUR_LABEL),
    );
    await request(DISABLED);
    expect((await world.get(`/api/v1/namespaces/${name}/limitranges`)).items).toHaveLength(2);
  });

  it('when enabled, retires only what is no longer targeted: one write, then the delete', async () => {
    const [kept, dropped] = [await settled(), await settled()];
    await world.label(dropped, { 'headroom.dev/system': null });
    await world.patch(limitRange(dropped, 'headroom-system-defaults'), { spec: { limits: memoryDefaults('64Gi') } });
    world.reset();
    await request();
    expect(await world.stored(dropped)).toMatchObject({ ...CLEAN, state: { lastLimit: '64Gi' } });
    expect((await world.stored(kept)).default).toBe('32Gi');
    expect(world.tap.writes().map(({ method }) => method)).toEqual(['PATCH', 'DELETE', 'POST']);
  });

  it('does not delete before lastLimit is on record, and goes on with the others', async () => {
    const [failing, other] = [await settled(), await settled()];
    const fault = world.tap.fail(new RegExp(`^PATCH /api/v1/namespaces/${failing}$`), 500);
    expect((await request(DISABLED)).failures).toMatchObject([{ namespace: failing }]);
    expect(fault.hits).toBe(1);
    expect([(await world.stored(failing)).default, (await world.stored(other)).default]).toEqual(['32Gi', undefined]);
  });

  it('retires a namespace that is terminating or has become excluded', async () => {
    const [terminating, excluded] = [await settled(), await settled()];
    await world.remove(namespace(terminating));
    await world.pipeline(undefined, { exclude: excluded }).resync();
    for (const name of [terminating, excluded]) expect(await world.stored(name)).toMatchObject(CLEAN);
  });

  it.each([
    ['Package', (name) => cozyPackage(name)],
    ['PackageSource', (name) => packageSource(name, {})],
    ['HelmRelease', (name) => helmRelease('default', name)],
  ])('retires on the deletion of a %s', async (kind, object) => {
    const name = await world.newNamespace({ labels: {} });
    const settings = { helmReleaseSelector: 'system' };
    if (kind === 'HelmRelease')
      await world.apply(helmRelease('default', name, { targetNamespace: name }, { labels: { system: 'yes' } }));
    else await world.apply(packageSource(name, { default: { a: name } }), cozyPackage(name));
    expect((await world.settle(name, settings)).default).toBe('32Gi');
    await world.remove(object(name));
    await world
      .pipeline(['cleanup'], settings)
      .handle({ type: 'dev.knative.apiserver.resource.delete', data: object(name) });
    expect(await world.stored(name)).toMatchObject(CLEAN);
  });

  it('takes no orders from the body of an event', async () => {
    const name = await settled();
    await world
      .pipeline()
      .handle({ type: 'dev.headroom.cleanup.requested', data: { all: true, purge: true, limit: '0' } });
    expect((await world.stored(name)).default).toBe('32Gi');
  });

  it('obeys the settings ConfigMap over its own, and writes nothing while that is invalid or unreadable', async () => {
    const name = await settled();
    await world.apply(settingsConfigMap({}));
    await request(DISABLED);
    expect((await world.stored(name)).default).toBe('32Gi');

    world.reset();
    await world.apply(settingsConfigMap({ HEADROOM_MEMORY_LIMIT: '0GB' }));
    expect((await request(DISABLED)).failures[0].message).toMatch(
      /headroom-settings is invalid.*HEADROOM_MEMORY_LIMIT/,
    );
    await world.apply(settingsConfigMap({ HEADROOM_MEMORY_LIMIT: '0' }));
    const fault = world.tap.fail(/configmaps/, 403);
    expect((await world.trigger(undefined, name, DISABLED)).failures[0].message).toContain(
      'cannot get configmaps headroom-settings',
    );
    expect(fault.hits).toBeGreaterThan(0);
    expect(world.tap.writes()).toEqual([]);

    world.reset();
    expect(await world.settle(name)).toMatchObject(CLEAN);
    await world.remove(settingsConfigMap());
  });
});
