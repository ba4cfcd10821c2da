import { applyPatch } from 'rfc6902';
import { describe, expect, it } from 'vitest';
import { NO_RATIOS, parseOverrides } from '../../shared/core/admit/ratio-settings.js';
import { tightestBounds } from '../../shared/core/admit/bounds.js';
import { withCpuRatios, withMemoryRatio } from '../../shared/core/admit/ratios.js';
import { patchForPod } from '../../shared/core/admit/review.js';
import { limitRangeSchema } from '../../shared/core/kube/limit-range.js';
import { podSpecSchema } from '../../shared/core/kube/pod.js';
import { Mi, parseQuantity } from '../../shared/core/kube/quantity.js';
import { resourceQuotaSchema } from '../../shared/core/protect/foreign.js';
import { container, limitRange, pod, quota } from '../support/objects.js';
import { hasReference, vectors } from '../support/reference.js';

const DEFAULTS = { 'headroom.dev/limit': '32Gi' };
const RATIOS = { 'headroom.dev/overrides': 'true' };

function admitted(spec, { labels = RATIOS, ratios = {}, items = [], annotations, hard } = {}) {
  const object = structuredClone(pod('any', 'p', spec, { annotations }));
  const limitRanges = items.map((item, index) => limitRangeSchema.parse(limitRange('any', `range-${index}`, [item])));
  const patch = patchForPod(object, {
    namespaceLabels: labels,
    limitRanges,
    quotas: hard && [resourceQuotaSchema.parse(quota('any', 'q', { hard }))],
    defaultRequest: 32n * Mi,
    ratios: { ...NO_RATIOS, ...ratios },
  });
  expect(applyPatch(object, JSON.parse(JSON.stringify(patch))).filter(Boolean)).toEqual([]);
  return object;
}
const one = (resources) => ({ containers: [{ name: 'app', resources }] });
const resourcesAfter = (resources, options) => admitted(one(resources), options).spec.containers[0].resources;

describe('under a quota', () => {
  const ratios = { memoryRequestToLimitPercent: 50, limitCPUToMemoryPercent: 200, cpuRequestToLimitPercent: 50 };
  const small = { requests: { cpu: '100m', memory: '1Gi' }, limits: { cpu: '1', memory: '4Gi' } };
  const large = { requests: { cpu: '9', memory: '3Gi' }, limits: { cpu: '9', memory: '4Gi' } };

  it.each([
    ['pods', small, '2Gi 4/8'],
    ['limits.cpu', small, '2Gi 500m/1'],
    ['requests.cpu', small, '2Gi 100m/8'],
    ['cpu', { limits: small.limits }, '2Gi 1/8'],
    ['requests.memory', small, '1Gi 4/8'],
    ['memory', large, '2Gi 4/8'],
    ['limits.cpu', large, '2Gi 4/8'],
    ['limits.cpu', { limits: { memory: '4Gi' } }, '2Gi 4/8'],
  ])('on %s, a ratio may lower or supply a counted value but not raise it (case %#)', (name, resources, want) => {
    const { requests, limits } = resourcesAfter(resources, { ratios, hard: { [name]: '4' } });
    expect(`${requests.memory} ${requests.cpu}/${limits.cpu}`).toBe(want);
  });

  it('no value is supplied to a pod with pod-level resources, which the quota admits without', () => {
    const spec = { ...one({ limits: { memory: '4Gi' } }), resources: { requests: { memory: '4Gi' } } };
    const limitsUnder = (hard) => admitted(spec, { ratios, hard }).spec.containers[0].resources.limits;
    expect([limitsUnder({ 'limits.cpu': '4' }).cpu, limitsUnder({ pods: '4' }).cpu]).toEqual([undefined, '8']);
  });
});

describe('defaults', () => {
  it('reach containers, init containers and sidecars, and name them', () => {
    const spec = {
      initContainers: [container('init'), container('side', { request: '50Gi', restartPolicy: 'Always' })],
      containers: [
        container('own', { request: '1Gi', limit: '2Gi' }),
        container('rescued', { request: '41Gi', limit: '32Gi' }),
      ],
    };
    const result = admitted(spec, { labels: DEFAULTS, annotations: { kept: 'yes' } });
    expect(
      [...result.spec.initContainers, ...result.spec.containers].map(
        ({ resources: { requests, limits } }) => `${requests.memory}/${limits.memory}`,
      ),
    ).toEqual(['32Mi/32Gi', '50Gi/50Gi', '1Gi/2Gi', '41Gi/41Gi']);
    expect(result.metadata.annotations).toEqual({ kept: 'yes', 'headroom.dev/defaulted': 'init,side,rescued' });
  });

  it('keep other resources, their spelling and claims', () => {
    const rest = { claims: [{ name: 'gpu' }], limits: { cpu: '0.5', 'example.com/thing': '1' } };
    expect(resourcesAfter(rest, { labels: DEFAULTS })).toEqual({
      ...rest,
      limits: { ...rest.limits, memory: '32Gi' },
      requests: { memory: '32Mi' },
    });
  });

  it.each([
    ['a pod-level limit', { limits: { memory: '64Gi' } }, DEFAULTS],
    ['a pod-level request with no room', { requests: { memory: '16Mi' } }, DEFAULTS],
    ['a pod-level request that the server would derive', { limits: { cpu: '1' } }, DEFAULTS],
    ['no label', undefined, {}],
    ['a label that is no quantity', undefined, { 'headroom.dev/limit': 'lots' }],
    ['a label of zero', undefined, { 'headroom.dev/limit': '0' }],
  ])('leave a pod with %s', (_, resources, labels) => {
    const spec = { ...one({}), resources };
    expect(admitted(spec, { labels }).spec).toEqual(spec);
  });

  it('leave a pod whose annotations have no room', () => {
    expect(resourcesAfter({}, { labels: DEFAULTS, annotations: { full: 'x'.repeat(262_130) } })).toEqual({});
  });
});

describe('ratios', () => {
  const min = (memory) => ({ type: 'Container', min: { memory } });
  it.each([
    ['exactly', '1000Mi', 29, [], '290Mi'],
    ['down to a whole Mi', '1Gi', 33, [], '337Mi'],
    ['down to a whole M for a decimal limit', '1G', 33, [], '330M'],
    ['never under 1Mi', '3Mi', 1, [], '1Mi'],
    ['never over the limit', '500Ki', 50, [], '500Ki'],
    ['up to the larger of two minimums', '100Mi', 50, [min('80Mi'), min('60Mi')], '80Mi'],
    ['up to the ratio bound', '1000Mi', 10, [{ type: 'Container', maxLimitRequestRatio: { memory: '3' } }], '334Mi'],
    ['past a claim item', '100Mi', 50, [{ type: 'PersistentVolumeClaim', min: { memory: '90Mi' } }], '50Mi'],
    ['not at all where a Pod bound would break', '100Mi', 50, [{ type: 'Pod', min: { memory: '90Mi' } }], undefined],
  ])('set the memory request %s', (_, memory, percent, items, request) => {
    expect(
      resourcesAfter({ limits: { memory } }, { ratios: { memoryRequestToLimitPercent: percent }, items }).requests
        ?.memory,
    ).toBe(request);
  });

  it('leave the CPU where its request would be above the new limit, and still do the memory', () => {
    const ratios = { memoryRequestToLimitPercent: 50, limitCPUToMemoryPercent: 100 };
    expect(resourcesAfter({ requests: { cpu: '2' }, limits: { memory: '1Gi' } }, { ratios })).toEqual({
      requests: { cpu: '2', memory: '512Mi' },
      limits: { memory: '1Gi' },
    });
  });

  it.each([
    ['given here', {}, '32Mi/32Gi'],
    ['injected by LimitRanger', { requests: { memory: '32Mi' }, limits: { memory: '32Gi' } }, '32Mi/32Gi'],
    ['raised to the request', { requests: { memory: '50Gi' } }, '50Gi/50Gi'],
  ])('take no default limit that was %s as their base', (_, resources, memory) => {
    const options = {
      labels: { ...DEFAULTS, ...RATIOS },
      ratios: { memoryRequestToLimitPercent: 50, limitCPUToMemoryPercent: 100 },
    };
    const [request, limit] = memory.split('/');
    expect(resourcesAfter(resources, options)).toEqual({ requests: { memory: request }, limits: { memory: limit } });
  });

  it.each([
    [{ 'clusterresourceoverrides.admission.autoscaling.openshift.io/enabled': 'true' }, '1Gi'],
    [{ 'headroom.dev/overrides': 'false' }, undefined],
  ])('follow the opt-in %j', (labels, request) => {
    expect(
      resourcesAfter({ limits: { memory: '2Gi' } }, { labels, ratios: { memoryRequestToLimitPercent: 50 } }).requests
        ?.memory,
    ).toBe(request);
  });

  it.skipIf(!hasReference)("give OpenShift's figures in all 27 of its cases", () => {
    const cases = vectors('override');
    expect(cases).toHaveLength(27);
    for (const { name, input, output } of cases) {
      const parse = (resources) => podSpecSchema.parse(one(resources)).containers[0];
      const before = parse(input.resources);
      const { items } = limitRangeSchema.parse(
        limitRange('any', 'range', [{ type: 'Container', min: input.floor, max: input.ceiling }]),
      );
      const basis = {
        ratios: { ...NO_RATIOS, ...input.config },
        memoryLimit: before.limits.memory,
        isDecimal: false,
        originalCpuRequest: input.originalCpuRequest ? parseQuantity(input.originalCpuRequest) : before.requests.cpu,
      };
      const withMemory = withMemoryRatio(before, basis, tightestBounds(items, 'Container', 'memory'));
      expect(withCpuRatios(withMemory, basis, tightestBounds(items, 'Container', 'cpu')), name).toEqual(
        parse(output.resources),
      );
    }
  });
});

describe("OpenShift's configuration", () => {
  const percents = { memoryRequestToLimitPercent: 50, limitCPUToMemoryPercent: 200 };
  const operator = (spec) => ({
    apiVersion: 'operator.autoscaling.openshift.io/v1',
    kind: 'ClusterResourceOverride',
    metadata: { name: 'cluster' },
    spec: { podResourceOverride: { spec } },
  });
  const server = (fields) => ({ apiVersion: 'v1', kind: 'ClusterResourceOverrideConfig', ...fields });

  it.each([operator(percents), server({ spec: { ...percents, forceSelinuxRelabel: false } }), server(percents)])(
    'is read as $kind',
    (document) => {
      expect(parseOverrides(document)).toEqual({ ...NO_RATIOS, ...percents });
    },
  );

  it.each([
    [operator({ forceSelinuxRelabel: true }), 'forceSelinuxRelabel is not supported'],
    [
      operator({ cpuRequestToLimitPercent: 101 }),
      'cpuRequestToLimitPercent is "101": use a whole number from 0 (off) to 100',
    ],
    [server({ spec: { memoryRequestToLimitPercent: -1 } }), 'memoryRequestToLimitPercent is "-1"'],
    [server({ spec: { memoryRequestPercent: 5 } }), '"memoryRequestPercent" is no setting'],
    [{ kind: 'ConfigMap' }, 'expected a ClusterResourceOverride'],
  ])('is refused: %#', (document, cause) => {
    expect(() => parseOverrides(document)).toThrow(cause);
  });
});
