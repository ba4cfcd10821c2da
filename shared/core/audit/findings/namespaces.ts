import type { BlockerReason } from '../../protect/blockers.js';
import type { FoundBlocker } from '../../protect/evidence.js';
import {
  describeBlocker,
  describeCovering,
  describeDefaultedPods,
  describeForeign,
  fixForBlocker,
} from '../../protect/explain.js';
import { unknownNamespaces } from '../../protect/unknown-namespaces.js';
import { coveringPolicy, foreignPolicies } from '../../protect/foreign.js';
import { isEnabled, isEnforced, type Settings } from '../../settings/settings.js';
import type { NamespaceStatus } from '../../protect/status.js';
import type { Forecast } from '../../analysis/forecast.js';
import type { ObjectRef } from '../../kube/object-ref.js';
import { type Finding, finding, type Rule } from './rules.js';

const BLOCKER_RULES: Readonly<Record<BlockerReason, Rule>> = {
  RequestAboveDefault: 'request-above-default',
  PodLimitBelowDefault: 'pod-limit-below-default',
  PodRequestBelowDefault: 'pod-request-below-default',
  RejectedByDefault: 'rejected-by-default',
  DeniedByPolicy: 'denied-by-policy',
  AutoscalerReadsRequest: 'autoscaler-reads-request',
  AutoscalerScalesLimit: 'vpa-scales-default',
  UsageAboveDefault: 'usage-above-default',
  HeapAboveDefault: 'heap-above-default',
  MemoryVolumeAboveDefault: 'memory-volume-above-default',
  GuestSizedFromLimit: 'vm-sized-from-limit',
  ReadsDefault: 'downward-api-memory',
};

/** What keeps the default out of a namespace. */
export function namespaceFindings(forecast: Forecast, status: NamespaceStatus, settings: Settings): Finding[] {
  const { name: namespace } = status;
  const covering = coveringPolicy(forecast, settings.identity);
  return [
    ...forecast.blockers.map((blocker) => blockerFinding(blocker, namespace)),
    ...foreignPolicies(forecast, settings.identity).map((policy) =>
      finding(
        'foreign-policy',
        { ...policy, namespace },
        covering
          ? {
              message: `${describeCovering(covering)}, so ${namespace} needs none of Headroom's.`,
              mend: 'Nothing needs fixing while that limit is above what the pods there use.',
            }
          : {
              message: `${describeForeign(policy, settings.identity)}, so ${namespace} gets no default.`,
              mend: 'Give the workloads there limits of their own or, if the policy is no longer wanted, delete it.',
            },
      ),
    ),
    ...stateFindings(status),
    ...defaultedPodFindings(status),
  ];
}

export function withdrawalFinding(namespace: string, settings: Settings): Finding {
  const cause = !isEnabled(settings)
    ? 'the limit is 0'
    : `these settings do not ${isEnforced(settings, namespace) ? 'target' : 'enforce'} it`;
  return finding('default-withdrawn', namespaceRef(namespace), {
    message: `A reconcile would remove the default from ${namespace}, since ${cause}. Its pods lose their limits as they restart.`,
    mend: 'If that is not meant, pass the settings that Headroom runs with.',
  });
}

export function unknownNamespaceFindings(settings: Settings, existing: readonly string[]): Finding[] {
  return unknownNamespaces(settings, existing).map(({ name, flag, message }) =>
    finding('unknown-namespace', namespaceRef(name), {
      message: `${message}.`,
      mend: `Correct the name in ${flag}, unless that namespace is still to be created.`,
    }),
  );
}

function blockerFinding(blocker: FoundBlocker, namespace: string): Finding {
  return finding(
    BLOCKER_RULES[blocker.reason],
    { ...blocker, namespace },
    {
      container: blocker.container,
      path: blocker.path,
      message: `${describeBlocker(blocker)}. The default is withheld from ${namespace}.`,
      mend: sentence(fixForBlocker(blocker)),
    },
  );
}

function defaultedPodFindings({ name, defaultedPods }: NamespaceStatus): Finding[] {
  if (defaultedPods === undefined) return [];
  const { cause, fix } = describeDefaultedPods(defaultedPods);
  return [finding('default-left-in-pods', namespaceRef(name), { message: cause, mend: fix })];
}

function stateFindings({ name, status, message = '', mend: command, blockers }: NamespaceStatus): Finding[] {
  if (status === 'invalid') {
    const mend = 'Fix the annotation, or remove it and with it any hold.';
    return [finding('invalid-state', namespaceRef(name), { message: `In ${name}, ${message}.`, mend, command })];
  }
  if (status !== 'held' || blockers.length > 0) return [];
  const mend = 'Check that its pods fit the default limit, then acknowledge the hold.';
  return [
    finding('namespace-held', namespaceRef(name), {
      message: `The default is withheld from ${name}: ${message}.`,
      mend,
      command,
    }),
  ];
}

function namespaceRef(name: string): ObjectRef {
  return { namespace: name, kind: 'Namespace', name };
}

function sentence(clause: string): string {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}
