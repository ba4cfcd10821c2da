import * as z from 'zod';
import { decideAdmission } from '../admit/admit.js';
import { NO_RATIOS } from '../admit/ratio-settings.js';
import { LIMIT_LABEL } from '../kube/identity.js';
import { listOf, metadataSchema, optional } from '../kube/objects.js';
import { namesAnAmount, type PodSpec, withApiDefaults } from '../kube/pod.js';
import { labelSelectorSchema, matchesSelector, type Selector } from '../kube/selector.js';
import type { Defaults } from '../kube/defaults.js';
import type { Forecast } from '../analysis/forecast.js';

/** One way in which the API server calls admit. */
export interface AdmitHook {
  readonly kind: 'webhook' | 'policy';
  readonly namespaceSelector: Selector;
}

const matchSchema = z.object({ namespaceSelector: labelSelectorSchema, objectSelector: labelSelectorSchema });
type Match = z.infer<typeof matchSchema>;

export const webhookConfigurationSchema = z.object({ webhooks: listOf(matchSchema.extend({ name: z.string() })) });
export const admissionPolicySchema = z.object({
  metadata: metadataSchema.pick({ name: true, labels: true }),
  spec: z.object({ matchConstraints: matchSchema }),
});
export const policyBindingSchema = z.object({
  spec: z.object({ policyName: z.string(), matchResources: optional(matchSchema) }),
});

/** The chart's webhooks are known by their names, and its policy by its labels. A policy does nothing unbound. */
export function admitHooksIn(
  configurations: readonly z.infer<typeof webhookConfigurationSchema>[],
  policies: readonly z.infer<typeof admissionPolicySchema>[],
  bindings: readonly z.infer<typeof policyBindingSchema>[],
): AdmitHook[] {
  const own = policies.filter(
    ({ metadata: { labels } }) =>
      labels['app.kubernetes.io/name'] === 'headroom' && labels['app.kubernetes.io/component'] === 'admit',
  );
  return [
    ...configurations
      .flatMap(({ webhooks }) => webhooks)
      .filter(({ name }) => name.endsWith('.admit.headroom.dev'))
      .flatMap((webhook) => toHook('webhook', [webhook])),
    ...own.flatMap(({ metadata, spec }) =>
      bindings
        .filter((binding) => binding.spec.policyName === metadata.name)
        .flatMap((binding) => toHook('policy', [spec.matchConstraints, binding.spec.matchResources ?? []].flat())),
    ),
  ];
}

/** One that was narrowed to some pods promises nothing for a namespace. */
function toHook(kind: AdmitHook['kind'], matches: readonly Match[]): AdmitHook[] {
  if (matches.some(({ objectSelector }) => objectSelector.length > 0)) return [];
  return [{ kind, namespaceSelector: matches.flatMap(({ namespaceSelector }) => namespaceSelector) }];
}

/** The pod as admit leaves it, where a hook covers the namespace. */
export function withPerPodDefaults(
  pod: PodSpec,
  { namespace, limitRanges }: Forecast,
  hooks: readonly AdmitHook[],
  { request }: Defaults,
): PodSpec {
  if (hooks.length === 0 || !(LIMIT_LABEL in namespace.labels)) return pod;
  // The API server adds this label, so files may lack it.
  const namespaceLabels = { ...namespace.labels, 'kubernetes.io/metadata.name': namespace.name };
  const hasPodResources = pod.hasEmptyResources === true || namesAnAmount(pod.resources);
  const isCalled = hooks.some(
    ({ kind, namespaceSelector }) =>
      matchesSelector(namespaceSelector, namespaceLabels) && (kind === 'webhook' || !hasPodResources),
  );
  if (!isCalled) return pod;
  const seen = withApiDefaults(pod);
  const admission = decideAdmission({
    pod: seen,
    annotations: {},
    decimalLimits: [],
    namespaceLabels,
    limitRanges,
    defaultRequest: request,
    ratios: NO_RATIOS,
  });
  return admission === undefined ? pod : { ...seen, containers: admission.containers };
}
