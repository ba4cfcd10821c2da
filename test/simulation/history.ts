import { setImmediate as microtasksDone } from 'node:timers/promises';
import { ApiError } from '../../shared/cluster/api-error.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import { OVERSIZED, pod } from '../support/objects.js';
import { isRefused } from './admission.js';
import { Administrator, LIMITS, NAMESPACES } from './administrator.js';
import { BrokenPromise, insist, judgeNewPods, judgeSettled, Referee } from './promises.js';
import { randomFrom } from './random.js';
import { startReplica } from './replica.js';

const STORMY_STEPS = 700;
/** Far more than the backlog of any storm takes. */
const CALM_STEPS = 20_000;
const LAYOUTS = [
  [['scan'], ['apply'], ['cleanup']],
  [['scan'], ['apply'], ['cleanup']],
  [['scan', 'apply', 'cleanup']],
];
const RESYNC = { type: 'dev.knative.sources.ping' };

/** One seeded run: a storm of faults and changes, then calm, with the promises judged throughout. */
class History {
  calls = [];
  trace = [];
  #events = [];
  #timers = [];
  #steps = 0;
  #skipped = 0;
  #ids = 0;
  #writes = 0;
  #isStormy = true;
  #isHeadroom = false;
  #broken;

  newId = () => `hold-${++this.#ids}`;
  now = () => new Date(Date.UTC(2026, 0, 1) + this.#steps * 100 + this.#skipped);
  waitInBackground = (replica, milliseconds) =>
    new Promise((resolve) => this.#timers.push({ replica, at: this.now().getTime() + milliseconds, resolve }));

  constructor(seed, tally) {
    this.tally = tally;
    this.random = randomFrom(seed);
    this.store = new MemoryCluster(this.now);
    this.administrator = new Administrator(this.store, this.random, this.now);
    this.services = this.random.pick(LAYOUTS);
    this.faultPercent = this.random.pick([0, 1, 4]);
    this.replicas = this.services.flatMap((serves) =>
      Array.from({ length: 2 + this.random.below(2) }, () => this.#newReplica(serves)),
    );
    const referee = new Referee(this.store, tally);
    this.store.subscribe((revision) => {
      const { kind, after, before } = revision;
      if (this.#isHeadroom) this.#writes++;
      if (this.#isHeadroom)
        this.trace.push(
          () => `headroom: ${kind} ${JSON.stringify(after?.metadata ?? `${before.metadata.namespace} deleted`)}`,
        );
      try {
        referee[this.#isHeadroom ? 'sawHeadroom' : 'sawAdministrator'](revision);
      } catch (error) {
        // Thrown from here it would pass for a failed write.
        this.#broken ??= error;
      }
      this.#announce(kind, after ?? before);
    });
  }

  async run() {
    this.#broadcast(RESYNC);
    // Without the ConfigMap, a disabled revision removes what the others write for as long as it runs.
    const canSettle = this.administrator.hasConfigMap || this.replicas.every(({ limit }) => limit !== '0');
    // Half of the storms meet a cluster whose defaults stand already.
    if (this.random.chance(50) && canSettle) await this.#untilQuiet();
    while (this.#steps < STORMY_STEPS) await this.#step(() => this.#storm());

    this.#isStormy = false;
    const { administrator } = this;
    administrator.publishSettings();
    // Only the ConfigMap makes differing revisions agree, so without one the rollout has to end.
    if (!administrator.hasConfigMap) for (const index of this.replicas.keys()) this.#crash(index);
    await this.#untilQuiet();
    administrator.endFights();
    this.#broadcast(RESYNC);
    await this.#untilQuiet();
    judgeSettled(this.store, administrator);
    administrator.admit.relist();
    judgeNewPods(this.store, administrator, this.tally);

    this.#writes = 0;
    this.#broadcast(RESYNC);
    await this.#untilQuiet();
    insist(this.#writes === 0, 'a settled cluster was written to');
  }

  async #step(action) {
    this.#steps++;
    await action();
    await microtasksDone();
    if (this.#broken) throw this.#broken;
  }

  #storm() {
    const { random, calls } = this;
    const { admit } = this.administrator;
    if (admit.late.length > 0 && random.chance(5)) admit.hear(random.chance(15));
    if (random.chance(calls.length + this.#events.length === 0 ? 100 : 2.5)) {
      const what = this.administrator.act();
      const { limit } = this.administrator;
      return void this.trace.push(() => `administrator: ${what}; the limit is ${limit}`);
    }
    if (random.chance(0.3)) return this.#broadcast(random.chance(50) ? RESYNC : this.#forgery());
    if (random.chance(this.faultPercent / 4)) return this.#crash(random.below(this.replicas.length));
    return this.#advance();
  }

  #advance() {
    const { random, calls } = this;
    if (this.#events.length > 0 && (calls.length === 0 || random.chance(8))) return this.#deliver();
    if (calls.length === 0 || this.#timers.some(({ at }) => at <= this.now())) return this.#fireTimer();
    // Mostly the newest call, so that some passes overtake others which stall for long.
    return this.#answer(random.chance(75) ? calls.pop() : random.take(calls));
  }

  /** The earliest one. With nothing else to do, the clock jumps to it. */
  #fireTimer() {
    const timer = this.#timers.sort((a, b) => a.at - b.at).shift();
    this.#skipped += Math.max(0, (timer?.at ?? 0) - this.now());
    if (timer?.replica.isAlive) timer.resolve();
  }

  async #untilQuiet() {
    for (
      const limit = this.#steps + CALM_STEPS;
      this.calls.length + this.#events.length + this.#timers.length > 0;
      await this.#step(() => this.#advance())
    ) {
      insist(this.#steps < limit, 'the events that our own writes cause did not die out');
    }
    insist(
      this.replicas.every(({ unanswered }) => unanswered === 0),
      'an event was never answered',
    );
  }

  async #answer({ replica, verb, kind, target, perform, resolve, reject }) {
    const isWrite = verb !== 'get' && verb !== 'list';
    const fault =
      this.#isStormy && this.random.chance(this.faultPercent * (isWrite ? 4 : 1))
        ? this.random.pick(isWrite ? ['409', '429', '500', 'lost answer', 'crash'] : ['429', '500'])
        : undefined;
    this.tally.calls++;
    if (isWrite && isRefused(this.administrator.refused, verb, kind, target)) {
      this.tally.refused++;
      return replica.isAlive && reject(new ApiError({ verb, kind }, 403, 'admission webhook "a" denied the request'));
    }
    if (fault !== undefined) this.tally[fault]++;
    const failure = (code) => new ApiError({ verb, kind }, code, 'simulated');
    if (Number(fault) > 0) return replica.isAlive && reject(failure(Number(fault)));

    this.#isHeadroom = true;
    const result = Promise.resolve(perform());
    this.#isHeadroom = false;
    await result.catch(() => undefined);
    const written = kind === 'Namespace' ? target?.name : undefined;
    if (isWrite && written && this.#undoes(written)) this.tally.undone++;
    if (fault === 'crash' && replica.isAlive) this.#crash(this.replicas.indexOf(replica));
    if (!replica.isAlive) return undefined;
    return fault === 'lost answer' ? reject(failure(0)) : result.then(resolve, reject);
  }

  #undoes(name) {
    const isUndone = this.administrator.undo(name);
    if (isUndone) this.trace.push(() => `another controller undoes it in ${name}`);
    return isUndone;
  }

  /** What it had already sent may still arrive. */
  #crash(index) {
    const replica = this.replicas[index];
    replica.isAlive = false;
    this.replicas[index] = this.#newReplica(replica.serves);
  }

  #newReplica(serves) {
    const isOtherRevision = this.#isStormy && this.random.chance(this.administrator.hasConfigMap ? 50 : 10);
    return startReplica(this, serves, isOtherRevision ? this.random.pick(LIMITS) : this.administrator.limit);
  }

  #announce(kind, object) {
    if (kind === 'ConfigMap') return;
    const { name, namespace = '' } = object.metadata;
    const isReference = this.random.chance(10);
    this.#broadcast({
      type: `dev.knative.apiserver.${isReference ? 'ref' : 'resource'}.update`,
      kind,
      name,
      namespace,
      data: isReference ? {} : object,
    });
  }

  #forgery() {
    this.tally.forged++;
    const name = this.random.pick(NAMESPACES);
    const annotations = {
      'headroom.dev/ack': `hold-${this.#ids}:32Gi`,
      'headroom.dev/scan': '{"version":1,"limit":"32Gi","request":"32Mi","blockers":[]}',
    };
    const data = this.random.pick([
      pod(name, 'invented', OVERSIZED),
      { kind: 'Namespace', metadata: { name, annotations } },
      { all: true },
    ]);
    return { type: data.kind ? 'dev.knative.apiserver.resource.delete' : 'dev.headroom.cleanup.requested', data };
  }

  #broadcast(event) {
    for (const serves of this.services) this.#events.push({ serves, event });
  }

  #deliver() {
    const { random } = this;
    const delivery = random.take(this.#events);
    if (this.#isStormy && random.chance(15)) return void this.tally.lost++;
    if (this.#isStormy && random.chance(10)) {
      this.tally.repeated++;
      this.#events.push(delivery);
    }
    random.pick(this.replicas.filter(({ serves }) => serves === delivery.serves)).receive(delivery.event);
  }
}

/** Runs histories with consecutive seeds, up to the first that breaks a promise. */
export async function simulate({ firstSeed, histories, onProgress }) {
  const tally = {
    calls: 0,
    holds: 0,
    releases: 0,
    lowerings: 0,
    withheld: 0,
    'covered in a hold': 0,
    lost: 0,
    repeated: 0,
    forged: 0,
    refused: 0,
    undone: 0,
    409: 0,
    429: 0,
    500: 0,
    'lost answer': 0,
    crash: 0,
  };
  for (let seed = firstSeed; seed < firstSeed + histories; seed++) {
    const history = new History(seed, tally);
    try {
      await history.run();
    } catch (error) {
      const promise = error instanceof BrokenPromise ? error.message : error.stack;
      const replay = `seed ${seed}: ${promise}. Replay it with: npm run simulate -- --seed ${seed} --histories 1`;
      return { tally, failure: { promise, replay, trace: history.trace.map((line) => line()) } };
    }
    onProgress?.(seed - firstSeed + 1);
  }
  return { tally };
}
