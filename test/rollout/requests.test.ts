import { expect, it } from 'vitest';
import { resizePatch } from '../../shared/core/rollout/resize.js';
import { podOn } from '../audit/support.js';
import { BARE, container, quota, requesting } from '../support/objects.js';
import { app, daemon, node, planOf, verdicts } from './scenes.js';

const requestsFor = (kind) => ({ requests: `sys/${kind}/a/app=480Mi` });
const settings = requestsFor('DaemonSet');
const sized = (memory, osImage) =>
  ['n', 'm'].map((name) => node(name, osImage, { allocatable: { memory: name === 'n' ? memory : '64Gi' } }));
const one = (fields) => ({ containers: [container('app', fields)] });
const COVERED = one({ request: '32Mi', limit: '1Gi' });
const ubuntu = sized('8Gi', 'Ubuntu 24.04 LTS');
const restarts = [{ resourceName: 'memory', restartPolicy: 'RestartContainer' }];
const inPlace = () => {
  const [owner, , other] = daemon(COVERED);
  const podMetadata = { annotations: { 'headroom.dev/raised-in-place': 'app=32Mi@0' } };
  return [owner, daemon(one({ request: '480Mi', limit: '1Gi' }), { podMetadata })[1], other];
};
const vpa = {
  kind: 'VerticalPodAutoscaler',
  metadata: { namespace: 'sys', name: 's' },
  spec: { targetRef: { kind: 'DaemonSet', name: 'a' } },
};

it.each([
  ['a covered pod', [...sized('8Gi'), ...daemon(COVERED)], {}, 'resize'],
  ['one that has its request', [...sized('8Gi'), ...daemon(one({ request: '1Gi', limit: '1Gi' }))], {}, undefined],
  [
    'one that a resize would restart',
    [...sized('8Gi'), ...daemon(one({ request: '32Mi', limit: '1Gi', resizePolicy: restarts }))],
    {},
    'evict',
  ],
  ['a BestEffort pod without Talos', [...ubuntu, ...daemon(BARE)], {}, 'evict'],
  ['the same with nothing to raise', [...ubuntu, ...daemon(BARE)], { settings: {} }, 'NoBenefit'],
  ['the same where it can be resized', [...ubuntu, ...daemon(requesting('32Mi'))], { settings: {} }, 'resize'],
  ['a pod on a full node', [...sized('479Mi'), ...daemon(COVERED)], {}, 'NoRoom'],
  ['the same, with NoRoom included', [...sized('479Mi'), ...daemon(COVERED)], { include: ['NoRoom'] }, 'NoRoom'],
  ['a pod that just fits', [...sized('480Mi'), ...daemon(COVERED)], {}, 'resize'],
  [
    'a pod beside a tenant',
    [...sized('1Gi'), ...daemon(COVERED), podOn('n', 'tenant-a', 'shop', requesting('600Mi'))],
    {},
    'NoRoom',
  ],
  ['a pod on a node of unknown size', daemon(COVERED), {}, 'NoRoom'],
  [
    'a pod under a quota',
    [...sized('8Gi'), ...daemon(COVERED), quota('sys', 'q', { hard: { memory: '1Gi' } })],
    {},
    undefined,
  ],
  ['a pod under a VPA', [...sized('8Gi'), ...daemon(COVERED), vpa], {}, undefined],
  ['a pod that was raised in place', [...sized('8Gi'), ...inPlace()], {}, 'RaisedInPlace'],
  ['the same, when asked', [...sized('8Gi'), ...inPlace()], { include: ['RaisedInPlace'] }, 'evict'],
])('plans for %s', async (_, objects, options, verdict) => {
  expect(verdicts(await planOf(objects, { settings, ...options }))['a-0']).toBe(verdict);
});

const hpa = {
  kind: 'HorizontalPodAutoscaler',
  apiVersion: 'autoscaling/v2',
  metadata: { namespace: 'sys', name: 's' },
  spec: {
    scaleTargetRef: { kind: 'Deployment', name: 'a' },
    metrics: [{ resource: { name: 'memory', target: { type: 'Utilization', averageUtilization: 80 } } }],
  },
};

it('counts the request that admit gives a successor, also beside an autoscaler', async () => {
  const objects = [...sized('200Mi'), ...app('Deployment', one({ request: '32Mi', resizePolicy: restarts })), hpa];
  expect(verdicts(await planOf(objects, { settings: requestsFor('Deployment') }))['a-0']).toBe('NoRoom');
});

it('replaces no pod whose raised request, written in its spec, does not fit', async () => {
  const objects = [...sized('1Gi'), ...inPlace(), podOn('n', 'tenant-a', 'shop', requesting('900Mi'))];
  const plan = await planOf(objects, { settings, include: ['RaisedInPlace', 'NoRoom'] });
  expect(plan.steps.find(({ pod }) => pod.name === 'a-0').message).toContain('n lacks 356Mi');
});

it('promises no request that the dry run of the successor lacks', async () => {
  const trials = new Map([['evict/sys/DaemonSet/a', { result: 'covered', lacksRaises: true }]]);
  const { steps } = await planOf([...sized('8Gi'), ...daemon(BARE)], { settings, trials });
  expect(steps[0]).toMatchObject({
    action: 'evict',
    raises: new Map(),
    message: expect.stringContaining('not raised'),
  });
});

it('gives the limit and the request in one resize, or the limit alone where the request does not fit', async () => {
  const stepOn = async (memory) =>
    (await planOf([...sized(memory), ...daemon(requesting('32Mi'))], { settings })).steps[0];
  expect(resizePatch(await stepOn('8Gi'))).toEqual({
    containers: [{ name: 'app', resources: { requests: { memory: '480Mi' } } }],
  });
  const smaller = await stepOn('100Mi');
  expect([smaller.action, resizePatch(smaller)]).toEqual(['resize', {}]);
  expect(smaller.message).toContain('It would request 448Mi more than it does, and n has 68Mi left');
});

it('counts each raise against the room of the next', async () => {
  const plan = await planOf([...sized('900Mi'), ...app('StatefulSet', COVERED, { ready: ['True', 'True'] })], {
    settings: requestsFor('StatefulSet'),
  });
  expect(verdicts(plan)).toEqual({ 'a-0': 'resize', 'a-1': 'NoRoom' });
});

it('needs room for the whole of a successor that is scheduled beside the old pod', async () => {
  const spec = one({ request: '400Mi', limit: '1Gi', resizePolicy: restarts });
  const planOn = (memory) =>
    planOf([...sized(memory), ...app('Deployment', spec)], { settings: requestsFor('Deployment') });
  expect([verdicts(await planOn('800Mi')), verdicts(await planOn('880Mi'))]).toEqual([
    { 'a-0': 'NoRoom' },
    { 'a-0': 'restart' },
  ]);
});
