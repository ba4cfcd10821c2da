// What the promises are judged by. It reads the stored objects itself, and shares no rule with the core.

export const OUR_NAME = 'headroom-system-defaults';
export const [STATE, ACK, STATUS] = ['headroom.dev/state', 'headroom.dev/ack', 'headroom.dev/status'];

/** Histories use whole Gi only, but for the default request. */
export const gibibytes = (text = '0') => (text.endsWith('Mi') ? 0 : parseInt(text));

export const isManaged = ({ metadata }) =>
  metadata.name === OUR_NAME && metadata.labels?.['app.kubernetes.io/managed-by'] === 'headroom';

/** Undefined when it is corrupt. */
export function stateOf(namespace) {
  const text = namespace.metadata.annotations?.[STATE] ?? '{}';
  return text.startsWith('{') ? JSON.parse(text) : undefined;
}

export const tokenOf = (state) => state?.hold && `${state.hold}:${state.target}`;

/** The Deployments that an autoscaler would scale on the default request. Only scan can know of these. */
export function autoscaledIn(store, namespace) {
  const names = store.peek('HorizontalPodAutoscaler', { namespace }).map(({ spec }) => spec.scaleTargetRef.name);
  return store.peek('Deployment', { namespace }).filter(({ metadata }) => names.includes(metadata.name));
}

/** The uids of the workloads that a default of this limit would refuse or harm. */
export function blockersIn(store, namespace, limit) {
  const refused = ['Deployment', 'Pod']
    .flatMap((kind) => store.peek(kind, { namespace }))
    .filter(({ spec }) => gibibytes((spec.template?.spec ?? spec).containers[0].resources.requests?.memory) > limit);
  return [...refused, ...autoscaledIn(store, namespace)].map(({ metadata }) => metadata.uid);
}

export const podOf = ({ metadata: { namespace, name }, spec }) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    namespace,
    name: `${name}-1-a`,
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-1`, controller: true }],
  },
  spec: spec.template.spec,
});

export const namespaceNamed = (store, name) => store.peek('Namespace').find(({ metadata }) => metadata.name === name);
export const ourLimitRange = (store, namespace) => store.peek('LimitRange', { namespace }).find(isManaged);
export const defaultOf = (limitRange) => gibibytes(limitRange.spec.limits[0].default.memory);

export const hasForeignPolicy = (store, namespace) =>
  store.peek('ResourceQuota', { namespace }).length > 0 || !store.peek('LimitRange', { namespace }).every(isManaged);

export const isTargeted = (store, name) =>
  name === 'labelled' || (name === 'packaged' && store.peek('Package').length > 0);
