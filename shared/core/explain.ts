import type { Blocker, BlockerReason } from './blockers.js';
import type { ForeignPolicy } from './foreign.js';
import { type Identity, otherIdentity } from './identity.js';
import type { Hold } from './state.js';

/** Why something was done or left: a reason from the closed set in docs/statuses.md, and a sentence. */
export interface Explanation {
  readonly reason: string;
  readonly message: string;
}

/** An explanation that is also recorded as a Kubernetes Event. */
export interface Notice extends Explanation {
  readonly type: 'Normal' | 'Warning';
}

const BLOCKER_WORDS: Readonly<Record<BlockerReason, { readonly cause: string; readonly mend: string }>> = {
  RequestAboveDefault: {
    cause: 'has no memory limit and requests more than the default limit',
    mend: 'give that container a memory limit of its own',
  },
  PodLimitBelowDefault: {
    cause: 'has no memory limit, and the pod-level limit is below the default limit',
    mend: 'give that container a memory limit within the pod-level one',
  },
  PodRequestBelowDefault: {
    cause: 'has a pod-level memory request with no room for the default requests',
    mend: 'give every container a memory request of its own',
  },
  RejectedByDefault: {
    cause: 'had a pod refused because of the default',
    mend: "give its pods' containers memory limits and requests of their own",
  },
};

export function describeBlocker({ kind, name, container, reason }: Blocker): string {
  return `${kind} ${name}${container === undefined ? '' : ` (container ${container})`} ${BLOCKER_WORDS[reason].cause}`;
}

export function mendForBlocker({ reason }: Blocker): string {
  return BLOCKER_WORDS[reason].mend;
}

export function describeForeign({ kind, name, reason }: ForeignPolicy, identity: Identity): string {
  switch (reason) {
    case 'NameTaken':
      return `${kind} ${name} has Headroom's name but not its label`;
    case 'OtherIdentity':
      return `${kind} ${name} belongs to the ${otherIdentity(identity).name} identity`;
    case 'ForeignLimitRange':
      return `${kind} ${name} has memory rules of its own`;
    case 'ForeignQuota':
      return `${kind} ${name} counts memory or is scoped by QoS class`;
  }
}

export function removalCommand({ kind, name }: ForeignPolicy, namespace: string): string {
  return shellCommand('kubectl', 'delete', kind.toLowerCase(), name, '-n', namespace);
}

/** A hold's stored reason is "Reason: sentence"; one that Cozystack wrote may be any text. */
export function explainHold(hold: Hold): Explanation {
  const [, reason, message] = /^([A-Z][A-Za-z]+)(?:: (.*))?$/s.exec(hold.reason ?? '') ?? [];
  return { reason: reason ?? 'Held', message: message ?? hold.reason ?? 'an earlier hold stands' };
}

/** One word of a POSIX shell command, whatever the text. */
function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function shellCommand(...words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}
