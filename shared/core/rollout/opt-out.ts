import type { Metadata } from '../kube/objects.js';

type Marked = Pick<Metadata, 'labels' | 'annotations'>;

const ROLLOUT_KEY = 'headroom.dev/rollout';
const NO_EVICTION_ANNOTATION = 'descheduler.alpha.kubernetes.io/prefer-no-eviction';

// Every autoscaler has a key of its own, so these go by the name and not by its prefix.
const ALLOWS = /(^|\/)(safe-to-(evict|disrupt)|enable-ds-eviction)$/;
const FORBIDS = /(^|\/)((do-not|no)-(evict|eviction|disrupt|drain)|removal-disabled|restrict-scale-down)$/;

/** The label or annotation by which an object opts out of every action, a resize included. */
export function optOutOf({ labels, annotations }: Marked): string | undefined {
  if (annotations[ROLLOUT_KEY] === 'false' || labels[ROLLOUT_KEY] === 'false') return `${ROLLOUT_KEY}: "false"`;
  return NO_EVICTION_ANNOTATION in annotations ? NO_EVICTION_ANNOTATION : undefined;
}

/** The label or annotation by which an object asks other tools not to take its pods away. */
export function evictionBanOf({ labels, annotations }: Marked): string | undefined {
  const ban = [...Object.entries(annotations), ...Object.entries(labels)].find(([key, value]) =>
    ALLOWS.test(key) ? value !== 'true' : FORBIDS.test(key) && value !== 'false',
  );
  return ban && `${ban[0]}: ${JSON.stringify(ban[1])}`;
}
