import type { Container } from '../kube/pod.js';
import { ceilDiv, Gi, max, Mi, MILLI, min, ONE, type Quantity } from '../kube/quantity.js';
import { type Bounds, isWithinRatio, withAmounts } from './bounds.js';
import type { Ceilings } from './quotas.js';
import type { Ratios } from './ratio-settings.js';

const MEGABYTE = 1_000_000n * ONE;

/** What the ratios need to know of one container beside its resources. */
export interface RatioBasis {
  readonly ratios: Ratios;
  /** The memory limit, unless there is none or it is Headroom's own default. */
  readonly memoryLimit: Quantity | undefined;
  /** Whether that limit was written without a binary suffix. */
  readonly isDecimal: boolean;
  /** The CPU request before any ratio touched it. */
  readonly originalCpuRequest: Quantity | undefined;
  /** For the resource at hand, where a quota counts it. */
  readonly ceilings?: Ceilings;
}

export function withMemoryRatio(
  container: Container,
  { ratios, memoryLimit, isDecimal, ceilings }: RatioBasis,
  bounds: Bounds,
): Container {
  if (ratios.memoryRequestToLimitPercent === 0 || !memoryLimit) return container;
  const step = isDecimal ? MEGABYTE : Mi;
  const share = clamp(percentOf(memoryLimit, ratios.memoryRequestToLimitPercent, step), bounds, Mi);
  return withAmounts(
    container,
    'memory',
    min(underLimit(share, memoryLimit, bounds, step), ceilings?.request),
    memoryLimit,
  );
}

export function withCpuRatios(
  container: Container,
  { ratios, memoryLimit, originalCpuRequest, ceilings }: RatioBasis,
  bounds: Bounds,
): Container {
  const share = (amount: Quantity | undefined, percent: number): Quantity | undefined =>
    amount && percent > 0 ? clamp(percentOf(amount, percent, MILLI), bounds, MILLI) : undefined;
  const limit =
    memoryLimit && ratios.limitCPUToMemoryPercent > 0
      ? min(
          clamp(((memoryLimit * BigInt(ratios.limitCPUToMemoryPercent) * 10n) / Gi) * MILLI, bounds, MILLI),
          ceilings?.limit,
        )
      : container.limits.cpu;
  const request =
    share(originalCpuRequest, ratios.cpuRequestToRequestPercent) ?? share(limit, ratios.cpuRequestToLimitPercent);
  return withAmounts(
    container,
    'cpu',
    request === undefined ? container.requests.cpu : min(underLimit(request, limit, bounds, MILLI), ceilings?.request),
    limit,
  );
}

/** Rounded down to a whole step. */
function percentOf(amount: Quantity, percent: number, step: Quantity): Quantity {
  return ((amount * BigInt(percent)) / (100n * step)) * step;
}

function clamp(amount: Quantity, bounds: Bounds, floor: Quantity): Quantity {
  return min(max(amount, bounds.min || floor), bounds.max);
}

/** Lifts a request as far as `maxLimitRequestRatio` needs, and never above its limit. */
function underLimit(request: Quantity, limit: Quantity | undefined, { maxRatio }: Bounds, step: Quantity): Quantity {
  if (!limit) return request;
  if (!maxRatio || isWithinRatio(request, limit, maxRatio)) return min(request, limit);
  const least = ceilDiv(limit * ONE, maxRatio * step) * step;
  return min(isWithinRatio(least, limit, maxRatio) ? least : least + step, limit);
}
