import { createServer, type Server } from 'node:https';
import type { Context } from '../../shared/reconcile/context.js';
import { createApp } from '../../shared/server/app.js';
import type { Metrics } from '../../shared/telemetry/metrics.js';
import { type Certificate, certificateFrom } from './certificate.js';
import type { AdmitOptions } from './options.js';
import { review } from './review.js';
import { ClusterView } from './view.js';

/** A request to the API server may be 3 MiB, and JSON can be larger than the protobuf it came as. */
const MAX_REVIEW_MEBIBYTES = 8;

/** The webhook's server, not yet listening. Its watches run until the signal. */
export async function createAdmitServer(
  { cluster, settings, log }: Context,
  { tls, ratios }: AdmitOptions,
  metrics: Metrics,
  signal: AbortSignal,
): Promise<Server> {
  const certificate: Certificate =
    typeof tls === 'string'
      ? await (await import('./own-certificate.js')).OwnCertificate.create(tls, { cluster, log })
      : certificateFrom(tls, log);
  const view = new ClusterView(cluster, settings.last);
  const reviewer = { view, log, metrics, ratios };
  const app = createApp({
    log,
    metrics,
    isReady: () => view.isSynced && certificate.isTrusted,
    endpoint: {
      path: '/admit',
      maxMebibytes: MAX_REVIEW_MEBIBYTES,
      receive: ({ body }) => review(body, reviewer),
      onUnreadable: () => metrics.countAdmission('malformed'),
    },
  });
  const server = createServer(certificate.pair, app);
  void certificate.keep(server, signal);
  void view.watch({ log, metrics }, signal);
  return server;
}
