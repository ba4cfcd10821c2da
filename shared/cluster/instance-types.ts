import { type Cluster, listAll } from './cluster.js';
import { type InstanceTypes, instanceTypeSchema } from '../core/reserve/instance-types.js';

/** None where KubeVirt is not installed. One that cannot be understood is left out, and so fails only its users. */
export async function readInstanceTypes(cluster: Cluster): Promise<InstanceTypes> {
  const objects = await listAll(cluster, 'VirtualMachineClusterInstancetype');
  const parsed = objects.map((object) => instanceTypeSchema.safeParse(object));
  return new Map(parsed.flatMap(({ success, data }) => (success ? [data] : [])));
}
