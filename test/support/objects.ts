// Builders of Kubernetes objects, as short as the API server allows.

/** `container('app', { request: '1Gi', limit: '2Gi' })`; other fields pass through. */
export function container(name = 'app', { request, limit, ...rest } = {}) {
  const resources = {
    ...(request !== undefined && { requests: { memory: request } }),
    ...(limit !== undefined && { limits: { memory: limit } }),
  };
  return { name, image: 'example.invalid/app', resources, ...rest };
}

export const BARE = { containers: [container()] };
export const requesting = (request) => ({ containers: [container('app', { request })] });
export const OVERSIZED = requesting('40Gi');

export const namespace = (name, labels = {}, annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels, annotations },
});

const object =
  (apiVersion, kind) =>
  (namespace, name, spec, metadata = {}) => ({ apiVersion, kind, metadata: { namespace, name, ...metadata }, spec });

export const pod = (namespace, name, spec = BARE, metadata = {}) =>
  object('v1', 'Pod')(namespace, name, spec, metadata);

/** A Pod, or any kind with a pod template. `extra` goes into its spec, and `extra.metadata` into its metadata. */
export function workload(kind, namespace, name, podSpec = BARE, { metadata, ...extra } = {}) {
  if (kind === 'Pod') return pod(namespace, name, podSpec, metadata);
  const labels = { app: name };
  const template = { metadata: { labels }, spec: podSpec };
  const job = { template: { spec: { ...podSpec, restartPolicy: 'Never' } } };
  const [apiVersion, spec] = {
    Job: ['batch/v1', job],
    CronJob: ['batch/v1', { schedule: '0 0 1 1 *', jobTemplate: { spec: job } }],
    ReplicationController: ['v1', { selector: labels, template }],
  }[kind] ?? ['apps/v1', { selector: { matchLabels: labels }, template }];
  return object(apiVersion, kind)(namespace, name, { ...spec, ...extra }, metadata);
}

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, controller = true) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, controller }],
});

export const limitRange = (namespace, name, limits, metadata) =>
  object('v1', 'LimitRange')(namespace, name, { limits }, metadata);
export const memoryDefaults = (limit, request = '32Mi') => [
  { type: 'Container', default: { memory: limit }, defaultRequest: { memory: request } },
];
export const quota = object('v1', 'ResourceQuota');

export const warning = (namespace, name, message, fields = {}) => ({
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { namespace, name },
  type: 'Warning',
  reason: 'FailedCreate',
  involvedObject: { kind: 'Cluster', name: 'database', namespace },
  lastTimestamp: new Date().toISOString(),
  message,
  ...fields,
});

export const cozyPackage = (name, spec = {}, metadata) =>
  object('cozystack.io/v1alpha1', 'Package')(undefined, name, spec, metadata);

/** `packageSource('storage', { default: { controller: 'some-namespace' } })` */
export const packageSource = (name, variants) =>
  object('cozystack.io/v1alpha1', 'PackageSource')(undefined, name, {
    variants: Object.entries(variants).map(([variant, components]) => ({
      name: variant,
      components: Object.entries(components).map(([component, namespace]) => ({
        name: component,
        path: component,
        ...(namespace && { install: { namespace } }),
      })),
    })),
  });

export const helmRelease = (namespace, name, spec = {}, metadata) =>
  object('helm.toolkit.fluxcd.io/v2', 'HelmRelease')(
    namespace,
    name,
    { interval: '5m', chartRef: { kind: 'OCIRepository', name }, ...spec },
    metadata,
  );

export const settingsConfigMap = (data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'kube-system', name: 'headroom-settings' },
  data,
});
