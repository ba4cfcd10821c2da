import { calculateReservation } from './calculate.js';
import { mapSchema, notAMap, type Problem, rejectionOf, unknownFields } from './input.js';
import { type InstanceTypes, needsInstanceType } from './instance-types.js';
import { calculateGroup, needInstanceTypes, type NodeGroup, readNodeGroups } from './node-groups.js';
import { summarizeReservation } from './outputs.js';

export interface Response {
  readonly isRejected: boolean;
  readonly data: object;
}

/** A question about one node or about `nodeGroups`, whose answer may have to wait for the instance types. */
export interface Request {
  readonly needsInstanceTypes: boolean;
  answer(instanceTypes?: InstanceTypes): Response;
}

const NODE_FIELDS = ['memory', 'cpu', 'instanceType', 'kubelet', 'kernelOverhead', 'disk'];

const rejected = (problems: readonly Problem[]): Response => ({ isRejected: true, data: rejectionOf(problems) });
const refused = (problem: Problem): Request => ({ needsInstanceTypes: false, answer: () => rejected([problem]) });

export function readRequest(data: unknown): Request {
  const body = mapSchema.safeParse(data).data;
  if (body === undefined) return refused(notAMap('data', data, '{"memory": "8Gi", "cpu": 4}'));
  if (body.nodeGroups !== undefined) {
    const read = readNodeGroups(body.nodeGroups, body.kernelOverhead);
    if (!read.ok) return refused(read.problem);
    return { needsInstanceTypes: needInstanceTypes(read.groups), answer: (types) => answerGroups(read.groups, types) };
  }
  return {
    needsInstanceTypes: needsInstanceType(body),
    answer(instanceTypes) {
      const calculation = calculateReservation(body, instanceTypes);
      const unknown = unknownFields(body, [...NODE_FIELDS, 'nodeGroups']);
      if (!calculation.ok) return rejected([...unknown, ...calculation.problems]);
      return unknown.length > 0
        ? rejected(unknown)
        : { isRejected: false, data: summarizeReservation(calculation.reservation) };
    },
  };
}

function answerGroups(groups: readonly NodeGroup[], instanceTypes: InstanceTypes | undefined): Response {
  const results = groups.map((group) => ({ name: group.name, ...calculateGroup(group, instanceTypes) }));
  const problems = results.flatMap((result) => (result.ok ? [] : result.problems));
  if (problems.length > 0) return rejected(problems);
  const summaries = results.flatMap((result) =>
    result.ok ? [[result.name, summarizeReservation(result.reservation)] as const] : [],
  );
  return { isRejected: false, data: { nodeGroups: Object.fromEntries(summaries) } };
}
