import { setTimeout as sleep } from 'node:timers/promises';
import type { Background } from '../processes.js';
import type { Binaries } from '../control-plane/binaries.js';
import { loadSnapshot, namespace, type Rig, SYSTEM, withRig } from './fixtures.js';
import { amountRow, interleave, percentile, ratioRow, residentMemory, type Row } from './measure.js';
import { timeWithdrawals } from './withdrawal.js';

const ROUNDS = { rounds: 30, warmUps: 5 };
/** For the first pass and its echoes. */
const SETTLE_MS = 10_000;

/** Node sizes its heap by the memory that it may use. These are its sizes under the chart's limit of 384Mi. */
const IN_POD = { NODE_OPTIONS: '--max-old-space-size=192 --max-semi-space-size=1' };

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
