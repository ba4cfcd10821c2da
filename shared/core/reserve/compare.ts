import { Gi, max, Mi, MILLI, min, ONE, type Quantity } from '../kube/quantity.js';
import { inMebibytes, inMillicores } from './amounts.js';
import type { Reservation } from './calculate.js';

/** What one platform would do with a node. `reserved` is system and kube together. */
export interface Comparison {
  readonly platform: string;
  readonly reserved: { readonly memory: string; readonly cpu: string };
  readonly evictionHard: string;
  readonly allocatable: { readonly memory: string; readonly cpu: string };
}

export const DEFAULT_MAX_PODS = 110;

/** From where each rate applies, and the rate in hundredths of a percent. */
type Tiers = readonly (readonly [from: bigint, rate: bigint])[];

// prettier-ignore
const GKE_MEMORY: Tiers = [[0n, 2500n], [4n, 2000n], [8n, 1000n], [16n, 600n], [128n, 200n]];
// prettier-ignore
const GKE_CPU: Tiers = [[0n, 600n], [1n, 100n], [2n, 50n], [4n, 25n]];
/** These pass through every entry of the table that AKS publishes for 1, 2, 4 and so on to 64 cores. */
// prettier-ignore
const AKS_CPU: Tiers = [[0n, 600n], [1n, 400n], [2n, 200n], [4n, 100n]];
const MEGABYTE = 1_000_000n * ONE;
const KUBELET_EVICTION = 100n * Mi;

function tiered(size: Quantity, unit: Quantity, tiers: Tiers): Quantity {
  return tiers.reduce((sum, [from, rate], index) => {
    const next = tiers[index + 1];
    return sum + (max(0n, min(size, next && next[0] * unit) - from * unit) * rate) / 10_000n;
  }, 0n);
}

/** Headroom's result, then the others' for the same node. Empty unless both its memory and its CPU are known. */
export function compareReservation({ memory, cpu }: Reservation, maxPods = DEFAULT_MAX_PODS): Comparison[] {
  if (memory === undefined || cpu === undefined) return [];
  const row = (platform: string, ofMemory: Quantity, ofCpu: Quantity, eviction = KUBELET_EVICTION): Comparison => ({
    platform,
    reserved: { memory: inMebibytes(ofMemory), cpu: inMillicores(ofCpu) },
    evictionHard: inMebibytes(eviction),
    allocatable: {
      memory: inMebibytes(max(0n, memory.node - memory.kernel - ofMemory - eviction)),
      cpu: inMillicores(max(0n, cpu.node - (ofCpu / MILLI) * MILLI)),
    },
  });
  const pods = BigInt(maxPods);
  return [
    row('Headroom', memory.system + memory.kube, cpu.system + cpu.kube, memory.eviction),
    row('GKE', memory.node < Gi ? 255n * Mi : tiered(memory.node, Gi, GKE_MEMORY), tiered(cpu.node, ONE, GKE_CPU)),
    row('EKS', (11n * pods + 255n) * Mi, tiered(cpu.node, ONE, GKE_CPU)),
    row('AKS', min((20n * pods + 50n) * MEGABYTE, memory.node / 4n), tiered(cpu.node, ONE, AKS_CPU)),
    row('Talos', 384n * Mi, 50n * MILLI),
  ];
}
