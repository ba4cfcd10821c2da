import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { RULES } from '../../shared/core/audit/index.js';
import { inCheckout } from '../../tools/manifests.js';
import {
  BARE,
  container,
  limitRange,
  memoryDefaults,
  namespace,
  OVERSIZED,
  ownedBy,
  pod,
  quota,
  requesting,
  warning,
  workload,
} from '../support/objects.js';
import { auditOf, limited, mirror, node, podOn, usage } from './support.js';

const web = (spec, extra) => workload('Deployment', 'system', 'web', spec, extra);
const webWith = (fields, rest) => web({ containers: [container('app', fields)], ...rest });
const rulesOf = async (objects, flags) => (await auditOf(objects, flags)).findings.map(({ rule }) => rule);
const reading = (resource, containerName) => [
  { name: 'MEMORY', valueFrom: { resourceFieldRef: { resource, containerName } } },
];
const memoryVolume = (fields) => ({ volumes: [{ name: 'cache', emptyDir: { medium: 'Memory', ...fields } }] });
const ours = limitRange('system', 'headroom-system-defaults', memoryDefaults('32Gi'), {
  labels: { 'app.kubernetes.io/managed-by': 'headroom' },
  creationTimestamp: '2020-01-01T00:00:00Z',
});
const vpa = (spec) => ({
  apiVersion: 'autoscaling.k8s.io/v1',
  kind: 'VerticalPodAutoscaler',
  metadata: { namespace: 'system', name: 'sizer' },
  spec: { targetRef: { kind: 'Deployment', name: 'web' }, ...spec },
});
const policies = (...containerPolicies) => vpa({ resourcePolicy: { containerPolicies } });
const sized = (capacity, memory) => node('n', undefined, { capacity, allocatable: { memory } });
const runningWeb = (spec, memory) => [
  web(spec),
  pod('system', 'web-a', limited('32Gi'), ownedBy(web())),
  usage('system', 'web-a', memory),
];
const downwardAPI = { items: [{ path: 'max', resourceFieldRef: { containerName: 'app', resource: 'limits.memory' } }] };

it.each([
  ['request-above-default', [web(OVERSIZED)], '40Gi'],
  ['pod-limit-below-default', [web({ ...BARE, resources: { limits: { memory: '1Gi' } } })], 'pod-level limit'],
  [
    'pod-request-below-default',
    [web({ ...BARE, resources: { requests: { memory: '1Mi' } } })],
    'pod-level memory request',
  ],
  [
    'rejected-by-default',
    [ours, warning('system', 'e', 'must be less than or equal to memory limit of 32Gi')],
    'Cluster database',
  ],
  ['foreign-policy', [quota('system', 'budget', { hard: { 'limits.memory': '1Ti' } })], 'ResourceQuota budget'],
  [
    'namespace-held',
    [namespace('system', {}, { 'headroom.dev/state': '{"version":1,"lastLimit":"64Gi"}' })],
    'from 64Gi down to 32Gi',
  ],
  ['invalid-state', [namespace('system', {}, { 'headroom.dev/state': '{' })], 'cannot be read'],
  ['default-withdrawn', [ours, namespace('other', { 'headroom.dev/system': 'true' })], 'do not target it'],
  ['usage-near-default', runningWeb(BARE, '26Gi'), '81%'],
  ['usage-near-default', runningWeb(BARE, '48Gi'), '150%'],
  ['heap-above-default', [webWith({ args: ['-Xms1g', '-Xmx48g'] })], '48Gi'],
  ['heap-above-default', [webWith({ env: [{ name: 'JAVA_OPTS', value: '-server -XX:MaxHeapSize=40960M' }] })], '40Gi'],
  ['downward-api-memory', [webWith({ env: reading('limits.memory') })], 'MEMORY would be 32Gi'],
  ['downward-api-memory', [webWith({ env: reading('requests.memory') })], 'MEMORY would be 32Mi'],
  [
    'downward-api-memory',
    [web({ containers: [container('app', { limit: '1Gi', env: reading('limits.memory', 'osd') }), container('osd')] })],
    'container osd',
  ],
  [
    'downward-api-memory',
    [webWith({}, { volumes: [{ name: 'info', projected: { sources: [{ downwardAPI }] } }] })],
    'the file max',
  ],
  ['unsized-memory-volume', [webWith({}, memoryVolume()), sized({ memory: '65536Mi' }, '64000Mi')], 'emptyDir cache'],
  ['vpa-scales-default', [web(requesting('8Gi')), vpa()], '4 times'],
  [
    'vpa-scales-default',
    [web(requesting('32Gi')), policies({ containerName: '*', mode: 'Off' }, { containerName: 'app' })],
    'no room',
  ],
  ['zero-limit', [web(limited(0))], 'limit of 0'],
  ['no-kubelet-reservation', [sized({ memory: '8192Mi' }, '8092Mi')], 'all its memory'],
  ['no-kubelet-reservation', [sized({ memory: '8192Mi', 'hugepages-2Mi': '1Gi' }, '7068Mi')], 'all its memory'],
])('reports %s (case %#)', async (rule, objects, words) => {
  const { findings, gaps } = await auditOf(objects);
  expect(gaps).toEqual([]);
  expect(findings).toMatchObject([
    { rule, message: expect.stringContaining(words), mend: expect.stringMatching(/\w/) },
  ]);
});

it.each([
  ['use is well below the default', runningWeb(BARE, '25Gi')],
  ['a heavy container has its own limit', runningWeb(limited('32Gi'), '30Gi')],
  ['the heap fits', [webWith({ command: ['java', '-Xmx2g'] })]],
  ['a large heap has its own limit', [webWith({ limit: '64Gi', args: ['-Xmx48g'] })]],
  ['the limit that is read is its own', [webWith({ limit: '1Gi', env: reading('limits.memory') })]],
  ['the request that is read is its own', [webWith({ request: '1Gi', env: reading('requests.memory') })]],
  ['only the CPU limit is read', [webWith({ env: reading('limits.cpu') })]],
  ['the volume has a size', [webWith({}, memoryVolume({ sizeLimit: '1Gi' }))]],
  ['the volume is in a limited pod', [webWith({ limit: '1Gi' }, memoryVolume())]],
  ['an unsized volume is on no node that is known to be larger', [webWith({}, memoryVolume())]],
  ['GOMEMLIMIT reads the limit', [webWith({ env: [{ ...reading('limits.memory')[0], name: 'GOMEMLIMIT' }] })]],
  ['the VPA leaves the limit far above its recommendation', [web(), vpa()]],
  [
    'the VPA can only scale the limit up',
    [web(requesting('8Gi')), policies({ containerName: '*', minAllowed: { memory: '8Gi' } })],
  ],
  ['the VPA is off', [web(requesting('8Gi')), vpa({ updatePolicy: { updateMode: 'Off' } })]],
  [
    'the VPA sets only requests',
    [web(requesting('8Gi')), policies({ containerName: '*', controlledValues: 'RequestsOnly' })],
  ],
  ['the VPA sets only CPU', [web(requesting('8Gi')), policies({ containerName: 'app', controlledResources: ['cpu'] })]],
  ["the VPA's target has a limit", [web(limited()), vpa()]],
  ['the node reserves memory', [sized({ memory: '8192Mi' }, '7708Mi')]],
  [
    'the trouble is in an excluded namespace',
    [pod('tenant-a', 'large', OVERSIZED), pod('tenant-a', 'zero', limited(0))],
  ],
])('reports nothing where %s', async (_, objects) => {
  expect(await rulesOf(objects)).toEqual([]);
});

it('reports every blocker, beyond the five that a scan records, at the what-if limit', async () => {
  const objects = [...'abcdefg'].map((name) => workload('Deployment', 'system', name, requesting('6Gi')));
  expect(await rulesOf(objects)).toEqual([]);
  expect(await rulesOf(objects, { limit: '4Gi' })).toEqual(Array(7).fill('request-above-default'));
});

it('places a blocker whose owner is not in the files at its pod', async () => {
  const { findings } = await auditOf([namespace('system'), pod('system', 'web-a', OVERSIZED, ownedBy(web()))]);
  expect(findings).toMatchObject([{ kind: 'Deployment', name: 'web', line: 2 }]);
});

it.each([
  ['Deployment', {}, 'headroom rollout system'],
  ['DaemonSet', {}, 'headroom rollout system'],
  ['Deployment', { paused: true }, 'headroom rollout system'],
  ['StatefulSet', { updateStrategy: { type: 'OnDelete' } }, 'headroom rollout system'],
  ['Job', {}, undefined],
])('tells how to replace the older pods of a %s %j', async (kind, extra, command) => {
  const owner = workload(kind, 'system', 'web', BARE, extra);
  const { findings } = await auditOf([owner, pod('system', 'web-a', BARE, ownedBy(owner))]);
  expect(findings.map((each) => [each.rule, each.command])).toEqual([['predates-default', command]]);
});

describe('a static pod', () => {
  const staticPod = (name, request) => podOn('n', 'kube-system', name, requesting(request), mirror());

  it('that becomes the first victim gets one patch for its node', async () => {
    const { findings } = await auditOf(
      [
        node('n', undefined, { addresses: [{ type: 'InternalIP', address: '192.0.2.1' }] }),
        staticPod('kube-apiserver-n', '512Mi'),
        staticPod('kube-controller-manager-n', '256Mi'),
        podOn('n', 'kube-system', 'cni'),
      ],
      { limit: '16Gi' },
    );
    expect(findings[0]).toMatchObject({ rule: 'static-pod-first-victim', name: 'kube-apiserver-n' });
    const [, patch] = /^talosctl patch machineconfig --nodes 192\.0\.2\.1 --patch '(.*)'$/.exec(findings[0].command);
    expect(JSON.parse(patch)).toMatchObject({ kind: 'OOMConfig', cgroupRankingExpression: expect.any(String) });
  });

  it('on a node of unknown version is spared only after a check of that version', async () => {
    expect((await auditOf([staticPod('vip-n', '1Mi')])).findings).toMatchObject([
      { mend: expect.stringContaining('First check that it runs Talos 1.12.9') },
    ]);
  });

  it("is not reported while a tenant's pod would die before it", async () => {
    expect(await rulesOf([staticPod('kube-apiserver-n', '512Mi'), podOn('n', 'tenant-a', 'batch')])).toEqual([]);
  });
});

it('documents every rule with its severity', () => {
  const tables = readFileSync(inCheckout('docs/audit.md'), 'utf8').matchAll(/^\| (Error|Warning|Info) [^]*?\n\n/gm);
  const rows = [...tables].flatMap(([table, severity]) =>
    [...table.matchAll(/^\| `([a-z-]+)`/gm)].map(([, rule]) => [rule, severity.toLowerCase()]),
  );
  expect(rows).toEqual(Object.entries(RULES).map(([rule, { severity }]) => [rule, severity]));
});
