import { once } from 'node:events';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import type { WatchEvent } from '../../shared/cluster/cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { inCheckout, readManifests } from '../manifests.js';
import { namespace, pod, type Rig } from './fixtures.js';
import { amountRow, interleave, percentile, ratioRow, type Row } from './measure.js';

const ROUNDS = { rounds: 40, warmUps: 5 };
/** For the events that a round causes to die out before the next begins. */
const CALM_MS = 400;
const OUR_NAME = 'headroom-system-defaults';

interface Sent {
  readonly method: string;
  readonly url: string;
  readonly body: string;
}

export interface WithdrawalTimer {
  /** Waits for a change to a LimitRange, such as "ADDED kube-system". */
  readonly seen: (change: string) => Promise<void>;
  readonly time: (namespace: string, afterwards?: () => Promise<void>) => Promise<number>;
  readonly stop: () => void;
}

export async function createBlocker({ admin }: Rig['plane'], name: string): Promise<void> {
  const { metadata, spec } = pod(name, 'big', '40Gi');
  await admin.must('POST', `/apis/apps/v1/namespaces/${name}/deployments`, {
    metadata,
    spec: { selector: { matchLabels: metadata.labels }, template: { metadata: { labels: metadata.labels }, spec } },
  });
}

/** Times from the request that creates a blocker to the deletion of the LimitRange, as a watch of its own sees it. */
export async function timeWithdrawals(plane: Rig['plane']): Promise<WithdrawalTimer> {
  const cluster = new ApiCluster({ files: [plane.kubeconfig], context: undefined });
  const stop = new AbortController();
  const awaited = new Map<string, () => void>();
  const seen = (change: string): Promise<void> =>
    new Promise((resolve, reject) => {
      awaited.set(change, resolve);
      setTimeout(() => reject(new Error(`gave up waiting for a LimitRange to be ${change}`)), 20_000).unref();
    });
  await new Promise((onSync, onError) => {
    const onChange = ({ type, object }: WatchEvent): void => awaited.get(`${type} ${object.metadata.namespace}`)?.();
    void listAndWatch(cluster, 'LimitRange', { onSync, onError, onChange }, stop.signal);
  });

  const time = async (name: string, afterwards?: () => Promise<void>): Promise<number> => {
    await sleep(CALM_MS);
    const started = performance.now();
    const withdrawn = seen(`DELETED ${name}`).then(() => performance.now() - started);
    await createBlocker(plane, name);
    await afterwards?.();
    return withdrawn;
  };
  return {
    seen,
    time,
    stop() {
      stop.abort();
      cluster.close();
    },
  };
}

export async function withdrawal(rig: Rig): Promise<Row[]> {
  const { admin } = rig.plane;
  await admin.apply(...(await readManifests(inCheckout('examples/crds'))));
  const { seen, time: timeWithdrawal, stop } = await timeWithdrawals(rig.plane);
  let count = 0;
  const protectedNamespace = async (): Promise<string> => {
    const name = `system-${++count}`;
    // Through a Package, which is the costliest way to be targeted.
    const cozystack = { apiVersion: 'cozystack.io/v1alpha1', metadata: { name } };
    const variants = [{ name: 'default', components: [{ name, install: { namespace: name } }] }];
    await admin.apply({ ...cozystack, kind: 'PackageSource', spec: { variants } }, { ...cozystack, kind: 'Package' });
    await Promise.all([seen(`ADDED ${name}`), admin.apply(namespace(name))]);
    return name;
  };

  try {
    const { name: recordedIn, sent } = await recordRequests(rig, protectedNamespace, timeWithdrawal);
    const watch = rig.headroom(['watch']);
    await watch.until('its watches', () => watch.output.includes('watching'));
    const times = await interleave(ROUNDS, {
      ours: async () => timeWithdrawal(await protectedNamespace()),
      async bare() {
        // Excluded, and under other names, so that the running Headroom stays out of it.
        const name = `tenant-${++count}`;
        const rename = (each: string): string =>
          each.replaceAll(recordedIn, name).replaceAll(OUR_NAME, 'twin').replaceAll('headroom.dev/', 'twin.example/');
        const limits = [{ type: 'Container', default: { memory: '32Gi' }, defaultRequest: { memory: '32Mi' } }];
        await admin.apply(namespace(name), {
          apiVersion: 'v1',
          kind: 'LimitRange',
          metadata: { namespace: name, name: 'twin' },
          spec: { limits },
        });
        return timeWithdrawal(name, async () => {
          for (const { method, url, body } of sent)
            await admin.sendText(method, rename(url), rename(body).replace(/"(uid|resourceVersion)":"[^"]*",?/g, ''));
        });
      },
    });
    return [
      ratioRow(
        'Blocker to withdrawal, p95, to the same requests one by one',
        [percentile(times.ours, 0.95), percentile(times.bare, 0.95)],
        'ms',
        { atMost: 2 },
      ),
      amountRow('API requests for it', sent.length, '', 30),
    ];
  } finally {
    stop();
  }
}

/** What Headroom sends between a blocker and the deletion, seen once through a proxy. */
async function recordRequests(
  { plane, headroom }: Rig,
  protectedNamespace: () => Promise<string>,
  timeWithdrawal: (name: string) => Promise<number>,
): Promise<{ name: string; sent: Sent[] }> {
  const all: Sent[] = [];
  const { server, ca, token } = plane.access;
  const proxy = createServer((incoming, response) => {
    const { method = '', url = '', headers } = incoming;
    void text(incoming).then((body) => {
      all.push({ method, url, body });
      const outgoing = request(
        server + url,
        { method, ca, headers: { ...headers, authorization: `Bearer ${token}` } },
        (answer) => {
          response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
          answer.on('error', () => undefined).pipe(response);
        },
      );
      response.on('close', () => response.writableFinished || outgoing.destroy());
      outgoing.on('error', () => response.destroy()).end(body);
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const { port } = z.object({ port: z.number() }).parse(proxy.address());
  const watch = headroom(['watch'], { KUBECONFIG: plane.writeKubeconfig({}, `http://127.0.0.1:${port}`) });
  await watch.until('its watches', () => watch.output.includes('watching'));
  const name = await protectedNamespace();
  await sleep(2000);
  all.length = 0;
  await timeWithdrawal(name);
  await watch.stop();
  proxy.close().closeAllConnections();
  return { name, sent: all.slice(0, all.findIndex(({ method }) => method === 'DELETE') + 1) };
}
