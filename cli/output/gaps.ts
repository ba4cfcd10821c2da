import type { Gap } from '../../shared/core/audit/report.js';

/** Such as "chart.yaml:12"; empty for what came from a cluster. */
export function placeOf({ file, line }: Pick<Gap, 'file' | 'line'>): string {
  return [file, line].filter((part) => part !== undefined).join(':');
}

export function describeGap(gap: Gap): string {
  return `${gap.file === undefined ? '' : `${placeOf(gap)}: `}${gap.message}. ${gap.effect}`;
}
