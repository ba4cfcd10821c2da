import type { Container } from '../../kube/pod.js';
import { formatQuantity, type Quantity } from '../../kube/quantity.js';
import type { Defaults } from '../../settings.js';
import { type Autoscaler, memoryControlOf } from '../autoscaler.js';
import { formatMemory } from '../usage.js';
import type { JudgedPod } from './judged-pod.js';
import { type Advice, type Finding, finding } from './rules.js';

export function scaledDefaults({ group, limitFree }: JudgedPod, defaults: Defaults, autoscaler: Autoscaler): Finding[] {
  const subject = { ...autoscaler.metadata, kind: 'VerticalPodAutoscaler' };
  const workload = { kind: group.kind, name: group.name };
  // A VPA patches no init container.
  return limitFree
    .filter(({ role }) => role === 'app')
    .flatMap((container) => {
      const where = `container ${container.name} in ${group.kind} ${group.name}`;
      const advice = adviceFor(autoscaler, container, where, defaults);
      return advice
        ? { ...finding('vpa-scales-default', subject, { container: container.name, ...advice }), workload }
        : [];
    });
}

function adviceFor(
  autoscaler: Autoscaler,
  container: Container,
  where: string,
  defaults: Defaults,
): Advice | undefined {
  const control = memoryControlOf(autoscaler, container.name);
  if (control === undefined) return undefined;
  const { limit, request } = defaults;
  const title = `VerticalPodAutoscaler ${autoscaler.metadata.name}`;
  const ownLimit = `Give the container a memory limit of its own above ${formatMemory(control.request)}.`;
  const isAbove = control.request > limit;
  if (control.scalesLimit) {
    return {
      message: `${title} would scale the default limit of ${where}: ${describeScaling(limit, container.requests.memory ?? request)}.`,
      mend: isAbove
        ? ownLimit
        : "Set controlledValues: RequestsOnly in the container's policy, or give it a memory limit of its own.",
    };
  }
  if (!isAbove) return undefined;
  return {
    message: `${title} asks for ${formatMemory(control.request)} for ${where}, and would be capped at the default limit of ${formatQuantity(limit)}.`,
    mend: ownLimit,
  };
}

function describeScaling(limit: Quantity, request: Quantity): string {
  if (request === 0n || request >= limit) return 'the limit becomes the recommendation itself, with no room above it';
  const ratio = Number((Number(limit) / Number(request)).toFixed(1));
  return `the limit becomes ${ratio} times the recommendation (${formatQuantity(limit)} to ${formatQuantity(request)})`;
}
