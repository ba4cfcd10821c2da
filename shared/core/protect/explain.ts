import type { Blocker, BlockerReason } from './blockers.js';
import type { ForeignPolicy } from './foreign.js';
import { type Identity, otherIdentity } from '../kube/identity.js';
import { formatQuantity } from '../kube/quantity.js';
import { UPGRADE } from '../kube/talos.js';
import { UNSAFE_TALOS } from '../settings/values.js';
import type { Defaults } from '../kube/defaults.js';
import type { Hold } from './state.js';
import { type Explanation, parseExplanation } from './reasons.js';
import { shellCommand } from '../base/shell.js';

const BLOCKER_WORDS: Readonly<Record<BlockerReason, { readonly cause: string; readonly fix: string }>> = {
  RequestAboveDefault: {
    cause: 'has no memory limit and requests more than the default limit',
    fix: 'give that container a memory limit of its own',
  },
  PodLimitBelowDefault: {
    cause: 'has no memory limit, and the pod-level limit is below the default limit',
    fix: 'give that container a memory limit within the pod-level one',
  },
  PodRequestBelowDefault: {
    cause: 'has a pod-level memory request with no room for the default requests',
    fix: 'give every container a memory request of its own',
  },
  RejectedByDefault: {
    cause: 'had a pod refused because of the default',
    fix: "give its pods' containers memory limits and requests of their own",
  },
  DeniedByPolicy: {
    cause: 'has pods that an admission policy denies once Headroom has changed them',
    fix: "give its pods' containers memory limits and requests (also in --requests) that the policy allows",
  },
  AutoscalerReadsRequest: {
    cause: 'has no memory request, and the default one would drive its autoscaler to the maximum',
    fix: "give that container a real memory request, or remove the autoscaler's memory target",
  },
  UsageAboveDefault: {
    cause: 'has no memory limit and would be killed under the default limit',
    fix: 'give that container a memory limit above what it uses',
  },
  AutoscalerScalesLimit: {
    cause: 'has no memory limit, and its autoscaler would make the default one too tight',
    fix: "give that container a memory limit with room above its autoscaler's recommendation, and set controlledValues: RequestsOnly",
  },
  HeapAboveDefault: {
    cause: 'has no memory limit, and a heap that does not fit the default one',
    fix: 'give that container a memory limit above its heap, or lower the heap',
  },
  MemoryVolumeAboveDefault: {
    cause: 'has no memory limit, and memory-backed volumes that do not fit the default one',
    fix: 'give that container a memory limit above their size, or lower their sizeLimit',
  },
  GuestSizedFromLimit: {
    cause: 'runs in a virtual machine that would be sized from the default limit',
    fix: 'set the memory that the guest needs as limits on its containers',
  },
  ReadsDefault: {
    cause: 'would read the default through the Downward API, and size itself by it',
    fix: 'give that container a memory limit and request of its own, or set the value directly',
  },
};

export function describeBlocker({ kind, name, container, reason, figures, owner, path }: Blocker): string {
  const part = container === undefined ? (owner === undefined ? path : undefined) : `container ${container}`;
  const subject = `${kind} ${name}${part === undefined ? '' : ` (${part})`}`;
  return `${subject} ${BLOCKER_WORDS[reason].cause}${figures === undefined ? '' : `: ${figures}`}`;
}

export function fixForBlocker(blocker: Blocker): string {
  return [BLOCKER_WORDS[blocker.reason].fix, editPlace(blocker) ?? []].flat().join(', ');
}

/** Undefined where the workload's own template is the place. */
export function editPlace({
  kind,
  name,
  owner,
  path,
}: Pick<Blocker, 'kind' | 'name' | 'owner' | 'path'>): string | undefined {
  if (owner === undefined) return path && `under ${path} of ${kind} ${name}`;
  return `${path === undefined ? 'in' : `under ${path} of`} ${owner}, which would undo an edit of the ${kind}`;
}

export function describeForeign({ kind, name, reason, figures }: ForeignPolicy, identity: Identity): string {
  switch (reason) {
    case 'NameTaken':
      return `${kind} ${name} has Headroom's name but not its label`;
    case 'OtherIdentity':
      return `${kind} ${name} belongs to the ${otherIdentity(identity).name} identity`;
    case 'ForeignLimitRange':
      return `${kind} ${name} has memory rules of its own`;
    case 'ForeignQuota':
      return `${kind} ${name} counts memory or is scoped by QoS class`;
    case 'ForeignMutation':
      return `another webhook or policy fills in memory here, which the default would displace (${figures})`;
  }
}

export function describeCovering({ kind, name, limit }: ForeignPolicy & Defaults): string {
  return `${kind} ${name} covers new pods with a default limit of its own, ${formatQuantity(limit)}`;
}

/** Undefined for a mutation, whose source the probe cannot see. */
export function removalCommand({ kind, name }: ForeignPolicy, namespace: string): string | undefined {
  return kind === 'Namespace'
    ? undefined
    : shellCommand('kubectl', 'delete', kind.toLowerCase(), name, '-n', namespace);
}

export function describeDefaultedPods(pods: readonly string[]): { cause: string; fix: string } {
  const names = `${pods.slice(0, 10).join(', ')}${pods.length > 10 ? ` and ${pods.length - 10} more` : ''}`;
  return {
    cause: `These pods still have the default, which uses up a quota or breaks a policy that came later: ${names}.`,
    fix: 'Give their workloads memory limits of their own, which replaces them.',
  };
}

export function describeAutoscaled(entry: string): string {
  return `${entry} in --requests is not applied, because an autoscaler reads or sets that request`;
}

export function describeUnsafeTalos(versions: string): string {
  return (
    `a node runs ${versions}, which kills any cgroup once every pod has a limit, the kubelet and etcd included. ` +
    `${UPGRADE}, or accept the risk with --acknowledge ${UNSAFE_TALOS}`
  );
}

export function explainHold(hold: Hold): Explanation {
  return parseExplanation(hold.reason ?? 'an earlier hold stands', 'Held');
}
