import { createServer, type Server } from 'node:http';
import { ApiCluster } from '../shared/cluster/api-cluster.js';
import { type ClusterFlags, locateKubeconfig } from '../shared/cluster/credentials/kubeconfig.js';
import type { Settings } from '../shared/core/settings/settings.js';
import { createContext } from '../shared/reconcile/context.js';
import { createEventApp } from '../shared/server/app.js';
import { createJsonLog } from '../shared/telemetry/json-log.js';
import { aborted, listen, parsePort, terminationSignal } from '../shared/server/lifecycle.js';
import { Metrics } from '../shared/telemetry/metrics.js';
import { clusterSettings } from '../shared/reconcile/settings-source.js';
import { observeRequests } from '../shared/server/requests.js';
import { readAdmitOptions } from './admit/options.js';
import { createHandler, parseFunctionName } from './registry.js';

/** The flags that were given, by their names without dashes, such as `tls-cert`. */
export type ServeFlags = ClusterFlags & Readonly<Record<string, string | undefined>>;

export function variableOf(flag: string): string {
  return flag === 'port' ? 'PORT' : `HEADROOM_${flag.toUpperCase().replaceAll('-', '_')}`;
}

/** Serves until SIGTERM. The cluster is not touched before an event needs it, which keeps a cold start short. */
export async function serve(settings: Settings, flags: ServeFlags, env: NodeJS.ProcessEnv): Promise<void> {
  const lookup = (flag: string): string | undefined => (flags[flag] ?? env[variableOf(flag)]) || undefined;
  const name = parseFunctionName(lookup('function'));
  const address = { port: parsePort(lookup('port') ?? '8080'), host: lookup('host') };
  const admitOptions = name === 'admit' ? await readAdmitOptions(lookup) : undefined;
  const metrics = new Metrics();
  const log = createJsonLog(lookup('log-level'));
  const cluster = new ApiCluster(locateKubeconfig(flags, env), observeRequests(log, metrics));
  const context = createContext(cluster, clusterSettings(cluster, settings), log);
  const watches = new AbortController();
  try {
    if (flags.context || admitOptions) await cluster.connect();
    const server: Server = admitOptions
      ? await (await import('./admit/index.js')).createAdmitServer(context, admitOptions, metrics, watches.signal)
      : createServer(createEventApp(await createHandler({ ...context, gauges: metrics.cluster }, name), log, metrics));
    const signal = terminationSignal();
    const listener = await listen(server, address, log);
    await aborted(signal);
    await listener.drain();
  } finally {
    watches.abort();
    cluster.close();
  }
}
