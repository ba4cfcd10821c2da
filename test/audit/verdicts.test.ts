import { expect, it } from 'vitest';
import { BARE, container, limitRange, namespace, OVERSIZED, ownedBy, pod, workload } from '../support/objects.js';
import { auditOf, limited, mirror, statusesIn } from './support.js';

const app = container('app', { limit: '1Gi' });
const sidecar = (memory) => container('proxy', { ...memory, restartPolicy: 'Always' });
const verdictsOf = async (objects, flags) =>
  (await auditOf(objects, flags)).workloads.map(({ kind, name, verdict }) => `${kind} ${name} ${verdict}`);

it.each([
  ['every container has a limit', limited(), 'protected'],
  ['no container has', BARE, 'on-restart'],
  ['one of two has', { containers: [app, container('other')] }, 'on-restart'],
  ['an init container lacks one', { initContainers: [container('setup')], containers: [app] }, 'on-restart'],
  [
    'a bare init container follows a limited sidecar',
    { initContainers: [sidecar({ limit: '64Mi' }), container('setup')], containers: [app] },
    'protected',
  ],
  [
    'it precedes the sidecar',
    { initContainers: [container('setup'), sidecar({ limit: '64Mi' })], containers: [app] },
    'on-restart',
  ],
  [
    'it follows a limited init container',
    { initContainers: [container('first', { limit: '1Gi' }), container('setup')], containers: [app] },
    'on-restart',
  ],
  [
    'a bare app container follows a limited sidecar',
    { ...BARE, initContainers: [sidecar({ limit: '64Mi' })] },
    'on-restart',
  ],
  ['the limit is zero', limited('0'), 'exposed'],
  ['the limit is a number', limited(1073741824), 'protected'],
  ['the pod has a limit', { ...BARE, resources: { limits: { memory: '64Gi' } } }, 'protected'],
  ['its namespace is held', OVERSIZED, 'exposed'],
])('judges a workload where %s', async (_, spec, verdict) => {
  expect(await verdictsOf([workload('Deployment', 'system', 'web', spec)])).toEqual([`Deployment web ${verdict}`]);
});

it('calls a mirror pod static, whatever limit it shows', async () => {
  expect(await verdictsOf([pod('system', 'api', limited(), mirror())])).toEqual(['Pod api static']);
});

it('lists a workload once, under the name a person edits, and leaves out what has ended', async () => {
  const deployment = workload('Deployment', 'system', 'web');
  const replicaSet = workload('ReplicaSet', 'system', 'web-1', BARE, { metadata: ownedBy(deployment) });
  const cronJob = workload('CronJob', 'system', 'backup');
  const job = workload('Job', 'system', 'backup-1', BARE, { metadata: ownedBy(cronJob) });
  const database = { apiVersion: 'example.invalid/v1', kind: 'Cluster', metadata: { name: 'db' } };
  const { workloads, totals } = await auditOf([
    ...[deployment, replicaSet, cronJob, job],
    pod('system', 'web-1-a', BARE, ownedBy(replicaSet)),
    pod('system', 'web-2-a', BARE, {
      ...ownedBy(workload('ReplicaSet', 'system', 'web-2')),
      labels: { 'pod-template-hash': '2' },
    }),
    pod('system', 'backup-1-a', BARE, ownedBy(job)),
    pod('system', 'db-1', limited(), ownedBy(database)),
    pod('system', 'alone'),
    { ...pod('system', 'done'), status: { phase: 'Succeeded' } },
    { ...workload('Job', 'system', 'migrated'), status: { conditions: [{ type: 'Complete', status: 'True' }] } },
    workload('Deployment', 'tenant-a', 'shop'),
  ]);
  expect(workloads.map(({ kind, name, pods }) => [kind, name, pods])).toEqual([
    ['Cluster', 'db', 1],
    ['CronJob', 'backup', 1],
    ['Deployment', 'web', 2],
    ['Pod', 'alone', 1],
  ]);
  expect(totals).toEqual({ namespaces: 1, workloads: 4, limitFreeWorkloads: 3, limitFreeContainers: 3 });
});

it.each([
  ['all were given the default', BARE, [limited('32Gi'), limited('32Gi')], 'protected'],
  ['one predates it', BARE, [limited('32Gi'), BARE], 'on-restart'],
  ['a webhook adds a bare container', limited(), [{ containers: [app, container('mesh')] }], 'on-restart'],
  [
    'a webhook adds one with a zero limit',
    limited(),
    [{ containers: [app, container('mesh', { limit: '0' })] }],
    'exposed',
  ],
  ['the template has since lost its zero limit', BARE, [limited('0')], 'on-restart'],
])('goes by the running pods where %s', async (_, template, specs, verdict) => {
  const owner = workload('DaemonSet', 'system', 'agent', template);
  const pods = specs.map((spec, index) => pod('system', `agent-${index}`, spec, ownedBy(owner)));
  expect(await verdictsOf([owner, ...pods])).toEqual([`DaemonSet agent ${verdict}`]);
});

it('counts a limit that admission gave as protection, but not as its own', async () => {
  const annotations = { 'kubernetes.io/limit-ranger': 'LimitRanger plugin set: cpu, memory limit for container app' };
  const { workloads } = await auditOf([pod('system', 'alone', limited('32Gi'), { annotations })]);
  expect(workloads).toMatchObject([{ verdict: 'protected', limitFreeContainers: 1 }]);
});

it("credits another's LimitRange only where it hands out a limit", async () => {
  const under = (item) =>
    verdictsOf([pod('system', 'alone'), limitRange('system', 'theirs', [{ type: 'Container', ...item }])]);
  expect(await under({ max: { memory: '4Gi' } })).toEqual(['Pod alone on-restart']);
  expect(await under({ min: { memory: '4Mi' } })).toEqual(['Pod alone exposed']);
});

it('promises nothing at a limit of 0', async () => {
  expect(await auditOf([pod('system', 'alone', OVERSIZED)], { limit: '0' })).toMatchObject({
    namespaces: [{ status: 'disabled', blockers: [] }],
    workloads: [{ verdict: 'exposed' }],
    findings: [],
  });
});

it.each([
  ['nothing selects a target', [], {}, ['a', 'b']],
  ['a label does', [namespace('a', { 'headroom.dev/system': 'true' })], {}, ['a']],
  ['a flag does', [], { namespaces: 'b' }, ['b']],
  ['a flag matches nothing', [], { namespaces: 'c' }, []],
])('targets the right namespaces in files where %s', async (_, extra, flags, names) => {
  const report = await auditOf([pod('a', 'p'), pod('b', 'p'), pod('tenant-a', 'p'), ...extra], flags);
  expect(Object.keys(statusesIn(report))).toEqual(names);
});
