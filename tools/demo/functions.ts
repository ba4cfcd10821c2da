import { createServer } from 'node:http';
import { createHandler } from '../../functions/registry.js';
import type { Cluster } from '../../shared/cluster/cluster.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { createContext } from '../../shared/reconcile/context.js';
import { deliver, sinkHandler } from '../../shared/server/deliver.js';
import { mainKinds, runEventSource } from '../../cli/watch/event-source.js';
import { createEventApp } from '../../shared/server/app.js';
import { listen } from '../../shared/server/lifecycle.js';
import { SILENT } from '../../shared/telemetry/log.js';
import { Metrics } from '../../shared/telemetry/metrics.js';
import { clusterSettings } from '../../shared/reconcile/settings-source.js';

export interface RunningFunctions {
  readonly url: string;
  /** Stops them, and tells how many events they were sent. */
  stop(): Promise<number>;
}

/** The functions behind express, fed over HTTP by watches: `headroom serve` and `headroom watch --sink` in one. */
export async function startFunctions(cluster: Cluster): Promise<RunningFunctions> {
  const context = createContext(cluster, clusterSettings(cluster, parseSettings()), SILENT);
  const app = createEventApp(await createHandler(context), SILENT, new Metrics());
  const listener = await listen(createServer(app), { port: 0, host: '127.0.0.1' }, SILENT);
  const url = `http://127.0.0.1:${listener.port}`;
  const sink = sinkHandler(url);
  const stop = new AbortController();
  let sent = 0;
  const source = runEventSource(
    {
      cluster,
      apiServer: 'https://kubernetes.default.svc',
      log: SILENT,
      resyncSeconds: 300,
      kinds: () => mainKinds(cluster, context.settings.last),
      destinations: [
        {
          async send(event) {
            sent++;
            await deliver(sink, event, stop.signal);
          },
        },
      ],
    },
    stop.signal,
  );
  return {
    url,
    async stop() {
      stop.abort();
      await source;
      await listener.drain();
      return sent;
    },
  };
}
