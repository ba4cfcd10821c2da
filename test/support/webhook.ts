import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { RATIOS } from '../../shared/core/admit/ratio-settings.js';
import { webhookConfiguration } from '../../tools/webhook-configuration.js';
import { startServer } from './cli.js';
import { AdminClient } from '../../tools/control-plane/admin-client.js';

export const tlsFlags = (folder) => [
  '--function',
  'admit',
  '--tls-cert',
  join(folder, 'server.crt'),
  '--tls-key',
  join(folder, 'server.key'),
];
export const ratioFlags = (ratios) =>
  RATIOS.flatMap(({ name, flag }) => (name in ratios ? [`--${flag}`, String(ratios[name])] : []));

/** A client for a TLS server on loopback, until the test ends. */
export function tlsClient(port, ca) {
  const client = new AdminClient({ server: `https://127.0.0.1:${port}`, ca, token: '' });
  onTestFinished(() => client.close());
  return client;
}

/** The real webhook process, with the control plane's certificate, and ready. */
export async function startAdmit(world, args = []) {
  const server = await startServer([...tlsFlags(world.plane.folder), ...args], world.env);
  const client = tlsClient(await server.port(), world.plane.access.ca);
  await server.until('its watches', async () => (await client.send('GET', '/health/readiness')).status === 200);
  return Object.assign(server, { client });
}

/** Has the API server call a port for pods, until the test ends. Webhooks run in the order of their names. */
export async function register(world, name, port, fields) {
  const configuration = webhookConfiguration(name, port, world.plane.access.ca, fields);
  await world.apply(configuration);
  onTestFinished(() => world.remove(configuration));
}

/** Another party's webhook, which answers with the patch that `patchFor` gives for a pod. */
export async function startMutator(world, name, patchFor, fields) {
  const pem = (file) => readFileSync(join(world.plane.folder, file));
  const server = createServer({ cert: pem('server.crt'), key: pem('server.key') }, async (request, response) => {
    const {
      apiVersion,
      kind,
      request: { uid, object },
    } = await json(request);
    const answer = {
      uid,
      allowed: true,
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(patchFor(object))).toString('base64'),
    };
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ apiVersion, kind, response: answer }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  await register(world, name, server.address().port, { reinvocationPolicy: 'Never', ...fields });
}

/** One that adds the container in a pod's `sidecar` annotation. */
export async function startInjector(world, name) {
  const inject = ({ metadata }) => [
    { op: 'add', path: '/spec/containers/-', value: JSON.parse(metadata.annotations.sidecar) },
  ];
  await startMutator(world, name, inject, { objectSelector: { matchLabels: { injector: name } } });
  return (sidecar) => ({ labels: { injector: name }, annotations: { sidecar: JSON.stringify(sidecar) } });
}

export const reviewOf = (pod, fields = {}) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: {
    uid: 'one',
    operation: 'CREATE',
    kind: { group: '', kind: 'Pod' },
    namespace: pod.metadata.namespace,
    object: pod,
    ...fields,
  },
});
