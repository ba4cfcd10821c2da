import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { toYaml } from '../../shared/files/write-yaml.js';
import { Mi, MILLI, ONE, parseQuantity } from '../../shared/core/kube/quantity.js';
import {
  calculateGroup,
  calculateReservation,
  checkNode,
  compareReservation,
  describeReserveProblem,
  liveNodeSchema,
  MANIFEST_FORMATS,
  readNodeGroups,
  reservationManifest,
  summarizeReservation,
} from '../../shared/core/reserve/index.js';

const NODE = { memory: '8Gi', cpu: 4 };
const summary = (input, types) => summarizeReservation(calculateReservation(input, types).reservation);
const faults = (input) => calculateReservation(input).problems.map(({ field, reason }) => `${field} ${reason}`);

describe('the calculation', () => {
  it.each([
    { memory: '1Gi', cpu: '1', each: ['256Mi', '50m'], left: ['440Mi', '900m'] },
    { memory: '7.5Gi', cpu: '2500.5m', each: ['384Mi', '125m'], left: ['6374Mi', '2251m'] },
    { memory: '10G', cpu: '3', each: ['476Mi', '150m'], left: ['7917Mi', '2700m'] },
    { memory: 1e10, cpu: '3e0', each: ['476Mi', '150m'], left: ['7917Mi', '2700m'] },
    { memory: '4Ti', cpu: 448, each: ['1024Mi', '500m'], left: ['3898654Mi', '447000m'] },
  ])('reserves $each of $memory and $cpu CPU', ({ memory, cpu, each, left }) => {
    const reserved = { memory: each[0], cpu: each[1] };
    expect(summary({ memory, cpu })).toMatchObject({
      systemReserved: reserved,
      kubeReserved: reserved,
      autoscaler: { memory: left[0], cpu: left[1] },
    });
  });

  it.each(['1G', '500M', '1e9', '1.1Gi', '+1Gi', '.5Gi', '536870912000m'])('passes on the override %s', (text) => {
    expect(summary({ ...NODE, kubelet: { kubeReservedMemory: ` ${text} ` } }).kubeReserved.memory).toBe(text);
  });

  it.each([
    [{ systemReservedMemory: '512MB' }, 'systemReservedMemory Malformed'],
    [{ systemReservedMemory: '512m' }, 'systemReservedMemory Malformed'],
    [{ systemReservedMemory: 'Gi' }, 'systemReservedMemory Malformed'],
    [{ systemReservedMemory: ['1'] }, 'systemReservedMemory Malformed'],
    [{ systemReservedMemory: '1e99' }, 'systemReservedMemory OutOfRange'],
    [{ kubeReservedMemory: 0 }, 'kubeReservedMemory Zero'],
    [{ kubeReservedCpu: '1500u' }, 'kubeReservedCpu Malformed'],
    [{ kubeReservedCpu: '-1' }, 'kubeReservedCpu Malformed'],
    [{ kubeReservedCPU: '1' }, 'kubeReservedCPU UnknownField'],
    [{ evictionSoftMemory: '100.0%' }, 'evictionSoftMemory OutOfRange'],
    [{ evictionSoftMemory: '7%' }, 'evictionSoftMemory HardNotBelowSoft'],
    [{ evictionHardMemory: '1Gi', evictionSoftMemory: '1G' }, 'evictionHardMemory HardNotBelowSoft'],
    [{ evictionHardMemory: '1Gi', evictionSoftMemory: '8Gi' }, 'evictionSoftMemory OutOfRange'],
    [{ evictionSoftMemory: '1Gi' }, 'evictionSoftMemory MixedThresholds'],
  ])('refuses %j', (kubelet, fault) => {
    expect(faults({ ...NODE, kubelet })).toEqual([`kubelet.${fault}`]);
  });

  it('refuses a node with less than a whole unit left, and takes the next size', () => {
    expect(faults({ memory: '551Mi', cpu: '100m' })).toEqual(['memory NothingLeft', 'cpu NothingLeft']);
    expect(summary({ memory: '552Mi', cpu: '101m' }).autoscaler).toEqual({ memory: '1Mi', cpu: '1m' });
  });

  it('refuses overrides on a node of unknown size, but not on one whose size is already refused', () => {
    const kubelet = { evictionHardMemory: '5%', kubeReservedCpu: '1' };
    expect(faults({ kubelet })).toEqual([
      'kubelet.evictionHardMemory SizeUnknown',
      'kubelet.kubeReservedCpu SizeUnknown',
    ]);
    expect(faults({ instanceType: 'none', kubelet })).toEqual(['instanceType UnknownInstanceType']);
  });

  it('lets each explicit size win over the instance type', () => {
    const types = new Map([['large', { memory: '16Gi', cpu: '8' }]]);
    expect(summary({ instanceType: 'large', memory: '8Gi' }, types).autoscaler).toEqual({
      memory: '6800Mi',
      cpu: '7200m',
    });
    expect(summary({ instanceType: 'large', cpu: 4 }, types).autoscaler).toEqual({ memory: '13599Mi', cpu: '3600m' });
  });

  it.each([
    ['0', '6800Mi'],
    ['0%', '6800Mi'],
    ['192Mi', '6622Mi'],
    ['12.5%', '5848Mi'],
  ])('takes a kernel overhead of %s from the autoscaler alone', (kernelOverhead, memory) => {
    expect(summary({ ...NODE, kernelOverhead })).toEqual({ ...summary(NODE), autoscaler: { memory, cpu: '3600m' } });
  });

  it('tells every fault of a group, each with its group, field and value', () => {
    const md0 = { resources: { memory: '8GB', cpu: '50m' }, kubelet: { kubeReservedMemory: '0', 'a\nb': 1 } };
    const [group] = readNodeGroups({ md0, gone: null }).groups;
    expect(
      calculateGroup(group).problems.map((problem) => describeReserveProblem(problem).split(': ', 2).join(': ')),
    ).toEqual([
      'node group "md0": resources.memory is "8GB"',
      'node group "md0": "kubelet.a\\nb" is "1"',
      'node group "md0": kubelet.kubeReservedMemory is "0"',
      'node group "md0": resources.cpu is "50m"',
    ]);
  });
});

describe('for any input', () => {
  const UNITS = { '': 1, k: 1e3, M: 1e6, G: 1e9, e6: 1e6, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
  const bytes = (least, most) =>
    fc
      .tuple(
        fc.double({ min: 0, max: 1, noNaN: true }),
        fc.integer({ min: least, max: most }),
        fc.constantFrom(...Object.keys(UNITS)),
        fc.nat(4),
      )
      .map(([fraction, power, unit, digits]) => (2 ** (power + fraction) / UNITS[unit]).toFixed(digits) + unit);
  const cores = (most) => fc.integer({ min: 1, max: most }).chain((m) => fc.constantFrom(`${m}m`, m / 1000, `${m}e-3`));
  const percent = (least, most) => fc.integer({ min: least, max: most }).map((number) => `${number / 100}%`);
  const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
  const thresholds = fc.oneof(
    fc.tuple(maybe(percent(1, 1200)), maybe(percent(600, 10_000))),
    fc.tuple(bytes(20, 30), bytes(27, 32)),
  );
  const inputs = fc.record({
    memory: bytes(29, 43),
    cpu: fc.oneof(
      cores(3000),
      cores(512_000),
      fc.integer({ min: 1, max: 9e6 }).map((u) => `${u}u`),
    ),
    kernelOverhead: maybe(fc.oneof(percent(0, 2000), bytes(20, 29))),
    kubelet: fc
      .tuple(maybe(bytes(20, 32)), maybe(bytes(20, 32)), maybe(cores(1000)), maybe(cores(1000)), thresholds)
      .map(([systemReservedMemory, kubeReservedMemory, systemReservedCpu, kubeReservedCpu, [hard, soft]]) => ({
        systemReservedMemory,
        kubeReservedMemory,
        systemReservedCpu,
        kubeReservedCpu,
        evictionHardMemory: hard,
        evictionSoftMemory: soft,
      })),
  });
  const forAccepted = (numRuns, check) =>
    fc.assert(
      fc.property(inputs, (input) => {
        const { ok, reservation } = calculateReservation(input);
        fc.pre(ok);
        check(input, reservation);
      }),
      { numRuns },
    );

  it('allocatable, both reservations and hard eviction, as printed, fit the node and waste less than a unit', () => {
    forAccepted(3000, (input, reservation) => {
      const { systemReserved, kubeReserved, evictionHard, autoscaler } = summarizeReservation(reservation);
      const sum = (resource) =>
        [systemReserved, kubeReserved, autoscaler].reduce((total, part) => total + parseQuantity(part[resource]), 0n);
      const roundedUp = (text, step) => ((parseQuantity(String(text)) + step - 1n) / step) * step;
      const memory = roundedUp(input.memory, ONE);
      const hard = evictionHard['memory.available'];
      const eviction = hard.endsWith('%')
        ? (memory * parseQuantity(hard.slice(0, -1))) / (100n * ONE)
        : parseQuantity(hard);
      expect(sum('memory') + eviction).toBeLessThanOrEqual(memory);
      if (input.kernelOverhead === undefined) expect(sum('memory') + eviction).toBeGreaterThan(memory - Mi - 3n * ONE);
      expect(sum('cpu')).toBe(roundedUp(input.cpu, MILLI));
    });
  });

  it('every quantity of every output is a string that parses and is above zero', () => {
    const FIGURE = /memory|cpu|available|inodesFree|storage|pid/;
    const figuresIn = (value, key = '') => {
      if (/grace/i.test(key) || /grace/.test(value.name ?? '')) return [];
      if (typeof value === 'object') return Object.entries(value).flatMap(([name, each]) => figuresIn(each, name));
      if (/[<=]/.test(value)) return value.split(',').map((pair) => pair.split(/[<=]/)[1]);
      return FIGURE.test(key) ? [value] : [];
    };
    forAccepted(300, (_, reservation) => {
      const manifests = MANIFEST_FORMATS.map((format) => parse(toYaml(reservationManifest(format, reservation))));
      const figures = figuresIn([summarizeReservation(reservation), ...manifests]);
      expect(figures).toHaveLength(14 + 13 + 13 + 13 + 15 + 2);
      expect(
        figures.filter((text) => typeof text !== 'string' || !(parseQuantity(text.replace(/%$/, '')) > 0n)),
      ).toEqual([]);
    });
  });

  it('anything at all gives a result or problems of one line each', () => {
    const field = fc.oneof(fc.jsonValue(), bytes(20, 40));
    const kubelet = fc.oneof(field, fc.record({ kubeReservedCpu: field, evictionHardMemory: field }));
    fc.assert(
      fc.property(
        fc.record({ memory: field, cpu: field, instanceType: field, kernelOverhead: field, kubelet }),
        (input) => {
          const { ok, problems = [] } = calculateReservation(input);
          expect(problems.length === 0).toBe(ok);
          expect(problems.map(describeReserveProblem).join('')).not.toContain('\n');
        },
      ),
      { numRuns: 500 },
    );
  });
});

describe('the comparison', () => {
  const compare = (memory, cpu, maxPods) =>
    Object.fromEntries(
      compareReservation(calculateReservation({ memory, cpu }).reservation, maxPods).map(({ platform, reserved }) => [
        platform,
        `${reserved.memory} ${reserved.cpu}`,
      ]),
    );

  it.each([
    [
      '16Gi',
      4,
      110,
      { Headroom: '1638Mi 400m', GKE: '2662Mi 80m', EKS: '1465Mi 80m', AKS: '2145Mi 140m', Talos: '384Mi 50m' },
    ],
    ['1000Mi', 1, 30, { GKE: '255Mi 60m', EKS: '585Mi 60m', AKS: '250Mi 60m' }],
    ['256Gi', 64, 30, { GKE: '12165Mi 230m', AKS: '619Mi 740m' }],
  ])('follows the published formulas for %s and %i CPU', (memory, cpu, maxPods, want) => {
    expect(compare(memory, cpu, maxPods)).toMatchObject(want);
  });
});

describe('the check of a node', () => {
  const check = (allocatable, more) =>
    checkNode(
      liveNodeSchema.parse({
        metadata: { name: 'a' },
        status: { capacity: { memory: '8Gi', cpu: '4', ...more }, allocatable },
      }),
    );

  it.each([
    { when: 'it follows the calculation, to float32', memory: '7130904001', cpu: '3600m', verdict: 'enough' },
    { when: 'it keeps 2Mi too little', memory: '6803Mi', cpu: '3600m', verdict: 'short' },
    { when: 'it keeps 1m too little', memory: '6000Mi', cpu: '3601m', verdict: 'short' },
  ])('says $verdict when $when', ({ memory, cpu, verdict }) => {
    expect(check({ memory, cpu }).verdict).toBe(verdict);
  });

  it('does not take huge pages for a reservation', () => {
    expect(check({ memory: '6044Mi', cpu: '3' }, { 'hugepages-2Mi': '2Gi' }).memory).toEqual({
      capacity: '8192Mi',
      reserved: '100Mi',
      wanted: '1391Mi',
      short: '1291Mi',
    });
  });
});
