/** The names under which Headroom acts. */
export interface Identity {
  readonly name: 'headroom' | 'cozystack';
  readonly limitRange: string;
  readonly managedBy: string;
  readonly stateKey: string;
  readonly ackKey: string;
}

export const IDENTITIES: Readonly<Record<Identity['name'], Identity>> = {
  headroom: {
    name: 'headroom',
    limitRange: 'headroom-system-defaults',
    managedBy: 'headroom',
    stateKey: 'headroom.dev/state',
    ackKey: 'headroom.dev/ack',
  },
  cozystack: {
    name: 'cozystack',
    limitRange: 'cozystack-system-defaults',
    managedBy: 'cozystack-package-controller',
    stateKey: 'operator.cozystack.io/system-memory-state',
    ackKey: 'operator.cozystack.io/system-memory-ack',
  },
};

export function otherIdentity(identity: Identity): Identity {
  return identity.name === 'headroom' ? IDENTITIES.cozystack : IDENTITIES.headroom;
}

export const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const SCAN_ANNOTATION = 'headroom.dev/scan';
export const STATUS_LABEL = 'headroom.dev/status';
export const LIMIT_LABEL = 'headroom.dev/limit';
export const DEFAULTED_ANNOTATION = 'headroom.dev/defaulted';
/** On a pod whose containers `rollout` has seen running all through their resize. */
export const RESIZED_ANNOTATION = 'headroom.dev/resized';
/** On a pod whose requests admit has raised: each container with its earlier request, as in `agent=32Mi`. */
export const RAISED_ANNOTATION = 'headroom.dev/raised';
/** The same for a rollout's resize, with the container's count of restarts then, as in `agent=32Mi@0`. */
export const RAISED_IN_PLACE_ANNOTATION = 'headroom.dev/raised-in-place';
/** On the probe's pods, which admit must leave as they are. */
export const PROBE_ANNOTATION = 'headroom.dev/probe';
/** The one value of it that asks admit for the raised requests. */
export const PROBE_WITH_RAISES = 'raise';
export const FIELD_MANAGER = 'headroom';

export const STATUSES = ['protected', 'held', 'foreign', 'invalid', 'pending', 'observed'] as const;
export type Status = (typeof STATUSES)[number];

/** The status on a Namespace's label, if that holds one. */
export function statusOf({ labels }: { readonly labels: Readonly<Record<string, string>> }): Status | undefined {
  return STATUSES.find((status) => status === labels[STATUS_LABEL]);
}
