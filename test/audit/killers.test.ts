import { expect, it } from 'vitest';
import { toMarkdown, toWide } from '../../cli/audit/output/full.js';
import { toHtml } from '../../cli/audit/output/html/page.js';
import { leadOf } from '../../cli/audit/output/lead.js';
import { firstSteps } from '../../shared/core/audit/first-steps.js';
import { readManifests } from '../../tools/manifests.js';
import { sized } from '../size/support.js';
import { dataPath } from '../support/data.js';
import { container, requesting } from '../support/objects.js';
import { auditOf, mirror, podOn, usage } from './support.js';

const auditCase = async (name, flags) => auditOf(await readManifests(dataPath(`cases/${name}.yaml`)), flags);
const names = (pods) => pods.map(({ pod }) => pod);
const measured = (name, spec, use, metadata) => [podOn('n', 'sys', name, spec, metadata), usage('sys', name, use)];
const GUARANTEED = { containers: [container('app', { resources: { limits: { cpu: '1', memory: '1Gi' } } })] };

it('advises no restart where there is no Talos, and names the real first victim', async () => {
  const report = await auditCase('no-talos', { namespaces: 'kube-system' });
  const [{ killers, victimsNow, victimsAfter }] = report.nodes;
  expect([killers.talos, victimsNow, victimsAfter]).toEqual([undefined, [], []]);
  expect(names(killers.eviction)).toEqual(['prometheus-0', 'lb-controller', 'web']);
  expect(names(killers.kernel)).toEqual(['prometheus-0', 'lb-controller', 'web', 'aws-node-1']);
  expect(report.exposed).toEqual({ talos: 0, eviction: 2, kernel: 2, unmeasured: 0 });
  expect(report.workloads.find(({ name }) => name === 'prometheus-0').verdict).toBe('at-risk');
  expect(firstSteps(report)[0]).toMatchObject({ rule: 'evicted-first', subject: 'Pod kube-system/prometheus-0' });
  for (const page of [toWide(report).join('\n'), toMarkdown(report), toHtml(report)]) {
    expect(page).toMatch(/eviction[^]*prometheus-0/i);
    expect(page).not.toMatch(/headroom rollout|after restarts/i);
  }
});

it.each([
  ['small-csi-evicted', 'evicted-first', '120Mi against a request of 32Mi'],
  ['kernel-picks-the-cni', 'killed-first', 'Guaranteed or system-node-critical'],
  [
    'sample-below-peak',
    'evicted-first',
    '2128Mi on container shipper. The figure may be too low, as it rests on one sample',
  ],
  ['injected-sidecar-sizing', 'evicted-first', 'proxy is injected, so its request is set at the injector'],
])('finds in %s: %s', async (name, rule, words) => {
  const { findings, workloads } = await auditCase(name);
  expect(findings.map((each) => [each.rule, `${each.message} ${each.mend}`])).toEqual([
    [rule, expect.stringContaining(words)],
  ]);
  expect(workloads.map(({ verdict }) => verdict)).not.toContain('protected');
});

it('puts a small pod of low priority before a tenant that is far above its request', async () => {
  expect(names((await auditCase('small-csi-evicted')).nodes[0].killers.eviction)).toEqual(['csi-node', 'shop']);
});

it('evicts a pod above its request before one of lower priority within it, and no exempt pod', async () => {
  const { nodes } = await auditOf([
    sized('n', '16Gi'),
    ...measured('within', requesting('1Gi'), '1Gi'),
    ...measured('above', { ...requesting('1Gi'), priority: 1000 }, '1025Mi'),
    ...measured('critical', { ...requesting('1Mi'), priorityClassName: 'system-cluster-critical' }, '2Gi'),
    ...measured('static', requesting('1Mi'), '3Gi', mirror()),
    podOn('n', 'sys', 'unknown'),
  ]);
  expect([names(nodes[0].killers.eviction), nodes[0].unmeasured]).toEqual([['above', 'within'], 1]);
  expect(names(nodes[0].killers.kernel).slice(0, 2)).toEqual(['static', 'critical']);
});

const raised = (restartCount, allocated = '512Mi') => {
  const [pod, use] = measured('p', requesting('512Mi'), '300Mi', {
    annotations: { 'headroom.dev/raised-in-place': 'app=32Mi@1' },
  });
  return [
    { ...pod, status: { containerStatuses: [{ ...container('app', { request: allocated }), restartCount }] } },
    use,
  ];
};

it.each([
  ['within its request', measured('p', requesting('300Mi'), '300Mi'), 0, 0],
  ['Guaranteed', measured('p', GUARANTEED, '1Gi'), 0, 0],
  [
    'system-node-critical',
    measured('p', { ...requesting('1Mi'), priorityClassName: 'system-node-critical' }, '1Gi'),
    0,
    0,
  ],
  [
    'within a pod-level request',
    measured('p', { ...requesting('1Mi'), resources: { requests: { memory: '1Gi' } } }, '300Mi'),
    0,
    0,
  ],
  [
    'above in one container only',
    [
      podOn('n', 'sys', 'p', {
        containers: [container('app', { request: '1Mi' }), container('b', { request: '1Gi' })],
      }),
      { ...usage('sys', 'p', '9Mi'), containers: ['app', 'b'].map((name) => ({ name, usage: { memory: '9Mi' } })) },
    ],
    0,
    1,
  ],
  ['raised in place', raised(1), 0, 1],
  ['raised in place, and restarted since', raised(2), 0, 0],
  ['waiting for its kubelet to raise it', raised(1, '32Mi'), 1, 1],
])('counts a pod that is %s', async (_, objects, eviction, kernel) => {
  expect((await auditOf([sized('n', '16Gi'), ...objects])).exposed).toEqual({
    talos: 0,
    eviction,
    kernel,
    unmeasured: 0,
  });
});

it('never calls an unmeasured pod safe', async () => {
  const report = await auditOf([sized('n', '16Gi'), podOn('n', 'sys', 'p', GUARANTEED)]);
  expect([report.exposed.unmeasured, leadOf(report).tone]).toEqual([1, 'mixed']);
});
