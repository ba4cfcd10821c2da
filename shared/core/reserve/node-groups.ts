import { type Calculation, calculateReservation } from './calculate.js';
import { isUnset, mapSchema, type NodeInput, notAMap, type Problem } from './input.js';
import { type InstanceTypes, needsInstanceType } from './instance-types.js';

/** An entry of `nodeGroups` in Helm values. */
export interface NodeGroup {
  readonly name: string;
  readonly input: NodeInput;
  /** Cozystack has called the disk's size by two names. */
  readonly diskField?: string;
  /** Faults of its shape, which leave nothing to calculate from. */
  readonly problems: readonly Problem[];
}

export type NodeGroups =
  { readonly ok: true; readonly groups: readonly NodeGroup[] } | { readonly ok: false; readonly problem: Problem };

export function readNodeGroups(nodeGroups: unknown, kernelOverhead?: unknown): NodeGroups {
  const map = mapSchema.safeParse(nodeGroups).data;
  if (map === undefined)
    return { ok: false, problem: notAMap('nodeGroups', nodeGroups, '{md0: {instanceType: u1.large}}') };
  // To Helm, null removes a key.
  const entries = Object.entries(map).filter(([, group]) => group !== null);
  return { ok: true, groups: entries.map(([name, group]) => readNodeGroup(name, group, kernelOverhead)) };
}

function readNodeGroup(name: string, value: unknown, kernelOverhead: unknown): NodeGroup {
  const group = mapSchema.safeParse(value).data;
  if (group === undefined)
    return { name, input: {}, problems: [notAMap('definition', value, '{instanceType: u1.large}')] };
  const resources = isUnset(group.resources) ? {} : mapSchema.safeParse(group.resources).data;
  const { instanceType, kubelet } = group;
  const diskField = isUnset(group.diskSize) ? 'ephemeralStorage' : 'diskSize';
  return {
    name,
    input: {
      memory: resources?.memory,
      cpu: resources?.cpu,
      instanceType,
      kubelet,
      kernelOverhead,
      disk: group[diskField],
    },
    diskField,
    problems: resources === undefined ? [notAMap('resources', group.resources, '{memory: 8Gi, cpu: 4}')] : [],
  };
}

export function needInstanceTypes(groups: readonly NodeGroup[]): boolean {
  return groups.some(({ input }) => needsInstanceType(input));
}

/** Problems name the group, and each field by its path within it. */
export function calculateGroup(
  { name, input, diskField = 'disk', problems }: NodeGroup,
  instanceTypes?: InstanceTypes,
): Calculation {
  const calculation = calculateReservation(input, instanceTypes);
  if (calculation.ok && problems.length === 0) return calculation;
  const placed = [...problems, ...(calculation.ok ? [] : calculation.problems)].map((problem) => ({
    group: name,
    ...problem,
    field: problem.field === 'disk' ? diskField : pathInGroup(problem.field, input),
  }));
  return { ok: false, problems: placed };
}

function pathInGroup(field: string, input: NodeInput): string {
  if (field !== 'memory' && field !== 'cpu') return field;
  return `${isUnset(input[field]) ? 'instanceType' : 'resources'}.${field}`;
}
