import * as z from 'zod';
import { metadataSchema, optional } from '../kube/objects.js';
import { isUnset, type NodeInput, scalarSchema } from './input.js';

export interface InstanceSize {
  readonly memory: string | undefined;
  readonly cpu: string | undefined;
}

/** Sizes by the name of the instance type. */
export type InstanceTypes = ReadonlyMap<string, InstanceSize>;

const guestSchema = optional(z.object({ guest: optional(scalarSchema) }));

/** A KubeVirt VirtualMachineClusterInstancetype, as an entry of InstanceTypes. */
export const instanceTypeSchema: z.ZodType<[string, InstanceSize]> = z
  .object({ metadata: metadataSchema, spec: z.object({ memory: guestSchema, cpu: guestSchema }) })
  .transform(({ metadata, spec }) => [metadata.name, { memory: spec.memory?.guest, cpu: spec.cpu?.guest }]);

/** Explicit sizes win, so a node that has both needs no look-up. */
export function needsInstanceType({ instanceType, memory, cpu }: NodeInput): boolean {
  return !isUnset(instanceType) && (isUnset(memory) || isUnset(cpu));
}
