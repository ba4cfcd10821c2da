import * as z from 'zod';
import { type Identity, otherIdentity } from '../kube/identity.js';
import { type Parsed, parseJson } from '../base/json.js';
import { defaultsOf, type LimitRange } from '../kube/limit-range.js';
import { type Namespace, quantitySchema } from '../kube/objects.js';
import { formatQuantity, max, MAX_INT64, min, parseQuantity, type Quantity } from '../kube/quantity.js';

/** The default stays withheld until an administrator acknowledges this. */
export interface Hold {
  readonly id: string;
  /** The configured limit when the hold was made, as it is spelled in the state and the token. */
  readonly target: string;
  readonly reason?: string | undefined;
}

export interface State {
  /** The largest default that existing pods may have been given. */
  readonly lastLimit?: Quantity | undefined;
  readonly hold?: Hold | undefined;
  /** Set during a hold in which admit must leave the whole namespace alone. */
  readonly noPerPod?: boolean | undefined;
  /** Why our LimitRange could not be written, as "Reason: sentence". It is also the memory of the Warning Event. */
  readonly stalled?: string | undefined;
  /** Fields that another writer of this version added; they are kept. */
  readonly extra?: Readonly<Record<string, unknown>>;
}

const isPositive = (text: string): boolean => (parseQuantity(text) ?? 0n) > 0n;

const stateSchema: z.ZodType<State> = z
  .looseObject({
    version: z.literal(1, { error: 'this release reads version 1 only' }),
    lastLimit: quantitySchema
      .refine((value) => value > 0n && value <= MAX_INT64, 'must be positive, and fit in 63 bits')
      .optional(),
    hold: z.string().min(1).optional(),
    target: z.string().refine(isPositive, 'must be a positive quantity').optional(),
    reason: z.string().optional(),
    stalled: z.string().optional(),
    noPerPod: z.boolean().optional(),
  })
  .refine(({ hold, target }) => (hold === undefined) === (target === undefined), 'hold and target come together')
  .transform(({ lastLimit, hold, target, reason, stalled, noPerPod, ...extra }) => ({
    lastLimit,
    noPerPod,
    stalled,
    hold: hold === undefined || target === undefined ? undefined : { id: hold, target, reason },
    extra,
  }));

/** The identity's own state; an empty one when the annotation is absent. */
export function readState(namespace: Namespace, identity: Identity): Parsed<State> {
  const text = namespace.annotations[identity.stateKey];
  return text === undefined ? { ok: true, value: {} } : parseJson(stateSchema, text);
}

function formatState({ lastLimit, hold, stalled, noPerPod, extra }: State): string {
  return JSON.stringify({
    version: 1,
    lastLimit: lastLimit === undefined ? undefined : formatQuantity(lastLimit),
    hold: hold?.id,
    target: hold?.target,
    reason: hold?.reason,
    stalled,
    noPerPod,
    ...extra,
  });
}

/**
 * The state to decide by: our own or, where we have none, the other identity's, with its hold as the new hold
 * `freshHold`. A state of the other's that cannot be read may hide a hold, so it is inherited as one.
 */
export function effectiveState(
  namespace: Namespace,
  identity: Identity,
  freshHold: Omit<Hold, 'reason'>,
): Parsed<State> {
  if (namespace.annotations[identity.stateKey] !== undefined) return readState(namespace, identity);
  const other = otherIdentity(identity);
  const theirs = readState(namespace, other);
  if (!theirs.ok) {
    return { ok: true, value: { hold: { ...freshHold, reason: `InheritedHold: ${other.stateKey} cannot be read` } } };
  }
  const { lastLimit, hold } = theirs.value;
  const reason = `InheritedHold: ${other.name} held this namespace${hold?.reason ? ` (${hold.reason.slice(0, 300)})` : ''}`;
  return { ok: true, value: { lastLimit, hold: hold && { ...freshHold, reason } } };
}

/** Raises `lastLimit` to the default that our LimitRange hands out; the same object when it is no higher. */
export function withCurrentLimit(state: State, managed: LimitRange | undefined): State {
  // Capped, because it goes into a label, and a refused label would keep the LimitRange from being withdrawn.
  const lastLimit = min(max(state.lastLimit ?? 0n, defaultsOf(managed)?.limit), MAX_INT64);
  return lastLimit === (state.lastLimit ?? 0n) ? state : { ...state, lastLimit };
}

/** The annotation that stores `state`, or nothing when the Namespace holds it already in any spelling. */
export function stateAnnotation(namespace: Namespace, identity: Identity, state: State): Record<string, string> {
  const stored = readState(namespace, identity);
  const text = formatState(state);
  return stored.ok && formatState(stored.value) === text ? {} : { [identity.stateKey]: text };
}

export function tokenOf(hold: Hold): string {
  return `${hold.id}:${hold.target}`;
}

export function acknowledges(token: string, hold: Hold): boolean {
  const prefix = `${hold.id}:`;
  return token.startsWith(prefix) && parseQuantity(token.slice(prefix.length)) === parseQuantity(hold.target);
}

/** Cut short, because scan copies it and a Namespace's annotations have a limited size. */
export function readAck(namespace: Namespace, identity: Identity): string | undefined {
  return namespace.annotations[identity.ackKey]?.slice(0, 1024);
}
