import * as z from 'zod';
import { DEFAULTED_ANNOTATION, IDENTITIES, LIMIT_LABEL, RAISED_ANNOTATION } from '../kube/identity.js';
import { parseJson } from '../base/json.js';
import { defaultsOf, isManaged, type LimitRange } from '../kube/limit-range.js';
import { quantitySchema } from '../kube/objects.js';
import { defaultedContainers, VPA_ANNOTATION } from '../kube/as-written.js';
import type { MemoryConfig } from '../kube/memory-config.js';
import { type Container, memoryRequestOf, namesAnAmount, type PodSpec, type Requests } from '../kube/pod.js';
import { MIRROR_ANNOTATION } from '../kube/workload.js';
import { formatQuantity, MAX_INT64, parseQuantity, type Quantity, roundAsStored } from '../kube/quantity.js';
import type { Labels } from '../kube/selector.js';
import type { ResourceQuota } from '../protect/foreign.js';
import { type Resource, tightestBounds, withAmounts } from './bounds.js';
import { withPerPodDefault } from './defaults.js';
import { type Admission, Draft } from './draft.js';
import { ceilingsOf, countedSides } from './quotas.js';
import type { Ratios } from './ratio-settings.js';
import { type RatioBasis, withCpuRatios, withMemoryRatio } from './ratios.js';
import { isHarmedBy, withoutOurDefaults } from './withhold.js';
import type { Defaults } from '../kube/defaults.js';
import { raisesIn } from '../protect/requests.js';

const ORIGINAL_CPU_ANNOTATION = 'headroom.dev/original-cpu-requests';
const OPT_IN_LABELS = ['headroom.dev/overrides', 'clusterresourceoverrides.admission.autoscaling.openshift.io/enabled'];

export interface AdmitInput {
  /** As a webhook sees it: after API defaulting and LimitRanger. */
  readonly pod: PodSpec;
  readonly annotations: Labels;
  /** The containers whose memory limit is written without a binary suffix. */
  readonly decimalLimits: readonly string[];
  readonly namespaceLabels: Labels;
  readonly limitRanges: readonly LimitRange[];
  readonly quotas?: readonly ResourceQuota[];
  readonly defaultRequest: Quantity;
  readonly ratios: Ratios;
  /** What in the pod depends on its limits. */
  readonly memoryConfig?: MemoryConfig | undefined;
  /** Whether scan has listed its workload. */
  readonly isBlocked?: boolean;
  /** What the setting `requests` asks for its containers, and the configured limit, which caps those that have none. */
  readonly requests?: { readonly wanted: Requests; readonly defaultLimit: Quantity } | undefined;
}

/** Per-pod defaults, then ratios, then raised requests. Undefined when the pod stays as it is. */
export function decideAdmission(input: AdmitInput): Admission | undefined {
  const draft = new Draft(input);
  const defaults = labelledDefaults(input);
  const given = [
    defaults,
    ...input.limitRanges
      .filter((each) => Object.values(IDENTITIES).some((identity) => isManaged(each, identity)))
      .map(defaultsOf),
  ].filter((each) => each !== undefined);
  const ourLimits = given.map((each) => each.limit);

  const earlier = defaultedContainers(input.annotations);
  const written = withoutOurDefaults(input.pod, input.annotations, given);
  const isWithheld = input.isBlocked === true || given.some((each) => isHarmedBy(each, written, input.memoryConfig));
  if (isWithheld) draft.replace(written);
  const isAutoscaled = input.annotations[VPA_ANNOTATION]?.includes('memory request') === true;
  const treated =
    defaults && !isWithheld
      ? draft.attempt('memory', (container) =>
          withPerPodDefault(container, input.pod, defaults, { injected: ourLimits, isEstimate: isAutoscaled }),
        )
      : [];
  const defaulted = isWithheld ? [] : [...new Set([...earlier, ...treated])];
  if (treated.length > 0 || defaulted.length < earlier.length)
    draft.annotations[DEFAULTED_ANNOTATION] = defaulted.join(',');

  if (takesRatios(input)) {
    applyRatios(
      draft,
      input,
      ({ name, limits }) => defaulted.includes(name) || ourLimits.includes(limits.memory ?? 0n),
    );
  }
  if (!isWithheld && !isAutoscaled) raiseRequests(draft, input);
  return draft.finish();
}

function raiseRequests(draft: Draft, { requests, annotations }: AdmitInput): void {
  if (requests === undefined || MIRROR_ANNOTATION in annotations) return;
  const before = draft.current;
  const raises = raisesIn(before, requests.wanted, requests.defaultLimit);
  const raised = draft.attempt('memory', (each) =>
    withAmounts(each, 'memory', raises.get(each.name) ?? each.requests.memory, each.limits.memory),
  );
  if (raised.length === 0) return;
  // A second call, after another webhook has added a container, must not forget the first.
  const earlier = annotations[RAISED_ANNOTATION]?.split(',').filter(
    (each) => !raised.includes(each.split('=')[0] ?? ''),
  );
  const notes = before.containers
    .filter(({ name }) => raised.includes(name))
    .map((each) => `${each.name}=${formatQuantity(memoryRequestOf(each))}`);
  draft.annotations[RAISED_ANNOTATION] = [...(earlier ?? []), ...notes].join(',');
}

function labelledDefaults({ namespaceLabels, defaultRequest }: AdmitInput): Defaults | undefined {
  const limit = roundAsStored(parseQuantity(namespaceLabels[LIMIT_LABEL] ?? '') ?? 0n);
  return limit > 0n && limit <= MAX_INT64 ? { limit, request: defaultRequest } : undefined;
}

/** A mirror pod only reports what its node runs, so a ratio would just mislead the scheduler. */
function takesRatios({ namespaceLabels, annotations }: AdmitInput): boolean {
  return OPT_IN_LABELS.some((label) => namespaceLabels[label] === 'true') && !(MIRROR_ANNOTATION in annotations);
}

const originalCpuSchema = z.record(z.string(), quantitySchema);

function applyRatios(draft: Draft, input: AdmitInput, hasOurLimit: (container: Container) => boolean): void {
  const recorded = parseJson(originalCpuSchema, input.annotations[ORIGINAL_CPU_ANNOTATION] ?? '{}');
  // Zero is recorded too: the server gives a container a request when we give it a limit, and that is no original.
  const originalCpu = new Map([
    ...input.pod.containers.map(({ name, requests }) => [name, requests.cpu ?? 0n] as const),
    ...Object.entries(recorded.ok ? recorded.value : {}),
  ]);
  const basisOf = (container: Container): RatioBasis => ({
    ratios: input.ratios,
    memoryLimit: hasOurLimit(container) ? undefined : container.limits.memory,
    isDecimal: input.decimalLimits.includes(container.name),
    originalCpuRequest: originalCpu.get(container.name),
  });
  const apply = (resource: Resource, withRatios: typeof withCpuRatios): string[] => {
    const counted = countedSides(input.quotas ?? [], resource);
    // A quota lets the containers of such a pod leave values out, so even supplying one could exceed it.
    if (counted.length > 0 && namesAnAmount(input.pod.resources)) return [];
    const bounds = tightestBounds(draft.items, 'Container', resource);
    return draft.attempt(resource, (container) =>
      withRatios(container, { ...basisOf(container), ceilings: ceilingsOf(container, resource, counted) }, bounds),
    );
  };
  apply('memory', withMemoryRatio);
  const changed = apply('cpu', withCpuRatios);
  if (changed.length > 0 && input.ratios.cpuRequestToRequestPercent > 0) {
    const spelled = [...originalCpu].map(([name, request]) => [name, formatQuantity(request)]);
    draft.annotations[ORIGINAL_CPU_ANNOTATION] = JSON.stringify(Object.fromEntries(spelled));
  }
}
