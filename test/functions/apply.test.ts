import { expect, it } from 'vitest';
import { BARE, limitRange, memoryDefaults, OVERSIZED, quota, requesting, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

const OURS = 'headroom-system-defaults';
const STATE = 'headroom.dev/state';
const ACK = 'headroom.dev/ack';
const COZY_STATE = 'operator.cozystack.io/system-memory-state';
const UUID = expect.stringMatching(/^[0-9a-f-]{36}$/);

describeOnServer('apply', {}, (world) => {
  const ours = (name, limits) => limitRange(name, OURS, limits);
  const setOurs = (name, limits) => world.patch(ours(name), { spec: { limits } });
  const reasons = async (name) => (await world.events(name)).map(({ type, reason }) => `${type} ${reason}`);
  const applied = async (name, settings) => (await world.trigger(['apply'], name, settings), world.stored(name));
  async function protectedNamespace(options) {
    const name = await world.newNamespace(options);
    expect((await world.settle(name)).default).toBe('32Gi');
    world.reset();
    return name;
  }
  /** Held, with its blocker gone again. */
  async function heldNamespace() {
    const name = await protectedNamespace();
    const blocker = await world.create(workload('Deployment', name, 'big', OVERSIZED));
    await world.settle(name);
    await world.remove(blocker);
    return { name, ...(await world.settle(name)) };
  }

  it('protects: state first, then the LimitRange, then the status, one log line and one Event; then it is quiet', async () => {
    const name = await world.newNamespace();
    const stored = await world.settle(name);
    expect(stored).toMatchObject({ status: 'protected', limit: '32Gi' });
    expect(stored.annotations[STATE]).toBe('{"version":1,"lastLimit":"32Gi"}');
    expect(stored.limitRange.metadata.labels).toEqual({ 'app.kubernetes.io/managed-by': 'headroom' });
    expect(stored.limitRange.spec.limits).toEqual([
      { type: 'Container', default: { memory: '32Gi' }, defaultRequest: { memory: '32Mi' } },
    ]);
    expect(world.tap.writes().map(({ method, url }) => `${method} ${url.split('/').at(-1)}`)).toEqual([
      `PATCH ${name}`,
      `PATCH ${name}`,
      'POST limitranges',
      `PATCH ${name}`,
      'POST events',
    ]);
    expect(world.tap.writes().map(({ body }) => body.metadata.labels?.['headroom.dev/status'])).toEqual([
      undefined,
      'pending',
      undefined,
      'protected',
      undefined,
    ]);
    expect(world.logs.map(({ action, kind }) => action ?? kind)).toEqual(['PodMetrics', 'scanned', 'protected']);
    expect(await world.events(name)).toMatchObject([
      { type: 'Normal', involvedObject: { kind: 'Namespace', name, namespace: name } },
    ]);
    await expect
      .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources)
      .toEqual({ limits: { memory: '32Gi' }, requests: { memory: '32Mi' } });
    world.reset();
    await world.settle(name, { limit: '32768Mi' });
    expect(world.tap.writes()).toEqual([]);
  });

  it('does nothing while disabled or not targeted, and consumes no acknowledgement', async () => {
    const { name, token } = await heldNamespace();
    await world.annotate(name, { [ACK]: token });
    await world.trigger(['scan'], name);
    world.reset();
    await applied(name, { limit: '0' });
    await world.label(name, { 'headroom.dev/system': null });
    expect(await applied(name)).toMatchObject({ status: 'held', ack: token, default: undefined });
    expect(world.tap.writes()).toEqual([]);
  });

  it("leaves another's object that has our name, whatever its spec", async () => {
    const name = await world.newNamespace();
    const theirs = await world.create(ours(name, [{ type: 'Container', default: { cpu: '1' } }]));
    expect(await world.settle(name)).toMatchObject({
      status: 'foreign',
      limit: undefined,
      limitRange: { metadata: theirs.metadata },
    });
    expect((await world.settle(name, { limit: '0' })).limitRange.metadata).toEqual(theirs.metadata);
    expect(await reasons(name)).toContain('Warning NameTaken');
  });

  const range = (item, metadata) => (name) => limitRange(name, 'theirs', [item], metadata);
  const counted = (spec) => (name) => quota(name, 'theirs', spec);
  it.each([
    ['a Container default', range({ type: 'Container', default: { memory: '1Gi' } })],
    ['a Container default request', range({ type: 'Container', defaultRequest: { memory: '1Mi' } })],
    ['a Container minimum', range({ type: 'Container', min: { memory: '1Mi' } })],
    ['a Pod maximum', range({ type: 'Pod', max: { memory: '1Ti' } })],
    ['a Pod ratio', range({ type: 'Pod', maxLimitRequestRatio: { memory: '2' } })],
    [
      'a LimitRange with our label and another name',
      range(memoryDefaults('32Gi')[0], { labels: { 'app.kubernetes.io/managed-by': 'headroom' } }),
    ],
    ['a quota on memory', counted({ hard: { memory: '1Ti' } })],
    ['a quota on requests.memory', counted({ hard: { 'requests.memory': '1Ti' } })],
    ['a quota on limits.memory', counted({ hard: { 'limits.memory': '1Ti' } })],
    ['a BestEffort quota', counted({ hard: { pods: '9' }, scopes: ['BestEffort'] })],
    [
      'a NotBestEffort selector',
      counted({
        hard: { pods: '9' },
        scopeSelector: { matchExpressions: [{ scopeName: 'NotBestEffort', operator: 'Exists' }] },
      }),
    ],
  ])('withdraws beside %s, and returns only on fresh evidence', async (_, policy) => {
    const name = await protectedNamespace();
    const theirs = await world.create(policy(name));
    expect(await applied(name)).toMatchObject({
      status: 'foreign',
      default: undefined,
      limit: undefined,
      state: { lastLimit: '32Gi' },
    });
    expect((await world.get(await world.pathOf(theirs))).metadata.resourceVersion).toBe(
      theirs.metadata.resourceVersion,
    );
    await world.remove(theirs);
    expect(await applied(name)).toMatchObject({ status: 'pending', default: undefined, scan: undefined });
    expect(await applied(name)).toMatchObject({ status: 'pending', default: undefined });
    expect(await world.settle(name)).toMatchObject({ status: 'protected', default: '32Gi' });
    expect(await world.events(name)).toHaveLength(4);
  });

  it.each([
    ['CPU defaults', range({ type: 'Container', default: { cpu: '1' } })],
    ['a claim item', range({ type: 'PersistentVolumeClaim', max: { storage: '1Gi', memory: '1Mi' } })],
    ['a pod count', counted({ hard: { pods: '9', 'requests.cpu': '4' }, scopes: ['NotTerminating'] })],
  ])('coexists with %s', async (_, policy) => {
    const name = await world.newNamespace();
    await world.apply(policy(name));
    expect(await world.settle(name)).toMatchObject({ status: 'protected', default: '32Gi' });
  });

  it.each([
    'not json',
    '',
    '{"version":2,"lastLimit":"32Gi"}',
    '{"version":1,"hold":"x"}',
    '{"version":1,"lastLimit":"0"}',
    '{"version":1,"lastLimit":"1e100"}',
    '{"version":1,"hold":"x","target":"-1Gi"}',
  ])('never rewrites the state %j, nor changes the default; a blocker still withdraws it', async (state) => {
    const name = await protectedNamespace();
    await world.annotate(name, { [STATE]: state });
    const raised = { limit: '64Gi' };
    expect(await world.settle(name, raised)).toMatchObject({
      status: 'invalid',
      default: '32Gi',
      limit: undefined,
      annotations: { [STATE]: state },
    });
    // This fits the configured limit, but not the one that still stands.
    const blocker = await world.create(workload('Deployment', name, 'big', OVERSIZED));
    expect(await world.settle(name, raised)).toMatchObject({
      status: 'invalid',
      default: undefined,
      annotations: { [STATE]: state },
    });
    await world.remove(blocker);
    expect((await world.settle(name)).default).toBeUndefined();
    await world.annotate(name, { [STATE]: null });
    expect(await applied(name)).toMatchObject({ status: 'pending', scan: undefined });
    expect((await world.settle(name)).default).toBe('32Gi');
  });

  it('keeps fields of the state that it does not know', async () => {
    const name = await protectedNamespace({
      annotations: { [STATE]: '{"version":1,"lastLimit":"1Gi","note":"kept"}' },
    });
    expect((await world.stored(name)).state).toEqual({ version: 1, lastLimit: '32Gi', note: 'kept' });
  });

  it('waits without a scan, or with one made for other settings', async () => {
    expect(await applied(await world.newNamespace())).toMatchObject({ status: undefined, default: undefined });
    const name = await protectedNamespace();
    await applied(name, { limit: '64Gi' });
    await applied(name, { request: '64Mi' });
    expect(world.tap.writes()).toEqual([]);
  });

  it('withdraws under a standing hold even without a scan', async () => {
    const name = await protectedNamespace();
    await world.annotate(name, { 'headroom.dev/scan': null, [STATE]: '{"version":1,"hold":"h","target":"32Gi"}' });
    expect(await applied(name)).toMatchObject({
      status: 'protected',
      default: undefined,
      state: { hold: 'h', lastLimit: '32Gi' },
    });
  });

  it('records the hold, then withdraws rather than raises, and says what to do', async () => {
    const name = await protectedNamespace();
    const { uid, resourceVersion } = (await world.stored(name)).limitRange.metadata;
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    const stored = await world.settle(name);
    expect(stored).toMatchObject({
      status: 'held',
      default: undefined,
      limit: '32Gi',
      state: { hold: UUID, target: '32Gi', lastLimit: '32Gi' },
    });
    const [, hold, deletion] = world.tap.writes();
    expect(hold.body.metadata).toMatchObject({
      resourceVersion: expect.any(String),
      annotations: { [STATE]: expect.stringContaining('hold') },
    });
    expect(deletion).toMatchObject({ method: 'DELETE', body: { preconditions: { uid, resourceVersion } } });
    const { message } = (await world.events(name)).at(-1);
    for (const part of [
      'Deployment big',
      'requests 40Gi; the default limit is 32Gi',
      `headroom ack ${name}`,
      stored.token,
    ])
      expect(message).toContain(part);
  });

  it('keeps a hold after its blocker is gone, until its token arrives with a scan', async () => {
    const { name, token, status, scan } = await heldNamespace();
    expect({ status, blockers: scan.blockers }).toEqual({ status: 'held', blockers: [] });
    await world.annotate(name, { [ACK]: token });
    expect(await applied(name)).toMatchObject({ status: 'held', ack: token });
    await world.trigger(['scan'], name);
    world.reset();
    const released = await applied(name);
    expect(released).toMatchObject({ status: 'protected', default: '32Gi', ack: undefined, token: undefined });
    expect(released.scan.ack).toBeUndefined();
    // One write ends the hold and takes the acknowledgement, so that no crash can part the two.
    expect(world.tap.writes()[0].body.metadata.annotations).toMatchObject({
      [ACK]: null,
      [STATE]: expect.not.stringContaining('hold'),
    });
    expect(await reasons(name)).toEqual(['Normal NoBlockers', 'Warning RequestAboveDefault', 'Normal Acknowledged']);
  });

  it.each([
    ['another hold', () => 'other:32Gi'],
    ['another target', ({ state }) => `${state.hold}:16Gi`],
    ['no target', ({ state }) => state.hold],
    ['nothing', () => ''],
    ['a vast text', () => 'x'.repeat(200_000)],
    [
      'a blocker still there',
      async ({ name, token }) => (await world.apply(workload('Job', name, 'big', OVERSIZED)), token),
    ],
    [
      'a foreign policy',
      async ({ name, token }) => (await world.apply(quota(name, 'q', { hard: { memory: '1Gi' } })), token),
    ],
  ])('refuses and removes an acknowledgement with %s', async (_, makeToken) => {
    const held = await heldNamespace();
    await world.annotate(held.name, { [ACK]: await makeToken(held) });
    const stored = await world.settle(held.name);
    expect(stored).toMatchObject({ token: held.token, ack: undefined, default: undefined });
    expect(stored.scan.ack).toBeUndefined();
    expect(await reasons(held.name)).toContain('Warning AcknowledgementRefused');
  });

  it('does not keep an acknowledgement for a hold to come', async () => {
    const name = await protectedNamespace();
    await world.annotate(name, { [ACK]: 'early:32Gi' });
    expect(await world.settle(name)).toMatchObject({ status: 'protected', ack: undefined });
  });

  it('raises the limit and changes the request in place', async () => {
    const name = await protectedNamespace();
    const { uid } = (await world.stored(name)).limitRange.metadata;
    const stored = await world.settle(name, { limit: '64Gi', request: '16Mi' });
    expect(stored).toMatchObject({
      limit: '64Gi',
      state: { lastLimit: '64Gi' },
      limitRange: { metadata: { uid }, spec: { limits: memoryDefaults('64Gi', '16Mi') } },
    });
    expect(world.tap.writes().at(-1).body.metadata.resourceVersion).toBeDefined();
  });

  it('holds for a lowered limit, and lowers lastLimit only by acknowledgement', async () => {
    const name = await protectedNamespace();
    const held = await world.settle(name, { limit: '4Gi' });
    expect(held).toMatchObject({
      status: 'held',
      default: undefined,
      limit: '32Gi',
      state: { lastLimit: '32Gi', target: '4Gi' },
    });
    await world.annotate(name, { [ACK]: held.token });
    expect(await world.settle(name, { limit: '4Gi' })).toMatchObject({
      status: 'protected',
      default: '4Gi',
      limit: '4Gi',
      state: { lastLimit: '4Gi' },
    });
  });

  it('makes a new hold for each change of the limit, even back, and raises lastLimit with the label', async () => {
    const first = await heldNamespace();
    const second = await world.settle(first.name, { limit: '64Gi' });
    expect(second).toMatchObject({ limit: '64Gi', state: { target: '64Gi', lastLimit: '64Gi' } });
    await world.annotate(first.name, { [ACK]: second.token });
    const third = await world.settle(first.name);
    expect(third).toMatchObject({ status: 'held', limit: '64Gi', ack: undefined, state: { target: '32Gi' } });
    expect(new Set([first, second, third].map(({ state }) => state.hold)).size).toBe(3);
  });

  it('takes a default that someone raised as the last limit', async () => {
    const name = await protectedNamespace();
    await setOurs(name, memoryDefaults('100Gi'));
    expect(await world.settle(name)).toMatchObject({
      status: 'held',
      default: undefined,
      state: { lastLimit: '100Gi' },
    });
  });

  it("repairs drift and a deletion, keeping others' labels", async () => {
    const name = await protectedNamespace();
    await world.patch(ours(name), { metadata: { labels: { team: 'a' } } });
    await setOurs(name, [{ ...memoryDefaults('32Gi')[0], min: { memory: '1Mi' } }]);
    const { limitRange: repaired } = await applied(name);
    expect(repaired.spec.limits).toEqual(memoryDefaults('32Gi'));
    expect(repaired.metadata.labels.team).toBe('a');
    await world.remove(ours(name));
    expect(await applied(name)).toMatchObject({
      status: 'pending',
      default: undefined,
      scan: undefined,
      limit: '32Gi',
    });
    expect(await world.settle(name)).toMatchObject({ status: 'protected', default: '32Gi' });
  });

  it('deletes once where a finalizer keeps the LimitRange', async () => {
    const name = await protectedNamespace();
    await world.patch(ours(name), { metadata: { finalizers: ['example.com/keep'] } });
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    await world.settle(name);
    await world.settle(name);
    expect(world.tap.writes().filter(({ method }) => method === 'DELETE')).toHaveLength(1);
  });

  it('does not delete an object that took the place of ours', async () => {
    const name = await protectedNamespace();
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    const swap = world.tap.intercept(
      /^DELETE/,
      async () => (await world.remove(ours(name)), world.create(ours(name, memoryDefaults('1Ti')))),
      1,
    );
    expect(await world.settle(name)).toMatchObject({ status: 'foreign', default: '1Ti' });
    expect(swap.hits).toBe(1);
  });

  it('takes back a LimitRange when a hold began while it was on its way', async () => {
    const name = await world.newNamespace();
    await world.trigger(['scan'], name);
    const race = world.tap.intercept(
      /^POST .*limitranges/,
      () => world.annotate(name, { [STATE]: '{"version":1,"hold":"h","target":"32Gi"}' }),
      1,
    );
    expect(await applied(name)).toMatchObject({ status: 'held', default: undefined });
    expect(race.hits).toBe(1);
  });

  it('gives up after a bounded number of conflicts', async () => {
    const name = await world.newNamespace();
    await world.trigger(['scan'], name);
    const conflict = world.tap.fail(/^PATCH/, 409);
    expect((await world.trigger(['apply'], name)).failures).toHaveLength(1);
    expect(conflict.hits).toBe(8);
    expect((await world.stored(name)).default).toBeUndefined();
  });

  it.each(['resourcequotas', 'limitranges'])(
    'without the list of %s, withdraws but does not create',
    async (resource) => {
      const [standing, fresh] = [await protectedNamespace(), await world.newNamespace()];
      await world.apply(workload('Deployment', standing, 'big', requesting('1Ti')));
      const fault = world.tap.fail(new RegExp(`/${resource}\\?`), 500);
      for (const name of [standing, fresh]) {
        expect((await world.trigger(undefined, name)).failures[0].message).toContain(`cannot list ${resource}`);
        expect((await world.stored(name)).default).toBeUndefined();
      }
      expect(fault.hits).toBeGreaterThan(1);
    },
  );

  it('withdraws a default that is too large for any label', async () => {
    const name = await protectedNamespace();
    await setOurs(name, memoryDefaults('1e100'));
    expect(await world.settle(name)).toMatchObject({
      status: 'held',
      default: undefined,
      limit: '9223372036854775807',
    });
  });

  it('in doubt, holds without switching per-pod defaults on', async () => {
    const name = await world.newNamespace();
    await world.apply(
      workload('Deployment', name, 'big', OVERSIZED),
      quota(name, 'q', { hard: { 'limits.memory': '8Gi' } }),
    );
    const fault = world.tap.fail(/resourcequotas/, 500);
    await world.trigger(undefined, name);
    expect(fault.hits).toBeGreaterThan(0);
    expect(await world.stored(name)).toMatchObject({ status: 'held', limit: undefined });
  });

  it('withdraws an old default that doubt keeps from being raised, where it blocks', async () => {
    const name = await protectedNamespace();
    await world.apply(workload('Deployment', name, 'big', OVERSIZED));
    const fault = world.tap.fail(/cronjobs/, 500);
    await world.trigger(undefined, name, { limit: '64Gi' });
    expect(fault.hits).toBeGreaterThan(0);
    expect(await world.stored(name)).toMatchObject({ status: 'held', default: undefined });
  });

  it('fails nothing when the Event cannot be written', async () => {
    const fault = world.tap.fail(/^POST .*events/, 403);
    expect((await world.settle(await world.newNamespace())).default).toBe('32Gi');
    expect(fault.hits).toBe(1);
  });

  const cozyRange = (name) =>
    limitRange(name, 'cozystack-system-defaults', memoryDefaults('32Gi'), {
      labels: { 'app.kubernetes.io/managed-by': 'cozystack-package-controller' },
    });

  it("as cozystack, carries on with Cozystack's own LimitRange, state and token", async () => {
    const name = await world.newNamespace({
      annotations: { [COZY_STATE]: '{"version":1,"lastLimit":"32Gi","hold":"theirs","target":"32Gi"}' },
    });
    await world.apply(cozyRange(name));
    const settle = async () => (
      await world.settle(name, { identity: 'cozystack' }),
      world.stored(name, 'cozystack-system-defaults')
    );
    expect(await settle()).toMatchObject({ status: 'held', default: undefined, state: undefined });
    await world.annotate(name, { 'operator.cozystack.io/system-memory-ack': 'theirs:32Gi' });
    expect(await settle()).toMatchObject({
      status: 'protected',
      annotations: { [COZY_STATE]: '{"version":1,"lastLimit":"32Gi"}' },
      limitRange: { metadata: { labels: cozyRange(name).metadata.labels } },
    });
  });

  it("takes the other identity's LimitRange as foreign, then inherits its lastLimit", async () => {
    const name = await world.newNamespace({ annotations: { [COZY_STATE]: '{"version":1,"lastLimit":"64Gi"}' } });
    await world.apply(cozyRange(name));
    expect((await world.settle(name)).status).toBe('foreign');
    expect((await world.events(name))[0].message).toContain(
      `kubectl delete limitrange cozystack-system-defaults -n ${name}`,
    );
    await world.remove(cozyRange(name));
    expect(await world.settle(name)).toMatchObject({ status: 'held', state: { lastLimit: '64Gi', target: '32Gi' } });
  });

  it.each(['{"version":1,"hold":"theirs","target":"32Gi"}', 'unreadable'])(
    "inherits the other's state %s as a new hold",
    async (theirs) => {
      const name = await world.newNamespace({ annotations: { [COZY_STATE]: theirs } });
      const held = await world.settle(name);
      expect(held).toMatchObject({ status: 'held', state: { hold: UUID }, annotations: { [COZY_STATE]: theirs } });
      await world.annotate(name, { [ACK]: held.token });
      expect((await world.settle(name)).status).toBe('protected');
    },
  );
});
