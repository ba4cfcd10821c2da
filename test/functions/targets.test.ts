import { expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import { cozyPackage, helmRelease, namespace, OVERSIZED, packageSource, quota, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

describeOnServer('targets', { crds: [inCheckout('examples/crds')] }, (world) => {
  const plain = (options) => world.newNamespace({ labels: {}, ...options });
  const defaultOf = async (name, settings) => (await world.settle(name, settings)).default;
  async function installed(spec, metadata) {
    const name = await plain();
    await world.apply(packageSource(name, { default: { main: name } }), cozyPackage(name, spec, metadata));
    return name;
  }

  it('takes the chosen variant of a Package, less its disabled components', async () => {
    const [chosen, disabled, otherVariant] = [await plain(), await plain(), await plain()];
    await world.apply(
      packageSource('mixed', { default: { a: otherVariant }, large: { a: chosen, b: disabled, library: undefined } }),
      cozyPackage('mixed', { variant: 'large', components: { a: { enabled: true }, b: { enabled: false } } }),
    );
    expect([await defaultOf(chosen), await defaultOf(disabled), await defaultOf(otherVariant)]).toEqual([
      '32Gi',
      undefined,
      undefined,
    ]);
  });

  it.each([{}, { variant: '' }])('reads the variant of %j as "default"', async (spec) => {
    expect(await defaultOf(await installed(spec))).toBe('32Gi');
  });

  it('needs both the Package and its source', async () => {
    const name = await plain();
    await world.apply(packageSource('source-only', { default: { a: name } }), cozyPackage('package-only'));
    expect(await defaultOf(name)).toBeUndefined();
  });

  it('ignores a Package that is being deleted, while another may still target its namespace', async () => {
    const name = await installed({}, { finalizers: ['example.com/uninstall'] });
    await world.apply(packageSource('second', { default: { a: name } }), cozyPackage('second'));
    await world.remove(cozyPackage(name));
    expect(await defaultOf(name)).toBe('32Gi');
    await world.remove(cozyPackage('second'));
    expect(await defaultOf(name)).toBeUndefined();
  });

  it('takes names, globs and label selectors, but not the label cozystack.io/system', async () => {
    const name = await plain({ prefix: 'infra', labels: { 'cozystack.io/system': 'true', tier: 'core' } });
    expect(await defaultOf(name)).toBeUndefined();
    for (const settings of [
      { namespaces: `x,${name}` },
      { namespaces: 'infra-*' },
      { namespaceSelector: 'tier in (core),!skip' },
    ]) {
      expect(await defaultOf(name, settings)).toBe('32Gi');
      expect(await defaultOf(name)).toBeUndefined();
    }
  });

  it('lets the exclusion win over everything, without a request', async () => {
    const name = await world.newNamespace({ prefix: 'tenant' });
    await world.apply(packageSource(name, { default: { a: name } }), cozyPackage(name));
    expect(await world.settle(name, { namespaces: name })).toMatchObject({ default: undefined, annotations: {} });
    expect(world.tap.requests).toEqual([]);
    await world.pipeline(undefined, { namespaces: name }).resync();
    expect(await world.stored(name)).toMatchObject({ default: undefined, scan: undefined });
  });

  it('leaves a terminating or missing namespace', async () => {
    const name = await world.newNamespace();
    await world.remove(namespace(name));
    expect(await world.settle(name)).toMatchObject({ default: undefined, scan: undefined });
    expect(await world.trigger(undefined, 'never-made')).toMatchObject({ changes: [], failures: [] });
  });

  it('follows HelmReleases that match their selector, and reads none without one', async () => {
    const [own, target, remote, unmatched, leaving] = await Promise.all([plain(), plain(), plain(), plain(), plain()]);
    const metadata = { labels: { layer: 'system' } };
    await world.apply(
      helmRelease(own, 'here', {}, metadata),
      helmRelease(unmatched, 'there', { targetNamespace: target }, metadata),
      helmRelease(remote, 'remote', { kubeConfig: { secretRef: { name: 'other' } } }, metadata),
      helmRelease(unmatched, 'unmatched'),
      helmRelease(leaving, 'leaving', {}, { ...metadata, finalizers: ['example.com/uninstall'] }),
    );
    await world.remove(helmRelease(leaving, 'leaving'));
    expect(await defaultOf(own)).toBeUndefined();
    expect(world.tap.requests.filter(({ url }) => url.includes('helmreleases'))).toEqual([]);
    const defaults = await Promise.all(
      [own, target, remote, unmatched, leaving].map((name) => defaultOf(name, { helmReleaseSelector: 'layer=system' })),
    );
    expect(defaults).toEqual(['32Gi', '32Gi', undefined, undefined, undefined]);
  });

  it('takes a 404 as an API without objects', async () => {
    const name = await installed();
    await world.settle(name);
    const absent = world.tap.fail(/cozystack\.io/, 404);
    expect(await defaultOf(name)).toBeUndefined();
    expect(absent.hits).toBeGreaterThan(0);
  });

  /** Wakes the functions while Packages cannot be read. */
  async function inDoubt(name, settings) {
    const fault = world.tap.fail(/\/packages\?/, 500);
    const { failures } = await world.trigger(undefined, name, settings);
    expect(fault.hits).toBeGreaterThan(0);
    expect(failures[0].message).toMatch(/targets are not all known: cannot list packages\.cozystack\.io/);
    world.tap.reset();
    return world.stored(name);
  }

  it('in doubt, creates nothing, unless another rule matches', async () => {
    const name = await installed();
    expect(await inDoubt(name)).toMatchObject({ default: undefined, scan: undefined, status: undefined });
    world.tap.fail(/\/packages\?/, 500);
    expect(await defaultOf(name, { namespaces: name })).toBe('32Gi');
  });

  it('in doubt, neither retires nor repairs', async () => {
    const name = await installed();
    const { limitRange } = await world.settle(name);
    await world.patch(
      { ...limitRange, kind: 'LimitRange' },
      { spec: { limits: [{ type: 'Container', default: { memory: '1Gi' } }] } },
    );
    expect(await inDoubt(name)).toMatchObject({ default: '1Gi', status: 'protected' });
  });

  it('in doubt, still withdraws for a blocker, and does not release', async () => {
    const name = await installed();
    await world.settle(name);
    const blocker = workload('Deployment', name, 'big', OVERSIZED);
    await world.apply(blocker);
    const held = await inDoubt(name);
    expect(held).toMatchObject({ default: undefined, status: 'held' });
    await world.remove(blocker);
    await world.annotate(name, { 'headroom.dev/ack': held.token });
    expect(await inDoubt(name)).toMatchObject({ default: undefined, token: held.token, ack: held.token });
    expect(await defaultOf(name)).toBe('32Gi');
  });

  it('in doubt, still withdraws for a foreign policy', async () => {
    const name = await installed();
    await world.settle(name);
    await world.apply(quota(name, 'memory', { hard: { 'limits.memory': '8Gi' } }));
    expect(await inDoubt(name)).toMatchObject({ default: undefined, status: 'foreign' });
  });

  it('takes a Package that cannot be understood as doubt', async () => {
    const name = await installed();
    await world.settle(name);
    await world.apply(cozyPackage(name, { variant: 7 }));
    const { failures } = await world.pipeline().resync();
    expect(failures[0].message).toContain(`Package ${name} cannot be understood (spec.variant:`);
    expect((await world.stored(name)).default).toBe('32Gi');
    await world.remove(cozyPackage(name));
  });
});
