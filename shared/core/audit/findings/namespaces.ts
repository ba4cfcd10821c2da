import type { BlockerReason } from '../../blockers.js';
import type { FoundBlocker } from '../../evidence.js';
import { describeBlocker, describeForeign, mendForBlocker, removalCommand } from '../../explain.js';
import { foreignPolicies } from '../../foreign.js';
import { formatQuantity } from '../../quantity.js';
import { isEnabled, type Settings } from '../../settings.js';
import type { NamespaceStatus } from '../../status.js';
import type { Forecast } from '../forecast.js';
import type { Subject } from '../subject.js';
import { type Finding, finding, type Rule } from './rules.js';

const BLOCKER_RULES: Readonly<Record<BlockerReason, Rule>> = {
  RequestAboveDefault: 'request-above-default',
  PodLimitBelowDefault: 'pod-limit-below-default',
  PodRequestBelowDefault: 'pod-request-below-default',
  RejectedByDefault: 'rejected-by-default',
};

/** What keeps the default out of a namespace. */
export function namespaceFindings(forecast: Forecast, status: NamespaceStatus, settings: Settings): Finding[] {
  const { name: namespace } = status;
  return [
    ...forecast.blockers.map((blocker) => blockerFinding(blocker, namespace, settings)),
    ...foreignPolicies(forecast, settings.identity).map((policy) =>
      finding(
        'foreign-policy',
        { ...policy, namespace },
        {
          message: `${describeForeign(policy, settings.identity)}, so ${namespace} gets no default.`,
          mend: 'Give the workloads there limits of their own or, if the policy is no longer wanted, delete it.',
          command: removalCommand(policy, namespace),
        },
      ),
    ),
    ...stateFindings(status),
  ];
}

export function withdrawalFinding(namespace: string, settings: Settings): Finding {
  const cause = isEnabled(settings) ? 'these settings do not target it' : 'the limit is 0';
  return finding('default-withdrawn', asSubject(namespace), {
    message: `A reconcile would remove the default from ${namespace}, since ${cause}. Its pods lose their limits as they restart.`,
    mend: 'If that is not meant, pass the settings that Headroom runs with.',
  });
}

function blockerFinding(blocker: FoundBlocker, namespace: string, { limit }: Settings): Finding {
  const request = blocker.reason === 'RequestAboveDefault' ? ` It asks for ${formatQuantity(blocker.request)}.` : '';
  return finding(
    BLOCKER_RULES[blocker.reason],
    { ...blocker, namespace },
    {
      container: blocker.container,
      message: `${describeBlocker(blocker)}.${request} The default of ${formatQuantity(limit)} is withheld from ${namespace}.`,
      mend: sentence(mendForBlocker(blocker)),
    },
  );
}

function stateFindings({ name, status, message = '', mend: command, blockers }: NamespaceStatus): Finding[] {
  if (status === 'invalid') {
    const mend = 'Mend the annotation, or remove it and with it any hold.';
    return [finding('invalid-state', asSubject(name), { message: `In ${name}, ${message}.`, mend, command })];
  }
  if (status !== 'held' || blockers.length > 0) return [];
  const mend = 'Check that its pods fit the default limit, then acknowledge the hold.';
  return [
    finding('namespace-held', asSubject(name), {
      message: `The default is withheld from ${name}: ${message}.`,
      mend,
      command,
    }),
  ];
}

function asSubject(name: string): Subject {
  return { namespace: name, kind: 'Namespace', name };
}

function sentence(clause: string): string {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}
