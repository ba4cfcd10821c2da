import type { Placed, RememberedKill } from './cluster-index.js';
import type { KernelKill } from './kernel-log.js';
import type { PodTrace, Termination } from './traces.js';

export interface Where {
  readonly time: number | undefined;
  readonly node: string;
  /** These two are empty where the victim has no known name. */
  readonly namespace: string;
  readonly name: string;
  /** Absent where it is gone. */
  readonly pod?: Placed | undefined;
}

/** One kill, however many traces it left. */
export type KillRecord = Where &
  (
    | { readonly trace: 'log'; readonly cgroup: string; readonly uid: string | undefined }
    | { readonly trace: 'sigkill'; readonly termination: Termination; readonly hasProbe: boolean }
    | {
        readonly trace: 'oom-killed';
        readonly termination: Termination;
        readonly nodeRanOut: boolean;
        /** Those that the node's Events name for that moment. */
        readonly processes: readonly string[];
      }
    | {
        readonly trace: 'kernel';
        readonly kill: KernelKill;
        readonly uid: string | undefined;
        readonly termination?: Termination | undefined;
      }
    | { readonly trace: 'eviction'; readonly message: string }
    | { readonly trace: 'remembered'; readonly kill: RememberedKill }
  );

export type RecordOf<Trace> = Extract<KillRecord, { trace: Trace }>;

/** A pod whose status has a trace. */
export interface Traced {
  readonly trace: PodTrace;
  readonly where: Omit<Where, 'time'> & { readonly pod: Placed };
}

export const SECOND = 1000;
/** How far apart two witnesses may put one kill, on a node that is short of memory. */
export const SLACK = 30 * SECOND;

/** An unknown time may be any. */
export function isNear(a: number | undefined, b: number | undefined, slack: number): boolean {
  return a === undefined || b === undefined || Math.abs(a - b) <= slack;
}
