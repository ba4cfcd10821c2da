import { setTimeout as sleep } from 'node:timers/promises';
import { type Background, freePorts } from '../processes.js';
import type { Binaries } from '../control-plane/binaries.js';
import { IN_POD, loadSnapshot, namespace, type Rig, SYSTEM, withRig } from './fixtures.js';
import { amountRow, interleave, milliseconds, percentile, ratioRow, residentMemory, type Row } from './measure.js';
import { createBlocker, timeWithdrawals } from './withdrawal.js';

const ROUNDS = { rounds: 30, warmUps: 5 };
/** For the first pass and its echoes. */
const SETTLE_MS = 10_000;
const OUTAGE_MS = 160_000;

/** The source and one combined function, against mode=deployment. Each has a snapshot of its own. */
export function knative(rig: Rig, binaries: Binaries): Promise<Row[]> {
  return withRig(binaries, async (other) => {
    if (!(await loadSnapshot(rig)) || !(await loadSnapshot(other))) return [];
    const functions = rig.headroom(['serve'], IN_POD);
    const source = rig.headroom(['watch', '--port=0'], {
      ...IN_POD,
      K_SINK: `http://127.0.0.1:${await functions.port()}`,
    });
    const deployment = other.headroom(['watch', '--port=0'], IN_POD);
    for (const each of [source, deployment]) await each.until('its watches', () => each.output.includes('watching'));
    await sleep(SETTLE_MS);

    let count = 0;
    const withdrawalsIn = async ({ plane }: Rig): Promise<{ time(): Promise<number>; stop(): void }> => {
      const { seen, time, stop } = await timeWithdrawals(plane);
      return {
        stop,
        async time() {
          const name = `system-${++count}`;
          await Promise.all([seen(`ADDED ${name}`), plane.admin.apply(namespace(name, SYSTEM))]);
          return time(name);
        },
      };
    };
    const [ours, plain] = [await withdrawalsIn(rig), await withdrawalsIn(other)];
    const times = await interleave(ROUNDS, { ours: () => ours.time(), plain: () => plain.time() }).finally(() => {
      for (const each of [ours, plain]) each.stop();
    });
    const peak = (...all: Background[]): number => all.reduce((sum, each) => sum + residentMemory(each), 0);
    return [
      ratioRow(
        'Withdrawal through the source, p95, to mode=deployment',
        [percentile(times.ours, 0.95), percentile(times.plain, 0.95)],
        'ms',
        { atMost: 2 },
      ),
      amountRow('The source and one function on the snapshot: peak memory', peak(source, functions), 'MiB', 200),
    ];
  });
}

/** A blocker is made while the watch source's sink is down, and the time runs from when the sink is started again. */
export async function outage(rig: Rig): Promise<Row[]> {
  const [port = 0] = await freePorts(1);
  const serve = (): Background => rig.headroom(['serve'], { PORT: String(port) });
  const { seen, stop } = await timeWithdrawals(rig.plane);
  try {
    const functions = serve();
    rig.headroom(['watch'], { K_SINK: `http://127.0.0.1:${port}` });
    await Promise.all([seen('ADDED system'), rig.plane.admin.apply(namespace('system', SYSTEM))]);
    await functions.stop();
    await createBlocker(rig.plane, 'system');
    await sleep(OUTAGE_MS);
    serve();
    const delay = await milliseconds(() => seen('DELETED system'));
    return [amountRow('Withdrawal once a sink is back from an outage of 160 s', delay / 1000, 's', 15)];
  } finally {
    stop();
  }
}
