import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { audit } from '../../shared/core/audit/audit.js';
import { inCheckout } from '../../tools/manifests.js';
import { scratchFolder } from '../support/cli.js';
import { BARE, container, ownedBy, pod, workload } from '../support/objects.js';
import { readInput } from '../../cli/common/source.js';

export const EXAMPLE = ['-f', inCheckout('examples/cluster'), '-f', inCheckout('examples/audit')];

export const asStream = (objects) => objects.map((object) => JSON.stringify(object)).join('\n');

/** Audits these objects as a file, in this process. */
export async function auditOf(objects, flags = {}) {
  const file = join(scratchFolder(), 'objects.json');
  writeFileSync(file, asStream(objects));
  return audit(await readInput({ ...flags, filename: [file] }));
}

export const limited = (limit = '1Gi') => ({ containers: [container('app', { limit })] });
export const podOn = (nodeName, namespace, name, spec = BARE, metadata = {}) =>
  pod(namespace, name, { ...spec, nodeName }, metadata);
export const mirror = (annotations = {}) => ({
  annotations: { 'kubernetes.io/config.mirror': 'hash', ...annotations },
});

export const node = (name, osImage = 'Talos (v1.13.6)', status = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name },
  status: { nodeInfo: { osImage }, ...status },
});

export const usage = (namespace, name, memory) => ({
  apiVersion: 'metrics.k8s.io/v1beta1',
  kind: 'PodMetrics',
  metadata: { namespace, name },
  containers: [{ name: 'app', usage: { cpu: '1234n', memory } }],
});

/** Three nodes of the control plane among the workers. worker-417 has an old Talos, and worker-250 the most to lose. */
export function largeCluster(size) {
  const agents = ['cni', 'csi', 'logs'].map((name) => workload('DaemonSet', `system-${name}`, name));
  const nodes = Array.from({ length: size }, (_, index) => {
    const isControl = index < 3;
    const name = isControl ? `control-${index}` : `worker-${index}`;
    const each = node(name, `Talos (v1.13.${index === 417 ? 3 : 6})`, {
      capacity: { memory: isControl ? '16Gi' : '128Gi' },
    });
    each.metadata.labels = isControl ? { 'node-role.kubernetes.io/control-plane': '' } : {};
    const pods = [...agents, ...(index === 250 ? agents : [])].map((agent, at) =>
      podOn(name, agent.metadata.namespace, `${agent.metadata.name}-${index}-${at}`, BARE, ownedBy(agent)),
    );
    return [
      each,
      ...pods,
      ...pods.map(({ metadata }, at) => usage(metadata.namespace, metadata.name, `${40 + 90 * at + (index % 50)}Mi`)),
    ];
  });
  return [...agents, ...nodes.flat()];
}

export const statusesIn = ({ namespaces }) => Object.fromEntries(namespaces.map(({ name, status }) => [name, status]));

export const HOSTILE = '<img src=x onerror=alert(1)></script>|`*_[a](b)\u001b[2J\n$(id)\'"';
