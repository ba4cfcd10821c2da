import {
  ACK,
  blockersIn,
  defaultOf,
  gibibytes,
  hasForeignPolicy,
  isOurs,
  isTargeted,
  ourLimitRange,
  STATE,
  stateOf,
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

  constructor(store, tally) {
    this.store = store;
    this.tally = tally;
  }

  sawAdministrator({ kind, before, after }) {
    if (kind !== 'Namespace' || after.metadata.annotations?.[ACK] === before?.metadata.annotations?.[ACK]) return;
    const { name, annotations } = after.metadata;
    // A token written for the second time may be judged by a scan that began after the first.
    const key = `${name} ${annotations[ACK]}`;
    if (!this.#blockersAtAck.has(key))
      this.#blockersAtAck.set(key, blockersIn(this.store, name, gibibytes(annotations[ACK]?.split(':')[1])));
  }

  sawHeadroom({ kind, before, after }) {
    if (kind === 'Namespace') return this.#judgeNamespace(before, after);
    const isOwn =
      kind === 'LimitRange' ? [before, after].every((each) => !each || isOurs(each)) : kind === 'Event' && !before;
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
    if (isReleased) {
      this.tally.releases++;
      insist(was[ACK] === tokenOf(old), 'a hold ended without its token');
      const { name } = after.metadata;
      const earlier = this.#blockersAtAck.get(`${name} ${was[ACK]}`) ?? [];
      insist(
        !blockersIn(this.store, name, gibibytes(old.target)).some((uid) => earlier.includes(uid)),
        'a hold ended beside a blocker that is older than its acknowledgement',
      );
    } else {
      if (state.hold !== old.hold) this.tally.holds++;
      insist(state.hold === old.hold || state.target !== old.target, 'a hold was replaced for no reason');
      insist(gibibytes(state.lastLimit) >= gibibytes(old.lastLimit), 'lastLimit fell without an acknowledgement');
    }
  }
}

/** What must hold once the faults have stopped and a resync has run. */
export function judgeSettled(store, limit) {
  for (const namespace of store.peek('Namespace')) {
    const { name } = namespace.metadata;
    const [ours, state] = [ourLimitRange(store, name), stateOf(namespace)];
    const isWanted = limit > 0 && isTargeted(store, name) && !hasForeignPolicy(store, name);
    if (ours !== undefined) {
      insist(isWanted, 'a default stands where none is wanted');
      insist(blockersIn(store, name, defaultOf(ours)).length === 0, 'a default stands beside a blocker');
      insist(state?.hold === undefined, 'a default stands beside a hold');
    }
    if (isWanted && state !== undefined && state.hold === undefined)
      insist(ours !== undefined && defaultOf(ours) === limit, 'a namespace lacks its default for no reason');
  }
}
