import type { ReadError } from '../base/errors.js';
import type { Killer } from '../kube/exposure.js';

export interface Suspect {
  readonly namespace: string;
  readonly pod: string;
  readonly why: string;
}

/** One entry of `headroom kills -o json`. What is not known of it is an empty string. */
export interface Kill {
  readonly time: string;
  readonly node: string;
  readonly namespace: string;
  readonly pod: string;
  /** Where no pod is known: `Pod` and a UID, `Cgroup` and a path, or `Process` and a name. */
  readonly workload: { readonly kind: string; readonly name: string };
  readonly by: Killer;
  /** Whether it is certain that this killer killed it. */
  readonly certain: boolean;
  /** For the kernel: whether the victim's own limit was reached, or the memory of the node ran out. */
  readonly cause: 'limit' | 'node' | 'unknown' | '';
  readonly message: string;
  /** Whether a default memory limit would have kept the killer from choosing it. */
  readonly defaultWouldHelp: boolean;
  readonly mend: string;
  readonly command?: string | undefined;
  /** By the figures of now, since nothing keeps those of then. */
  readonly suspects: readonly Suspect[];
}

export type Explanation = Pick<Kill, 'by' | 'certain' | 'cause' | 'message' | 'defaultWouldHelp' | 'mend' | 'command'>;

export interface KillsReport {
  readonly since?: string | undefined;
  /** Oldest first. */
  readonly kills: readonly Kill[];
  /** How many more were found before `since`. */
  readonly earlier: number;
  /** How often the logs show Talos's handler firing and killing nothing. */
  readonly triggersWithoutVictim: number;
  readonly gaps: readonly ReadError[];
}
