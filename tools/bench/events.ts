import { setTimeout as sleep } from 'node:timers/promises';
import autocannon from 'autocannon';
import { kubeObjectSchema } from '../../shared/cluster/cluster.js';
import { changeEvent, resyncEvent, toMessage, type WireEvent } from '../../shared/server/wire.js';
import { inCheckout } from '../manifests.js';
import { type Background, freePorts } from '../processes.js';
import { namespace, pod, post, requestsMadeBy, type Rig, SYSTEM } from './fixtures.js';
import { amountRow, interleave, median, ratioRow, residentMemory, type Row } from './measure.js';

type Start = (env?: NodeJS.ProcessEnv) => Background;

function servers({ node, headroom }: Rig): Record<'ours' | 'express' | 'faas', Start> {
  return {
    ours: (env) => headroom(['serve'], env),
    express: (env) => node([inCheckout('tools/bench/baselines/express.js')], env),
    faas: (env) => node([inCheckout('tools/bench/baselines/faas.js')], env),
  };
}

/** With the pod as the server stores it, managed fields and all. */
async function podEvent({ plane: { admin, access } }: Rig, memory?: string): Promise<WireEvent> {
  await admin.apply(namespace('system', SYSTEM));
  const object = kubeObjectSchema.parse(
    await admin.must('POST', '/api/v1/namespaces/system/pods', pod('system', 'example', memory)),
  );
  return changeEvent(access.server, 'Pod', { type: 'MODIFIED', object });
}

export async function throughput(rig: Rig): Promise<Row[]> {
  const event = await podEvent(rig);
  const { ours, express, faas } = servers(rig);
  const load = (port: number) => async (): Promise<number> => {
    const { headers } = event;
    const result = await autocannon({
      url: `http://127.0.0.1:${port}`,
      method: 'POST',
      headers,
      body: toMessage(event).body,
      connections: 10,
      duration: 3,
    });
    if (result.non2xx + result.errors > 0) throw new Error(`${result.non2xx + result.errors} events were not accepted`);
    return result['2xx'] / result.duration;
  };
  const port = await ours().port();
  const rates = await interleave(
    { rounds: 5, warmUps: 1 },
    { ours: load(port), express: load(await express().port()), faas: load(await faas().port()) },
  );
  return [
    ratioRow('Harmless Pod events, to bare express', [median(rates.ours), median(rates.express)], '/s', {
      atLeast: 0.6,
    }),
    ratioRow('Harmless Pod events, to faas-js-runtime', [median(rates.ours), median(rates.faas)], '/s'),
    amountRow('API requests for them', await requestsMadeBy(port), '', 0),
  ];
}

export async function coldStart(rig: Rig): Promise<Row[]> {
  const event = await podEvent(rig);
  const firstAnswer = (start: Start) => async (): Promise<{ time: number; memory: number }> => {
    const [port = 0] = await freePorts(1);
    const started = performance.now();
    const server = start({ PORT: String(port) });
    while (
      !(await post(port, event).then(
        () => true,
        () => false,
      ))
    ) {
      if (server.child.exitCode !== null) throw new Error(server.output);
      await sleep(2);
    }
    const sample = { time: performance.now() - started, memory: residentMemory(server) };
    await server.stop();
    return sample;
  };
  const { ours, express, faas } = servers(rig);
  const samples = await interleave(
    { rounds: 21, warmUps: 2 },
    { ours: firstAnswer(ours), express: firstAnswer(express), faas: firstAnswer(faas) },
  );
  const typical = (name: keyof typeof samples, field: 'time' | 'memory' = 'time'): number =>
    median(samples[name].map((sample) => sample[field]));
  return [
    ratioRow('Start to first answer, to bare express', [typical('ours'), typical('express')], 'ms', { atMost: 1.6 }),
    ratioRow('Start to first answer, to faas-js-runtime', [typical('ours'), typical('faas')], 'ms', { atMost: 1 }),
    amountRow('Resident memory then', typical('ours', 'memory'), 'MiB', 80),
  ];
}

export async function burst(rig: Rig): Promise<Row[]> {
  const event = await podEvent(rig, '40Gi');
  const port = await rig.headroom(['serve']).port();
  await post(port, resyncEvent());
  const scans = (): Promise<number> => requestsMadeBy(port, /verb="list",resource="pods"/);
  const counts: number[] = [];
  for (let round = 0; round < 5; round++) {
    const before = await scans();
    await Promise.all(Array.from({ length: 1000 }, () => post(port, event)));
    counts.push((await scans()) - before);
  }
  return [amountRow('Scans for 1,000 events at once (worst of 5)', Math.max(...counts), '', 10)];
}
