import { describe, expect, it } from 'vitest';
import { Owners } from '../../shared/core/kube/owners.js';
import { readManifests } from '../../tools/manifests.js';
import { dataPath } from '../support/data.js';
import { BARE, container, ownedBy, pod, requesting, workload } from '../support/objects.js';
import { auditOf, limited, node, podOn, usage } from './support.js';

/** Restarts are offered for every running pod, and are not the subject here. */
async function warningsOf(objects, flags) {
  const { findings, gaps } = await auditOf(objects, flags);
  expect(gaps).toEqual([]);
  return findings.filter(({ severity }) => severity !== 'info');
}
const saying = (rule, words) => ({ rule, message: expect.stringContaining(words), mend: expect.stringMatching(/\w/) });

describe.each([
  ['injected-sidecar', 'downward-api-memory', 'container proxy'],
  ['heap-as-percentage', 'heap-above-default', 'from 128Gi to 16Gi'],
  ['heap-out-of-sight', 'heap-above-default', '40Gi (-Xmx in ConfigMap jvm)'],
  ['vpa-on-owner', 'vpa-scales-default', 'StatefulSet store-main'],
  ['full-node', 'request-does-not-fit', 'node full, which has 0 of memory left to request. The default adds 32Mi'],
  ['memory-volume-above-default', 'memory-volume-above-default', 'shm may hold 64Gi; the default limit is 32Gi'],
  ['vm-runtime', 'vm-sized-from-limit', 'the runtime kata would give it 32Gi'],
  ['bare-init-beside-large-app', 'default-below-sibling', '512Mi beside container db, which requests 2Gi', '512Mi'],
])('the case %s', (name, rule, words, limit) => {
  const read = () => readManifests(dataPath(`cases/${name}.yaml`));

  it(`gives ${rule}`, async () => {
    expect(await warningsOf(await read(), { limit })).toMatchObject([saying(rule, words)]);
  });

  it('gives nothing once every container has a limit', async () => {
    const objects = await read();
    for (const { spec } of objects) {
      const { initContainers = [], containers = [] } = spec?.template?.spec ?? spec ?? {};
      for (const each of [...initContainers, ...containers])
        each.resources = { limits: { memory: '64Gi' }, ...each.resources };
    }
    expect(await warningsOf(objects, { limit })).toEqual([]);
  });
});

const web = (spec, extra) => workload('Deployment', 'system', 'web', spec, extra);
const webWith = (fields, rest) => web({ containers: [container('app', fields)], ...rest });
const withVariable = (name, value) => webWith({ env: [{ name, value }] });
const fromKey = (name, key) => webWith({ env: [{ name, valueFrom: { configMapKeyRef: { name: 'options', key } } }] });
const fromAll = (prefix) => webWith({ envFrom: [{ prefix, configMapRef: { name: 'options' } }] });
const options = (data, namespace = 'system') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name: 'options' },
  data,
});
const sized = (name, memory, spec) => ({
  ...node(name, undefined, { capacity: { memory } }),
  metadata: { name, labels: { 'kubernetes.io/hostname': name, size: memory } },
  spec,
});
const offering = (name, memory, spec) => ({ ...sized(name, memory, spec), status: { allocatable: { memory } } });
const HALF = { args: ['-XX:MaxRAMPercentage=50.0'] };
const withVolumes = (sizes, readOnly) =>
  webWith(
    { volumeMounts: sizes.map((_, index) => ({ name: `v${index}`, readOnly })) },
    { volumes: sizes.map((sizeLimit, index) => ({ name: `v${index}`, emptyDir: { medium: 'Memory', sizeLimit } })) },
  );
const runtime = (name, handler) => ({
  apiVersion: 'node.k8s.io/v1',
  kind: 'RuntimeClass',
  metadata: { name },
  handler,
});
const beside = (fields) => web({ containers: [container('db', fields), container('backup')] });
const requestsOnly = (policy, status) => ({
  apiVersion: 'autoscaling.k8s.io/v1',
  kind: 'VerticalPodAutoscaler',
  metadata: { namespace: 'system', name: 'sizer' },
  spec: {
    targetRef: { kind: 'Deployment', name: 'web' },
    resourcePolicy: { containerPolicies: [{ containerName: '*', controlledValues: 'RequestsOnly', ...policy }] },
  },
  status,
});
const recommending = (memory) => ({
  recommendation: { containerRecommendations: [{ containerName: 'app', target: { memory } }] },
});
const agent = (spec = BARE, name = 'agent') => workload('DaemonSet', 'system', name, spec);
const agentPod = (spec, metadata) => podOn('n', 'system', 'agent-a', spec, { ...ownedBy(agent()), ...metadata });
const leaving = (mebibytes, spec) => [
  offering('n', '1Gi', spec),
  podOn('n', 'tenant-a', 'db', limited(`${1024 - mebibytes}Mi`)),
];
const TAINTED = { taints: [{ key: 'storage', effect: 'NoSchedule' }] };
const requiring = (key, operator, ...values) => ({
  ...BARE,
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key, operator, values }] }],
      },
    },
  },
});
const GIVEN = {
  annotations: {
    'kubernetes.io/limit-ranger':
      'LimitRanger plugin set: memory request for container app; memory limit for container app',
  },
};
const using = (memory, spec, metadata) => [podOn('n', 'system', 'p', spec, metadata), usage('system', 'p', memory)];
const NODE_CRITICAL = { ...BARE, priority: 2_000_001_000, priorityClassName: 'system-node-critical' };

// Each row holds the objects that give the finding, its words, and the nearest objects that give none.
describe.each(
  Object.entries({
    'heap-above-default': [
      ['-Xms', [webWith({ args: ['-Xms32g'] })], '-Xms allows 32Gi', [webWith({ args: ['-Xms32767m'] })]],
      ['GOMEMLIMIT', [withVariable('GOMEMLIMIT', '40GiB')], 'GOMEMLIMIT allows 40Gi', [withVariable('CACHE', '40GiB')]],
      ['GOMEMLIMIT in bytes', [withVariable('GOMEMLIMIT', `${2 ** 35}`)], '32Gi', [withVariable('GOMEMLIMIT', 'off')]],
      [
        "Node's flag",
        [withVariable('NODE_OPTIONS', '--max-old-space-size=32768')],
        '32Gi',
        [webWith({ args: ['--max_old_space_size=32767'] })],
      ],
      [
        'one key',
        [fromKey('GOMEMLIMIT', 'go'), options({ go: '1TiB' })],
        '1Ti',
        [fromKey('OPTS', 'other'), options({ jvm: '-Xmx1t' })],
      ],
      [
        'a prefix',
        [fromAll('GO'), options({ MEMLIMIT: '1TiB' })],
        '1Ti',
        [fromAll('OLD_'), options({ GOMEMLIMIT: '1TiB' })],
      ],
      [
        "a ConfigMap's namespace",
        [fromAll(), options({ A: '-Xmx1t' })],
        '1Ti',
        [fromAll(), options({ A: '-Xmx1t' }, 'other')],
      ],
      [
        "a percentage and the node's size",
        [webWith(HALF), sized('n', '33Gi')],
        '16.5Gi to 16Gi',
        [webWith(HALF), sized('n', '32Gi')],
      ],
      [
        'a percentage beside a size',
        [webWith({ args: [...HALF.args, '-Xms1g'] }), sized('n', '1Ti')],
        '512Gi',
        [webWith({ args: [...HALF.args, '-Xmx1g'] }), sized('n', '1Ti')],
      ],
      [
        'a percentage and a node selector',
        [webWith(HALF), sized('m', '8Gi'), sized('n', '1Ti')],
        'node n',
        [webWith(HALF, { nodeSelector: { size: '8Gi' } }), sized('m', '8Gi'), sized('n', '1Ti')],
      ],
    ],
    'memory-volume-above-default': [
      ['the sum of sizes', [withVolumes(['16Gi', '16Gi'])], 'hold 32Gi', [withVolumes(['16Gi', '15Gi'])]],
      ['who writes', [withVolumes(['64Gi'])], 'v0 may hold 64Gi', [withVolumes(['64Gi'], true)]],
    ],
    'vm-sized-from-limit': [
      [
        'the handler',
        [webWith({}, { runtimeClassName: 'safe' }), runtime('safe', 'kata-clh')],
        '32Gi',
        [webWith({}, { runtimeClassName: 'safe' }), runtime('safe', 'runc')],
      ],
      [
        'a class out of sight',
        [webWith({}, { runtimeClassName: 'kata-qemu' })],
        '32Gi',
        [webWith({}, { runtimeClassName: 'nvidia' })],
      ],
    ],
    'default-below-sibling': [
      ['the request', [beside({ limit: '33Gi' })], 'requests 33Gi', [beside({ request: '32Gi', limit: '64Gi' })]],
    ],
    'vpa-scales-default': [
      [
        'its minimum',
        [web(), requestsOnly({ minAllowed: { memory: '48Gi' } })],
        '48Gi',
        [web(), requestsOnly({ minAllowed: { memory: '32Gi' } })],
      ],
      [
        'its recommendation',
        [web(), requestsOnly({}, recommending('40Gi'))],
        'capped',
        [web(limited('64Gi')), requestsOnly({}, recommending('40Gi'))],
      ],
    ],
    'request-does-not-fit': [
      ['the room', [agent(), agentPod(), ...leaving(31)], '31Mi', [agent(), agentPod(), ...leaving(32)]],
      [
        'a pod that has the default',
        [agent(), ...leaving(0)],
        '32Mi',
        [
          agent(),
          agentPod({ containers: [container('app', { request: '32Mi', limit: '32Gi' })] }, GIVEN),
          ...leaving(32),
        ],
      ],
      ['a request of its own', [agent(), ...leaving(0)], '32Mi', [agent(requesting('1Mi')), ...leaving(0)]],
      [
        'a taint',
        [agent({ ...BARE, tolerations: [{ operator: 'Exists' }] }), ...leaving(0, TAINTED)],
        'node n',
        [agent(), ...leaving(0, TAINTED)],
      ],
      [
        'affinity',
        [agent(requiring('size', 'Exists')), ...leaving(0)],
        'node n',
        [agent(requiring('size', 'NotIn', '1Gi')), ...leaving(0)],
      ],
      [
        'another node',
        [web({ ...BARE, nodeName: 'n' }), offering('m', '1Gi'), ...leaving(0)],
        'node n',
        [web(), offering('m', '1Gi'), ...leaving(0)],
      ],
      [
        'a pinned pod',
        [podOn('n', 'system', 'osd', requiring('kubernetes.io/hostname', 'In', 'n')), ...leaving(0)],
        'node n',
        [podOn('n', 'system', 'osd'), ...leaving(0)],
      ],
    ],
    'evicted-first': [
      [
        'a request',
        using('1025Mi', requesting('1Gi')),
        '1025Mi against a request of 1Gi',
        using('1Gi', requesting('1Gi')),
      ],
      [
        'a limit',
        using('1Gi', { containers: [container('app', { request: '1Mi', limit: '2Gi' })] }),
        'limit or not',
        using('1Gi', limited('2Gi')),
      ],
      ['priority', using('1Gi', { ...BARE, priority: 1e9 }), 'evicts it', using('1Gi', NODE_CRITICAL)],
    ],
    'killed-first': [
      [
        'the one priority class that the kernel spares',
        using('1Gi', { ...BARE, priority: 2e9, priorityClassName: 'system-cluster-critical' }),
        'the kernel may kill it',
        using('1Gi', NODE_CRITICAL),
      ],
    ],
  }),
)('%s', (rule, rows) => {
  it.each(rows)('goes by %s', async (_, reported, words, harmless) => {
    expect(await warningsOf(reported)).toMatchObject([saying(rule, words)]);
    expect(await warningsOf(harmless)).toEqual([]);
  });
});

it('adds up the default requests on a node', async () => {
  expect(await warningsOf([agent(BARE, 'a'), agent(BARE, 'b'), ...leaving(40)])).toMatchObject(
    ['a', 'b'].map((name) => ({
      name,
      ...saying('request-does-not-fit', '64Mi over all'),
      mend: expect.stringContaining('Free 24Mi'),
    })),
  );
});

it.each([
  ['1Gi', BARE, 'requests.memory: 1184Mi on container app'],
  ['1Gi', { containers: [container('app', { request: '1Mi', limit: '1100Mi' })] }, 'requests.memory: 1100Mi on'],
  ['28Gi', BARE, 'requests.memory: 32Gi on'],
])('gives a pod that uses %s a request that the server would admit (case %#)', async (memory, spec, words) => {
  expect((await warningsOf(using(memory, spec))).find(({ rule }) => rule === 'evicted-first')).toMatchObject({
    rule: 'evicted-first',
    mend: expect.stringContaining(words),
  });
});

it('reports a container once, however many pods show it', async () => {
  const [app, proxy] = ['app', 'proxy'].map((name) => container(name, { args: ['-Xmx40g'] }));
  const pods = ['a', 'b'].map((name) => pod('system', name, { containers: [app, proxy] }, ownedBy(web())));
  expect(await warningsOf([web({ containers: [app] }), ...pods])).toMatchObject([
    { name: 'web', container: 'app' },
    { name: 'web', container: 'proxy' },
  ]);
});

it('follows controllers to the top owner, and out of a circle', () => {
  const owners = new Owners();
  const store = { apiVersion: 'example.org/v1', kind: 'Store', name: 'main' };
  const [deployment, replicaSet, job] = ['Deployment', 'ReplicaSet', 'Job'].map((kind) => ({ kind, name: 'web' }));
  owners.add({ ...deployment, controller: store });
  owners.add({ ...replicaSet, controller: deployment });
  owners.add({ ...job, controller: job });
  expect(owners.topOwnerOf({ kind: 'Pod', name: 'p', controller: replicaSet })).toEqual(store);
  expect(owners.topOwnerOf(job)).toEqual(job);
});
