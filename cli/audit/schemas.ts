import type * as z from 'zod';
import type { Kind } from '../../shared/cluster/kinds.js';
import { autoscalerSchema, nodeSchema, parsePodSource, podUsageSchema } from '../../shared/core/audit/index.js';
import { resourceQuotaSchema } from '../../shared/core/foreign.js';
import { parseWith } from '../../shared/core/json.js';
import { limitRangeSchema } from '../../shared/core/limit-range.js';
import { namespaceSchema } from '../../shared/core/objects.js';
import { warningSchema } from '../../shared/core/refusal.js';
import { helmReleaseSchema, packageSchema, packageSourceSchema } from '../../shared/core/targets.js';
import { isWorkloadKind } from '../../shared/core/workload.js';

const SCHEMAS: Partial<Record<Kind, z.ZodType>> = {
  Namespace: namespaceSchema,
  LimitRange: limitRangeSchema,
  ResourceQuota: resourceQuotaSchema,
  Event: warningSchema,
  Package: packageSchema,
  PackageSource: packageSourceSchema,
  HelmRelease: helmReleaseSchema,
  Node: nodeSchema,
  PodMetrics: podUsageSchema,
  VerticalPodAutoscaler: autoscalerSchema,
};

/** Why the audit could not use this object. No API server has checked what comes from a file. */
export function objectionTo(kind: Kind, object: unknown): string | undefined {
  const schema = SCHEMAS[kind];
  const parsed = isWorkloadKind(kind) ? parsePodSource(kind, object) : schema && parseWith(schema, object);
  return parsed === undefined || parsed.ok ? undefined : parsed.problem;
}
