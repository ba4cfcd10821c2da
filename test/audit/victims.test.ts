import { expect, it } from 'vitest';
import { BARE, container, requesting } from '../support/objects.js';
import { auditOf, limited, mirror, node, podOn, usage } from './support.js';

const names = (victims) => victims.map(({ name }) => name);
const crowd = [
  ...[podOn('n', 'system', 'small'), usage('system', 'small', '100Mi')],
  ...[podOn('n', 'system', 'middling'), usage('system', 'middling', '600Mi')],
  ...[podOn('n', 'tenant-a', 'large', requesting('1Gi')), usage('tenant-a', 'large', '1Gi')],
  ...[podOn('n', 'tenant-a', 'limited', limited('64Gi')), usage('tenant-a', 'limited', '60Gi')],
  { ...podOn('n', 'system', 'failed'), status: { phase: 'Failed' } },
  podOn(undefined, 'system', 'unscheduled'),
];

it.each([
  ['v1.12.0', false],
  ['v1.12.8', false],
  ['v1.12.9', true],
  ['v1.13.0-beta.1', false],
  ['v1.13.3', false],
  ['v1.13.4', true],
  ['v1.13.10', true],
  ['v1.14.0-rc.1', true],
])('ranks as Talos %s does, and warns where a limit makes no promise', async (version, isStrict) => {
  const { nodes, findings } = await auditOf([node('n', `Talos (${version})`), ...crowd], {
    acknowledge: 'UnsafeTalos',
  });
  expect(nodes).toHaveLength(1);
  expect(names(nodes[0].victimsNow)).toEqual(
    isStrict ? ['middling', 'small', 'large'] : ['middling', 'large', 'small'],
  );
  expect(nodes[0].victimsAfter).toMatchObject([
    { name: 'large', memoryBytes: 2 ** 30, score: 2 ** 29, estimated: false },
  ]);
  expect(findings.some(({ rule }) => rule === 'talos-kills-zero-score')).toBe(!isStrict);
});

it.each([
  ['Talos (v1.11.5)', 'no OOM handler'],
  ['Ubuntu 24.04.1 LTS', 'does not run Talos'],
])('names no victim of Talos on %s, and offers no Talos patch', async (osImage, note) => {
  const { nodes, findings } = await auditOf([
    node('n', osImage),
    podOn('n', 'kube-system', 'kube-apiserver-n', BARE, mirror()),
  ]);
  expect(nodes).toMatchObject([{ note: expect.stringContaining(note), victimsAfter: [] }]);
  expect(findings).toEqual([]);
});

it('estimates from requests, on a node that only its pods name', async () => {
  const { nodes } = await auditOf([
    podOn('n', 'system', 'a', requesting('1Gi')),
    podOn('n', 'system', 'b', requesting('2Gi')),
    podOn('n', 'system', 'c'),
  ]);
  expect(nodes[0].victimsNow).toMatchObject([
    { name: 'c', qosClass: 'BestEffort', memoryBytes: 0, estimated: true },
    { name: 'b', memoryBytes: 2 ** 31, estimated: true },
    { name: 'a', memoryBytes: 2 ** 30, estimated: true },
  ]);
});

it('moves a zero-limit pod to the class that the default request gives it', async () => {
  const spec = { containers: [container('app', { limit: '0' }), container('other')] };
  const { nodes } = await auditOf([podOn('n', 'system', 'zero', spec)]);
  expect(nodes).toMatchObject([
    { victimsNow: [{ qosClass: 'BestEffort' }], victimsAfter: [{ qosClass: 'Burstable' }] },
  ]);
});

const ranger = (text) => ({ 'kubernetes.io/limit-ranger': `LimitRanger plugin set: ${text} for container app` });
it.each([
  ['LimitRanger owns up to it', { limit: '8Gi', request: '512Mi' }, ranger('memory limit'), ['api']],
  ['its annotation was overwritten', { limit: '32Gi', request: '512Mi' }, ranger('cpu limit'), ['api']],
  ['per-pod admission gave it', { limit: '8Gi', request: '512Mi' }, { 'headroom.dev/defaulted': 'app' }, ['api']],
  ['it shows both defaults', { limit: '32Gi', request: '32Mi' }, {}, ['api']],
  ['the Talos patch set it', { limit: '32Gi', request: '512Mi' }, {}, []],
])("weighs a mirror pod's limit where %s", async (_, memory, annotations, victims) => {
  const { nodes } = await auditOf([
    podOn('n', 'kube-system', 'api', { containers: [container('app', memory)] }, mirror(annotations)),
  ]);
  expect([names(nodes[0].victimsNow), names(nodes[0].victimsAfter)]).toEqual([victims, victims]);
});
