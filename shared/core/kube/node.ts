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

function impliedTaints(
  isCordoned: boolean | undefined,
  conditions: readonly { type?: string | undefined; status?: string | undefined }[],
): NonNullable<Node['taints']> {
  const keys = conditions.flatMap(({ type, status }) => (status === 'True' && PRESSURE_TAINTS.get(type)) || []);
  return [...(isCordoned ? [CORDON_TAINT] : []), ...keys].map((key) => ({ key, effect: 'NoSchedule' }));
}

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
    const { conditions = [], addresses = [], capacity = {}, allocatable = {}, nodeInfo } = status ?? {};
    const { osImage, operatingSystem, swap } = nodeInfo ?? {};
    const ready = conditions.find(({ type }) => type === 'Ready')?.status;
    return {
      name: metadata.name,
      osImage: osImage || undefined,
      address: addresses.find(({ type }) => type === 'InternalIP')?.address,
      capacity,
      allocatable,
      isUnreachable: ready === 'Unknown',
      isReady: ready === 'True',
      hasSwap: Boolean(swap?.capacity),
      isWindows: [operatingSystem, metadata.labels['kubernetes.io/os']].includes('windows'),
      labels: metadata.labels,
      taints: [...(spec?.taints ?? []), ...impliedTaints(spec?.unschedulable, conditions)],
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
