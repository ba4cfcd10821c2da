import { describe, expect, it } from 'vitest';
import { hasMemoryMax } from '../../shared/core/kube/cgroup.js';
import { parseWorkload, runningSpec } from '../../shared/core/kube/workload.js';
import { dataPath, readJson } from '../support/data.js';
import { BARE, container, OVERSIZED, ownedBy, pod, quota, requesting, warning, workload } from '../support/objects.js';
import { auditOf, limited, mirror } from './support.js';

const isCovered = (object) => hasMemoryMax(runningSpec(parseWorkload('Pod', object).value));
const rulesOf = ({ findings }) => findings.map(({ rule }) => rule);

describe('as on the real kubelet', () => {
  const shapes = readJson(dataPath('vectors/memory-max.json'));
  it.each(shapes)('$namespace/$name has memory.max $memoryMax', async (shape) => {
    const annotations = { 'kubernetes.io/limit-ranger': shape.limitRanger };
    const metadata = shape.mirror ? mirror(annotations) : { annotations };
    const { workloads, nodes } = await auditOf([pod('system', 'p', { ...shape.spec, nodeName: 'n' }, metadata)]);
    expect(nodes[0].victimsNow.map(({ qosClass }) => qosClass.toLowerCase())).toEqual(
      shape.memoryMax === 'max' ? [shape.cgroupParent.split('/')[1]] : [],
    );
    if (!shape.mirror) expect(workloads[0].verdict === 'protected').toBe(shape.memoryMax !== 'max');
  });

  it.each(readJson(dataPath('vectors/resize.json')))('$pod after "$what" has memory.max $memoryMaxAfter', (resize) => {
    const status = { containerStatuses: [{ name: 'app', resources: resize.statusResources }] };
    expect(isCovered({ ...pod('system', 'p', resize.after), status })).toBe(resize.memoryMaxAfter !== 'max');
  });
});

it.each([{}, { requests: { cpu: 0 } }])(
  'calls a pod with the pod-level resources %j exposed, and says why',
  async (resources) => {
    const report = await auditOf([workload('Deployment', 'system', 'web', { ...limited(), resources })]);
    expect([report.workloads[0].verdict, rulesOf(report)]).toEqual(['exposed', ['empty-pod-resources']]);
  },
);

it('believes a server that classes such a pod by its containers', () => {
  const object = pod('system', 'p', { ...limited(), resources: {} });
  expect(isCovered({ ...object, status: { qosClass: 'Guaranteed' } })).toBe(true);
});

describe.each(['deferred', 'infeasible'])('a pod whose resize is %s', (state) => {
  const resized = readJson(dataPath(`nodes/pod-resize-${state}.json`));
  it.each([
    ['on-restart', 'a new pod would get the default', []],
    ['exposed', 'it would not', [quota(resized.metadata.namespace, 'q', { hard: { memory: '1Ti' } })]],
  ])('is %s where %s', async (verdict, _, others) => {
    const report = await auditOf([resized, ...others]);
    expect(report.workloads).toMatchObject([{ verdict }]);
    expect(rulesOf(report)).toContain('resize-pending');
  });
});

it.each([
  [
    'its pod',
    (set) => [pod('system', 'big-7d9f-a', OVERSIZED, { ...ownedBy(set), labels: { 'pod-template-hash': '7d9f' } })],
  ],
  ['a pod without the hash label', (set) => [pod('system', 'big-7d9f-a', OVERSIZED, ownedBy(set))]],
  [
    'its refusal',
    () => [
      {
        apiVersion: 'v1',
        kind: 'LimitRange',
        metadata: {
          namespace: 'system',
          name: 'headroom-system-defaults',
          creationTimestamp: '2020-01-01T00:00:00Z',
          labels: { 'app.kubernetes.io/managed-by': 'headroom' },
        },
        spec: { limits: [{ type: 'Container', default: { memory: '32Gi' }, defaultRequest: { memory: '32Mi' } }] },
      },
      warning('system', 'e', 'must be less than or equal to memory limit of 32Gi', {
        involvedObject: { kind: 'ReplicaSet', name: 'big-7d9f' },
      }),
    ],
  ],
])('reports a Deployment once beside %s, in a dump without ReplicaSets', async (_, others) => {
  const report = await auditOf([
    workload('Deployment', 'system', 'big', OVERSIZED),
    ...others(workload('ReplicaSet', 'system', 'big-7d9f')),
  ]);
  expect(report.namespaces[0].blockers).toMatchObject([{ kind: 'Deployment', name: 'big' }]);
});

it('takes a request that a VPA scaled along with the default for no blocker', async () => {
  const annotations = {
    'kubernetes.io/limit-ranger': 'LimitRanger plugin set: memory limit for container app',
    vpaUpdates: 'Pod resources updated by web: container 0: memory request, memory limit',
  };
  const scaled = { containers: [container('app', { request: '40Gi', limit: '1280Gi' })] };
  const owner = workload('StatefulSet', 'system', 'web', requesting('1Gi'));
  const report = await auditOf([
    owner,
    pod('system', 'web-0', scaled, { ...ownedBy(owner), annotations }),
    pod('system', 'other', BARE),
  ]);
  expect(report.namespaces).toMatchObject([{ status: 'protected' }]);
});
