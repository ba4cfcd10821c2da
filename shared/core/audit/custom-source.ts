import type { Parsed } from '../base/json.js';
import type { CustomKind } from '../kube/custom-kinds.js';
import { describedPods } from '../kube/custom-resource.js';
import type { Workload } from '../kube/workload.js';
import { parsePodSource, type PodSource } from '../analysis/pod-source.js';

/** What one custom resource says of pods. */
export interface CustomSource {
  /** Empty where it has none. */
  readonly namespace: string;
  /** Its whole pod templates, which are judged like any other. */
  readonly templates: readonly PodSource[];
  /** What can block a namespace, whole or not. */
  readonly certain: readonly Workload[];
  /** What is worth a warning at most. */
  readonly unsure: readonly Workload[];
}

export function parseCustomSource(
  kind: string,
  object: { readonly metadata: { readonly namespace?: string | undefined } },
  known: CustomKind | undefined,
): Parsed<CustomSource> {
  const pods = describedPods(kind, object, known);
  if (!pods.ok) return pods;
  const namespace = object.metadata.namespace ?? '';
  // Nothing says where the pods of a cluster-wide object run.
  const certain = pods.value.filter(({ isCertain }) => isCertain && namespace !== '');
  const templates = certain.flatMap(({ workload, manifest }) => {
    const source = manifest && parsePodSource('Deployment', manifest);
    return source?.ok ? { ...source.value, ...workload, memoryConfig: source.value.memoryConfig, rollsOut: false } : [];
  });
  const value = {
    namespace,
    templates,
    certain: certain.map(({ workload }) => workload),
    unsure: pods.value.filter((each) => !certain.includes(each)).map(({ workload }) => workload),
  };
  return { ok: true, value };
}
