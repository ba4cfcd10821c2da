import type { MeasuredPod } from '../../analysis/killers.js';
import type { WorkloadGroup } from '../../analysis/workload-group.js';
import { shellCommand } from '../../base/shell.js';
import { type Exposure, workingSetOf } from '../../kube/exposure.js';
import { isRaise } from '../../size/entries.js';
import type { SizedContainer } from '../../size/size.js';
import { type Advice, finding, type Finding } from './rules.js';
import { formatQuantity, formatUse } from '../../kube/quantity.js';

export interface ExposedPod extends MeasuredPod {
  readonly exposure: Exposure;
}

/** One for a workload that the kubelet or the kernel could take for another pod's excess. */
export function exposureFindings(
  group: WorkloadGroup,
  pods: readonly ExposedPod[],
  sized: readonly SizedContainer[],
): Finding[] {
  const useOf = ({ use }: ExposedPod): bigint => workingSetOf({ containers: use });
  const byUse = pods.toSorted((a, b) => Number(useOf(b) - useOf(a)));
  const [evicted, killed] = (['eviction', 'kernel'] as const).map((killer) =>
    byUse.find(({ exposure }) => exposure[killer]),
  );
  if (evicted !== undefined) {
    const message =
      `Pod ${evicted.source.name} uses ${formatUse(useOf(evicted))} against a request of ${formatQuantity(evicted.facts.evictedAbove ?? 0n)}. ` +
      `When its node runs short, the kubelet evicts it before any pod that is within its request or has a higher priority, ` +
      `limit or not.${evicted.exposure.kernel ? ' The kernel would choose it early too.' : ''}`;
    return [finding('evicted-first', group, { message, ...fixFor(group, evicted, sized) })];
  }
  const [container, request] = killed?.facts.scoredBy?.find(([name, amount]) => usedBy(killed, name) > amount) ?? [];
  if (killed === undefined || container === undefined) return [];
  const message =
    `Container ${container} of pod ${killed.source.name} uses ${formatUse(usedBy(killed, container))}, and started with a request of ` +
    `${formatQuantity(request ?? 0n)}. When its node runs out, the kernel may kill it before a far larger tenant: it scores single ` +
    'processes by their use above the request, and spares only pods that are Guaranteed or system-node-critical.';
  return [finding('killed-first', group, { message, ...fixFor(group, killed, sized) })];
}

function usedBy({ use }: ExposedPod, container: string): bigint {
  return use.find(({ name }) => name === container)?.memory ?? 0n;
}

function fixFor(
  group: WorkloadGroup,
  { source }: ExposedPod,
  sized: readonly SizedContainer[],
): Omit<Advice, 'message'> {
  const raises = sized.filter(isRaise);
  const [first] = raises;
  if (first === undefined) {
    const skipped = sized.find((each) => each.skipped !== '' && !each.skipped.startsWith('InitContainer'));
    if (source.started && !skipped)
      return {
        mend: 'Its request was raised in place, which the kernel learns of at the next restart.',
        command: shellCommand('headroom', 'rollout', `${group.namespace}/${group.name}`, '--include', 'RaisedInPlace'),
      };
    return {
      mend: `Give it a request that covers its use. ${skipped ? `Headroom cannot (${skipped.skipped}).` : 'Its limit must rise first.'}`,
    };
  }
  const injected = raises.filter(({ container }) =>
    group.template?.pod.containers.every(({ name }) => name !== container),
  );
  return {
    mend: [
      `Set ${raises.map(({ container, proposed }) => `requests.memory: ${proposed} on container ${container}`).join('; ')}.`,
      ...(first.note ? [`The figure may be too low, as ${first.note}.`] : []),
      ...injected.map(
        ({ container }) =>
          `Container ${container} is injected, so its request is set at the injector and not in the ${group.kind}.`,
      ),
      'The setting "requests" does it without a change to any chart.',
    ].join(' '),
    command: shellCommand('headroom', 'size', group.namespace),
  };
}
