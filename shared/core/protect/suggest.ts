import * as z from 'zod';
import { controllerSchemas } from '../kube/controller.js';
import { specFields } from '../kube/pod-fields.js';

/** Their templates say enough, and they are far fewer than pods. */
export const SUGGESTING_KINDS = ['DaemonSet', 'Deployment', 'StatefulSet'] as const;

const podSchema = specFields.pick({ priorityClassName: true, hostNetwork: true, hostPID: true, volumes: true });
const podSchemaOf = controllerSchemas(
  { metadata: z.unknown(), template: z.object({ spec: podSchema }) },
  ({ spec }) => spec.template.spec,
);

/** Whether a workload looks like a part of the platform: it runs on every node, is critical, or reaches into its host. */
export function looksLikeSystem(kind: (typeof SUGGESTING_KINDS)[number], object: unknown): boolean {
  const pod = podSchemaOf(kind).safeParse(object).data;
  if (kind === 'DaemonSet' || /^system-(node|cluster)-critical$/.test(pod?.priorityClassName ?? '')) return true;
  return Boolean(pod?.hostNetwork || pod?.hostPID || pod?.volumes.some(({ hostPath }) => hostPath !== undefined));
}

export function describeSuggestion(namespaces: readonly string[]): string[] {
  if (namespaces.length === 0) return [];
  return ['These have DaemonSets, critical pods or access to the host:', `--namespaces ${namespaces.join(',')}`];
}
