import type * as z from 'zod';
import { hugePagesOf, type Node, nodeSchema } from '../kube/node.js';
import { formatQuantity, max } from '../kube/quantity.js';
import { type Budget, calculateReservation, type Resource, UNITS } from './calculate.js';
import { describeReserveProblem } from './input.js';

export type LiveNode = Pick<Node, 'name' | 'capacity' | 'allocatable'>;
export const liveNodeSchema: z.ZodType<LiveNode> = nodeSchema;

export interface ResourceCheck {
  readonly capacity: string;
  /** Capacity less allocatable. */
  readonly reserved: string;
  readonly wanted: string;
  /** Present when it falls short. */
  readonly short?: string;
}

export type NodeCheck =
  | {
      readonly name: string;
      readonly verdict: 'enough' | 'short';
      readonly memory: ResourceCheck;
      readonly cpu: ResourceCheck;
    }
  | { readonly name: string; readonly verdict: 'unfit' | 'unreported'; readonly message: string };

/** Sets what a node keeps from its pods beside what the calculation wants for its capacity. */
export function checkNode(node: LiveNode, kubelet?: unknown): NodeCheck {
  const { name, capacity } = node;
  const unreported: NodeCheck = { name, verdict: 'unreported', message: 'its kubelet has not reported a capacity' };
  if (!capacity.memory || !capacity.cpu) return unreported;
  const size = { memory: formatQuantity(capacity.memory), cpu: formatQuantity(capacity.cpu) };
  const calculation = calculateReservation({ ...size, kubelet });
  if (!calculation.ok)
    return { name, verdict: 'unfit', message: calculation.problems.map(describeReserveProblem).join('; ') };
  const { reservation } = calculation;
  if (reservation.memory === undefined || reservation.cpu === undefined) return unreported;
  const memory = checkResource(node, 'memory', reservation.memory);
  const cpu = checkResource(node, 'cpu', reservation.cpu);
  return { name, verdict: (memory.short ?? cpu.short) === undefined ? 'enough' : 'short', memory, cpu };
}

function checkResource({ capacity, allocatable }: LiveNode, resource: Resource, budget: Budget): ResourceCheck {
  const { step, spell } = UNITS[resource];
  const setAside = resource === 'memory' ? hugePagesOf({ capacity }) : 0n;
  const reserved = max(0n, budget.node - (allocatable[resource] ?? budget.node) - setAside);
  const wanted = budget.node - budget.allocatable;
  return {
    capacity: spell(budget.node),
    reserved: spell(reserved),
    wanted: spell(wanted),
    // Less than a whole step is rounding: the kubelet's percentages are 32-bit floats.
    ...(wanted - reserved >= step && { short: spell((wanted / step - reserved / step) * step) }),
  };
}
