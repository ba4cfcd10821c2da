import { setTimeout as sleep } from 'node:timers/promises';
import autocannon from 'autocannon';
import { changeEvent, toMessage } from '../../shared/server/wire.js';
import { createRealPod } from '../control-plane/real-pods.js';
import { IN_POD, namespace, requestsMadeBy, type Rig, SYSTEM } from './fixtures.js';
import { amountRow, median, ratioRow, residentMemory, type Row } from './measure.js';
import { timeWithdrawals } from './withdrawal.js';

const EVENTS = 50_000;
/** An adapter sends one event at a time for each kind, and scan has fewer built-in kinds than this. */
const CONNECTIONS = 16;
const QUIET_ROUNDS = 10;
/** For the work that follows the last withdrawal. */
const SETTLE_MS = 2000;
/** One is excluded, and the other only not targeted. */
const TENANTS = ['tenant-a', 'team-a'];

/** Tenants' pods, each of which would be a blocker in a system namespace, beside a source that sends every change. */
export async function flood(rig: Rig): Promise<Row[]> {
  const { plane } = rig;
  const requests: autocannon.Request[] = [];
  for (const name of TENANTS) {
    await plane.admin.apply(namespace(name));
    const object = await createRealPod(plane, name, 'of-a-tenant', '40Gi');
    const event = changeEvent(plane.access.server, 'Pod', { type: 'MODIFIED', object });
    requests.push({ method: 'POST', headers: event.headers, body: toMessage(event).body });
  }
  const functions = rig.headroom(['serve'], IN_POD);
  const port = await functions.port();
  const url = `http://127.0.0.1:${port}`;
  const send = async (): Promise<void> => {
    const result = await autocannon({ url, requests, amount: EVENTS, connections: CONNECTIONS });
    if (result['2xx'] !== EVENTS) throw new Error(`only ${result['2xx']} events were accepted`);
  };
  const source = rig.headroom(['watch', '--sink', url]);
  await source.until('its watches', () => source.output.includes('watching'));

  const { seen, time, stop } = await timeWithdrawals(plane);
  let count = 0;
  const withdrawal = async (): Promise<number> => {
    const name = `system-${++count}`;
    await Promise.all([seen(`ADDED ${name}`), plane.admin.apply(namespace(name, SYSTEM))]);
    return time(name);
  };
  const quiet: number[] = [];
  const flooded: number[] = [];
  try {
    while (quiet.length < QUIET_ROUNDS) quiet.push(await withdrawal());
    const sending = send().then(() => true);
    do flooded.push(await withdrawal());
    while (!(await Promise.race([sending, sleep(0, false)])));
  } finally {
    stop();
  }

  // Once more with nothing else going on, so that any request is the flood's.
  await sleep(SETTLE_MS);
  await source.stop();
  const before = await requestsMadeBy(port);
  await send();
  const [worst, usual] = [Math.max(...flooded), median(quiet)];
  const logged = functions.output.split('\n').filter((line) => TENANTS.some((name) => line.includes(name)));
  return [
    ratioRow(
      `Withdrawal during 50,000 tenants' events, worst of ${flooded.length}, to a quiet one`,
      [worst, usual],
      'ms',
    ),
    amountRow('The delay', worst - usual, 'ms', 1000),
    amountRow('Peak memory of the function', residentMemory(functions), 'MiB', 384),
    amountRow('API requests for these events', (await requestsMadeBy(port)) - before, '', 0),
    amountRow('Log lines about them', logged.length, '', 0),
  ];
}
