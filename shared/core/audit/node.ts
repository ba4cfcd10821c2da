import * as z from 'zod';
import { listOf, optional, type ResourceList, resourceListSchema } from '../objects.js';

export interface Node {
  readonly name: string;
  readonly osImage: string | undefined;
  /** Where talosctl reaches it. */
  readonly address: string | undefined;
  readonly capacity: ResourceList;
  readonly allocatable: ResourceList;
}

export const nodeSchema: z.ZodType<Node> = z
  .object({
    metadata: z.object({ name: z.string() }),
    status: optional(
      z.object({
        capacity: resourceListSchema,
        allocatable: resourceListSchema,
        addresses: listOf(z.object({ type: z.string(), address: z.string() })),
        nodeInfo: optional(z.object({ osImage: optional(z.string()) })),
      }),
    ),
  })
  .transform(({ metadata, status }) => ({
    name: metadata.name,
    osImage: status?.nodeInfo?.osImage || undefined,
    address: status?.addresses.find(({ type }) => type === 'InternalIP')?.address,
    capacity: status?.capacity ?? {},
    allocatable: status?.allocatable ?? {},
  }));

/** For a node that only its pods name. */
export function unseenNode(name: string): Node {
  return { name, osImage: undefined, address: undefined, capacity: {}, allocatable: {} };
}
