import { workload } from '../support/objects.js';
import { admit } from './admission.js';
import {
  ACK,
  autoscaledIn,
  blockersIn,
  defaultOf,
  gibibytes,
  hasForeignPolicy,
  isManaged,
  isTargeted,
  ourLimitRange,
  podOf,
  STATE,
  stateOf,
  STATUS,
  tokenOf,
} from './facts.js';

const OUR_KEYS = ['headroom.dev/status', 'headroom.dev/limit', 'headroom.dev/scan', STATE, ACK];

export class BrokenPromise extends Error {}

export function insist(holds, promise) {
  if (!holds) throw new BrokenPromise(promise);
}

/** Judges every write of Headroom's as it is stored. */
export class Referee {
  /** By namespace: the blockers that were there when its acknowledgement was written. */
  #blockersAtAck = new Map();
  /** All that the settings ever held, since a process may have read them a moment ago. */
  #entries = new Set();
  /** The holds that have a cause other than a lowering. */
  #otherCauses = new Set();
  /** Each default that ever stood, as "namespace limit". */
  #defaults = new Set();

  constructor(store, tally) {
    this.store = store;
    this.tally = tally;
  }

  sawAdministrator({ kind, before, after }) {
    if (kind === 'LimitRange') this.#sawLimitRange(after);
    if (kind === 'ConfigMap') {
      for (const entry of after.data.HEADROOM_ACKNOWLEDGE.split(',').filter(Boolean)) {
        this.#entries.add(entry);
        for (const { metadata } of this.store.peek('Namespace')) this.#sawAck(metadata.name, entry);
      }
    }
    if (kind !== 'Namespace' || after.metadata.annotations?.[ACK] === before?.metadata.annotations?.[ACK]) return;
    this.#sawAck(after.metadata.name, after.metadata.annotations[ACK]);
  }

  #sawAck(name, ack) {
    // A token written for the second time may be judged by a scan that began after the first.
    const key = `${name} ${ack}`;
    if (!this.#blockersAtAck.has(key))
      this.#blockersAtAck.set(key, blockersIn(this.store, name, gibibytes(ack?.split(':')[1])));
  }

  #sawLimitRange(limitRange) {
    if (limitRange && isManaged(limitRange))
      this.#defaults.add(`${limitRange.metadata.namespace} ${defaultOf(limitRange)}`);
  }

  /** The entry that allows `lastLimit` to fall so. A standing default above the recorded one counts in its place. */
  #loweringFor(name, old, state) {
    const recorded = gibibytes(old.lastLimit);
    return [...this.#entries].find((entry) => {
      const [from, to] = entry.split(':');
      const stood = gibibytes(from) > recorded && this.#defaults.has(`${name} ${gibibytes(from)}`);
      return /^\d+Gi$/.test(from) && to === state.lastLimit && (from === old.lastLimit || stood);
    });
  }

  sawHeadroom({ kind, before, after }) {
    if (kind === 'LimitRange') this.#sawLimitRange(after);
    if (kind === 'Namespace') return this.#judgeNamespace(before, after);
    const isOwn =
      kind === 'LimitRange' ? [before, after].every((each) => !each || isManaged(each)) : kind === 'Event' && !before;
    insist(isOwn, 'something foreign was changed');
  }

  #judgeNamespace(before, after) {
    const keys = ({ metadata }) => ({ ...metadata.labels, ...metadata.annotations });
    const [was, is] = [keys(before), keys(after)];
    const changed = Object.keys({ ...was, ...is }).filter((key) => was[key] !== is[key]);
    insist(
      changed.every((key) => OUR_KEYS.includes(key)) && !(changed.includes(ACK) && ACK in is),
      'something foreign was changed',
    );

    const [old, state] = [stateOf(before), stateOf(after)];
    if (old === undefined) return insist(!changed.includes(STATE), 'an unreadable state was rewritten');
    const isReleased = old.hold !== undefined && state.hold === undefined;
    const { name } = after.metadata;
    const hasFallen = gibibytes(state.lastLimit) < gibibytes(old.lastLimit);
    if (isReleased || (hasFallen && state.hold === undefined)) {
      const token = was[ACK] === tokenOf(old) || this.#entries.has(tokenOf(old)) ? tokenOf(old) : undefined;
      const lowering = this.#otherCauses.has(old.hold) ? undefined : this.#loweringFor(name, old, state);
      const acks = [token, lowering].filter(Boolean);
      insist(
        acks.length > 0,
        isReleased ? 'a hold ended without its token' : 'lastLimit fell without an acknowledgement',
      );
      this.tally[token === undefined ? 'lowerings' : 'releases']++;
      const blockers = blockersIn(this.store, name, gibibytes(state.lastLimit));
      insist(
        acks.some((ack) => !blockers.some((uid) => this.#blockersAtAck.get(`${name} ${ack}`)?.includes(uid))),
        'a hold ended beside a blocker that is older than its acknowledgement',
      );
    } else {
      if (state.hold !== old.hold) {
        this.tally.holds++;
        insist(is[STATUS] !== 'observed', 'a hold began in an observed namespace');
        if (!state.reason.startsWith('LimitLowered') || this.#otherCauses.has(old.hold))
          this.#otherCauses.add(state.hold);
      }
      insist(state.hold === old.hold || state.target !== old.target, 'a hold was replaced for no reason');
      insist(!hasFallen, 'lastLimit fell without an acknowledgement');
    }
  }
}

/** What must hold once the faults have stopped and a resync has run. */
export function judgeSettled(store, administrator) {
  const { refused } = administrator;
  for (const namespace of store.peek('Namespace')) {
    const { name } = namespace.metadata;
    const [ours, state] = [ourLimitRange(store, name), stateOf(namespace)];
    const limit = administrator.limitIn(name);
    const isWanted = limit > 0 && isTargeted(store, name) && !hasForeignPolicy(store, name);
    if (ours !== undefined) {
      insist(isWanted, 'a default stands where none is wanted');
      for (const pod of store.peek('Pod', { namespace: name }))
        insist(admit(store, pod) !== undefined, 'a pod that runs would be refused if it were made again');
      insist(blockersIn(store, name, defaultOf(ours)).length === 0, 'a default stands beside a blocker');
      insist(state?.hold === undefined, 'a default stands beside a hold');
    }
    // Where the Namespace takes no write, neither its default nor its label can be brought up to date.
    if (refused.has(`Namespace ${name}`)) continue;
    const isInPlace = ours !== undefined && defaultOf(ours) === limit;
    insist(
      isInPlace || namespace.metadata.labels[STATUS] !== 'protected',
      'a namespace is called protected and is not',
    );
    if (isWanted && state !== undefined && state.hold === undefined && !refused.has(`LimitRange ${name}`))
      insist(isInPlace, 'a namespace lacks its default for no reason');
  }
}

/** What new pods must get, once admit has listed the Namespaces again as well. */
export function judgeNewPods(store, administrator, tally) {
  for (const { metadata } of store.peek('Namespace')) {
    const { name, labels } = metadata;
    // No blocker can be put on record there, and the default has been withdrawn without that.
    if (administrator.refused.has(`Namespace ${name}`)) continue;
    const limitOf = (deployment) =>
      administrator.admit.review(podOf(deployment), administrator.limit).spec.containers[0].resources.limits?.memory;
    for (const deployment of autoscaledIn(store, name)) {
      tally.withheld++;
      insist(limitOf(deployment) === undefined, 'a blocked workload keeps getting the default');
    }
    if (labels[STATUS] !== 'held') continue;
    tally['covered in a hold']++;
    insist(limitOf(workload('Deployment', name, 'cni')) !== undefined, 'a hold costs a harmless workload its default');
  }
}
