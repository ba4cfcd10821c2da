import { once } from 'node:events';
import { createServer } from 'node:http';
import pMap from 'p-map';
import { flush, importInto, startVictoriaMetrics, type Store } from '../metrics-stores.js';
import { type Background, freePorts } from '../processes.js';
import { createDaemonSet, type Rig } from './fixtures.js';
import { amountRow, interleave, median, milliseconds, peakMemoryOf, ratioRow, type Row } from './measure.js';

const [NAMESPACES, DAEMON_SETS, NODES] = [25, 50, 100];
const [DAYS, SCRAPE_SECONDS] = [14, 30];
/** As many as the command sends at once. */
const PARALLEL_QUERIES = 4;

const WORKING_SET = 'container_memory_working_set_bytes';

/** Each node runs a pod of each DaemonSet, and the store has every sample of each. */
async function populate(rig: Rig, store: Store): Promise<void> {
  const nodes = Array.from({ length: NODES }, (_, index) => `node-${index}`);
  const memory = { memory: '64Gi' };
  for (const name of nodes)
    await rig.plane.admin.must('POST', '/api/v1/nodes', {
      metadata: { name },
      status: { capacity: memory, allocatable: memory },
    });
  const length = (DAYS * 86_400) / SCRAPE_SECONDS;
  const start = Date.now() - DAYS * 86_400_000;
  const samples = JSON.stringify({
    timestamps: Array.from({ length }, (_, index) => start + index * SCRAPE_SECONDS * 1000),
    values: Array.from({ length }, (_, index) => 2 ** 26 + ((index * 7919) % 4096) * 4096),
  });
  for (let index = 0; index < DAEMON_SETS; index++) {
    const [target, name] = [`system-${index % NAMESPACES}`, `agent-${index}`];
    await createDaemonSet(rig, { target, name }, nodes);
    const add = async (node: string): Promise<void> => {
      const metric = { __name__: WORKING_SET, namespace: target, pod: `${name}-${node}`, container: 'app' };
      await importInto(store, '', `{"metric":${JSON.stringify(metric)},${samples.slice(1)}`);
    };
    await pMap(nodes, add, { concurrency: 4 });
  }
  await flush(store);
  // As in the README, Headroom is installed before it is asked for sizes.
  const reconcile = rig.headroom(['reconcile']);
  if ((await reconcile.ended) !== 0) throw new Error(reconcile.output);
}

export async function size(rig: Rig): Promise<Row[]> {
  const store = await startVictoriaMetrics([]);
  const ask = async (path: string): Promise<Buffer> => Buffer.from(await (await fetch(store.url + path)).arrayBuffer());
  const queries: string[] = [];
  const recorder = createServer(({ url = '' }, response) => {
    queries.push(url);
    void ask(url).then((body) => response.end(body));
  });
  const askAll = (): Promise<unknown> => pMap(queries, ask, { concurrency: PARALLEL_QUERIES });
  const run = async <T>(url: string, watch: (running: Background) => Promise<T>): Promise<T> => {
    const running = rig.headroom(['size', '--prometheus', url]);
    const seen = await watch(running);
    const isWhole = running.output.includes(`${DAEMON_SETS} of ${DAEMON_SETS} containers`);
    if ((await running.ended) !== 0 || !isWhole) throw new Error(running.output);
    return seen;
  };
  try {
    await populate(rig, store);
    const [port] = await freePorts(1);
    await once(recorder.listen(port, '127.0.0.1'), 'listening');
    // Memory has runs of its own, since polling it takes CPU time from one contender only.
    const peaks = [await run(`http://127.0.0.1:${port}`, peakMemoryOf), await run(store.url, peakMemoryOf)];
    const times = await interleave(
      { rounds: 11, warmUps: 1 },
      {
        size: () => milliseconds(() => run(store.url, ({ ended }) => ended)),
        bare: () => milliseconds(askAll),
      },
    );
    const work = `size of ${DAEMON_SETS * NODES} containers over ${DAYS} days`;
    return [
      ratioRow(`${work}, to its ${queries.length} queries sent bare`, [median(times.size), median(times.bare)], 'ms', {
        atMost: 1.5,
      }),
      amountRow('The same: peak memory', Math.max(...peaks), 'MiB', 300),
    ];
  } finally {
    recorder.close().closeAllConnections();
    await store.stop();
  }
}
