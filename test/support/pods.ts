import fc from 'fast-check';

const [Ki, Mi, Gi] = [1n << 10n, 1n << 20n, 1n << 30n];

/** Every way Kubernetes lets one write a whole number of bytes. */
function spellings(bytes) {
  const fraction = (unit, suffix) => {
    // A power of two divides a power of ten, so this is exact.
    const digits = String((bytes * 10n ** 40n) / unit).padStart(41, '0');
    return `${digits.slice(0, -40)}.${digits.slice(-40)}`.replace(/\.?0*$/, '') + suffix;
  };
  return [
    String(bytes),
    Number(bytes),
    `+${bytes}`,
    `00${bytes}`,
    `${bytes}.`,
    `${bytes}000m`,
    `${bytes}000000u`,
    `${bytes}0e-1`,
    fraction(1000n, 'k'),
    fraction(10n ** 6n, 'M'),
    fraction(10n ** 9n, 'G'),
    fraction(10n ** 9n, 'E9'),
    fraction(Ki, 'Ki'),
    fraction(Mi, 'Mi'),
    fraction(Gi, 'Gi'),
    fraction(Gi * Ki, 'Ti'),
    // Finer than the server stores: these round up to a whole 1m.
    `${bytes}.0001`,
    ...(bytes > 0n ? [`${bytes - 1n}.9999`] : []),
  ];
}

const maybe = (arbitrary, absentWeight = 1) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: absentWeight }, { arbitrary, weight: 1 });
const withoutEmpty = (object) =>
  JSON.parse(
    JSON.stringify(object, (key, value) => (key !== '' && JSON.stringify(value) === '{}' ? undefined : value)),
  );

/** `amounts` gives `{ cpu, memory }` arbitraries for a container's and for the pod's own resources. */
function podSpecs({ request, limit, podRequest, podLimit, podLevelWeight }) {
  const resources = (requests, limits) =>
    fc.record({ requests: fc.record(requests), limits: fc.record(limits) }, { noNullPrototype: true });
  const containers = (prefix, minLength, extra) =>
    fc
      .array(fc.record({ resources: resources(request, limit), ...extra }), { minLength, maxLength: 3 })
      .map((list) => list.map((each, index) => ({ name: `${prefix}${index}`, image: 'example.invalid/app', ...each })));
  return fc
    .record({
      initContainers: fc.oneof(fc.constant([]), containers('init', 1, { restartPolicy: maybe(fc.constant('Always')) })),
      containers: containers('app', 1),
      resources: maybe(resources(podRequest, podLimit), podLevelWeight),
    })
    .map((spec) => withoutEmpty(withoutEmpty(spec)));
}

/** Pods whose memory sits on and beside every boundary that these defaults (in bytes) make. */
export function podsAround({ limit, request }) {
  const amounts = (bases) =>
    fc
      .tuple(fc.constantFrom(...bases), fc.constantFrom(0n, 0n, 0n, 1n, -1n))
      .chain(([base, step]) => fc.constantFrom(...spellings(base + step < 0n ? 0n : base + step)));
  const small = [0n, request, 2n * request, limit / 2n, limit];
  const cpu = maybe(fc.constant('1'), 6);
  return podSpecs({
    request: { memory: maybe(amounts([...small, limit, 2n * limit])) },
    limit: { memory: maybe(amounts([limit, 2n * limit, 3n * limit, request]), 3), cpu },
    podRequest: { memory: maybe(amounts([...small, 3n * request, limit + request, 8n * limit])) },
    podLimit: { memory: maybe(amounts([limit / 2n, limit, 2n * limit, 16n * limit])), cpu: maybe(fc.constant('8'), 3) },
    podLevelWeight: 1,
  });
}

const MEMORY = [
  '0',
  '500Ki',
  '3Mi',
  '64Mi',
  '100Mi',
  '110Mi',
  '250M',
  '1000Mi',
  '1073741824',
  '1Gi',
  '1.1Gi',
  '2G',
  '4Gi',
];
const CPU = ['0', '1m', '10m', '100m', '110m', '0.25', '500m', '1', '1500m', '4'];
const from = (list, start, end, absentWeight) => maybe(fc.constantFrom(...list.slice(start, end)), absentWeight);
const often = (list, start, end) =>
  fc.oneof({ arbitrary: fc.constantFrom(...list.slice(start, end)), weight: 4 }, { arbitrary: from(list), weight: 1 });

/** Mostly valid pods of everyday sizes, for the ratios. */
export const everydayPods = podSpecs({
  request: { memory: fc.oneof(from(MEMORY, 3, 7), from(MEMORY, 0, 6)), cpu: from(CPU, 0, 6) },
  limit: { memory: often(MEMORY, 6), cpu: from(CPU, 5) },
  podRequest: { memory: maybe(fc.constantFrom('1Gi', '4Gi', '12Gi')), cpu: maybe(fc.constantFrom('2', '8')) },
  podLimit: { memory: maybe(fc.constantFrom('12Gi', '64Gi')), cpu: maybe(fc.constantFrom('8', '16')) },
  podLevelWeight: 4,
});

const both = (memory, cpu, absentWeight) =>
  fc.record({
    memory: maybe(fc.constantFrom(...memory), absentWeight),
    cpu: maybe(fc.constantFrom(...cpu), absentWeight),
  });
const RATIO_BOUNDS = ['1.1', '2', '3', '10', '50'];

/** The `limits` of up to two LimitRanges. Only the first has maximums, since two defaults make admission random. */
export const limitRangeSets = fc
  .tuple(
    fc.record({
      type: fc.constant('Container'),
      min: both(['1Mi', '64Mi', '100Mi'], ['10m', '100m'], 2),
      max: both(['4Gi', '40Gi'], ['2', '4'], 2),
      maxLimitRequestRatio: both(RATIO_BOUNDS, RATIO_BOUNDS, 6),
    }),
    fc.record({
      type: fc.constant('Pod'),
      min: both(['100Mi', '500Mi'], ['200m'], 6),
      max: both(['6Gi', '40Gi'], ['4', '8'], 3),
      maxLimitRequestRatio: both(RATIO_BOUNDS, RATIO_BOUNDS, 8),
    }),
  )
  .map((items) => items.map((item) => [withoutEmpty(item)]));

export const ratioSets = fc.record({
  memoryRequestToLimitPercent: fc.constantFrom(0, 1, 29, 50, 100),
  limitCPUToMemoryPercent: fc.constantFrom(0, 0, 10, 100, 200),
  cpuRequestToLimitPercent: fc.constantFrom(0, 1, 25, 100),
  cpuRequestToRequestPercent: fc.constantFrom(0, 0, 25, 100),
});
