// The fields of a Pod, each declared once. A reader picks those that it needs, since parsing all would slow every scan.
// The memory settings have their own model in pod.ts, and what depends on them is in memory-config.ts.
import * as z from 'zod';
import { listOf, optional, resourceListSchema, timeSchema } from './objects.js';
import { resourcesSchema } from './pod.js';

const text = optional(z.string());
const number = optional(z.number());
const flag = optional(z.boolean());
const present = z.unknown().optional();

const mountSchema = z.object({ name: z.string(), mountPath: z.string(), readOnly: flag, mountPropagation: text });
export type Mount = z.infer<typeof mountSchema>;

const volumeSchema = z.looseObject({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
  hostPath: z.object({ path: z.string(), type: z.string().optional() }).optional(),
  csi: z.object({ readOnly: z.boolean().optional() }).optional(),
});
export type Volume = z.infer<typeof volumeSchema>;

export const containerFields = z.object({
  name: z.string(),
  image: text,
  restartPolicy: text,
  readinessProbe: present,
  livenessProbe: present,
  startupProbe: present,
  ports: listOf(z.object({ hostPort: number })),
  resizePolicy: listOf(z.object({ resourceName: z.string(), restartPolicy: z.string() })),
  volumeMounts: listOf(mountSchema),
});

export const specFields = z.object({
  nodeName: text,
  priority: number,
  priorityClassName: text,
  overhead: resourceListSchema,
  hostNetwork: flag,
  hostPID: flag,
  terminationGracePeriodSeconds: number,
  volumes: listOf(volumeSchema),
});

const stateSchema = optional(
  z.object({
    running: optional(z.object({ startedAt: timeSchema })),
    terminated: optional(
      z.object({
        exitCode: number,
        reason: text,
        message: text,
        containerID: text,
        startedAt: timeSchema,
        finishedAt: timeSchema,
      }),
    ),
  }),
);

export const containerStatusFields = z.object({
  name: z.string(),
  resources: resourcesSchema,
  restartCount: number,
  state: stateSchema,
  lastState: stateSchema,
});
/** How a container has run, without its resources. */
export const containerRunsSchema = containerStatusFields.omit({ resources: true });
export type ContainerRuns = z.infer<typeof containerRunsSchema>;

export const statusFields = z.object({
  phase: text,
  qosClass: text,
  reason: text,
  message: text,
  conditions: listOf(
    z.object({ type: text, status: text, reason: text, message: text, lastTransitionTime: timeSchema }),
  ),
});

export function containerLists<T>(schema: z.ZodType<T>): Record<'initContainers' | 'containers', z.ZodType<T[]>> {
  return { initContainers: listOf(schema), containers: listOf(schema) };
}

export function statusLists<T>(
  schema: z.ZodType<T>,
): Record<'initContainerStatuses' | 'containerStatuses', z.ZodType<T[]>> {
  return { initContainerStatuses: listOf(schema), containerStatuses: listOf(schema) };
}
