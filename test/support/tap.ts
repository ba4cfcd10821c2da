import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, createServer, request } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

/** A proxy in front of the real API server, which records requests and injects faults. */
export async function startTap(plane) {
  const agent = new Agent({ keepAlive: true });
  const pem = (name) => readFileSync(join(plane.folder, name));
  let rules = [];
  const tap = {
    requests: [],
    connections: 0,
    dryRuns: () => tap.requests.filter(({ url }) => url.includes('dryRun=All')),
    writes: () => tap.requests.filter(({ method, url }) => method !== 'GET' && !url.includes('dryRun=All')),
    /**
     * Runs `action(request, response)` before forwarding each of the next `times` requests whose "METHOD /path?query"
     * matches. A request that the action has answered or cut is not forwarded. The result counts its `hits`.
     */
    intercept(pattern, action, times = Infinity) {
      const rule = { pattern, action, times, hits: 0 };
      rules.push(rule);
      return rule;
    },
    fail: (pattern, status, times) =>
      tap.intercept(
        pattern,
        (_, response) => response.writeHead(status).end(JSON.stringify({ kind: 'Status', message: 'injected fault' })),
        times,
      ),
    reset() {
      rules = [];
      tap.requests = [];
    },
    cutConnections: () => server.closeAllConnections(),
    stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
  const forward = async (incoming, response) => {
    const body = await buffer(incoming);
    const { method, url, headers } = incoming;
    const seen = {
      method,
      url,
      headers,
      line: `${method} ${url}`,
      body: body.length > 0 ? JSON.parse(body.toString()) : undefined,
    };
    tap.requests.push(seen);
    for (const rule of rules) {
      if (rule.hits >= rule.times || !rule.pattern.test(seen.line)) continue;
      rule.hits++;
      await rule.action(seen, response);
      if (response.writableEnded || response.destroyed) return;
    }
    const outgoing = request(
      plane.access.server + seen.url,
      { method, headers, agent, ca: plane.access.ca },
      (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      },
    );
    response.on('close', () => response.writableFinished || outgoing.destroy());
    outgoing.on('error', () => response.destroy()).end(body);
  };
  const server = createServer(
    { cert: pem('server.crt'), key: pem('server.key'), noDelay: true, keepAliveTimeout: 60_000 },
    (incoming, response) => forward(incoming, response).catch((error) => response.destroy(error)),
  );
  server.on('secureConnection', () => tap.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  tap.url = `https://127.0.0.1:${server.address().port}`;
  tap.kubeconfig = plane.writeKubeconfig({ token: plane.access.token }, tap.url);
  return tap;
}
