// Release 0.1.0 exported a pod source's `memoryConfig` as `habits`. The package keeps that name.
import type { Parsed } from '../base/json.js';
import type { WorkloadKind } from '../kube/workload.js';
import * as current from './audit.js';
import type { MemoryConfig } from '../kube/memory-config.js';
import * as sources from '../analysis/pod-source.js';
import type { AuditReport } from './report.js';

export interface PodSource extends Omit<sources.PodSource, 'memoryConfig'> {
  readonly kind: WorkloadKind;
  readonly habits: MemoryConfig;
}

export interface AuditInput extends Omit<current.AuditInput, 'sources'> {
  readonly sources: readonly PodSource[];
}

export function parsePodSource(kind: WorkloadKind, object: unknown): Parsed<PodSource> {
  const parsed = sources.parsePodSource(kind, object);
  if (!parsed.ok) return parsed;
  const { memoryConfig, ...rest } = parsed.value;
  return { ok: true, value: { ...rest, kind, habits: memoryConfig } };
}

export function audit(input: AuditInput): AuditReport {
  return current.audit({ ...input, sources: input.sources.map((each) => ({ ...each, memoryConfig: each.habits })) });
}
