import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';

/** A server that keeps every event posted to it, until the test ends. `answer` gives the status; the path is `to`. */
export async function startSink(answer = () => 204, create = createServer) {
  const events = [];
  const server = create(async (request, response) => {
    const headers = Object.entries(request.headers).filter(([name]) => /^(ce-|content-type)/.test(name));
    const event = { to: request.url.slice(1), headers: Object.fromEntries(headers), body: await text(request) };
    events.push(event);
    response.writeHead(await answer(event)).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return {
    events,
    url: `http://127.0.0.1:${server.address().port}`,
    /** Such as "scan resource.add Pod big". */
    lines: () =>
      events.map(({ to, headers }) =>
        [to, headers['ce-type'].replace(/^dev\.knative\.\w+\./, ''), headers['ce-kind'], headers['ce-name']]
          .filter(Boolean)
          .join(' '),
      ),
  };
}

/** Ends every watch through the tap, runs `meanwhile`, and then tells each watch that its version has expired. */
export async function expireWatches(world, meanwhile) {
  let endGap;
  const gap = new Promise((resolve) => (endGap = resolve));
  const expired = new Set();
  const watched = new Set(world.tap.requests.flatMap(({ url }) => /^(.*)\?.*watch=true/.exec(url)?.[1] ?? []));
  world.tap.intercept(/watch=true/, async ({ url }, response) => {
    const [path] = url.split('?');
    if (expired.has(path) || /configmaps$/.test(path)) return;
    expired.add(path);
    await gap;
    const status = { kind: 'Status', code: 410, message: 'too old resource version' };
    response.end(`${JSON.stringify({ type: 'ERROR', object: status })}\n`);
  });
  world.tap.cutConnections();
  await expect.poll(() => [...watched].filter((path) => !expired.has(path) && !/configmaps$/.test(path))).toEqual([]);
  await meanwhile();
  endGap();
}
