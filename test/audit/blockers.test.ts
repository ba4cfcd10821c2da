import { describe, expect, it } from 'vitest';
import { podBlockers } from '../../shared/core/protect/blockers.js';
import { memoryDenialIn } from '../../shared/core/protect/denial.js';
import { parseWorkload } from '../../shared/core/kube/workload.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { readManifests } from '../../tools/manifests.js';
import { custom, machine } from '../support/custom-resources.js';
import { dataPath } from '../support/data.js';
import { BARE, container, OVERSIZED, ownedBy, workload } from '../support/objects.js';
import { auditOf, statusesIn } from './support.js';

const read = (name) => readManifests(dataPath(`cases/${name}.yaml`));
const brief = ({ findings }) =>
  findings
    .filter(({ severity }) => severity !== 'info')
    .map(({ rule, kind, path }) => [rule, kind, path ?? []].flat().join(' '));

describe('the cases', () => {
  it.each([
    ['hpa-memory-target', 'autoscaler-reads-request Deployment', 'HorizontalPodAutoscaler gateway'],
    ['usage-above-default', 'usage-above-default StatefulSet', 'the default limit is 32Gi'],
    ['template-in-custom-resource', 'request-above-default Rollout spec.template.spec', 'the default limit is 32Gi'],
    ['refusal-as-events-v1', 'rejected-by-default', 'the default limit is 32Gi'],
    ['refusal-on-1.37', 'rejected-by-default', 'the default limit is 32Gi'],
    ['admitted-on-1.37', 'pod-request-below-default', 'the pod requests 1Gi'],
  ])('%s holds its namespace, and offers no restart', async (name, finding, words) => {
    const report = await auditOf(await read(name));
    expect(Object.values(statusesIn(report))).toEqual(['held']);
    expect(brief(report)[0]).toContain(finding);
    expect(report.findings[0].message).toContain(words);
    expect(report.findings.map(({ rule }) => rule)).not.toContain('predates-default');
  });

  it('admitted-on-1.37 is no blocker from that version on', async () => {
    const { pod } = parseWorkload('Deployment', (await read('admitted-on-1.37'))[0]).value;
    expect([36, 37].map((minor) => podBlockers(pod, parseSettings(), minor).length > 0)).toEqual([true, false]);
  });

  it('operator-resources gives a finding for each custom resource, with its field, and one for the VPA', async () => {
    expect(brief(await auditOf(await read('operator-resources')))).toEqual([
      'request-above-default Cluster spec.resources',
      'request-above-default Prometheus spec.resources',
      'request-above-default CephCluster spec.resources.osd',
      'request-above-default VirtualMachine spec.template.spec.domain',
      'vpa-scales-default Deployment',
    ]);
  });
});

describe('a kind outside the table', () => {
  const widget = (spec, kind = 'Widget') => custom('example.org/v1', kind, 'system', 'one', spec, { uid: '1' });
  const HEAP = { containers: [container('app', { args: ['-Xmx40g'] })] };

  it('has its whole templates judged like any other', async () => {
    const report = await auditOf([widget({ head: { spec: HEAP }, workers: [{ template: { spec: OVERSIZED } }] })]);
    expect(brief(report)).toEqual([
      'request-above-default Widget spec.workers[0].template.spec',
      'heap-above-default Widget spec.head.spec',
    ]);
    expect(report.findings[0]).toMatchObject({ line: 1, mend: expect.stringContaining('of Widget one') });
    expect(report.workloads).toMatchObject([{ kind: 'Widget', verdict: 'exposed' }]);
  });

  it.each([
    [{ requests: { memory: '40Gi' } }, ['custom-request-above-default Widget spec.cache.resources']],
    [{ requests: { memory: '40Gi' }, limits: { memory: '40Gi' } }, []],
    [{ requests: { memory: '32Gi' } }, []],
    [{ requests: { memory: 'plenty' } }, []],
  ])('with the bare block %j gives %j, and holds nothing', async (resources, findings) => {
    const report = await auditOf([widget({ cache: { resources } }), workload('Deployment', 'system', 'web')]);
    expect([brief(report), statusesIn(report), report.gaps]).toEqual([findings, { system: 'protected' }, []]);
  });

  it('is named in the fix of a workload that it makes, and is not counted beside it', async () => {
    const owner = widget({ template: { spec: BARE } });
    const report = await auditOf([owner, workload('Deployment', 'system', 'made', HEAP, { metadata: ownedBy(owner) })]);
    expect(report.workloads).toMatchObject([{ name: 'made' }]);
    expect(report.findings[0].mend).toContain('in Widget one, which would undo an edit of the Deployment');
  });
});

it.each([
  [{ memory: { guest: '32Gi' } }, 'held'],
  [{ memory: { guest: '31Gi' } }, 'protected'],
  [{ memory: { guest: '64Gi', hugepages: { pageSize: '1Gi' } } }, 'protected'],
  [{ memory: { guest: '64Gi' }, resources: { requests: { memory: '8Gi' } } }, 'protected'],
])('a virtual machine with %j leaves its namespace %s', async (domain, status) => {
  expect(statusesIn(await auditOf([machine('vms', domain)]))).toEqual({ vms: status });
});

it.each([
  [
    true,
    `pods "a" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'p' denied request: pods must be Guaranteed`,
  ],
  [true, 'admission webhook "validation.gatekeeper.sh" denied the request: container limits are too high'],
  [false, 'admission webhook "memory-limits.example.org" denied the request: unsigned image'],
  [false, 'admission webhook "w" denied the request: cpu limits are required'],
  [
    false,
    'admission webhook "w" denied the request: resource Pod/a/b was blocked due to the following policies no-latest',
  ],
  [false, 'pods "a" is forbidden: exceeded quota: memory'],
])('a denial counts (%s) by its own words: %s', (counts, text) => {
  const warning = { about: { kind: 'ReplicaSet', name: 'a' }, message: `Error creating: ${text}` };
  expect(memoryDenialIn(warning) !== undefined).toBe(counts);
});
