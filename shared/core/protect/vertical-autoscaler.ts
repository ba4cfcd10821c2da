import * as z from 'zod';
import { listOf, optional, resourceListSchema } from '../kube/objects.js';
import { formatMemory } from '../kube/pod-metrics.js';
import { isLimitFree, type PodSpec } from '../kube/pod.js';
import { formatQuantity, max, type Quantity } from '../kube/quantity.js';
import type { Defaults } from '../kube/defaults.js';
import type { Effect } from './effects.js';

const text = optional(z.string());
/** YAML 1.1 reads a bare Off as false. */
const mode = optional(z.union([z.string(), z.literal(false).transform(() => 'Off')]));

const policySchema = z.object({
  containerName: text,
  mode,
  controlledResources: optional(z.array(z.string())),
  controlledValues: text,
  minAllowed: resourceListSchema.optional(),
});
const recommendationSchema = z.object({
  containerRecommendations: listOf(z.object({ containerName: text, target: resourceListSchema })),
});

export const autoscalerSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string() }),
  spec: z.object({
    targetRef: z.object({ kind: z.string(), name: z.string() }),
    updatePolicy: optional(z.object({ updateMode: mode })),
    resourcePolicy: optional(z.object({ containerPolicies: listOf(policySchema) })),
  }),
  status: z.object({ recommendation: optional(recommendationSchema) }).nullish(),
});
/** A VerticalPodAutoscaler. */
export type Autoscaler = z.infer<typeof autoscalerSchema>;

interface MemoryControl {
  /** Whether it sets the limit along with the request. */
  readonly scalesLimit: boolean;
  readonly minimum: Quantity;
  /** What it is known to ask for, by its minimum or its recommendation; else zero. */
  readonly request: Quantity;
}

function policyFor(spec: Autoscaler['spec'], container: string): Partial<z.infer<typeof policySchema>> {
  const named = (name: string): z.infer<typeof policySchema> | undefined =>
    spec.resourcePolicy?.containerPolicies.find(({ containerName }) => containerName === name);
  return named(container) ?? named('*') ?? {};
}

/** Undefined where it leaves the container's memory alone. */
export function memoryControlOf({ spec, status }: Autoscaler, container: string): MemoryControl | undefined {
  const { mode, controlledResources = ['memory'], controlledValues, minAllowed } = policyFor(spec, container);
  if (spec.updatePolicy?.updateMode === 'Off' || mode === 'Off' || !controlledResources.includes('memory'))
    return undefined;
  const recommended = status?.recommendation?.containerRecommendations.find((each) => each.containerName === container);
  const minimum = minAllowed?.memory ?? 0n;
  return {
    scalesLimit: controlledValues !== 'RequestsOnly',
    minimum,
    request: max(minimum, recommended?.target.memory),
  };
}

/** A limit of up to this many times the recommendation is one that a spike can reach. */
const BINDING_RATIO = 16n;

/** The containers in which this autoscaler and the default would make too tight a limit. A VPA patches no init container. */
export function scaledLimits(pod: PodSpec, autoscaler: Autoscaler, defaults: Defaults): Effect[] {
  return pod.containers
    .filter((container) => container.role === 'app' && isLimitFree(container))
    .flatMap(({ name, requests }) => {
      const control = memoryControlOf(autoscaler, name);
      const harm = control && harmOf(control, requests.memory ?? defaults.request, defaults.limit);
      const figures = `VerticalPodAutoscaler ${autoscaler.metadata.name} ${harm}; the default limit is ${formatQuantity(defaults.limit)}`;
      return harm === undefined ? [] : { reason: 'AutoscalerScalesLimit', container: name, figures };
    });
}

function harmOf(control: MemoryControl, request: Quantity, limit: Quantity): string | undefined {
  if (!control.scalesLimit)
    return control.request > limit ? `asks for ${formatMemory(control.request)}, and would be capped` : undefined;
  if (request === 0n || request >= limit) return 'would set the limit to its recommendation, with no room above it';
  // It keeps the ratio of limit to request, so the limit falls only where the recommendation can fall below the request.
  if (control.minimum >= request || limit > request * BINDING_RATIO) return undefined;
  return `would scale the limit down to ${Number((Number(limit) / Number(request)).toFixed(1))} times its recommendation`;
}

/** The same for as long as it would be judged the same, although its recommendation moves every minute. */
export function fingerprintOf({ spec, status }: Autoscaler, defaults: readonly Defaults[]): string {
  const large = status?.recommendation?.containerRecommendations.flatMap(({ containerName, target }) =>
    defaults.filter(({ limit }) => (target.memory ?? 0n) > limit).map(({ limit }) => [containerName, limit]),
  );
  return JSON.stringify([spec, large ?? []], (_, value: unknown) =>
    typeof value === 'bigint' ? String(value) : value,
  );
}
