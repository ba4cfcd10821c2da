import { BARE } from './objects.js';

/** A definition that keeps whatever it is given. */
const definition = (group, version, kind, plural) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' } },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind, plural },
    versions: [
      {
        name: version,
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

const DEFINITIONS = [
  ['metrics.k8s.io', 'v1beta1', 'PodMetrics', 'pods'],
  ['autoscaling.k8s.io', 'v1', 'VerticalPodAutoscaler', 'verticalpodautoscalers'],
  ['postgresql.cnpg.io', 'v1', 'Cluster', 'clusters'],
  ['kubevirt.io', 'v1', 'VirtualMachine', 'virtualmachines'],
  ['argoproj.io', 'v1alpha1', 'Rollout', 'rollouts'],
  ['monitoring.coreos.com', 'v1', 'Prometheus', 'prometheuses'],
];

export async function serveCustomKinds(world) {
  await world.apply(...DEFINITIONS.map((each) => definition(...each)));
  for (const [group, version, kind] of DEFINITIONS)
    await world.admin.collectionOf({ apiVersion: `${group}/${version}`, kind, metadata: {} });
}

export const custom = (apiVersion, kind, namespace, name, spec, metadata) => ({
  apiVersion,
  kind,
  metadata: { namespace, name, ...metadata },
  spec,
});

export const database = (namespace, resources) =>
  custom('postgresql.cnpg.io/v1', 'Cluster', namespace, 'db', { instances: 2, resources });

export const machine = (namespace, domain) =>
  custom('kubevirt.io/v1', 'VirtualMachine', namespace, 'vm', { template: { spec: { domain } } });

export const rollout = (namespace, spec = BARE) =>
  custom('argoproj.io/v1alpha1', 'Rollout', namespace, 'web', { template: { spec } });

export const autoscaler = (namespace, name, metric = {}) =>
  custom('autoscaling/v2', 'HorizontalPodAutoscaler', namespace, name, {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
    maxReplicas: 10,
    metrics: [
      {
        type: 'Resource',
        resource: { name: 'memory', target: { type: 'Utilization', averageUtilization: 80 }, ...metric },
      },
    ],
  });

export const verticalAutoscaler = (namespace, name) =>
  custom('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', namespace, name, {
    targetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
  });
