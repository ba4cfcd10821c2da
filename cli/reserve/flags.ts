import type { ClusterFlags } from '../../shared/cluster/credentials/kubeconfig.js';
import type { TalosVersion } from '../../shared/core/kube/talos.js';
import { isUnset, type Override, OVERRIDES, type Problem } from '../../shared/core/reserve/input.js';
import type { ManifestFormat } from '../../shared/core/reserve/outputs.js';

export interface ReserveFlags extends ClusterFlags, Readonly<Partial<Record<Override, string>>> {
  readonly output: 'table' | 'json' | ManifestFormat;
  readonly memory?: string;
  readonly cpu?: string;
  readonly instanceType?: string;
  readonly instanceTypes?: readonly string[];
  readonly filename?: readonly string[];
  readonly group?: string;
  readonly kernelOverhead?: string;
  readonly disk?: string;
  readonly node?: string;
  readonly talosVersion?: TalosVersion;
  readonly compare?: boolean;
  readonly maxPods?: number;
  readonly check?: boolean;
  readonly selector?: string;
}

export function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** The overrides that were given as flags, and no others. */
export function overrideFlags(flags: ReserveFlags): Readonly<Record<string, unknown>> {
  return Object.fromEntries(OVERRIDES.filter((name) => !isUnset(flags[name])).map((name) => [name, flags[name]]));
}

/** Names the flag in place of the field, where that is where the value came from. */
export function blameFlag(problem: Problem, flags: ReserveFlags): Problem {
  const name = problem.field.replace(/^kubelet\./, '');
  const { memory, cpu, instanceType, kernelOverhead, disk } = flags;
  const given = new Map(Object.entries({ memory, cpu, instanceType, kernelOverhead, disk }));
  const isFlag = name === problem.field ? !isUnset(given.get(name)) : Object.hasOwn(overrideFlags(flags), name);
  return isFlag ? { ...problem, field: flagOf(name) } : problem;
}
