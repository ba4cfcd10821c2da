import { createServer } from 'node:http';
import { ApiCluster } from '../shared/cluster/api-cluster.js';
import { type ClusterFlags, locateKubeconfig } from '../shared/cluster/kubeconfig.js';
import type { Settings } from '../shared/core/settings.js';
import { createContext } from '../shared/runtime/context.js';
import { createEventApp } from '../shared/runtime/http-app.js';
import { createJsonLog } from '../shared/runtime/json-log.js';
import { aborted, listen, parsePort, terminationSignal } from '../shared/runtime/lifecycle.js';
import { Metrics } from '../shared/runtime/metrics.js';
import { clusterSettings } from '../shared/runtime/settings-source.js';
import { createHandler, parseFunctionName } from './registry.js';

export interface ServeFlags extends ClusterFlags {
  readonly port?: string | undefined;
  readonly host?: string | undefined;
  readonly function?: string | undefined;
}

/** Serves until SIGTERM. The cluster is not touched before an event needs it, which keeps a cold start short. */
export async function serve(settings: Settings, flags: ServeFlags, env: NodeJS.ProcessEnv): Promise<void> {
  const name = parseFunctionName(flags.function ?? env.HEADROOM_FUNCTION);
  const address = {
    port: parsePort((flags.port ?? env.PORT) || '8080'),
    host: (flags.host ?? env.HEADROOM_HOST) || undefined,
  };
  const metrics = new Metrics();
  const cluster = new ApiCluster(locateKubeconfig(flags, env), { observe: metrics.countRequest });
  const log = createJsonLog();
  const signal = terminationSignal();
  try {
    if (flags.context) await cluster.connect();
    const handler = createHandler(createContext(cluster, clusterSettings(cluster, settings), log), name);
    const listener = await listen(createServer(createEventApp(handler, log, metrics)), address, log);
    await aborted(signal);
    await listener.drain();
  } finally {
    cluster.close();
  }
}
