import type { PodSource } from '../analysis/pod-source.js';
import { isRecord } from '../base/json.js';
import { PROBE_ANNOTATION } from '../kube/identity.js';
import type { PodTemplate } from '../kube/pod-template.js';
import type { SizedContainer } from './size.js';

/** For a dry run: a pod like this one, with these requests. admit leaves it as it is. */
export function podWithProposals(
  { namespace, kind, name, controller }: PodSource,
  { metadata, spec }: PodTemplate,
  raises: readonly SizedContainer[],
): object {
  const raised = (container: unknown): unknown => {
    const raise = raises.find((each) => isRecord(container) && each.container === container.name);
    if (raise === undefined || !isRecord(container)) return container;
    const resources = isRecord(container.resources) ? container.resources : {};
    const requests = { ...(isRecord(resources.requests) && resources.requests), memory: raise.proposed };
    return { ...container, resources: { ...resources, requests } };
  };
  const [containers, initContainers] = [spec.containers, spec.initContainers].map((list) =>
    Array.isArray(list) ? list.map(raised) : list,
  );
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      namespace,
      generateName: `${name}-`,
      labels: metadata?.labels,
      annotations: { ...metadata?.annotations, [PROBE_ANNOTATION]: 'true' },
      ownerReferences: kind === 'Pod' && controller ? [controller] : undefined,
    },
    spec: { ...spec, containers, initContainers, ephemeralContainers: undefined },
  };
}
