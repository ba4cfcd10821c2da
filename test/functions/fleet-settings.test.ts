import { beforeEach, describe, expect, it } from 'vitest';
import { parseSettings, settingsIn } from '../../shared/core/settings/settings.js';
import { formatQuantity } from '../../shared/core/kube/quantity.js';
import { readManifests } from '../../tools/manifests.js';
import { auditOf } from '../audit/support.js';
import { helmPath, ofKind, render, template } from '../support/chart.js';
import { dataPath } from '../support/data.js';
import { forgetEverything } from '../support/forget.js';
import { BARE, limitRange, memoryDefaults, OVERSIZED, requesting, workload } from '../support/objects.js';
import { register, startAdmit } from '../support/webhook.js';
import { describeOnServer } from '../support/world.js';

const OURS = 'headroom-system-defaults';
const LOWERED = { limit: '16Gi', acknowledge: '32Gi:16Gi' };

describe('the settings for a fleet', () => {
  it.each([
    ['cozy-ceph', '32Gi', '128Gi/32Mi'],
    ['cozy-dns', '32Gi', '64Gi/64Mi'],
    ['other', '32Gi', '32Gi/32Mi'],
    ['cozy-ceph', '0', '0/32Mi'],
  ])('give %s, at a limit of %s, %s', (name, general, wanted) => {
    const settings = parseSettings({ limit: general, namespaceLimits: ' cozy-ceph = 128Gi, cozy-*=64Gi/64Mi,' });
    const { limit, request } = settingsIn(settings, name);
    expect([limit, request].map(formatQuantity).join('/')).toBe(wanted);
  });

  const own = (limit, request) => ({ namespaceLimits: [{ namespaces: ['ceph'], limit, request }] });
  it.each([
    [
      { namespaceLimits: 'a=1Gi,ceph' },
      { namespaceLimits: [{ namespaces: [], limit: '1Gi' }] },
      /(entry "ceph"|\[0\]).*write/,
    ],
    [{ namespaceLimits: 'ceph=128GB' }, own('128GB'), /ceph.*did you mean 128Gi/],
    [{ namespaceLimits: 'ceph=0' }, own(0), /ceph.*exclude/],
    [{ namespaceLimits: 'ceph=1Gi/2Gi' }, own('1Gi', '2Gi'), /ceph.*request 2Gi is above.*lower request/],
    [{ namespaceLimits: 'ceph=16Mi' }, own('16Mi'), /ceph.*request 32Mi is above/],
    [{ enforce: 'Ceph' }, { enforce: ['Ceph'] }, /Ceph.*lower-case/],
    [{ acknowledge: '16Gi:32Gi' }, { acknowledge: ['16Gi:32Gi'] }, /16Gi:32Gi.*not lowered/],
    [{ acknowledge: '32GB:16Gi' }, { acknowledge: ['32GB:16Gi'] }, /32GB:16Gi.*did you mean 32Gi/],
    [{ acknowledge: '32Gi' }, { acknowledge: ['32Gi'] }, /entry "32Gi".*such as 32Gi:16Gi/],
  ])('refuse %j at start and at render time, with the entry and the fix', async (values, settings, words) => {
    expect(() => parseSettings(values)).toThrow(words);
    if (helmPath) expect((await template({ settings })).stderr).toMatch(words);
  });

  it.skipIf(!helmPath)('are absent from the ConfigMap until they are set', async () => {
    for (const settings of [{}, { enforce: ['*'], acknowledge: null, namespaceLimits: null }])
      expect(Object.keys(ofKind(await render({ settings }), 'ConfigMap')[0].data).join()).not.toMatch(
        /ENFORCE|ACK|LIMITS/,
      );
  });

  it('are followed by the audit', async () => {
    const heap = { containers: [{ name: 'app', image: 'a', args: ['-Xmx40g'] }] };
    const objects = ['ceph', 'small', 'watched'].flatMap((name) => [
      workload('Deployment', name, 'big', name === 'watched' ? BARE : OVERSIZED),
      ...(name === 'ceph' ? [workload('Deployment', name, 'jvm', heap)] : []),
    ]);
    const report = await auditOf(objects, { namespaceLimits: 'ceph=128Gi', enforce: 'ceph,small,wached' });
    expect(report.namespaces.map(({ status }) => status)).toEqual(['protected', 'held', 'observed']);
    expect(report.workloads.at(-1).verdict).toBe('exposed');
    expect(report.findings.map(({ rule, namespace }) => `${rule} ${namespace}`)).toEqual([
      'request-above-default small',
      'unknown-namespace wached',
    ]);
    expect(report.findings[1].message).toContain('the nearest is watched');
  });

  it("count a namespace's own LimitRange as cover", async () => {
    const objects = [
      ...(await readManifests(dataPath('cases/own-limitrange.yaml'))),
      workload('Deployment', 'storage', 'web'),
    ];
    const report = await auditOf(objects);
    expect(report.workloads[0].verdict).toBe('on-restart');
    expect(report.findings[0].message).toContain('covers new pods with a default limit of its own, 64Gi');
    expect(JSON.stringify(report)).not.toMatch(/delete/i);
  });
});

describeOnServer('the settings for a fleet', {}, (world) => {
  beforeEach(() => forgetEverything(world));
  async function protectedNamespace() {
    const name = await world.newNamespace();
    await world.settle(name);
    return name;
  }
  async function expectQuiet(name, settings) {
    world.tap.reset();
    await world.pipeline(undefined, settings).resync();
    await world.settle(name, settings);
    expect(world.tap.writes()).toEqual([]);
  }

  it('a lowering ends the hold that it made, and no hold for other figures', async () => {
    const name = await protectedNamespace();
    expect((await world.settle(name, { limit: '16Gi' })).status).toBe('held');
    expect((await world.headroom(['status', '--limit', '16Gi'])).stdout).toContain('- "32Gi:16Gi"');
    await expectQuiet(name, { limit: '16Gi', acknowledge: '64Gi:16Gi,32Gi:8Gi,other:16Gi' });
    expect(await world.settle(name, LOWERED)).toMatchObject({ default: '16Gi', state: { lastLimit: '16Gi' } });
    await expectQuiet(name, LOWERED);
  });

  it.each([
    ['before the lowering', {}],
    ['during its hold', LOWERED],
  ])('a lowering does not end a hold whose blocker came and went %s', async (_, settings) => {
    const name = await protectedNamespace();
    if (settings === LOWERED) await world.settle(name, { limit: '16Gi' });
    const blocker = await world.create(workload('Deployment', name, 'big', OVERSIZED));
    await world.settle(name, settings);
    await world.remove(blocker);
    await world.settle(name, settings);
    await world.settle(name, LOWERED);
    expect(await world.settle(name, LOWERED)).toMatchObject({ status: 'held', default: undefined });
  });

  it('a token waits in silence beside a blocker, ends its hold after it, and not the next', async () => {
    const name = await protectedNamespace();
    const blocker = workload('Deployment', name, 'big', OVERSIZED);
    await world.create(blocker);
    const settings = { acknowledge: (await world.settle(name)).token };
    expect((await world.settle(name, settings)).status).toBe('held');
    await expectQuiet(name, settings);
    await world.remove(blocker);
    expect((await world.settle(name, settings)).status).toBe('protected');
    await world.create(blocker);
    await world.settle(name, settings);
    await world.remove(blocker);
    expect((await world.settle(name, settings)).status).toBe('held');
    expect((await world.events(name)).map(({ reason }) => reason)).not.toContain('AcknowledgementRefused');
  });

  it('a partial scan leaves the higher default standing, and holds nothing', async () => {
    const name = await protectedNamespace();
    world.tap.fail(/deployments/, 500);
    expect((await world.trigger(undefined, name, LOWERED)).failures).not.toEqual([]);
    expect(await world.stored(name)).toMatchObject({ status: 'protected', default: '32Gi', token: undefined });
  });

  it('observing takes a default away, keeps a hold, and makes no new one', async () => {
    const [plain, held] = [await protectedNamespace(), await protectedNamespace()];
    await world.apply(workload('Deployment', held, 'big', OVERSIZED));
    const { token } = await world.settle(held);
    const none = { enforce: ',' };
    const { findings } = (await world.headroom(['audit', '--enforce', ',', '-o', 'json'])).json();
    expect(findings).toContainEqual(expect.objectContaining({ rule: 'default-withdrawn', namespace: plain }));
    const blocker = await world.create(workload('Deployment', plain, 'big', OVERSIZED));
    const observed = { status: 'observed', default: undefined, limit: undefined };
    expect(await world.settle(plain, none)).toMatchObject({
      ...observed,
      state: { lastLimit: '32Gi' },
      token: undefined,
    });
    expect(await world.settle(held, none)).toMatchObject({ ...observed, token });
    await expectQuiet(plain, none);
    await world.remove(blocker);
    expect((await world.settle(plain)).status).toBe('protected');
    expect(await world.settle(held)).toMatchObject({ status: 'held', token });
  });

  it("admit gives a held namespace that namespace's own limit and request", async () => {
    const name = await world.newNamespace();
    const namespaceLimits = `${name}=8Gi/64Mi`;
    await world.apply(workload('Deployment', name, 'big', requesting('9Gi')));
    expect((await world.settle(name, { namespaceLimits })).status).toBe('held');
    await register(world, 'admit', await (await startAdmit(world, ['--namespace-limits', namespaceLimits])).port());
    await expect
      .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources)
      .toEqual({ limits: { memory: '8Gi' }, requests: { memory: '64Mi' } });
  });

  it('the Event after an edit by hand says so', async () => {
    const name = await protectedNamespace();
    await world.patch(limitRange(name, OURS), { spec: { limits: memoryDefaults('128Gi') } });
    await world.settle(name);
    expect((await world.events(name)).at(-1).message).toMatch(/edited by hand to 128Gi.*--namespace-limits/);
  });

  it('status and reconcile point out a misspelt name', async () => {
    const name = await world.newNamespace({ prefix: 'monitoring' });
    for (const command of ['status', 'reconcile']) {
      const { code, stderr } = await world.headroom([command, '--namespaces', name.replace('o', '')]);
      expect([code, stderr]).toEqual([
        0,
        expect.stringContaining(`in --namespaces matches no namespace; the nearest is ${name}`),
      ]);
    }
  });

  it('with no target, status and the audit suggest some', async () => {
    const shapes = [
      ['DaemonSet', BARE],
      ['Deployment', { ...BARE, hostNetwork: true }],
      ['StatefulSet', { ...BARE, priorityClassName: 'system-cluster-critical' }],
      ['Deployment', BARE],
      ['DaemonSet', BARE, 'tenant'],
    ];
    const names = [];
    for (const [kind, spec, prefix = 'idle'] of shapes) {
      names.push(await world.newNamespace({ labels: {}, prefix }));
      await world.apply(workload(kind, names.at(-1), 'app', spec));
    }
    for (const command of ['status', 'audit'])
      expect((await world.headroom([command])).stdout).toContain(`\n--namespaces ${names.slice(0, 3).sort().join()}\n`);
  });
});
