import { STATUS_LABEL } from '../../shared/core/kube/identity.js';
import { namespaceSchema } from '../../shared/core/kube/objects.js';
import { readScan } from '../../shared/core/protect/scan.js';
import type { ObjectEvent } from '../../shared/reconcile/event.js';

/** Any policy may be a foreign one. A Namespace is urgent unless it is seen to have no blocker on record. */
export function isUrgent({ kind, object }: ObjectEvent): boolean {
  const namespace = kind === 'Namespace' ? namespaceSchema.safeParse(object).data : undefined;
  return (
    namespace === undefined ||
    Boolean(readScan(namespace)?.blockers.length && namespace.labels[STATUS_LABEL] !== 'held')
  );
}
