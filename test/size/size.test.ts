import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { probePodsOf } from '../../shared/core/protect/probe.js';
import { raisesIn } from '../../shared/core/protect/requests.js';
import { Gi, Mi, parseSettings, podSpecSchema } from '../../shared/core/index.js';
import { isGuaranteed } from '../../shared/core/kube/cgroup.js';
import { memoryRequestOf, violationsOf, withApiDefaults, withRequests } from '../../shared/core/kube/pod.js';
import { mirror, podOn, usage } from '../audit/support.js';
import { headroom } from '../support/cli.js';
import { dataPath } from '../support/data.js';
import { BARE, container, quota, requesting, workload } from '../support/objects.js';
import { fileOf, running, sized, sizeOf } from './support.js';
import { readInput } from '../../cli/common/source.js';
import { audit } from '../../shared/core/audit/audit.js';

const MI = 2 ** 20;
const agent = (spec, use = '410Mi') => [...running('DaemonSet', 'agent', spec), usage('sys', 'agent-x2k4q', use)];
const one = (fields) => ({ containers: [container('app', fields)] });
const past = (pod, mebibytes, more) => ({
  namespace: 'sys',
  pod,
  container: 'app',
  peakBytes: mebibytes * MI,
  days: [0, 1, 2],
  ...more,
});
const historyOf = (containers, more) => ({ since: 0, containers, owners: [], gaps: [], ...more });
const aimedAtAgent = { kind: 'DaemonSet', name: 'agent' };
const scaler = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { namespace: 'sys', name: 's' }, spec });
const vpa = (spec) => scaler('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', { targetRef: aimedAtAgent, ...spec });
const hpa = (name) =>
  scaler('autoscaling/v2', 'HorizontalPodAutoscaler', {
    scaleTargetRef: aimedAtAgent,
    metrics: [{ resource: { name, target: { type: 'Utilization', averageUtilization: 80 } } }],
  });

it.each([
  ['adds 15% and rounds up to 16Mi', agent(requesting('32Mi')), '480Mi'],
  ['never lowers a request', agent(requesting('1Gi')), '1Gi'],
  ["stops at the container's own limit", agent(one({ request: '32Mi', limit: '450Mi' })), '450Mi'],
  [
    'does not make a pod Guaranteed',
    agent(one({ resources: { requests: { cpu: '1', memory: '32Mi' }, limits: { cpu: '1', memory: '450Mi' } } })),
    '449Mi',
  ],
  [
    'stops at the default limit, above which it would be a blocker',
    [sized('n', '64Gi'), ...agent(BARE, '30Gi')],
    '32Gi',
  ],
  ['raises beside an autoscaler of CPU', [...agent(requesting('32Mi')), hpa('cpu')], '480Mi'],
  ['raises beside a VPA that is off', [...agent(BARE), vpa({ updatePolicy: { updateMode: 'Off' } })], '480Mi'],
])('%s', async (_, objects, proposed) => {
  expect(await sizeOf(objects)).toMatchObject({
    source: 'metrics',
    containers: [{ proposed, uncertain: true, skipped: '' }],
  });
});

const readsRequest = [{ name: 'TARGET', valueFrom: { resourceFieldRef: { resource: 'requests.memory' } } }];

it.each([
  ['Autoscaled: Horizontal', [...agent(requesting('32Mi')), hpa('memory')]],
  ['Autoscaled: Vertical', [...agent(BARE), vpa()]],
  ['ReadsRequest', agent(one({ request: '32Mi', limit: '1Gi', env: readsRequest }))],
  ['PodResources', agent({ ...BARE, resources: { limits: { memory: '64Gi' } } })],
  ['Foreign: ResourceQuota', [...agent(BARE), quota('sys', 'q', { hard: { 'requests.memory': '1Gi' } })]],
  ['Blocked', agent(one({ args: ['-Xmx48g'] }))],
  ['Static', [podOn('n', 'sys', 'etcd-n', BARE, mirror()), usage('sys', 'etcd-n', '1Gi')]],
  ['Unmeasured', running('DaemonSet', 'agent')],
  ['NoRoom: it needs 480Mi, for which n lacks 80Mi', [sized('n', '400Mi'), ...agent(BARE)]],
])('skips as %s', async (reason, objects) => {
  const { containers } = await sizeOf(objects);
  expect(containers).toMatchObject([{ proposed: '', skipped: expect.stringMatching(`^${reason}`) }]);
});

it("gives a node's room to the pods of higher priority, beside its tenants", async () => {
  const { containers } = await sizeOf([
    sized('n', '1Gi'),
    podOn('n', 'tenant-a', 'shop', requesting('400Mi')),
    ...agent(BARE),
    ...running('DaemonSet', 'cni', { ...BARE, priority: 1000 }),
    usage('sys', 'cni-x2k4q', '410Mi'),
  ]);
  expect(containers.map(({ proposed, skipped }) => proposed || skipped)).toEqual([
    'NoRoom: it needs 480Mi, for which n lacks 336Mi',
    '480Mi',
  ]);
});

it("leaves room for a DaemonSet's pod on a node where it has none yet", async () => {
  const { containers } = await sizeOf([sized('small', '256Mi'), ...agent(BARE)]);
  expect(containers[0].skipped).toContain('small lacks 224Mi');
});

it('gives away no room that a standing entry will take', async () => {
  const objects = [
    sized('n', '1Gi'),
    ...agent(BARE),
    ...running('DaemonSet', 'later'),
    usage('sys', 'later-x2k4q', '1Mi'),
  ];
  const { containers } = await sizeOf(objects, { requests: 'sys/DaemonSet/later/app=704Mi' });
  expect(containers.map(({ proposed, skipped }) => proposed || skipped)).toEqual([
    'NoRoom: it needs 480Mi, for which n lacks 160Mi',
    '704Mi',
  ]);
});

it.each([
  ['RollingUpdate', { skipped: expect.stringContaining('second pod that an update starts') }],
  ['Recreate', { proposed: '480Mi' }],
])('leaves a Deployment the room for an update by %s', async (type, row) => {
  const [owner, pod] = running('Deployment', 'agent');
  const objects = [{ ...owner, spec: { ...owner.spec, strategy: { type } } }, pod, agent(BARE).at(-1)];
  expect((await sizeOf([sized('n', '900Mi'), ...objects])).containers).toMatchObject([row]);
});

it('proposes a request that the running pod has, and the next would lose', async () => {
  const objects = [agent(requesting('32Mi'))[0], ...agent(requesting('512Mi')).slice(1)];
  expect((await sizeOf(objects)).containers).toMatchObject([{ request: '32Mi', proposed: '480Mi' }]);
});

it('never calls a request enough that the peak exceeds', async () => {
  const file = fileOf(agent(one({ request: '256Mi', limit: '256Mi' })));
  expect((await headroom(['size', '-f', file])).stdout).toMatch(/256Mi +410Mi .* at its limit/);
});

it.each([
  [
    'a pod that only a sibling speaks for',
    running('DaemonSet', 'agent', requesting('1Gi')),
    historyOf([past('agent-bcdfg', 20)]),
  ],
  [
    'a pod with one of two containers measured',
    agent({ containers: ['app', 'proxy'].map((name) => container(name, { request: '1Gi' })) }),
  ],
])('counts %s as unmeasured', async (_, objects, history) => {
  const input = await readInput({ filename: [fileOf([sized('n', '16Gi'), ...objects])] });
  const { exposed, nodes } = audit({ ...input, history });
  expect([exposed, nodes[0].unmeasured]).toEqual([{ talos: 0, eviction: 0, kernel: 0, unmeasured: 1 }, 1]);
});

describe('a pod that is gone', () => {
  const long = 'x'.repeat(60);

  it.each([
    ['Deployment', 'web', 'web-5d8f7c6b9d-bcdfg'],
    ['DaemonSet', 'web', 'web-bcdfg'],
    ['StatefulSet', 'web', 'web-12'],
    ['CronJob', 'web', 'web-29012345-bcdfg'],
    ['DaemonSet', long, `${long.slice(0, 58)}bcdfg`],
    ['Deployment', long.slice(0, 52), `${long.slice(0, 52)}-5d8f7bcdfg`],
  ])('is found by its name under a %s %s', async (kind, name, pod) => {
    const report = await sizeOf([workload(kind, 'sys', name)], { history: historyOf([past(pod, 900)]) });
    expect(report).toMatchObject({ gaps: [], containers: [{ peak: '900Mi', proposed: '1040Mi', uncertain: false }] });
  });

  it('belongs to the longest name that fits', async () => {
    const objects = [workload('Deployment', 'sys', 'cni'), workload('DaemonSet', 'sys', 'cni-envoy')];
    const { containers } = await sizeOf(objects, { history: historyOf([past('cni-envoy-bcdfg', 900)]) });
    expect(containers.map(({ workload, peak }) => [workload.name, peak])).toEqual([
      ['cni-envoy', '900Mi'],
      ['cni', ''],
    ]);
  });

  it('follows its recorded owner, whatever its name', async () => {
    const owners = [{ namespace: 'sys', kind: 'Pod', name: 'odd', owner: aimedAtAgent }];
    const { containers } = await sizeOf(agent(BARE), {
      history: historyOf([past('odd', 900), past('agent-x2k4q', 1)], { owners }),
    });
    expect(containers).toMatchObject([{ peak: '900Mi', uncertain: false }]);
  });
});

it.each([
  ['less than a day', historyOf([past('agent-x2k4q', 410, { days: [0] })])],
  ['OOM-killed', historyOf([past('agent-x2k4q', 410, { wasOomKilled: true })])],
  ['gaps', historyOf([past('agent-x2k4q', 410)], { gaps: [{ message: 'cut' }] })],
  ['lacks a pod that runs now', historyOf([past('agent-bcdfg', 410)])],
  ['days without samples', historyOf([past('agent-x2k4q', 410, { days: [0, 13] })])],
  ['days without samples', historyOf([past('agent-x2k4q', 410, { days: [1, 2] })])],
  ['no known workload', historyOf([past('agent-x2k4q', 410), past('odd', 900)])],
])('is uncertain with %s', async (why, history) => {
  const { containers } = await sizeOf(agent(BARE), { history });
  expect(containers).toMatchObject([{ proposed: '480Mi', uncertain: true, note: expect.stringContaining(why) }]);
});

it.each([
  ['sample-below-peak', [{ container: 'shipper', peak: '1844Mi', proposed: '2128Mi' }]],
  [
    'injected-sidecar-sizing',
    [
      { container: 'proxy', proposed: '704Mi' },
      { container: 'collector', proposed: '128Mi' },
    ],
  ],
])('sizes the case %s', async (name, containers) => {
  const result = await headroom(['size', '-f', dataPath(`cases/${name}.yaml`), '-o', 'json']);
  expect(result.json()).toMatchObject({ containers });
  expect(result.stderr).toContain('rests on one sample');
});

it('prints values that keep the entries that stand, and draws the table', async () => {
  const file = fileOf([
    sized('n', '16Gi'),
    ...agent(BARE),
    ...running('DaemonSet', '1e3'),
    usage('sys', '1e3-x2k4q', '10Mi'),
  ]);
  const args = ['size', '-f', file, '--requests', 'old/Deployment/x/y=1Gi,sys/DaemonSet/1e3/app=64Mi'];
  expect(parse((await headroom([...args, '-o', 'values'])).stdout).settings.requests).toEqual([
    { namespace: 'old', workload: 'Deployment/x', container: 'y', request: '1Gi' },
    { namespace: 'sys', workload: 'DaemonSet/1e3', container: 'app', request: '64Mi' },
    { namespace: 'sys', workload: 'DaemonSet/agent', container: 'app', request: '480Mi' },
  ]);
  expect((await headroom(args)).stdout).toMatch(/DaemonSet\/agent +app +0 +410Mi +▒{20} +480Mi \?/);
});

it.each([
  [['typo'], 2, 'not a targeted namespace'],
  [['--since', '2999-01-01'], 2, 'in the past'],
  [[], 1, 'no memory use is measured'],
])('refuses %j', async (args, code, words) => {
  const result = await headroom(['size', '-f', fileOf(running('DaemonSet', 'agent')), ...args]);
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(words) });
});

it.each([
  ['sys/agent=1Gi', 'NAMESPACE/KIND/NAME/CONTAINER'],
  ['sys/daemonset/agent/app=1Gi', 'NAMESPACE/KIND/NAME/CONTAINER'],
  ['sys/DaemonSet/agent/app=480', 'less than 1Mi'],
  ['sys/DaemonSet/agent/app=480MB', 'did you mean'],
  ['sys/DaemonSet/agent/app=1Gi,sys/DaemonSet/agent/app=2Gi', 'second time'],
])('refuses the setting %s', (requests, words) => {
  expect(() => parseSettings({ requests })).toThrow(words);
});

it('raises only upwards, within the limit, and never into another class of service', () => {
  const amounts = fc.record(
    { cpu: fc.constant('1'), memory: fc.constantFrom('32Mi', '64Mi', '1Gi') },
    { requiredKeys: [] },
  );
  const containers = fc.array(fc.record({ requests: amounts, limits: amounts }), { minLength: 1, maxLength: 3 });
  const wanted = fc.array(fc.constantFrom(16n * Mi, 64n * Mi, Gi, 64n * Gi), { minLength: 3, maxLength: 3 });
  const property = fc.property(containers, wanted, (all, figures) => {
    const pod = withApiDefaults(
      podSpecSchema.parse({ containers: all.map((resources, at) => ({ name: `c${at}`, resources })) }),
    );
    fc.pre(violationsOf(pod, 'memory').length === 0);
    const raised = withRequests(pod, raisesIn(pod, new Map(figures.map((each, at) => [`c${at}`, each])), 32n * Gi));
    expect([violationsOf(raised, 'memory'), isGuaranteed(raised)]).toEqual([[], isGuaranteed(pod)]);
    for (const [at, each] of raised.containers.entries())
      expect(memoryRequestOf(each)).toSatisfy(
        (request) => request >= memoryRequestOf(pod.containers[at]) && request <= 32n * Gi,
      );
  });
  fc.assert(property, { numRuns: 2000 });
});

it.each([
  [{}, '480Mi'],
  [{ 'headroom.dev/raised': 'proxy=8Mi,app=32Mi' }, '32Mi'],
  [{ 'headroom.dev/raised-in-place': 'app=64Mi@2' }, '64Mi'],
  [{ 'headroom.dev/raised': 'app=32Mi', 'headroom.dev/raised-in-place': 'app=64Mi@2' }, '32Mi'],
  [{ 'headroom.dev/raised': 'app=some' }, '480Mi'],
])("probes an operator's pod with the notes %j from a request of %s", (annotations, memory) => {
  const spec = { containers: [container('app', { request: '480Mi', limit: '1Gi' })] };
  const ownerReferences = [{ kind: 'Cluster', name: 'database', controller: true }];
  const object = workload('Pod', 'sys', 'database-1', spec, { metadata: { annotations, ownerReferences } });
  const settings = parseSettings({ requests: 'sys/Cluster/database/app=480Mi' });
  expect(probePodsOf('Pod', object, settings, settings.requests).without.spec.containers).toMatchObject([
    { resources: { requests: { memory }, limits: { memory: '1Gi' } } },
  ]);
});
