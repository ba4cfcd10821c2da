import { describe, expect, it } from 'vitest';
import { helmPath, render } from '../support/chart.js';
import { BARE, OVERSIZED, quota, workload } from '../support/objects.js';
import { auditOf } from './support.js';

describe.skipIf(!helmPath)("audit with the chart's admit among the files", () => {
  const rendered = {};
  const hooksOf = async (kind) =>
    (await (rendered[kind] ??= render({ admit: { enabled: true, kind } }))).filter(({ kind }) =>
      kind.startsWith('Mutating'),
    );
  const held = (name, spec = BARE) => [
    workload('Deployment', name, 'big', OVERSIZED),
    workload('Deployment', name, 'web', spec),
  ];
  const JVM = { containers: [{ ...BARE.containers[0], args: ['-Xmx48g'] }] };
  const POD_LEVEL = { ...BARE, resources: { requests: { memory: '1Gi' } } };

  it.each([
    ['webhook', 'a held namespace', held('system'), 'on-restart'],
    ['policy', 'a held namespace', held('system'), 'on-restart'],
    ['webhook', "the release's namespace", held('headroom'), 'on-restart'],
    ['webhook', 'a workload that the default would harm', held('system', JVM), 'exposed'],
    [
      'webhook',
      'a workload beside such a one',
      [workload('Deployment', 'system', 'jvm', JVM), ...held('system')],
      'on-restart',
    ],
    [
      'policy',
      'a workload beside such a one',
      [workload('Deployment', 'system', 'jvm', JVM), ...held('system')],
      'exposed',
    ],
    ['webhook', 'pod-level resources', held('system', POD_LEVEL), 'on-restart'],
    ['policy', 'pod-level resources', held('system', POD_LEVEL), 'exposed'],
    [
      'webhook',
      'a namespace without the limit label',
      [workload('Deployment', 'system', 'web'), quota('system', 'q', { hard: { memory: '1Ti' } })],
      'exposed',
    ],
  ])('judges the %s on %s', async (kind, _, objects, verdict) => {
    const { workloads } = await auditOf([...(await hooksOf(kind)), ...objects]);
    expect(workloads.at(-1)).toMatchObject({ name: 'web', verdict });
  });

  it.each([
    ['an unbound policy', 'policy', ([policy]) => policy],
    [
      "another party's webhook",
      'webhook',
      ([hook]) => ({ ...hook, webhooks: [{ ...hook.webhooks[0], name: 'example.org' }] }),
    ],
    [
      'a webhook for some pods',
      'webhook',
      ([hook]) => ({ ...hook, webhooks: [{ ...hook.webhooks[0], objectSelector: { matchLabels: { a: 'b' } } }] }),
    ],
  ])('does not count on %s', async (_, kind, change) => {
    const { workloads } = await auditOf([change(await hooksOf(kind)), ...held('system')]);
    expect(workloads.map(({ verdict }) => verdict)).toEqual(['exposed', 'exposed']);
  });
});
