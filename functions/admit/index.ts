import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Context } from '../../shared/runtime/context.js';
import { createApp, send } from '../../shared/runtime/http-app.js';
import type { Metrics } from '../../shared/runtime/metrics.js';
import { followCertificate, readCertificate } from './certificate.js';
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
  // Every pod waits for this, and express would take longer than the decision. It still gets whatever is unusual.
  const server = createServer(certificate, (request, response) => {
    if (!isPlainReview(request)) return void app(request, response);
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => send(response, review(Buffer.concat(chunks).toString(), reviewer)));
  });
  followCertificate(server, options, certificate, log);
  void view.follow(cluster, log, signal);
  return server;
}

function isPlainReview({ method, url = '', headers }: IncomingMessage): boolean {
  const fits = Number(headers['content-length']) <= MAX_REVIEW_MEBIBYTES * 2 ** 20;
  return method === 'POST' && url.split('?', 1)[0] === '/admit' && fits && headers['content-encoding'] === undefined;
}
