import * as z from 'zod';
import { type Parsed, parseWith } from '../base/json.js';
import { controllerSchemas } from '../kube/controller.js';
import { type Placement, placementSchema } from '../kube/placement.js';
import { parseResources, type Workload, type WorkloadKind } from '../kube/workload.js';
import { forLimitFree, type MemoryConfig, memoryConfigSchema } from '../kube/memory-config.js';
import { specFields } from '../kube/pod-fields.js';

/** A Pod or an object with a pod template, with what an audit needs beyond a scan. */
export interface PodSource extends Workload {
  readonly namespace: string;
  readonly memoryConfig: MemoryConfig;
  /** Whether `kubectl rollout restart` replaces its pods. */
  readonly rollsOut?: boolean;
  /** Whether an update stops the old pods first. */
  readonly isRecreated?: boolean;
  /** Kept for templates alone, since pods are many. */
  readonly placement?: Placement;
  /** For a Pod, whether its spec asks for one node. */
  readonly isPinned?: boolean;
}

export const ROLLING_KINDS: readonly string[] = ['Deployment', 'StatefulSet', 'DaemonSet'];

const placed = z.object({ namespace: z.string() });
const templateSpec = z.intersection(
  memoryConfigSchema.transform((memoryConfig) => ({ memoryConfig })),
  z.intersection(placementSchema, specFields.pick({ nodeName: true })),
);

const podSchema = z.object({ metadata: placed, spec: placementSchema });
const configSchema = z.object({ spec: memoryConfigSchema });
const controllerSchemaOf = controllerSchemas(
  { metadata: placed, template: z.object({ spec: templateSpec }) },
  (controller) => controller,
);

export function parsePodSource(kind: WorkloadKind, object: unknown): Parsed<PodSource> {
  const workload = parseResources(kind, object);
  if (!workload.ok) return workload;
  return kind === 'Pod' ? completePod(workload.value, object) : completeTemplate(workload.value, object);
}

function completePod(workload: Workload, object: unknown): Parsed<PodSource> {
  const memoryConfig = parseWith(configSchema, object);
  if (!memoryConfig.ok) return memoryConfig;
  const placement = parseWith(podSchema, object);
  if (!placement.ok) return placement;
  const { metadata, spec } = placement.value;
  const value = {
    namespace: metadata.namespace,
    isPinned: spec.host !== undefined,
    ...workload,
    memoryConfig: forLimitFree(memoryConfig.value.spec, workload.pod),
  };
  return { ok: true, value };
}

function completeTemplate(workload: Workload, object: unknown): Parsed<PodSource> {
  const parsed = parseWith(controllerSchemaOf(workload.kind), object);
  if (!parsed.ok) return parsed;
  const { metadata, spec } = parsed.value;
  const { memoryConfig, nodeName, ...placement } = spec.template.spec;
  const value = {
    ...workload,
    namespace: metadata.namespace,
    memoryConfig: forLimitFree(memoryConfig, workload.pod),
    placement: { ...placement, host: nodeName || placement.host },
    isRecreated: spec.strategy?.type === 'Recreate',
    rollsOut: ROLLING_KINDS.includes(workload.kind) && !spec.paused && spec.updateStrategy?.type !== 'OnDelete',
  };
  return { ok: true, value };
}
