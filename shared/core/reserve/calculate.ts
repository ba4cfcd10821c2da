import { Gi, max, Mi, MILLI, min, type Quantity } from '../kube/quantity.js';
import {
  type Amount,
  inMebibytes,
  inMillicores,
  isObjection,
  lacksUnit,
  readCpu,
  readDisk,
  readMemory,
  readOverhead,
  readShare,
  shareOf,
} from './amounts.js';
import { type Field, Fields, isAmount } from './fields.js';
import { isUnset, type NodeInput, type Override, type Problem, scalarSchema } from './input.js';
import { type InstanceTypes, needsInstanceType } from './instance-types.js';
import { DEFAULT_HARD, DEFAULT_SOFT, type Overrides, readOverrides } from './overrides.js';

export type Resource = 'memory' | 'cpu';

/** Where one resource of a node goes. The five parts add up to `node`; CPU has neither kernel nor eviction. */
export interface Budget {
  readonly node: Quantity;
  readonly kernel: Quantity;
  readonly system: Quantity;
  readonly kube: Quantity;
  readonly eviction: Quantity;
  readonly allocatable: Quantity;
}

export interface Reservation {
  /** Spelled for the kubelet. */
  readonly kubelet: Readonly<Record<Override, string>>;
  /** Undefined where the size of the node is not known. */
  readonly memory: Budget | undefined;
  readonly cpu: Budget | undefined;
  /** The whole disk, where its size is known. */
  readonly disk?: Quantity | undefined;
}

export type Calculation =
  | { readonly ok: true; readonly reservation: Reservation }
  | { readonly ok: false; readonly problems: readonly Problem[] };

export const UNITS = {
  memory: { step: Mi, spell: inMebibytes },
  cpu: { step: MILLI, spell: inMillicores },
} as const;

const RULES = {
  memory: { least: 256n * Mi, most: Gi, system: 'systemReservedMemory', kube: 'kubeReservedMemory' },
  cpu: { least: 50n * MILLI, most: 500n * MILLI, system: 'systemReservedCpu', kube: 'kubeReservedCpu' },
} as const;

const LARGE_THRESHOLD = 10n * Gi;

/** The reservations of one kind of node, or everything that is wrong with the input. */
export function calculateReservation(input: NodeInput, instanceTypes: InstanceTypes = new Map()): Calculation {
  const fields = new Fields();
  const size = readSize(fields, input, instanceTypes);
  const overrides = readOverrides(fields, input.kubelet);
  const overhead = fields.read('kernelOverhead', input.kernelOverhead, readOverhead);
  const disk = fields.read('disk', input.disk, readDisk);

  const memory = divide(fields, 'memory', size.memory, { ...overrides, overhead });
  const cpu = divide(fields, 'cpu', size.cpu, overrides);
  if (memory !== undefined) checkSoftThreshold(fields, overrides.evictionSoftMemory, memory);
  if (fields.problems.length > 0) return { ok: false, problems: fields.problems };

  const [ownMemory, ownCpu] = [defaultReservation('memory', size.memory), defaultReservation('cpu', size.cpu)];
  const spelled = (field: Field, fallback: Amount): string => (isAmount(field) ? field : fallback).text;
  const kubelet = {
    systemReservedMemory: spelled(overrides.systemReservedMemory, ownMemory),
    kubeReservedMemory: spelled(overrides.kubeReservedMemory, ownMemory),
    systemReservedCpu: spelled(overrides.systemReservedCpu, ownCpu),
    kubeReservedCpu: spelled(overrides.kubeReservedCpu, ownCpu),
    evictionHardMemory: spelled(overrides.evictionHardMemory, DEFAULT_HARD),
    evictionSoftMemory: spelled(overrides.evictionSoftMemory, DEFAULT_SOFT),
  };
  return { ok: true, reservation: { kubelet, memory, cpu, ...(isAmount(disk) && { disk: disk.value }) } };
}

/** The percentages that come to so much on this node that a quantity would serve better. */
export function largeThresholds({
  kubelet,
  memory,
}: Reservation): { name: Override; text: string; amount: Quantity }[] {
  return (['evictionHardMemory', 'evictionSoftMemory'] as const).flatMap((name) => {
    const share = readShare(kubelet[name]);
    if (memory === undefined || isObjection(share) || !share.isPercentage) return [];
    const amount = shareOf(share, memory.node - memory.kernel);
    return amount >= LARGE_THRESHOLD ? { name, text: share.text, amount } : [];
  });
}

function readSize(fields: Fields, input: NodeInput, instanceTypes: InstanceTypes): Record<Resource, Field> {
  const type = instanceTypes.get(scalarSchema.safeParse(input.instanceType).data ?? '');
  const isMissing = needsInstanceType(input) && type === undefined;
  if (isMissing) {
    const message = 'there is no such VirtualMachineClusterInstancetype; check the name, or give both memory and cpu';
    fields.refuse('instanceType', input.instanceType, { reason: 'UnknownInstanceType', message });
  }
  const read = (resource: Resource): Field => {
    const reader = resource === 'memory' ? readMemory : readCpu;
    if (!isUnset(input[resource])) return fields.read(resource, input[resource], reader);
    return isMissing ? 'refused' : fields.read(`instanceType.${resource}`, type?.[resource], reader);
  };
  return { memory: read('memory'), cpu: read('cpu') };
}

/** 5% of the node within bounds, and the lower bound where its size is not known. */
function defaultReservation(resource: Resource, size: Field): Amount {
  const { least, most } = RULES[resource];
  const { step, spell } = UNITS[resource];
  const value = min(most, max(least, isAmount(size) ? (size.value / step / 20n) * step : 0n));
  return { text: spell(value), value, isPercentage: false };
}

function divide(
  fields: Fields,
  resource: Resource,
  size: Field,
  given: Overrides & { readonly overhead?: Field },
): Budget | undefined {
  const rule = RULES[resource];
  if (size === undefined) refuseOverrides(fields, resource, given);
  if (!isAmount(size)) return undefined;

  const own = defaultReservation(resource, size);
  // A refused figure counts as nothing: if the others already fill the node, that is a second fault.
  const taken = (field: Field, whole: Quantity): Quantity => (isAmount(field) ? shareOf(field, whole) : 0n);
  const node = size.value;
  const kernel = taken(given.overhead, node);
  const system = taken(given[rule.system] ?? own, node);
  const kube = taken(given[rule.kube] ?? own, node);
  // The kubelet takes its percentage of the memory it sees.
  const eviction = resource === 'memory' ? taken(given.evictionHardMemory ?? DEFAULT_HARD, max(0n, node - kernel)) : 0n;
  const budget = { node, kernel, system, kube, eviction, allocatable: node - kernel - system - kube - eviction };
  if (budget.allocatable < UNITS[resource].step)
    fields.refuse(resource, size.text, { reason: 'NothingLeft', message: whyNothingIsLeft(resource, size, budget) });
  return budget;
}

function refuseOverrides(fields: Fields, resource: Resource, overrides: Overrides): void {
  const { system, kube } = RULES[resource];
  const message = `the node's ${resource} is not known, so it may not fit; give its ${resource} or an instance type`;
  const names: Override[] = [system, kube];
  if (resource === 'memory') names.push('evictionHardMemory', 'evictionSoftMemory');
  for (const name of names) {
    const override = overrides[name];
    if (isAmount(override)) fields.refuse(`kubelet.${name}`, override.text, { reason: 'SizeUnknown', message });
  }
}

function whyNothingIsLeft(resource: Resource, size: Amount, { kernel, system, kube, eviction }: Budget): string {
  const { step, spell } = UNITS[resource];
  const parts = Object.entries({ 'kernel overhead': kernel, system, kube, 'hard eviction': eviction })
    .filter(([, value]) => value >= step)
    .map(([name, value]) => `${name} ${spell(value)}`);
  const fix =
    resource === 'memory' && lacksUnit(size.text)
      ? 'a bare number is bytes, so add a unit such as Gi'
      : 'use a larger node or reserve less';
  return `less than ${spell(step)} is left to allocate after ${parts.join(', ')}; ${fix}`;
}

function checkSoftThreshold(fields: Fields, soft: Field, { node, kernel }: Budget): void {
  if (!isAmount(soft) || soft.isPercentage || soft.value < node - kernel) return;
  const message = `available memory is always below it on a node of ${inMebibytes(max(0n, node - kernel))}; lower it`;
  fields.refuse('kubelet.evictionSoftMemory', soft.text, { reason: 'OutOfRange', message });
}
