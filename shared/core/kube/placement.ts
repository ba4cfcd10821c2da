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

/** Kubernetes' own taints, which mark a passing condition. */
const OWN = 'node.kubernetes.io/';
/** Under these the kubelet admits only critical pods, whatever the others tolerate. */
const REFUSING_TAINTS = [`${OWN}disk-pressure`, `${OWN}pid-pressure`];
const DAEMON_TOLERATES = [...REFUSING_TAINTS, `${OWN}memory-pressure`, CORDON_TAINT];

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
  const lasting = taints.filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith(OWN));
  return (
    matchesSelector(selector, labels) &&
    (terms.length === 0 || terms.some(holds)) &&
    lasting.every((taint) => isTolerated(taint, tolerations))
  );
}

interface Newcomer {
  readonly tolerations: Placement['tolerations'];
  readonly isDaemon: boolean;
  readonly isCritical?: boolean;
  readonly hostNetwork: boolean;
}

/** Of Kubernetes' own taints, one that keeps a new pod off a node whose pods go on running. */
export function closingTaint({ taints = [] }: Node, pod: Newcomer): string | undefined {
  const given = pod.isDaemon ? [...DAEMON_TOLERATES, ...(pod.hostNetwork ? [`${OWN}network-unavailable`] : [])] : [];
  const keepsOut = (taint: Taint): boolean =>
    (REFUSING_TAINTS.includes(taint.key) && !pod.isCritical) ||
    !(given.includes(taint.key) || isTolerated(taint, pod.tolerations));
  return taints.find((taint) => taint.key.startsWith(OWN) && taint.effect === 'NoSchedule' && keepsOut(taint))?.key;
}

/** The pressure under which a kubelet admits only critical pods, and resizes no others. */
export function refusingTaint({ taints = [] }: Node): string | undefined {
  return taints.find(({ key }) => REFUSING_TAINTS.includes(key))?.key;
}
