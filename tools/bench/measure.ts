import { readFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import type { Background } from '../processes.js';

/** One line of the report. */
export interface Row {
  readonly work: string;
  readonly ours: string;
  readonly baseline: string;
  readonly result: string;
  readonly target: string;
  /** Undefined for a line that only gives context. */
  readonly isMet: boolean | undefined;
}

export function percentile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))] ?? NaN;
}

export const median = (samples: readonly number[]): number => percentile(samples, 0.5);

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Takes turns, starting with another each round, so that drift in the machine hits all alike. Warm-ups are dropped. */
export async function interleave<Name extends string, Sample>(
  { rounds, warmUps }: { rounds: number; warmUps: number },
  contenders: Record<Name, () => Promise<Sample>>,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round < warmUps + rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      const sample = await contenders[name]();
      if (round >= warmUps) samples[name].push(sample);
    }
  }
  return samples;
}

const figure = (amount: number, unit: string): string =>
  `${amount.toFixed(amount < 100 ? 1 : 0)} ${unit}`.replace('.0 ', ' ').trim();

type Target = { readonly atMost: number } | { readonly atLeast: number } | undefined;

function judged(value: number, target: Target, suffix: string): Pick<Row, 'target' | 'isMet'> {
  if (target === undefined) return { target: '', isMet: undefined };
  if ('atMost' in target) return { target: `at most ${target.atMost}${suffix}`, isMet: value <= target.atMost };
  return { target: `at least ${target.atLeast}${suffix}`, isMet: value >= target.atLeast };
}

export function ratioRow(
  work: string,
  [ours, baseline]: readonly [number, number],
  unit: string,
  target?: Target,
): Row {
  return {
    work,
    ours: figure(ours, unit),
    baseline: figure(baseline, unit),
    result: `${(ours / baseline).toFixed(2)}x`,
    ...judged(ours / baseline, target, 'x'),
  };
}

export function amountRow(work: string, amount: number, unit: string, atMost: number): Row {
  return { work, ours: figure(amount, unit), baseline: '', result: '', ...judged(amount, { atMost }, '') };
}

/** In MiB: the peak where the system keeps one, else the present. */
export function residentMemory({ child: { pid } }: Background): number {
  if (process.platform !== 'linux')
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024;
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Runs a program to its end, which must be a success. */
export async function peakMemoryOf(program: Background): Promise<number> {
  let peak = 0;
  const timer = setInterval(() => {
    try {
      peak = Math.max(peak, residentMemory(program) || 0);
    } catch {
      // It has just ended.
    }
  }, 10);
  const code = await program.ended;
  clearInterval(timer);
  if (code !== 0) throw new Error(program.output.slice(-2000));
  return peak;
}
