import { refOf } from '../../shared/cluster/cluster.js';
import {
  cozyPackage,
  limitRange,
  memoryDefaults,
  namespace,
  packageSource,
  quota,
  requesting,
  settingsConfigMap,
  warning,
  workload,
} from '../support/objects.js';
import { ACK, namespaceNamed, OUR_NAME, ourLimitRange, STATE, stateOf, tokenOf } from './facts.js';

export const NAMESPACES = ['labelled', 'packaged', 'tenant-a'];
export const LIMITS = ['32Gi', '32Gi', '64Gi', '4Gi', '0'];

/** Everyone who is not Headroom. */
export class Administrator {
  limit = '32Gi';
  #tokens = ['guess:32Gi'];

  constructor(store, random, now) {
    Object.assign(this, { store, random, now });
    // Without the ConfigMap, each revision goes by its own settings.
    this.hasConfigMap = random.chance(75);
    store.load('Namespace', namespace('labelled', { 'headroom.dev/system': 'true' }, { theirs: 'kept' }));
    store.load('Namespace', namespace('packaged', { theirs: 'kept' }));
    store.load('Namespace', namespace('tenant-a', { 'headroom.dev/system': 'true' }));
    store.load('LimitRange', limitRange('tenant-a', 'theirs', memoryDefaults('1Gi')));
    store.load('PackageSource', packageSource('app', { default: { main: 'packaged' } }));
    store.load('Package', cozyPackage('app'));
    this.publishSettings();
  }

  publishSettings(limit = this.limit) {
    if (this.hasConfigMap) this.store.load('ConfigMap', settingsConfigMap({ HEADROOM_MEMORY_LIMIT: limit }));
  }

  /** Does one thing, and says what. */
  act() {
    const name = this.random.pick(['labelled', 'packaged']);
    const action = this.random.pick([
      ...[
        'addBlocker',
        'removeBlockers',
        'removeBlockers',
        'acknowledge',
        'acknowledge',
        'acknowledge',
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
      ]),
      this.random.pick(['togglePackage', 'takeOurName', 'acknowledgeWrongly']),
    ]);
    this[action](name);
    return `${action} ${name}`;
  }

  addBlocker(name) {
    const kind = this.random.pick(['Deployment', 'Pod']);
    this.store.load(kind, workload(kind, name, 'big', requesting(this.random.pick(['8Gi', '40Gi', '100Gi']))));
  }

  removeBlockers(name) {
    this.#removeAll(['Deployment', 'Pod'], name);
  }

  acknowledge(name) {
    const token = tokenOf(stateOf(namespaceNamed(this.store, name)));
    if (token === undefined) return;
    this.#tokens.push(token);
    this.#annotate(name, ACK, token);
  }

  acknowledgeWrongly(name) {
    this.#annotate(name, ACK, this.random.pick(this.#tokens));
  }

  changeLimit() {
    this.limit = this.random.pick(LIMITS);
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
