// Small clusters in memory, and the plan for each.
import { readRollout } from '../../cli/rollout/read.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import { parseSettings, planRollout } from '../../shared/core/index.js';
import { node as anyNode, podOn } from '../audit/support.js';
import { BARE, container, limitRange, memoryDefaults, namespace, ownedBy, workload } from '../support/objects.js';

export const node = (name, osImage, status) =>
  anyNode(name, osImage, { conditions: [{ type: 'Ready', status: 'True' }], ...status });

export const ours = (limit = '32Gi') =>
  limitRange('sys', 'headroom-system-defaults', memoryDefaults(limit), {
    labels: { 'app.kubernetes.io/managed-by': 'headroom' },
  });

export const budget = (name, status = { expectedPods: 2, desiredHealthy: 1 }) => ({
  kind: 'PodDisruptionBudget',
  metadata: { namespace: 'sys', name },
  spec: { selector: { matchExpressions: [{ key: 'tier', operator: 'In', values: ['system'] }] } },
  status,
});

export function running(name, spec = BARE, metadata = {}, ready = 'True', nodeName = 'n') {
  const containerStatuses = spec.containers.map(({ name, resources }) => ({ name, resources, state: { running: {} } }));
  const status = { phase: 'Running', conditions: [{ type: 'Ready', status: ready }], containerStatuses };
  return { ...podOn(nodeName, 'sys', name, spec, { uid: name, labels: { tier: 'system' }, ...metadata }), status };
}

/** A workload, and a Ready pod for each of its replicas, which `ready` can say otherwise of. */
export function app(kind, spec = BARE, { name = 'a', ready = ['True'], podMetadata, ...extra } = {}) {
  const owner = workload(kind, 'sys', name, spec, { replicas: ready.length, ...extra });
  const metadata = { ...ownedBy(owner), ...podMetadata };
  return [owner, ...ready.map((each, index) => running(`${name}-${index}`, spec, metadata, each))];
}

/** A DaemonSet whose last pod, on the node m, is Ready and covered. */
export function daemon(spec, options) {
  const [owner, ...pods] = app('DaemonSet', spec, options);
  const covered = { containers: [container('app', { limit: '32Gi' })] };
  return [owner, ...pods, running(`${owner.metadata.name}-m`, covered, ownedBy(owner), 'True', 'm')];
}

export const PROBED = { containers: [container('app', { readinessProbe: { tcpSocket: { port: 80 } } })] };
export const pair = (options) => app('StatefulSet', PROBED, { ready: ['True', 'True'], ...options });

/** In the namespace sys, with a default of 32Gi and the nodes n and m, unless the objects say otherwise. */
export async function planOf(objects, { around, previews, bare, settings, ...more } = {}) {
  const cluster = new MemoryCluster();
  const scene = [namespace('sys', { 'headroom.dev/system': 'true' }), ...(bare ? [] : [ours()]), node('n'), node('m')];
  for (const object of [...scene, ...objects]) cluster.load(object.kind, object);
  const { input } = await readRollout(cluster, parseSettings(settings), [], { around, previews });
  return planRollout({ ...input, ...more });
}

export const verdicts = ({ steps }) =>
  Object.fromEntries(steps.map(({ pod, action, reason }) => [pod.name, action === 'skip' ? reason : action]));

/** A pod spec with one volume, named data. */
export const mounting = (source, mountPath, mountPropagation) => ({
  containers: [container('app', { volumeMounts: [{ name: 'data', mountPath, mountPropagation }] })],
  volumes: [{ name: 'data', ...source }],
});
