import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sceneFromFiles } from '../../cli/audit/from-files.js';
import { gather } from '../../cli/audit/gather.js';
import { audit } from '../../shared/core/audit/index.js';
import { inCheckout } from '../../tools/manifests.js';
import { scratchFolder } from '../support/cli.js';
import { BARE, container, pod } from '../support/objects.js';

export const EXAMPLE = ['-f', inCheckout('examples/cluster'), '-f', inCheckout('examples/audit')];

export const asStream = (objects) => objects.map((object) => JSON.stringify(object)).join('\n');

/** Audits these objects as a file, in this process. */
export async function auditOf(objects, flags = {}) {
  const file = join(scratchFolder(), 'objects.json');
  writeFileSync(file, asStream(objects));
  return audit(await gather(await sceneFromFiles({ ...flags, filename: [file] })));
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

export const statusesIn = ({ namespaces }) => Object.fromEntries(namespaces.map(({ name, status }) => [name, status]));

export const HOSTILE = '<img src=x onerror=alert(1)></script>|`*_[a](b)\u001b[2J\n$(id)\'"';
