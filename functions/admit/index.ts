import { createServer, type Server } from 'node:https';
import type { Context } from '../../shared/reconcile/context.js';
import { createApp } from '../../shared/http/app.js';
import type { Metrics } from '../../shared/telemetry/metrics.js';
import { watchCertificate, readCertificate } from './certificate.js';
import type { AdmitOptions } from './options.js';
import { review } from './review.js';
import { ClusterView } from './view.js';

/** A request to the API server may be 3 MiB, and JSON can be larger than the protobuf it came as. */
const MAX_REVIEW_MEBIBYTES = 8;

/** The webhook's server, not yet listening. Its watches run until the signal. */
export function createAdmitServer(
  { cluster, settings, log }: Context,
  options: AdmitOptions,
  metrics: Metrics,
  signal: AbortSignal,
): Server {
  const certificate = readCertificate(options);
  const view = new ClusterView(settings.last);
  const reviewer = { view, log, metrics, ratios: options.ratios };
  const app = createApp({
    log,
    metrics,
    isReady: () => view.isSynced,
    endpoint: {
      path: '/admit',
      maxMebibytes: MAX_REVIEW_MEBIBYTES,
      receive: ({ body }) => Promise.resolve(review(body, reviewer)),
      onUnreadable: () => metrics.countAdmission('malformed'),
    },
  });
  const server = createServer(certificate, app);
  watchCertificate(server, options, certificate, log);
  void view.watch(cluster, { log, metrics }, signal);
  return server;
}
