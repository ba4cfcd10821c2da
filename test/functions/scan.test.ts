import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { expect, it } from 'vitest';
import { inCheckout } from '../../tools/manifests.js';
import {
  BARE,
  container,
  cozyPackage,
  helmRelease,
  limitRange,
  namespace,
  OVERSIZED,
  ownedBy,
  packageSource,
  pod,
  quota,
  requesting,
  warning,
  workload,
} from '../support/objects.js';
import { describeOnServer, nextSecond } from '../support/world.js';

const ABOVE_LIMIT =
  'Pod "p" is invalid: spec.containers[0].resources.requests: Invalid value: "40Gi": must be less than or equal to memory limit of 32Gi';
const ABOVE_POD_LIMIT =
  'spec.resources.containers[0][memory].limits: Invalid value: "32Gi": must be less than or equal to pod limits of 1Gi';
const ABOVE_POD_REQUEST =
  'spec.resources.requests[memory]: Invalid value: "48Mi": must be greater than or equal to aggregate container requests of 64Mi';

describeOnServer('scan', { crds: [inCheckout('examples/crds')] }, (world) => {
  async function scanned(name, settings) {
    expect((await world.trigger(['scan'], name, settings)).failures).toEqual([]);
    return (await world.stored(name)).scan;
  }
  const blockersIn = async (name) => (await scanned(name)).blockers;
  const figuresOf = (request) => `it requests ${request}; the default limit is 32Gi`;
  const tooBig = (kind, name, request = '40Gi') => ({
    kind,
    name,
    container: 'app',
    reason: 'RequestAboveDefault',
    figures: figuresOf(request),
  });
  const setPhase = (object, phase) => world.patch(object, { status: { phase } }, '/status');
  const finish = (job) => {
    const now = new Date().toISOString();
    const conditions = ['FailureTarget', 'Failed'].map((type) => ({ type, status: 'True' }));
    return world.patch(job, { status: { startTime: now, conditions } }, '/status');
  };
  const event = (object, mode = 'resource') => ({
    type: `dev.knative.apiserver.${mode}.add`,
    apiversion: object.apiVersion,
    kind: object.kind,
    name: object.metadata.name,
    namespace: object.metadata.namespace ?? '',
    data: mode === 'resource' ? object : { kind: object.kind, name: object.metadata.name },
  });

  it('records a clean scan once, and nothing else', async () => {
    const name = await world.newNamespace();
    await world.apply(
      workload('Deployment', name, 'fits', requesting('32Gi')),
      pod(name, 'own', { containers: [container('app', { request: '40Gi', limit: '48Gi' })] }),
    );
    await scanned(name);
    await scanned(name);
    expect((await world.stored(name)).annotations).toEqual({
      'headroom.dev/scan': '{"version":1,"limit":"32Gi","request":"32Mi","blockers":[]}',
    });
    expect(world.tap.writes()).toHaveLength(1);
  });

  it('does nothing while disabled, or where it is not targeted', async () => {
    expect(await scanned(await world.newNamespace(), { limit: '0' })).toBeUndefined();
    expect(await scanned(await world.newNamespace({ labels: {} }))).toBeUndefined();
  });

  it.each([
    ['Deployment', { replicas: 0 }],
    ['StatefulSet', { replicas: 0 }],
    ['DaemonSet', {}],
    ['CronJob', { suspend: true }],
    ['Job', { suspend: true }],
    ['ReplicationController', { replicas: 0 }],
    ['ReplicaSet', { replicas: 0 }],
    ['Pod', {}],
  ])('finds an oversized %s with %j', async (kind, extra) => {
    const name = await world.newNamespace();
    await world.apply(workload(kind, name, 'big', requesting('34359738369'), extra));
    expect(await blockersIn(name)).toEqual([tooBig(kind, 'big', '34359738369')]);
  });

  it.each([
    [
      'an init container',
      { ...BARE, initContainers: [container('init', { request: '40Gi' })] },
      { reason: 'RequestAboveDefault', container: 'init', figures: figuresOf('40Gi') },
    ],
    [
      'a sidecar',
      { ...BARE, initContainers: [container('side', { request: '40Gi', restartPolicy: 'Always' })] },
      { reason: 'RequestAboveDefault', container: 'side', figures: figuresOf('40Gi') },
    ],
    [
      'a pod-level limit',
      { ...BARE, resources: { limits: { memory: '4Gi' } } },
      {
        reason: 'PodLimitBelowDefault',
        container: 'app',
        figures: "the pod's limit is 4Gi; the default limit is 32Gi",
      },
    ],
    [
      'a pod-level request',
      { containers: [container('a'), container('b')], resources: { requests: { memory: '48Mi' } } },
      {
        reason: 'PodRequestBelowDefault',
        figures: 'the pod requests 48Mi; with the default request of 32Mi its containers would request 64Mi',
      },
    ],
  ])('finds %s', async (_, spec, blocker) => {
    const name = await world.newNamespace();
    await world.apply(workload('Deployment', name, 'odd', spec));
    expect(await blockersIn(name)).toEqual([{ kind: 'Deployment', name: 'odd', ...blocker }]);
  });

  it("skips finished Jobs, Succeeded Pods and a Deployment's old ReplicaSets", async () => {
    const name = await world.newNamespace();
    const deployment = await world.create(workload('Deployment', name, 'fixed'));
    await world.apply(workload('ReplicaSet', name, 'old', OVERSIZED, { metadata: ownedBy(deployment) }));
    await finish(await world.create(workload('Job', name, 'done', OVERSIZED)));
    await setPhase(await world.create(pod(name, 'succeeded', OVERSIZED)), 'Succeeded');
    expect(await blockersIn(name)).toEqual([]);
  });

  it.each([
    ['its controller is a finished Job', (job) => ownedBy(job), true, 0],
    ['its Job is not finished', (job) => ownedBy(job), false, 1],
    ['the finished Job is an owner but not the controller', (job) => ownedBy(job, false), true, 1],
    [
      'the finished Job has the same name and another uid',
      (job) => ownedBy({ ...job, metadata: { name: 'job', uid: 'earlier' } }),
      true,
      1,
    ],
    ['it has no owner', () => ({}), true, 1],
  ])('judges a Failed Pod when %s', async (_, owner, isFinished, blockers) => {
    const name = await world.newNamespace();
    const job = await world.create(workload('Job', name, 'job'));
    if (isFinished) await finish(job);
    await setPhase(await world.create(pod(name, 'failed', OVERSIZED, owner(job))), 'Failed');
    expect(await blockersIn(name)).toHaveLength(blockers);
  });

  it('names the owning workload, so that a rollout rewrites nothing', async () => {
    const name = await world.newNamespace();
    const deployment = await world.create(workload('Deployment', name, 'big', OVERSIZED));
    expect(await blockersIn(name)).toEqual([tooBig('Deployment', 'big')]);
    const { version } = await world.stored(name);
    const replicaSet = await world.create(
      workload('ReplicaSet', name, 'big-1', OVERSIZED, { metadata: ownedBy(deployment) }),
    );
    await world.apply(
      pod(name, 'big-1-a', OVERSIZED, ownedBy(replicaSet)),
      pod(name, 'big-1-b', OVERSIZED, ownedBy(replicaSet)),
    );
    await scanned(name);
    expect((await world.stored(name)).version).toBe(version);
  });

  it('lists five, largest request first and templates before pods, and counts the rest', async () => {
    const name = await world.newNamespace();
    await world.apply(
      pod(name, 'a-pod', requesting('50Gi')),
      workload('StatefulSet', name, 'z-set', requesting('50Gi')),
    );
    for (const size of [41, 42, 43, 44, 60])
      await world.apply(workload('Deployment', name, `d${size}`, requesting(`${size}Gi`)));
    const scan = await scanned(name);
    expect(scan.blockers.map((blocker) => blocker.name)).toEqual(['d60', 'z-set', 'a-pod', 'd44', 'd43']);
    expect(scan.more).toBe(2);
    expect(await scanned(name)).toEqual(scan);
  });

  it.each([
    ['class 1', ABOVE_LIMIT, {}, true],
    ['class 2', ABOVE_POD_LIMIT, {}, true],
    ['class 2 with escaped quotes', JSON.stringify(ABOVE_POD_LIMIT), {}, true],
    ['class 3', ABOVE_POD_REQUEST, {}, true],
    [
      'an old Event that was seen again',
      `(combined from similar events): ${ABOVE_LIMIT}.`,
      { firstTimestamp: '2020-01-01T00:00:00Z', reason: 'Other' },
      true,
    ],
    ['class 1 for another limit', ABOVE_LIMIT.replace('of 32Gi', 'of 320Gi'), {}, false],
    [
      'class 2 where only the pod limit is ours',
      ABOVE_POD_LIMIT.replace('32Gi', '64Gi').replace('of 1Gi', 'of 32Gi'),
      {},
      false,
    ],
    ['class 3 about CPU', ABOVE_POD_REQUEST.replace('[memory]', '[cpu]'), {}, false],
    ['an Event from a clock that is years behind', ABOVE_LIMIT, { lastTimestamp: '2020-01-01T00:00:00Z' }, true],
    ['a Normal Event', ABOVE_LIMIT, { type: 'Normal' }, false],
  ])('judges %s', async (_, message, fields, blocks) => {
    const name = await world.newNamespace();
    const { limitRange } = await world.settle(name);
    await world.apply(
      warning(name, 'refusal', message, { lastTimestamp: limitRange.metadata.creationTimestamp, ...fields }),
    );
    expect(await blockersIn(name)).toEqual(
      blocks
        ? [
            {
              kind: 'Cluster',
              name: 'database',
              reason: 'RejectedByDefault',
              figures: expect.stringContaining('the default limit is 32Gi'),
            },
          ]
        : [],
    );
  });

  it('counts no Event from before our LimitRange, whatever its clock says, until it is seen again', async () => {
    const name = await world.newNamespace();
    const refusal = await world.create(
      warning(name, 'refusal', ABOVE_LIMIT, { lastTimestamp: '2099-01-01T00:00:00Z' }),
    );
    await nextSecond();
    expect((await world.settle(name)).status).toBe('protected');
    expect(await blockersIn(name)).toEqual([]);
    await world.patch(refusal, { count: 2 });
    expect(await blockersIn(name)).toMatchObject([{ figures: figuresOf('40Gi') }]);
  });

  it('lets a refusal go as soon as our LimitRange is deleted, without waiting for a resync', async () => {
    const name = await world.newNamespace();
    const { limitRange } = await world.settle(name);
    await world.apply(warning(name, 'refusal', ABOVE_LIMIT));
    expect(await blockersIn(name)).toHaveLength(1);
    await world.trigger(['apply'], name);
    await world.pipeline(['scan']).handle(event({ ...limitRange, apiVersion: 'v1', kind: 'LimitRange' }));
    expect(await world.stored(name)).toMatchObject({ status: 'held', scan: { blockers: [] } });
  });

  it('counts no refusal while our LimitRange does not exist', async () => {
    const name = await world.newNamespace();
    await world.apply(warning(name, 'refusal', ABOVE_LIMIT));
    expect(await blockersIn(name)).toEqual([]);
  });

  it('keeps a vanished blocker on record until apply has acted', async () => {
    const name = await world.newNamespace();
    await world.settle(name);
    const blocker = await world.create(workload('Deployment', name, 'brief', OVERSIZED));
    await scanned(name);
    await world.remove(blocker);
    expect(await blockersIn(name)).toEqual([tooBig('Deployment', 'brief')]);

    const fault = world.tap.fail(/^DELETE/, 500, 1);
    await world.trigger(['apply'], name);
    expect(fault.hits).toBe(1);
    expect(await world.stored(name)).toMatchObject({ status: 'held', default: '32Gi' });
    expect(await blockersIn(name)).toHaveLength(1);
    await world.trigger(['apply'], name);
    expect(await blockersIn(name)).toEqual([]);
  });

  it('keeps a blocker that was seen with an acknowledgement until that is judged', async () => {
    const name = await world.newNamespace();
    const blocker = await world.create(pod(name, 'brief', OVERSIZED));
    const { token } = await world.settle(name);
    await world.annotate(name, { 'headroom.dev/ack': token });
    expect((await scanned(name)).ack).toBe(token);
    await world.remove(blocker);
    expect(await world.settle(name)).toMatchObject({ status: 'held', token, ack: undefined, scan: { blockers: [] } });
  });

  it('lets a blocker go once the status is foreign', async () => {
    const name = await world.newNamespace();
    const blocker = await world.create(pod(name, 'brief', OVERSIZED));
    await world.apply(quota(name, 'scoped', { hard: { pods: '5' }, scopes: ['BestEffort'] }));
    expect(await world.settle(name)).toMatchObject({ status: 'foreign', scan: { blockers: [{ name: 'brief' }] } });
    await world.remove(blocker);
    expect(await blockersIn(name)).toEqual([]);
  });

  it('starts again when an acknowledgement arrives during the scan', async () => {
    const name = await world.newNamespace();
    const meanwhile = async () => {
      await world.apply(pod(name, 'late', OVERSIZED));
      await world.annotate(name, { 'headroom.dev/ack': 'token' });
    };
    const race = world.tap.intercept(/^PATCH/, meanwhile, 1);
    expect(await scanned(name)).toMatchObject({ ack: 'token', blockers: [{ name: 'late' }] });
    expect(race.hits).toBe(1);
    expect(world.tap.writes()[0].body.metadata.annotations['headroom.dev/scan']).not.toContain('token');
  });

  it('finds a blocker on a later page', async () => {
    const name = await world.newNamespace();
    await pMap(Array.from({ length: 500 }), (_, i) => world.create(pod(name, `a-${i}`)), { concurrency: 8 });
    await world.create(pod(name, 'z-last', OVERSIZED));
    expect(await blockersIn(name)).toEqual([tooBig('Pod', 'z-last')]);
    // Once for the scan, and once for the probe before the first default.
    expect(world.tap.requests.filter(({ url }) => url.includes('continue='))).toHaveLength(2);
  });

  const unreadablePod = (_, response) =>
    response.end(JSON.stringify({ metadata: {}, items: [pod('x', 'strange', requesting('lots'))] }));
  it.each([
    ['a failed list', () => world.tap.fail(/\/pods\?/, 500), /cannot list pods in/],
    [
      'an object that cannot be understood',
      () => world.tap.intercept(/\/pods\?/, unreadablePod),
      /Pod strange cannot be understood.*"lots" is not a quantity/,
    ],
  ])('after %s, writes only if it found a blocker', async (_, inject, cause) => {
    const name = await world.newNamespace();
    const fault = inject();
    expect((await world.trigger(undefined, name)).failures[0].message).toMatch(cause);
    expect(await world.stored(name)).toMatchObject({ scan: undefined, default: undefined });
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    await world.trigger(undefined, name);
    expect(await world.stored(name)).toMatchObject({
      status: 'held',
      scan: { blockers: [tooBig('Deployment', 'big')] },
    });
    expect(fault.hits).toBeGreaterThan(1);
  });

  it('does not let an earlier clean scan bring the default back after a partial one', async () => {
    const name = await world.newNamespace();
    await world.remove({ ...(await world.settle(name)).limitRange, kind: 'LimitRange' });
    const fault = world.tap.fail(/\/jobs\?/, 500);
    await world.trigger(undefined, name);
    // Once more after apply has found the default missing.
    expect(fault.hits).toBe(2);
    expect((await world.stored(name)).default).toBeUndefined();
  });

  it('writes a corrupt scan annotation anew', async () => {
    const name = await world.newNamespace({ annotations: { 'headroom.dev/scan': '{"version":' } });
    expect(await blockersIn(name)).toEqual([]);
  });

  it('makes no request for a harmless body or an excluded namespace, and scans on a reference', async () => {
    const name = await world.newNamespace();
    const { handle } = world.pipeline();
    const harmless = [
      pod(name, 'small'),
      workload('CronJob', name, 'small'),
      warning(name, 'other', 'Back-off'),
      pod('tenant-a', 'big', OVERSIZED),
    ];
    for (const object of harmless) await handle(event(object));
    await handle(event(pod('tenant-a', 'big'), 'ref'));
    expect(world.tap.requests).toEqual([]);
    await handle(event(pod(name, 'small'), 'ref'));
    expect((await world.stored(name)).status).toBe('protected');
  });

  it.each([{}, { helmReleaseSelector: 'system' }])(
    "makes no request for a tenant's events, and logs nothing of them, with %j",
    async (settings) => {
      const team = await world.newNamespace({ labels: {} });
      const pipeline = world.pipeline(undefined, settings);
      const objectsIn = (name) => [
        pod(name, 'big', OVERSIZED),
        workload('Deployment', name, 'big', OVERSIZED),
        warning(name, 'refused', 'Invalid value: "40Gi": must be less than or equal to memory limit of 32Gi'),
        limitRange(name, 'theirs'),
        quota(name, 'theirs'),
        helmRelease(name, 'app'),
        helmRelease(name, 'remote', { targetNamespace: 'kube-system', kubeConfig: {} }),
      ];
      const costOf = async (objects) => {
        world.reset();
        for (const object of objects) await pipeline.handle(event(object));
        return [...world.tap.requests, ...world.logs];
      };
      expect(await costOf([namespace('tenant-a'), ...objectsIn('tenant-a')])).toEqual([]);
      // That a namespace is not targeted takes one look.
      expect(await costOf([pod(team, 'big', OVERSIZED)])).not.toEqual([]);
      expect(await costOf(objectsIn(team))).toEqual([]);
    },
  );

  it.each(['label', 'Package', 'HelmRelease'])('hears again of a namespace that a %s targets', async (cause) => {
    const name = await world.newNamespace({ labels: {} });
    const { handle } = world.pipeline(undefined, { helmReleaseSelector: 'system' });
    await handle(event(namespace(name)));
    const [object, ...others] = {
      label: [namespace(name, { 'headroom.dev/system': 'true' })],
      Package: [cozyPackage(name), packageSource(name, { default: { a: name } })],
      HelmRelease: [helmRelease(name, name, {}, { labels: { system: 'true' } })],
    }[cause];
    await world.apply(object, ...others);
    await handle(event(object));
    expect((await world.stored(name)).status).toBe('protected');
    await handle(event(await world.create(workload('Deployment', name, 'big', OVERSIZED))));
    expect(await world.stored(name)).toMatchObject({ status: 'held', default: undefined });
  });

  it('hears again of a namespace that another process has protected, even after a slow resync', async () => {
    const name = await world.newNamespace({ labels: {} });
    const pipeline = world.pipeline(['apply']);
    // The resync has listed the Namespace as it was, and is still waiting for the Packages.
    const slow = world.tap.intercept(
      /\/packages\?/,
      async () => {
        await sleep(100);
        await world.label(name, { 'headroom.dev/system': 'true' });
        await world.settle(name);
        await pipeline.handle(event(namespace(name)));
      },
      1,
    );
    await pipeline.resync();
    await pipeline.handle(event(await world.create(quota(name, 'theirs', { hard: { memory: '1Gi' } }))));
    expect([slow.hits, (await world.stored(name)).status]).toEqual([1, 'foreign']);
  });

  it('takes a forged event as a hint only', async () => {
    const name = await world.newNamespace();
    await world.pipeline().handle(event(pod(name, 'invented', OVERSIZED)));
    expect(await world.stored(name)).toMatchObject({ status: 'protected', scan: { blockers: [] } });
  });

  it.each(
    ['Package', 'PackageSource', 'HelmRelease'].flatMap((kind) => [
      [kind, 'resource'],
      [kind, 'ref'],
    ]),
  )('scans where a %s installs, in %s mode', async (kind, mode) => {
    const name = await world.newNamespace();
    const objects = [
      packageSource(name, { default: { a: name } }),
      cozyPackage(name),
      helmRelease('default', name, { targetNamespace: name }),
    ];
    await world.apply(...objects);
    await world.pipeline(['scan'], { helmReleaseSelector: 'x' }).handle(
      event(
        objects.find((each) => each.kind === kind),
        mode,
      ),
    );
    expect((await world.stored(name)).scan.blockers).toEqual([]);
  });

  it('coalesces: one scan running and one waiting', async () => {
    const name = await world.newNamespace();
    const { handle } = world.pipeline(['scan']);
    const send = () => handle(event(pod(name, 'big', OVERSIZED)));
    let burst;
    world.tap.intercept(/\/pods\?/, () => void (burst = Promise.all(Array.from({ length: 100 }, send))), 1);
    await send();
    await burst;
    expect(world.tap.requests.filter(({ line }) => /^GET .*\/pods\?/.test(line))).toHaveLength(2);
    expect((await world.stored(name)).scan).toBeDefined();
  });
});
