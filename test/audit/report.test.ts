import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { toHtml } from '../../cli/audit/output/html/page.js';
import { leadOf } from '../../cli/audit/output/lead.js';
import { toMarkdown, toWide } from '../../cli/audit/output/full.js';
import { repeatsIn } from '../../cli/audit/output/order.js';
import { toSarif } from '../../cli/audit/output/sarif.js';
import { toSummary } from '../../cli/audit/output/summary.js';
import { headroom } from '../support/cli.js';
import { BARE, container, OVERSIZED, ownedBy, pod, requesting, workload } from '../support/objects.js';
import { auditOf, EXAMPLE, largeCluster, node, podOn, usage } from './support.js';

const pagesOf = (report) => [
  toSummary(report).join('\n'),
  toWide(report).join('\n'),
  toMarkdown(report),
  toHtml(report),
];
const daemon = (home, name, spec = BARE, running = spec, metadata = {}) => {
  const owner = workload('DaemonSet', home, name, spec);
  return [owner, podOn('n', home, `${name}-x2k4q`, running, { ...ownedBy(owner), ...metadata })];
};
const defaulted = (home) =>
  daemon(
    home,
    'agent',
    BARE,
    { containers: [container('app', { limit: '32Gi', request: '32Mi' })] },
    {
      annotations: {
        'kubernetes.io/limit-ranger':
          'LimitRanger plugin set: memory request for container app; memory limit for container app',
      },
    },
  );

it.each([
  ['Every system workload has a memory limit.', 'good', [...defaulted('a'), usage('a', 'agent-x2k4q', '32Mi')]],
  ["Every system workload has a memory limit, but not every pod's use is measured.", 'mixed', defaulted('a')],
  [
    "System pods use more than they request, so they can die for a tenant's load.",
    'bad',
    [...defaulted('a'), usage('a', 'agent-x2k4q', '33Mi')],
  ],
  ['Every system workload has a memory limit, but not everything was seen.', 'mixed', [...defaulted('a'), { kind: 1 }]],
  ['With the default, every workload would have a memory limit.', 'good', [workload('Deployment', 'a', 'web')]],
  ['System pods can be killed today, and Headroom can give each a limit.', 'mixed', daemon('a', 'agent')],
  ['1 workload would have no memory limit even with Headroom.', 'bad', [workload('Deployment', 'a', 'big', OVERSIZED)]],
  [
    'A memory limit does not keep a pod safe under the Talos of 1 node.',
    'bad',
    [node('n', 'Talos (v1.13.3)'), ...defaulted('a')],
  ],
])('leads with: %s', async (sentence, tone, objects) => {
  expect(leadOf(await auditOf(objects))).toMatchObject({ sentence, tone });
});

it('shows that pods in held namespaces lose their limit, in every format', async () => {
  const homes = Array.from({ length: 16 }, (_, index) => `ns-${index}`);
  const blockers = homes.slice(1).map((home) => workload('Deployment', home, 'big', OVERSIZED));
  const report = await auditOf([...homes.flatMap(defaulted), ...blockers]);
  expect(report).toMatchObject({
    coverage: { pods: 16, covered: 16 },
    coverageAfter: { pods: 16, covered: 1 },
    nodes: [{ victimsNow: [], victimsAfter: { length: 15 } }],
  });
  for (const page of pagesOf(report)) {
    expect(page).toContain('15 system workloads lose their memory limit at the next restart.');
    expect(page).toContain('1 protected, 15 exposed, 15 until-restart');
  }
  expect(toHtml(report)).toMatch(/data-tone="protected">protected <b>1 &#8594; 1</);
});

it('makes one entry of findings that differ in a name, and keeps the figures and commands that differ', async () => {
  const older = Array.from({ length: 28 }, (_, index) => daemon(`ns-${index % 2}`, `agent-${index}`)).flat();
  const large = ['40Gi', '40Gi', '50Gi'].map((size, index) =>
    workload('Deployment', 'big', `big-${index}`, requesting(size)),
  );
  const report = await auditOf([...older, ...large]);
  const [blockers, restarts, ...rest] = repeatsIn(report.findings);
  expect([blockers.others.map(({ message }) => message), restarts.others.length, rest]).toEqual([
    [undefined, expect.stringContaining('50Gi')],
    27,
    [],
  ]);
  expect(toHtml(report).match(/<li class="finding"/g)).toHaveLength(2);
  for (const page of pagesOf(report).slice(1))
    for (const words of ['ns-1/agent-27', 'headroom rollout ns-0', 'headroom rollout ns-1', '50Gi'])
      expect(page).toContain(words);
});

it('keeps 500 nodes short, with the worst first and the whole control plane in sight', async () => {
  const report = await auditOf(largeCluster(500), { acknowledge: 'UnsafeTalos' });
  const [summary, wide, markdown, html] = pagesOf(report);
  const order = /worker-417[^]*control-0[^]*control-1[^]*control-2[^]*worker-250/;
  for (const page of [
    summary.slice(summary.indexOf('NODE')),
    wide,
    markdown.slice(markdown.indexOf('## Victims')),
    html.slice(html.indexOf('id="nodes"')),
  ])
    expect(page).toMatch(order);
  expect(summary).toMatch(/control-2 +16Gi[^]*And 495 more workers/);
  expect(html).toContain('aria-label="0 without a limit, 3 at risk despite a limit"');
  for (const request of ['368Mi', '464Mi', '576Mi']) expect(markdown).toContain(`requests.memory: ${request}`);
  expect(markdown).toContain('Run the command with worker-99 in place of control-0.');
  expect(html.match(/class="card node"/g)).toHaveLength(10);
  expect(Math.max(html.length, markdown.length)).toBeLessThan(400_000);
});

it('gives every SARIF result a physical location, also where it is of no file', async () => {
  const report = await auditOf([pod('a', 'big', OVERSIZED)], { namespaces: 'a,typo' });
  const places = toSarif(report).runs[0].results.map(({ locations }) => locations[0].physicalLocation);
  expect(places).toMatchObject([
    { region: { startLine: 1 } },
    { artifactLocation: { uri: 'cluster/typo/Namespace/typo' }, region: { startLine: 1 } },
  ]);
});

it('names the time and the things to do first in JSON', async () => {
  const { time, firstSteps, nodes } = (await headroom(['audit', ...EXAMPLE, '-o', 'json'])).json();
  expect(time).toMatch(/^\d{4}-.*:\d\dZ$/);
  expect(firstSteps.map(({ rule }) => rule)).toEqual(['request-above-default', undefined, 'predates-default']);
  expect(nodes[0]).toMatchObject({ name: 'control-1', controlPlane: true, memoryBytes: 16 * 2 ** 30 });
});

it.each([
  [[], 'openreports.io/v1alpha1', 'Report'],
  [['--report-api', 'wgpolicyk8s.io'], 'wgpolicyk8s.io/v1alpha2', 'PolicyReport'],
])('prints policy reports with %j', async (args, apiVersion, kind) => {
  const { stdout } = await headroom(['audit', ...EXAMPLE, '-o', 'policyreport', ...args]);
  const [cluster, logging, ...others] = parseAllDocuments(stdout).map((each) => each.toJS());
  expect([cluster.kind, cluster.metadata.namespace, others.length]).toEqual([`Cluster${kind}`, undefined, 3]);
  expect(logging).toMatchObject({
    apiVersion,
    kind,
    metadata: { namespace: 'logging' },
    summary: { fail: 1, pass: 0 },
  });
  expect(logging.results[0]).toMatchObject({
    policy: 'request-above-default',
    result: 'fail',
    severity: 'high',
    resources: [{ apiVersion: 'apps/v1', kind: 'StatefulSet', namespace: 'logging', name: 'log-index' }],
    timestamp: { seconds: expect.any(Number), nanos: 0 },
  });
});
