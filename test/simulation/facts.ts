// What the promises are judged by. It reads the stored objects itself, and shares no rule with the core.

export const OUR_NAME = 'headroom-system-defaults';
export const [STATE, ACK, STATUS] = ['headroom.dev/state', 'headroom.dev/ack', 'headroom.dev/status'];

/** Histories use whole Gi only. */
export const gibibytes = (text) => parseInt(text ?? '0');

export const isOurs = ({ metadata }) =>
  metadata.name === OUR_NAME && metadata.labels?.['app.kubernetes.io/managed-by'] === 'headroom';

/** Undefined when it is corrupt. */
export function stateOf(namespace) {
  const text = namespace.metadata.annotations?.[STATE] ?? '{}';
  return text.startsWith('{') ? JSON.parse(text) : undefined;
}

export const tokenOf = (state) => state?.hold && `${state.hold}:${state.target}`;

/** The uids of the workloads that a default of this limit would refuse. */
export function blockersIn(store, namespace, limit) {
  return ['Deployment', 'Pod']
    .flatMap((kind) => store.peek(kind, { namespace }))
    .filter(({ spec }) => gibibytes((spec.template?.spec ?? spec).containers[0].resources.requests.memory) > limit)
    .map(({ metadata }) => metadata.uid);
}

export const namespaceNamed = (store, name) => store.peek('Namespace').find(({ metadata }) => metadata.name === name);
export const ourLimitRange = (store, namespace) => store.peek('LimitRange', { namespace }).find(isOurs);
export const defaultOf = (limitRange) => gibibytes(limitRange.spec.limits[0].default.memory);

export const hasForeignPolicy = (store, namespace) =>
  store.peek('ResourceQuota', { namespace }).length > 0 || !store.peek('LimitRange', { namespace }).every(isOurs);

export const isTargeted = (store, name) =>
  name === 'labelled' || (name === 'packaged' && store.peek('Package').length > 0);
