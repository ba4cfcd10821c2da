import * as z from 'zod';
import { listOf, optional, type ResourceList, resourceListSchema, stringMapSchema } from './objects.js';
import type { Quantity } from './quantity.js';
import type { Labels } from './selector.js';

export interface Node {
  readonly name: string;
  readonly osImage: string | undefined;
  /** Where talosctl reaches it. */
  readonly address: string | undefined;
  readonly capacity: ResourceList;
  readonly allocatable: ResourceList;
  /** Whether its kubelet has stopped reporting. */
  readonly isUnreachable?: boolean;
  readonly isReady?: boolean;
  readonly hasSwap?: boolean;
  readonly isWindows?: boolean;
  readonly labels?: Labels;
  readonly taints?: readonly { readonly key: string; readonly value?: string | undefined; readonly effect: string }[];
}

export const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

/** The kubelet acts on these conditions before a controller has turned them into taints. */
const PRESSURE_TAINTS: ReadonlyMap<string | undefined, string> = new Map([
  ['DiskPressure', 'node.kubernetes.io/disk-pressure'],
  ['PIDPressure', 'node.kubernetes.io/pid-pressure'],
]);

export const nodeSchema: z.ZodType<Node> = z
  .object({
    metadata: z.object({ name: z.string(), labels: stringMapSchema }),
    spec: optional(
      z.object({
        unschedulable: optional(z.boolean()),
        taints: listOf(z.object({ key: z.string(), value: optional(z.string()), effect: z.string() })),
      }),
    ),
    status: optional(
      z.object({
        capacity: resourceListSchema,
        allocatable: resourceListSchema,
        addresses: listOf(z.object({ type: z.string(), address: z.string() })),
        conditions: listOf(z.object({ type: optional(z.string()), status: optional(z.string()) })).catch([]),
        nodeInfo: optional(
          z.object({
            osImage: optional(z.string()),
            operatingSystem: optional(z.string()),
            swap: optional(z.object({ capacity: optional(z.number()) })),
          }),
        ),
      }),
    ),
  })
  .transform(({ metadata, spec, status }) => {
    const conditions = status?.conditions ?? [];
    const ready = conditions.find(({ type }) => type === 'Ready')?.status;
    const implied = [
      ...(spec?.unschedulable ? [CORDON_TAINT] : []),
      ...conditions.flatMap(({ type, status }) => (status === 'True' && PRESSURE_TAINTS.get(type)) || []),
    ];
    return {
      name: metadata.name,
      osImage: status?.nodeInfo?.osImage || undefined,
      address: status?.addresses.find(({ type }) => type === 'InternalIP')?.address,
      capacity: status?.capacity ?? {},
      allocatable: status?.allocatable ?? {},
      isUnreachable: ready === 'Unknown',
      isReady: ready === 'True',
      hasSwap: Boolean(status?.nodeInfo?.swap?.capacity),
      isWindows: [status?.nodeInfo?.operatingSystem, metadata.labels['kubernetes.io/os']].includes('windows'),
      labels: metadata.labels,
      taints: [...(spec?.taints ?? []), ...implied.map((key) => ({ key, effect: 'NoSchedule' }))],
    };
  });

/** For a node that only its pods name. */
export function unseenNode(name: string): Node {
  return { name, osImage: undefined, address: undefined, capacity: {}, allocatable: {}, isReady: false };
}

/** Huge pages lower allocatable memory too, but no daemon can live on them. */
export function hugePagesOf({ capacity }: Pick<Node, 'capacity'>): Quantity {
  return Object.entries(capacity).reduce((sum, [name, size]) => (name.startsWith('hugepages-') ? sum + size : sum), 0n);
}

export function isControlPlane({ labels = {} }: Node): boolean {
  return ['control-plane', 'master'].some((role) => `node-role.kubernetes.io/${role}` in labels);
}
