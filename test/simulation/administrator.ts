import { refOf } from '../../shared/cluster/cluster.js';
import { autoscaler } from '../support/custom-resources.js';
import {
  cozyPackage,
  limitRange,
  memoryDefaults,
  namespace,
  ownedBy,
  packageSource,
  pod,
  quota,
  requesting,
  settingsConfigMap,
  warning,
  workload,
} from '../support/objects.js';
import { admit } from './admission.js';
import { Admit } from './admit.js';
import {
  ACK,
  gibibytes,
  namespaceNamed,
  OUR_NAME,
  ourLimitRange,
  podOf,
  STATE,
  stateOf,
  STATUS,
  tokenOf,
} from './facts.js';

export const NAMESPACES = ['labelled', 'packaged', 'tenant-a'];
export const LIMITS = ['32Gi', '32Gi', '64Gi', '4Gi', '0'];

/** Everyone who is not Headroom. */
export class Administrator {
  limit = '32Gi';
  /** The writes that a policy refuses. A history may end with some. */
  refused = new Set();
  /** By namespace: how many more of Headroom's writes another controller undoes. */
  #fights = new Map();
  #tokens = ['guess:32Gi'];
  /** The limit of the namespace "labelled", where it has one of its own. */
  #ownLimit = undefined;
  #enforce = '*';
  #entries = [];

  constructor(store, random, now) {
    Object.assign(this, { store, random, now });
    // Without the ConfigMap, each revision goes by its own settings.
    this.hasConfigMap = random.chance(75);
    if (this.hasConfigMap && random.chance(60)) [this.limit, this.#entries] = ['64Gi', ['64Gi:32Gi', '32Gi:4Gi']];
    store.load('Namespace', namespace('labelled', { 'headroom.dev/system': 'true' }, { theirs: 'kept' }));
    store.load('Namespace', namespace('packaged', { theirs: 'kept' }));
    store.load('Namespace', namespace('tenant-a', { 'headroom.dev/system': 'true' }));
    store.load('LimitRange', limitRange('tenant-a', 'theirs', memoryDefaults('1Gi')));
    store.load('PackageSource', packageSource('app', { default: { main: 'packaged' } }));
    store.load('Package', cozyPackage('app'));
    this.publishSettings();
    this.admit = new Admit(store);
  }

  publishSettings(limit = this.limit) {
    const data = {
      HEADROOM_MEMORY_LIMIT: limit,
      HEADROOM_NAMESPACE_LIMITS: this.#ownLimit ? `label*=${this.#ownLimit}` : '',
      HEADROOM_ENFORCE: this.#enforce,
      HEADROOM_ACKNOWLEDGE: this.#entries.join(),
    };
    if (this.hasConfigMap) this.store.load('ConfigMap', settingsConfigMap(data));
  }

  /** In Gi. It is 0 where no default is wanted. */
  limitIn(name) {
    if (!this.hasConfigMap || this.limit === '0') return gibibytes(this.limit);
    if (!['*', name].includes(this.#enforce)) return 0;
    return gibibytes((name === 'labelled' && this.#ownLimit) || this.limit);
  }

  /** Does one thing, and says what. */
  act() {
    const name = this.random.pick(['labelled', 'packaged']);
    const isHeld = stateOf(namespaceNamed(this.store, name))?.hold !== undefined;
    // A lowering without a gap needs a current default, which a storm leaves only now and then.
    const mayLower = this.hasConfigMap && ourLimitRange(this.store, name) !== undefined && this.random.chance(80);
    const action = mayLower
      ? 'lowerWithEntry'
      : this.random.pick([
          ...[
            'addBlocker',
            this.random.pick(['addOperatorPod', 'addOperatorPod', 'addAutoscaled', 'startPods']),
            'removeBlockers',
            'removeBlockers',
            ...(isHeld
              ? [
                  'acknowledge',
                  'acknowledge',
                  'acknowledgeBesideBlocker',
                  'acknowledgeBesideBlocker',
                  'fixAndAcknowledge',
                  'fixAndAcknowledge',
                  'fixAndAcknowledge',
                  'fixAndAcknowledge',
                  'commitToken',
                ]
              : ['addBlocker', 'lowerWithEntry']),
            'changeLimit',
            'removePolicies',
          ],
          this.random.pick([
            'togglePackage',
            'addPolicy',
            'takeOurName',
            'takeOurName',
            'tamper',
            'toggleCorruptState',
            'breakSettings',
            'reportRefusal',
            'toggleRefusal',
            'startFight',
          ]),
          this.random.pick(['togglePackage', 'takeOurName', 'acknowledgeWrongly']),
          this.random.pick(['commitToken', 'commitLowering', 'lowerWithEntry']),
          this.random.pick(['changeOwnLimit', 'changeEnforce', 'lowerWithEntry', 'dropEntries']),
        ]);
    this[action](name);
    return `${action} ${name}`;
  }

  addBlocker(name) {
    const kind = this.random.pick(['Deployment', 'Pod']);
    this.store.load(kind, workload(kind, name, 'big', requesting(this.random.pick(['8Gi', '40Gi', '100Gi']))));
  }

  /** More than the five that a scan lists as its blockers. */
  addAutoscaled(name) {
    for (const app of [...'abcdefg'].slice(this.random.below(7))) {
      this.store.load('Deployment', workload('Deployment', name, app));
      this.store.load('HorizontalPodAutoscaler', autoscaler(name, app));
    }
    this.startPods(name);
  }

  /** With what admit has heard so far, so that a blocked workload may get the default for a while. */
  startPods(name) {
    for (const deployment of this.store.peek('Deployment', { namespace: name })) {
      const admitted = this.admit.review(podOf(deployment), this.limit);
      if (admitted !== undefined) this.store.load('Pod', admitted);
    }
  }

  /** No template shows this pod, and once it is admitted it has a limit that its owner never gave it. */
  addOperatorPod(name) {
    const owner = { apiVersion: 'example.invalid/v1', kind: 'Database', metadata: { name: 'db' } };
    const admitted = admit(this.store, pod(name, 'db-1', requesting('8Gi'), ownedBy(owner)));
    if (admitted !== undefined) this.store.load('Pod', admitted);
  }

  toggleRefusal(name) {
    const write = `${this.random.pick(['Namespace', 'LimitRange'])} ${name}`;
    if (!this.refused.delete(write)) this.refused.add(write);
  }

  startFight(name) {
    this.#fights.set(name, 10);
    this.undo(name);
  }

  /** Takes away Headroom's LimitRange or its labels, while a fight lasts. Says whether it did. */
  undo(name) {
    const ours = ourLimitRange(this.store, name);
    if (!this.#fights.get(name) || !namespaceNamed(this.store, name).metadata.labels[STATUS]) return false;
    this.#fights.set(name, this.#fights.get(name) - 1);
    if (ours !== undefined && name === 'labelled') void this.store.delete('LimitRange', refOf(ours), {});
    else void this.store.patch('Namespace', { name }, { metadata: { labels: { [STATUS]: null } } });
    return true;
  }

  endFights() {
    this.#fights.clear();
  }

  removeBlockers(name) {
    this.#removeAll(['HorizontalPodAutoscaler', 'Deployment', 'Pod'], name);
  }

  acknowledge(name) {
    const token = tokenOf(stateOf(namespaceNamed(this.store, name)));
    if (token === undefined) return;
    this.#tokens.push(token);
    this.#annotate(name, ACK, token);
  }

  acknowledgeBesideBlocker(name) {
    this.addBlocker(name);
    this.acknowledge(name);
  }

  fixAndAcknowledge(name) {
    this.removeBlockers(name);
    this.acknowledge(name);
  }

  acknowledgeWrongly(name) {
    this.#annotate(name, ACK, this.random.pick(this.#tokens));
  }

  changeLimit() {
    this.limit = this.random.pick(LIMITS);
    this.publishSettings();
  }

  changeOwnLimit() {
    this.#ownLimit = this.random.pick([undefined, '64Gi', '4Gi']);
    this.publishSettings();
  }

  changeEnforce() {
    this.#enforce = this.random.pick(['*', '*', 'labelled', ',']);
    this.publishSettings();
  }

  commitToken(name) {
    this.#entries.push(tokenOf(stateOf(namespaceNamed(this.store, name))) ?? this.random.pick(this.#tokens));
    this.publishSettings();
  }

  commitLowering() {
    this.#entries.push(this.random.pick(['32Gi:4Gi', '64Gi:32Gi', '64Gi:4Gi']));
    this.publishSettings();
  }

  lowerWithEntry() {
    const lower = { '64Gi': '32Gi', '32Gi': '4Gi' }[this.limit];
    if (lower !== undefined) this.#entries.push(`${this.limit}:${lower}`);
    this.limit = lower ?? '64Gi';
    this.publishSettings();
  }

  dropEntries() {
    this.#entries = [];
    this.publishSettings();
  }

  breakSettings() {
    this.publishSettings('32GB');
  }

  togglePackage() {
    if (this.store.peek('Package').length > 0) this.#removeAll(['Package']);
    else this.store.load('Package', cozyPackage('app'));
  }

  addPolicy(name) {
    if (this.random.chance(50)) this.store.load('ResourceQuota', quota(name, 'theirs', { hard: { memory: '1Gi' } }));
    else this.store.load('LimitRange', limitRange(name, 'theirs', memoryDefaults('1Gi')));
  }

  takeOurName(name) {
    this.store.load('LimitRange', limitRange(name, OUR_NAME, memoryDefaults('2Gi')));
  }

  removePolicies(name) {
    const ours = ourLimitRange(this.store, name);
    this.#removeAll(['ResourceQuota', 'LimitRange'], name, ours);
  }

  tamper(name) {
    const ours = ourLimitRange(this.store, name);
    if (ours === undefined) return;
    if (this.random.chance(50)) void this.store.delete('LimitRange', refOf(ours), {});
    else
      this.store.load('LimitRange', { ...ours, spec: { limits: memoryDefaults(this.random.pick(['2Gi', '128Gi'])) } });
  }

  toggleCorruptState(name) {
    this.#annotate(name, STATE, stateOf(namespaceNamed(this.store, name)) === undefined ? null : 'corrupt');
  }

  reportRefusal(name) {
    const message = `must be less than or equal to memory limit of ${this.limit}`;
    this.store.load('Event', warning(name, 'refusal', message, { lastTimestamp: this.now().toISOString() }));
  }

  #annotate(name, key, value) {
    void this.store.patch('Namespace', { name }, { metadata: { annotations: { [key]: value } } });
  }

  #removeAll(kinds, namespace, except) {
    for (const kind of kinds) {
      for (const object of this.store.peek(kind, { namespace }))
        if (object !== except) void this.store.delete(kind, refOf(object), {});
    }
  }
}
