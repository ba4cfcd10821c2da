import { parseObject } from '../../shared/cluster/read.js';
import { InputError, quote } from '../../shared/core/base/errors.js';
import { calculateReservation, type Reservation } from '../../shared/core/reserve/calculate.js';
import { liveNodeSchema } from '../../shared/core/reserve/check.js';
import { describeReserveProblem, isUnset, type Problem, rejectionOf } from '../../shared/core/reserve/input.js';
import { needsInstanceType } from '../../shared/core/reserve/instance-types.js';
import { calculateForNode, measureOverhead, type Overhead } from '../../shared/core/reserve/live-node.js';
import { calculateGroup, needInstanceTypes } from '../../shared/core/reserve/node-groups.js';
import { withCluster } from '../common/session.js';
import { printJson } from '../output/terminal.js';
import { readItems } from './documents.js';
import { blameFlag, overrideFlags, type ReserveFlags } from './flags.js';
import { loadInstanceTypes } from './instance-types.js';
import { groupsIn } from './values.js';

export interface Result {
  /** Undefined for the node that the flags describe. */
  readonly group: string | undefined;
  readonly reservation: Reservation;
  readonly knowsOverhead: boolean;
  /** For `--node`. */
  readonly node?: Overhead & { readonly name: string };
}

/** All the results, or an InputError with all the problems. */
export function calculateResults(flags: ReserveFlags): Promise<Result[]> {
  if (flags.node !== undefined) return fromNode(flags.node, flags);
  return flags.filename === undefined ? fromFlags(flags) : fromFiles(flags.filename, flags);
}

async function fromFlags(flags: ReserveFlags): Promise<Result[]> {
  const { memory, cpu, instanceType, kernelOverhead, disk } = flags;
  const input = { memory, cpu, instanceType, kernelOverhead, disk, kubelet: overrideFlags(flags) };
  const calculation = calculateReservation(
    input,
    needsInstanceType(input) ? await loadInstanceTypes(flags, []) : undefined,
  );
  if (!calculation.ok) throw refusal(flags, calculation.problems);
  return [{ group: undefined, reservation: calculation.reservation, knowsOverhead: !isUnset(kernelOverhead) }];
}

async function fromNode(name: string, flags: ReserveFlags): Promise<Result[]> {
  const object = await withCluster(flags, (cluster) => cluster.get('Node', { name }));
  if (object === undefined) throw new InputError(`there is no node ${quote(name)}`);
  const node = parseObject('Node', liveNodeSchema, object);
  if (!node.capacity.memory || !node.capacity.cpu)
    throw new Error(`the kubelet of ${name} has not reported a capacity`);
  const calculation = calculateForNode(node, overrideFlags(flags), flags.disk);
  const overhead = measureOverhead(node.capacity.memory, flags.memory);
  if (Array.isArray(overhead)) throw refusal(flags, overhead);
  if (!calculation.ok) throw refusal({ ...flags, memory: undefined }, calculation.problems);
  return [{ group: undefined, reservation: calculation.reservation, knowsOverhead: true, node: { name, ...overhead } }];
}

async function fromFiles(paths: readonly string[], flags: ReserveFlags): Promise<Result[]> {
  const documents = await readItems(paths);
  const groups = groupsIn(documents, flags);
  const instanceTypes = needInstanceTypes(groups) ? await loadInstanceTypes(flags, documents) : undefined;
  const results: Result[] = [];
  const places = new Map<Problem, string>();
  for (const group of groups) {
    const calculation = calculateGroup(group, instanceTypes);
    if (calculation.ok)
      results.push({
        group: group.name,
        reservation: calculation.reservation,
        knowsOverhead: !isUnset(group.input.kernelOverhead),
      });
    else for (const problem of calculation.problems) places.set(problem, group.locate(problem.field));
  }
  if (places.size > 0) throw refusal(flags, [...places.keys()], places);
  return results;
}

/** Under `-o json` it also prints the problems, for whatever reads stdout. */
export function refusal(
  flags: ReserveFlags,
  problems: readonly Problem[],
  places?: ReadonlyMap<Problem, string>,
): InputError {
  if (flags.output === 'json') printJson(rejectionOf(problems));
  const lines = problems.map((problem) => {
    const blamed = blameFlag(problem, flags);
    const place = blamed === problem ? places?.get(problem) : undefined;
    return `${place === undefined ? '' : `${place}: `}${describeReserveProblem(blamed)}`;
  });
  return new InputError((lines.length > 1 ? [`${lines.length} problems:`, ...lines] : lines).join('\n  '));
}
