import * as z from 'zod';
import { CORDON_TAINT, type Node } from './node.js';
import { listOf, optional, stringMapSchema } from './objects.js';
import { matchesSelector, requirementsSchema, type Selector, selectorOfLabels } from './selector.js';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
const NAME_FIELD = 'metadata.name';

const text = optional(z.string());
const termSchema = z.object({ matchExpressions: requirementsSchema, matchFields: requirementsSchema });
const required = optional(z.object({ nodeSelectorTerms: listOf(termSchema) }));
const tolerationSchema = z.object({ key: text, operator: text, value: text, effect: text });

/** Which nodes a pod spec allows. */
export interface Placement {
  /** The name or host name of the one node that it asks for, if it does. */
  readonly host: string | undefined;
  readonly selector: Selector;
  /** Its required node affinity: one term must hold, if there are any. */
  readonly terms: readonly z.infer<typeof termSchema>[];
  readonly tolerations: readonly z.infer<typeof tolerationSchema>[];
}

/** It leaves `nodeName` out, which on a Pod says where the scheduler put it. */
export const placementSchema: z.ZodType<Placement> = z
  .object({
    nodeSelector: stringMapSchema,
    affinity: optional(
      z.object({ nodeAffinity: optional(z.object({ requiredDuringSchedulingIgnoredDuringExecution: required })) }),
    ),
    tolerations: listOf(tolerationSchema),
  })
  .transform(({ nodeSelector, affinity, tolerations }) => {
    const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
    const selector = selectorOfLabels(nodeSelector);
    const only = terms.length === 1 ? terms.flatMap((term) => [...term.matchExpressions, ...term.matchFields]) : [];
    const host = [...selector, ...only].find(
      ({ key, operator, values }) =>
        [HOSTNAME_LABEL, NAME_FIELD].includes(key) && operator === 'in' && values.length === 1,
    )?.values[0];
    return { host, selector, terms, tolerations };
  });

/** Of Kubernetes' own taints, those that keep a new pod off a node whose pods go on running. */
const CLOSING_TAINTS = [CORDON_TAINT, 'node.kubernetes.io/disk-pressure', 'node.kubernetes.io/pid-pressure'];

type Taint = NonNullable<Node['taints']>[number];

function isTolerated(taint: Taint, tolerations: Placement['tolerations']): boolean {
  return tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

export function allowsNode(
  { selector, terms, tolerations }: Placement,
  { name, labels = {}, taints = [] }: Node,
): boolean {
  const holds = ({ matchExpressions, matchFields }: Placement['terms'][number]): boolean =>
    matchesSelector(matchExpressions, labels) && matchesSelector(matchFields, { [NAME_FIELD]: name });
  // Kubernetes' own taints mark a passing condition, and a DaemonSet's pods are given tolerations for most of them.
  const lasting = taints.filter(
    ({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith('node.kubernetes.io/'),
  );
  return (
    matchesSelector(selector, labels) &&
    (terms.length === 0 || terms.some(holds)) &&
    lasting.every((taint) => isTolerated(taint, tolerations))
  );
}

/** Whether the node is cordoned, or otherwise closed for now, to a pod that is not a DaemonSet's. */
export function isClosed({ taints = [] }: Node, tolerations: Placement['tolerations'] = []): boolean {
  return taints.some((taint) => CLOSING_TAINTS.includes(taint.key) && !isTolerated(taint, tolerations));
}
