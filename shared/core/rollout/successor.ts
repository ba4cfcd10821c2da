import type { PodTemplate } from '../kube/pod-template.js';
import type { RolloutPod } from './pod.js';

/** The pod that a controller would ask the API server for. */
export function successorManifest({ namespace, controller }: RolloutPod, { metadata, spec }: PodTemplate): object {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, namespace, generateName: `${controller?.name}-`, ownerReferences: [controller] },
    spec: { ...spec, ephemeralContainers: undefined },
  };
}
