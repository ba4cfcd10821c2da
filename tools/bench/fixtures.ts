import { existsSync } from 'node:fs';
import { Agent, request } from 'node:http';
import pMap from 'p-map';
import * as z from 'zod';
import { type KubeObject, kubeObjectSchema } from '../../shared/cluster/cluster.js';
import { toMessage, type WireEvent } from '../../shared/server/wire.js';
import type { Binaries } from '../control-plane/binaries.js';
import { ControlPlane } from '../control-plane/control-plane.js';
import { inCheckout, readManifests } from '../manifests.js';
import { Background } from '../processes.js';

/** Another build can be measured in this one's place. */
const PROGRAM = process.env.BENCH_PROGRAM || inCheckout('dist/headroom.js');

/** Node sizes its heap by the memory that it may use. These are its sizes under the chart's limit of 384Mi. */
export const IN_POD = { NODE_OPTIONS: '--max-old-space-size=192 --max-semi-space-size=1' };

export const SYSTEM = { 'headroom.dev/system': 'true' };

export function namespace(name: string, labels: object = {}): KubeObject {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

/** An everyday pod without limits: about 3 kB as the server stores it. */
export function pod(namespaceName: string, name: string, memory = '64Mi'): KubeObject {
  const container = {
    name: 'app',
    image: 'example.invalid/app:1.0',
    args: ['--listen=:8080', '--log-level=info'],
    env: ['MODE', 'REGION', 'ZONE'].map((variable) => ({ name: variable, value: 'example' })),
    ports: [{ name: 'http', containerPort: 8080 }],
    readinessProbe: { httpGet: { path: '/ready', port: 'http' } },
    resources: { requests: { cpu: '10m', memory } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/app' }],
  };
  const spec = { containers: [container], volumes: [{ name: 'config', configMap: { name: 'config' } }] };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace: namespaceName, name, labels: { app: 'example', tier: 'system' } },
    spec,
  };
}

const podSchema = z.object({ spec: z.looseObject({ containers: z.array(z.looseObject({})) }) });

/** A DaemonSet of everyday pods in a targeted namespace, with a pod named NAME-NODE on each of these nodes. */
export async function createDaemonSet(
  { plane: { admin } }: Rig,
  { target, name, isBestEffort = false }: { target: string; name: string; isBestEffort?: boolean },
  nodes: readonly string[],
): Promise<void> {
  const [{ spec }, labels] = [podSchema.parse(pod(target, name)), { app: name }];
  if (isBestEffort) spec.containers = spec.containers.map((each) => ({ ...each, resources: {} }));
  await admin.apply(namespace(target, SYSTEM));
  const { metadata } = kubeObjectSchema.parse(
    await admin.must('POST', `/apis/apps/v1/namespaces/${target}/daemonsets`, {
      metadata: { name },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    }),
  );
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name, uid: metadata.uid, controller: true }];
  const create = (nodeName: string): Promise<unknown> =>
    admin.must('POST', `/api/v1/namespaces/${target}/pods`, {
      metadata: { name: `${name}-${nodeName}`, labels, ownerReferences },
      spec: { ...spec, nodeName },
    });
  await pMap(nodes, create, { concurrency: 8 });
}

export interface Rig {
  readonly plane: ControlPlane;
  /** Runs Node with the control plane's kubeconfig, until the benchmark ends. */
  readonly node: (args: readonly string[], env?: NodeJS.ProcessEnv) => Background;
  readonly headroom: (args: readonly string[], env?: NodeJS.ProcessEnv) => Background;
}

/** A fresh control plane for each benchmark. */
export async function withRig<T>(binaries: Binaries, work: (rig: Rig) => Promise<T>): Promise<T> {
  const plane = await ControlPlane.start(binaries);
  const started: Background[] = [];
  const node: Rig['node'] = (args, env) => {
    const variables = {
      KUBECONFIG: plane.kubeconfig,
      PORT: '0',
      HEADROOM_HOST: '127.0.0.1',
      NODE_ENV: 'production',
      ...env,
    };
    const running = new Background(process.execPath, args, { env: variables });
    started.push(running);
    return running;
  };
  try {
    return await work({ plane, node, headroom: (args, env) => node([PROGRAM, ...args], env) });
  } finally {
    await Promise.all(started.map((each) => each.stop()));
    await plane.stop();
  }
}

/** False where the Cozystack snapshot is not beside this checkout. */
export async function loadSnapshot({ plane }: Rig): Promise<boolean> {
  const reference = (path: string): string => inCheckout(`../shared/${path}`);
  if (!existsSync(reference('clusters/cozystack'))) {
    process.stderr.write('Skipped: the Cozystack snapshot is not beside this checkout.\n');
    return false;
  }
  const crds = ['cozystack', 'flux', 'vpa'].map((name) => reference(`schemas/crds/${name}`));
  await plane.admin.apply(...(await readManifests(...crds, reference('clusters/cozystack/namespaces.yaml'))));
  for (const file of ['packages', 'workloads'])
    await plane.admin.apply(...(await readManifests(reference(`clusters/cozystack/${file}.yaml`))));
  return true;
}

const agent = new Agent({ keepAlive: true, maxFreeSockets: 2000 });

/** Fails unless the event is accepted. */
export function post(port: number, event: WireEvent): Promise<void> {
  return new Promise((resolve, reject) => {
    request({ host: '127.0.0.1', port, method: 'POST', headers: event.headers, agent }, (response) => {
      const { statusCode = 0 } = response.resume();
      response.on('end', () => (statusCode < 300 ? resolve() : reject(new Error(`answered ${statusCode}`))));
    })
      .on('error', reject)
      .end(toMessage(event).body);
  });
}

/** The API requests in a page of metrics whose labels match. */
export function requestsIn(metrics: string, labels = /^/): number {
  const counters = [...metrics.matchAll(/^headroom_api_requests_total\{(.*)\} (\d+)$/gm)];
  return counters.filter(([, each = '']) => labels.test(each)).reduce((sum, [, , amount]) => sum + Number(amount), 0);
}

export async function requestsMadeBy(port: number, labels?: RegExp): Promise<number> {
  return requestsIn(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text(), labels);
}
