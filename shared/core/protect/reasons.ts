import { BLOCKER_REASONS } from './blockers.js';

const FOREIGN_REASONS = ['NameTaken', 'OtherIdentity', 'ForeignLimitRange', 'ForeignQuota', 'ForeignMutation'] as const;
export type ForeignReason = (typeof FOREIGN_REASONS)[number];

/** Why a namespace has its status. docs/runbook.md explains each. */
export const REASONS = [
  ...BLOCKER_REASONS,
  ...FOREIGN_REASONS,
  'NoBlockers',
  'Acknowledged',
  'AcknowledgementRefused',
  'LimitLowered',
  'LimitChanged',
  'InheritedHold',
  'Held',
  'InvalidState',
  'AwaitingScan',
  'Observed',
  'UnsafeTalos',
  'LimitRangeMissing',
  'WriteRefused',
  'Contested',
  'Disabled',
  'NotTargeted',
  'Requested',
] as const;
export type Reason = (typeof REASONS)[number];

/** Why something was done or left: a reason, and a sentence. */
export interface Explanation<Why extends string = Reason> {
  readonly reason: Why;
  readonly message: string;
}

/** An explanation that is also recorded as a Kubernetes Event. */
export interface Notice<Why extends string = Reason> extends Explanation<Why> {
  readonly type: 'Normal' | 'Warning';
}

/** The state stores an explanation as "Reason: sentence". One that Cozystack wrote may be any text. */
export function parseExplanation(text: string, fallback: Reason): Explanation {
  const [, word, message = text] = /^([A-Za-z]+)(?:: (.*))?$/s.exec(text) ?? [];
  const reason = REASONS.find((known) => known === word);
  return reason === undefined ? { reason: fallback, message: text } : { reason, message };
}
