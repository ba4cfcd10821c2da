import { podBlockers } from '../../protect/blockers.js';
import { editPlace } from '../../protect/explain.js';
import { whereToEdit } from '../../protect/causes.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { Defaults } from '../../kube/defaults.js';
import type { CustomSource } from '../custom-source.js';
import type { Unrendered } from '../gitops/unrendered.js';
import type { WorkloadGroup } from '../../analysis/workload-group.js';
import { type Finding, finding } from './rules.js';

/** A warning only, since the operator may add a limit, or run the pod in another namespace. */
export function unsureRequests(
  { namespace, unsure }: Pick<CustomSource, 'namespace' | 'unsure'>,
  defaults: Defaults,
): Finding[] {
  return unsure.flatMap(({ kind, name, path, pod }) =>
    podBlockers(pod, defaults)
      .filter(({ reason }) => reason === 'RequestAboveDefault')
      .map(({ container, request }) =>
        finding(
          'custom-request-above-default',
          { namespace, kind, name },
          {
            container: container || undefined,
            path,
            message:
              `${path} requests ${formatQuantity(request)} with no memory limit; the default limit is ` +
              `${formatQuantity(defaults.limit)}. A pod made from it as it is would be refused.`,
            mend: `Set a memory limit of at least ${formatQuantity(request)} under ${path} of ${kind} ${name}.`,
          },
        ),
      ),
  );
}

/** Without `defaults` Headroom is disabled, and no request can be above them. */
export function unrenderedFindings(object: Unrendered, defaults: Defaults | undefined): Finding[] {
  const { namespace, values = [], message, mend, command, file, line } = object;
  return [
    finding('not-rendered', object, { message, mend, command }),
    ...(defaults ? unsureRequests({ namespace, unsure: values }, defaults) : []),
  ].map((each) => ({ ...each, file, line }));
}

/** Sends the reader of a finding about a workload's containers to the object that they come from. */
export function pointingAtOwner(found: Finding, group: WorkloadGroup): Finding {
  const place = whereToEdit({ path: found.path ?? group.model.path }, group, group.topOwner);
  const words = editPlace({ ...group, ...place });
  if (words === undefined) return found;
  return { ...found, ...(place.path && { path: place.path }), mend: `${found.mend} Edit the container ${words}.` };
}
