import { get } from 'node:https';
import { inject, onTestFinished } from 'vitest';
import { unpackLists } from '../../shared/files/lists.js';
import { parseDocuments } from '../../shared/files/read-files.js';
import { KUBERNETES } from '../../tools/control-plane/binaries.js';
import { inCheckout } from '../../tools/manifests.js';
import { Background } from '../../tools/processes.js';
import { BIN, cleanEnvironment, execute } from './cli.js';

export const helmPath = inject('helm');
export const CHART = inCheckout('deploy/chart');

/** Runs Helm, with the values on stdin. */
export const helm = (args, values = {}, env = {}) =>
  execute(helmPath, args, { env: cleanEnvironment(env), stdin: JSON.stringify(values) });

export const template = (values, namespace = 'headroom') =>
  helm(['template', 'headroom', CHART, '-n', namespace, '-f', '-', '--kube-version', KUBERNETES], values);

export async function render(values, namespace) {
  const { code, stdout, stderr } = await template(values, namespace);
  if (code !== 0) throw new Error(stderr);
  return objectsIn(stdout);
}

export const objectsIn = (text) =>
  parseDocuments(text, 'chart')
    .documents.flatMap(unpackLists)
    .map(({ value }) => value);

export const ofKind = (objects, kind, group = '') =>
  objects.filter((object) => object.kind === kind && object.apiVersion.startsWith(group));
export const isHook = ({ metadata }) => metadata.annotations?.['helm.sh/hook'] !== undefined;

/** Knative Services, Deployments and Jobs. */
export const podOwners = (objects) => objects.filter(({ spec }) => spec?.template);

export async function tokenOf(world, account, home = 'headroom') {
  const { status } = await world.admin.must('POST', `/api/v1/namespaces/${home}/serviceaccounts/${account}/token`, {
    spec: {},
  });
  return status.token;
}

/** Stands in for the kubelet: runs a pod template's container with its arguments, its environment and its account's token. */
export async function runPod(
  world,
  { spec: { template } },
  { rewrite = (argument) => argument, keep = onTestFinished, rewriteEnv = (variables) => variables } = {},
) {
  const [{ args, env }] = template.spec.containers;
  const KUBECONFIG = world.plane.writeKubeconfig(
    { token: await tokenOf(world, template.spec.serviceAccountName) },
    world.tap.url,
  );
  const variables = {
    ...rewriteEnv(Object.fromEntries(env.map(({ name, value }) => [name, value]))),
    KUBECONFIG,
    PORT: '0',
    HEADROOM_HOST: '127.0.0.1',
  };
  const onFreePort = args.map((argument) => rewrite(argument.replace(/^--port=.*/, '--port=0')));
  const running = new Background(process.execPath, [BIN, ...onFreePort], { env: cleanEnvironment(variables) });
  keep(() => running.stop());
  return running;
}

/** Runs a replica of the installed admit, and leads its Service to it once it is ready. */
export async function runAdmit(world, options) {
  const named = (path) => world.get(`${path}/headroom-admit`);
  const running = await runPod(world, await named('/apis/apps/v1/namespaces/headroom/deployments'), options);
  const port = await running.port();
  // As the kubelet does, this takes any certificate.
  const isReady = () =>
    new Promise((resolve) =>
      get({ host: '127.0.0.1', port, path: '/health/readiness', rejectUnauthorized: false }, (response) =>
        resolve(response.resume().statusCode === 200),
      ).on('error', () => resolve(false)),
    );
  await running.until('admit to be ready', isReady);
  const { clusterIP } = (await named('/api/v1/namespaces/headroom/services')).spec;
  world.plane.egress.routes.set(`${clusterIP}:443`, port);
  return running;
}
