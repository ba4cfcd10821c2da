import { describe, expect, it } from 'vitest';
import {
  decideApply,
  decideCleanup,
  decideScan,
  formatQuantity,
  IDENTITIES,
  limitRangeSchema,
  namespaceSchema,
  parseSettings,
  resourceQuotaSchema,
} from '../../shared/core/index.js';
import { limitRange, memoryDefaults, namespace, quota } from '../support/objects.js';

const { headroom, cozystack } = IDENTITIES;
const LABELS = { status: 'headroom.dev/status', limit: 'headroom.dev/limit' };
const ANNOTATIONS = {
  scan: 'headroom.dev/scan',
  state: headroom.stateKey,
  ack: headroom.ackKey,
  cozyState: cozystack.stateKey,
  cozyAck: cozystack.ackKey,
};

/** A Namespace from the short names above. An object becomes JSON at version 1. */
function namespaceWith(given) {
  const text = (value) => (typeof value === 'string' ? value : JSON.stringify({ version: 1, ...value }));
  const pick = (keys) =>
    Object.fromEntries(Object.entries(keys).flatMap(([name, key]) => (given[name] ? [[key, text(given[name])]] : [])));
  return namespaceSchema.parse(namespace('storage', pick(LABELS), pick(ANNOTATIONS)));
}

/** A patch under the same short names; null removes a key. */
function written(patch) {
  const names = Object.fromEntries(Object.entries({ ...LABELS, ...ANNOTATIONS }).map(([name, key]) => [key, name]));
  const parse = (text) => JSON.parse(text, (key, value) => (key === 'version' && value === 1 ? undefined : value));
  return Object.fromEntries(
    Object.entries({ ...patch?.labels, ...patch?.annotations }).map(([key, text]) => [
      names[key] ?? key,
      text?.startsWith('{') ? parse(text) : text,
    ]),
  );
}

const range = (name, items, metadata) => limitRangeSchema.parse(limitRange('storage', name, items, metadata));
const defaultOf = ({ limitRange, managedBy }, limit = '32Gi', metadata = {}) =>
  range(limitRange, memoryDefaults(limit), { labels: { 'app.kubernetes.io/managed-by': managedBy }, ...metadata });
const quotas = (spec) => [resourceQuotaSchema.parse(quota('storage', 'theirs', spec))];
const blocker = (name) => ({ kind: 'Deployment', name, container: 'app', reason: 'RequestAboveDefault' });
const because = (reason) => expect.stringMatching(`^${reason}: `);

const OURS = defaultOf(headroom);
const GOING = defaultOf(headroom, '32Gi', { deletionTimestamp: '2026-01-01T00:00:00Z' });
const CLEAN = { limit: '32Gi', request: '32Mi', blockers: [] };
const BLOCKED = { ...CLEAN, blockers: [blocker('big')] };
const HOLD = { lastLimit: '32Gi', hold: 'old', target: '32Gi', reason: 'RequestAboveDefault: big was too big' };
const TOKEN = 'old:32Gi';
const PROTECTED = { status: 'protected', limit: '32Gi', scan: CLEAN, state: { lastLimit: '32Gi' }, ours: OURS };
const HELD = { status: 'held', limit: '32Gi', scan: CLEAN, state: HOLD };
const MEMORY_QUOTA = quotas({ hard: { 'limits.memory': '1Ti' } });
const newHold = (reason, target = '32Gi', lastLimit = '32Gi') => ({
  lastLimit,
  hold: 'new',
  target,
  reason: because(reason),
});
const acked = (ack, scan = CLEAN) => ({ ack, scan: { ...scan, ack } });

describe('decideApply', () => {
  const decide = ({ ours, others = [], quotas = [], settings, inDoubt = false, ...keys }) =>
    decideApply({
      namespace: namespaceWith(keys),
      settings: parseSettings(settings),
      limitRanges: ours ? [ours, ...others] : others,
      quotas,
      inDoubt,
      newHoldId: 'new',
    });

  /** A row is `[name, given, want]`. `want` is every write and Event, and is left out where there is none. */
  const table = (title, rows) =>
    describe(title, () => {
      it.each(rows.map(([name, given, want]) => [name, given, want]))('%s', (_, given, want) => {
        const plan = decide(given);
        const events = plan?.notices.map(({ type, reason }) => `${type} ${reason}`).join(', ') || undefined;
        expect(plan && { ...written(plan.patch), limitRange: plan.limitRange, events }).toEqual(want);
      });
    });

  const protects = {
    status: 'protected',
    limit: '32Gi',
    state: { lastLimit: '32Gi' },
    limitRange: 'create',
    events: 'Normal NoBlockers',
  };
  const holds = (reason) => ({ status: 'held', state: newHold(reason), events: `Warning ${reason}` });
  const yields = (reason) => ({ status: 'foreign', limit: null, limitRange: 'delete', events: `Warning ${reason}` });
  const invalid = { status: 'invalid', limit: null, events: 'Warning InvalidState' };
  const pending = { status: 'pending', scan: null, events: 'Normal AwaitingScan' };
  const released = {
    status: 'protected',
    state: { lastLimit: '32Gi' },
    ack: null,
    scan: CLEAN,
    limitRange: 'create',
    events: 'Normal Acknowledged',
  };
  const refused = { ack: null, scan: CLEAN, events: 'Warning AcknowledgementRefused' };
  const at = (limit) => ({ settings: { limit }, scan: { ...CLEAN, limit } });

  // prettier-ignore
  table('disabled', [
    ['leaves even a blocker to cleanup', { ...PROTECTED, scan: BLOCKED, settings: { limit: '0' } }],
  ]);

  // prettier-ignore
  table('foreign', [
    ['withdraws beside a LimitRange on container memory', { ...PROTECTED, others: [range('theirs', memoryDefaults('1Gi'))] }, yields('ForeignLimitRange')],
    ['withdraws beside a LimitRange on pod memory', { ...PROTECTED, others: [range('theirs', [{ type: 'Pod', max: { memory: '1Ti' } }])] }, yields('ForeignLimitRange')],
    ["withdraws beside the other identity's default", { ...PROTECTED, others: [defaultOf(cozystack)] }, yields('OtherIdentity')],
    ['withdraws beside a memory quota', { ...PROTECTED, quotas: MEMORY_QUOTA }, yields('ForeignQuota')],
    ['withdraws beside a BestEffort quota', { ...PROTECTED, quotas: quotas({ hard: { pods: 9 }, scopes: ['BestEffort'] }) }, yields('ForeignQuota')],
    ['never deletes a LimitRange that only has our name', { others: [range(headroom.limitRange, [])] }, { status: 'foreign', events: 'Warning NameTaken' }],
    ['records the limit that it withdraws', { ...PROTECTED, state: undefined, quotas: MEMORY_QUOTA }, { ...yields('ForeignQuota'), state: { lastLimit: '32Gi' } }],
    ['comes before an unreadable state, which it keeps', { ...PROTECTED, state: '{', quotas: MEMORY_QUOTA }, yields('ForeignQuota')],
    ['comes before a blocker, and makes no hold', { ...PROTECTED, scan: BLOCKED, quotas: MEMORY_QUOTA }, yields('ForeignQuota')],
    ['writes nothing once it is settled', { status: 'foreign', scan: CLEAN, quotas: MEMORY_QUOTA }],
    ['is not a LimitRange on CPU', { ...PROTECTED, others: [range('theirs', [{ type: 'Container', default: { cpu: 1 } }])] }],
    ['is not a quota on pod counts', { ...PROTECTED, quotas: quotas({ hard: { pods: 9 } }) }],
  ]);

  // prettier-ignore
  table('invalid', [
    ['leaves the default under a state that is no JSON', { ...PROTECTED, state: '{' }, invalid],
    ['leaves the default under a state of a later version', { ...PROTECTED, state: { version: 2 } }, invalid],
    ['leaves the default under a hold without a target', { ...PROTECTED, state: { hold: 'old' } }, invalid],
    ['does not repair the default', { ...PROTECTED, state: '{', ...at('64Gi') }, invalid],
    ['does not create the default', { status: 'invalid', state: '{', scan: CLEAN }],
    ['withdraws for a blocker', { ...PROTECTED, state: '{', scan: BLOCKED }, { ...invalid, limitRange: 'delete' }],
  ]);

  // prettier-ignore
  table('pending', [
    ['drops the scan once the foreign policy is gone', { status: 'foreign', scan: CLEAN }, pending],
    ['drops the scan once the state is fixed', { status: 'invalid', scan: CLEAN, ours: OURS }, pending],
    ['withdraws if the fixed state has a hold', { status: 'invalid', scan: CLEAN, state: HOLD, ours: OURS }, { ...pending, limitRange: 'delete' }],
    ['withdraws if the dropped scan has a blocker', { status: 'invalid', scan: BLOCKED, state: { lastLimit: '32Gi' }, ours: OURS }, { ...pending, limitRange: 'delete' }],
    ['waits for a fresh scan', { status: 'pending' }],
    ['brings the default back after it', { status: 'pending', scan: CLEAN }, protects],
  ]);

  // prettier-ignore
  table('without a scan for the current settings', [
    ['creates nothing', {}],
    ['takes an unreadable scan for none', { scan: '{' }],
    ['leaves the default when the limit has changed', { ...PROTECTED, settings: { limit: '64Gi' } }],
    ['leaves the default when the request has changed', { ...PROTECTED, settings: { request: '64Mi' } }],
    ['withdraws under a hold', { ...HELD, scan: undefined, ours: OURS }, { limitRange: 'delete' }],
  ]);

  // prettier-ignore
  table('held', [
    ['withdraws for a blocker', { ...PROTECTED, scan: BLOCKED }, { ...holds('RequestAboveDefault'), limitRange: 'delete' }],
    ['withholds from a new namespace with a blocker', { scan: BLOCKED }, { ...holds('RequestAboveDefault'), limit: '32Gi' }],
    ['does not delete a LimitRange twice', { ...HELD, ours: GOING }],
    ['keeps its token while the blocker stays', { ...HELD, scan: BLOCKED }],
    ['outlives its blocker', HELD],
    ['keeps its token when the limit is spelled otherwise', { ...HELD, state: { ...HOLD, target: '32768Mi' } }],
    ['withdraws for a lowered limit, and keeps the larger for pods', { ...PROTECTED, ...at('16Gi') }, { ...holds('LimitLowered'), state: newHold('LimitLowered', '16Gi'), limitRange: 'delete' }],
    ['sees a lowered limit from the LimitRange alone', { ...PROTECTED, state: undefined, ...at('16Gi') }, { ...holds('LimitLowered'), state: newHold('LimitLowered', '16Gi'), limitRange: 'delete' }],
    ['makes a new hold when the limit is raised', { ...HELD, ...at('64Gi') }, { limit: '64Gi', state: newHold('LimitChanged', '64Gi', '64Gi'), events: 'Warning LimitChanged' }],
    ['keeps fields that it does not know', { ...HELD, scan: BLOCKED, state: { note: 'x' } }, { state: { ...newHold('RequestAboveDefault'), note: 'x' }, events: 'Warning RequestAboveDefault' }],
  ]);

  // prettier-ignore
  table('protected', [
    ['creates the default after a clean scan', { scan: CLEAN }, protects],
    ['writes nothing once it is settled', PROTECTED],
    ['repairs an edited default', { ...PROTECTED, ours: defaultOf(headroom, '1Gi') }, { limitRange: 'repair' }],
    ['follows a raised limit without a hold', { ...PROTECTED, ...at('64Gi') }, { limit: '64Gi', state: { lastLimit: '64Gi' }, limitRange: 'repair' }],
    ['follows a lowered request without a hold', { ...PROTECTED, settings: { request: '1Mi' }, scan: { ...CLEAN, request: '1Mi' } }, { limitRange: 'repair' }],
  ]);

  // prettier-ignore
  table('an acknowledgement', [
    ['releases the hold after a clean scan', { ...HELD, ...acked(TOKEN) }, released],
    ['may spell the target otherwise', { ...HELD, ...acked('old:32768Mi') }, released],
    ['lowers lastLimit', { ...HELD, limit: '64Gi', state: { ...HOLD, lastLimit: '64Gi' }, ...acked(TOKEN) }, { ...released, limit: '32Gi' }],
    ['waits for a scan that has seen it', { ...HELD, ack: TOKEN }],
    ['waits when the scan saw an earlier one', { ...HELD, ...acked('other:32Gi'), ack: TOKEN }],
    ['counts for nothing once it is taken back', { ...HELD, ...acked(TOKEN), ack: undefined }],
    ["is refused with another hold's token", { ...HELD, ...acked('other:32Gi') }, refused],
    ['is refused with another target', { ...HELD, ...acked('old:64Gi') }, refused],
    ['is refused while there is a blocker', { ...HELD, ...acked(TOKEN, BLOCKED) }, { ...refused, scan: BLOCKED }],
    ['is refused where there is no hold', { ...PROTECTED, ...acked(TOKEN) }, refused],
    ['is refused beside a foreign policy', { status: 'foreign', state: HOLD, quotas: MEMORY_QUOTA, ...acked(TOKEN) }, refused],
    ['is refused when the limit has changed since', { ...HELD, ...at('64Gi'), ...acked(TOKEN, at('64Gi').scan) }, { ack: null, scan: at('64Gi').scan, limit: '64Gi', state: newHold('LimitChanged', '64Gi', '64Gi'), events: 'Warning LimitChanged, Warning AcknowledgementRefused' }],
  ]);

  // prettier-ignore
  table('in doubt', [
    ['creates nothing', { scan: CLEAN, inDoubt: true }],
    ['repairs nothing', { ...PROTECTED, ...at('64Gi'), inDoubt: true }],
    ['judges no acknowledgement', { ...HELD, ...acked(TOKEN), inDoubt: true }],
    ['stays foreign', { status: 'foreign', scan: CLEAN, inDoubt: true }],
    ['withdraws for a blocker, but hands out no per-pod limit', { scan: BLOCKED, ours: OURS, inDoubt: true }, { ...holds('RequestAboveDefault'), limitRange: 'delete' }],
    ['withdraws beside a foreign policy', { ...PROTECTED, quotas: MEMORY_QUOTA, inDoubt: true }, yields('ForeignQuota')],
  ]);

  // prettier-ignore
  table("the other identity's state", [
    ['passes its hold on as a new one', { scan: CLEAN, cozyState: HOLD }, { ...holds('InheritedHold'), limit: '32Gi' }],
    ['counts as a hold when it cannot be read', { scan: CLEAN, cozyState: '{' }, { ...holds('InheritedHold'), limit: '32Gi' }],
    ['passes a larger lastLimit on', { scan: CLEAN, cozyState: { lastLimit: '64Gi' } }, { ...holds('LimitLowered'), limit: '64Gi', state: newHold('LimitLowered', '32Gi', '64Gi') }],
    ['holds nothing back when it has neither', { scan: CLEAN, cozyState: { lastLimit: '16Gi' } }, protects],
    ['is ignored once we have our own', { ...PROTECTED, cozyState: HOLD }],
    ['is not released by its old token', { cozyState: HOLD, ...acked(TOKEN) }, { ...holds('InheritedHold'), ...refused, limit: '32Gi', events: 'Warning InheritedHold, Warning AcknowledgementRefused' }],
    ['is inherited by cozystack too', { ...HELD, settings: { identity: 'cozystack' } }, { cozyState: newHold('InheritedHold'), events: 'Warning InheritedHold' }],
  ]);

  it.each([
    ['the blocker and the token', { scan: BLOCKED }, /big.*headroom\.dev\/ack=new:32Gi/],
    ['the foreign policy and how to remove it', { quotas: MEMORY_QUOTA }, /kubectl.* delete .*theirs/],
    ['the unreadable annotation', { state: '{' }, /headroom\.dev\/state/],
    ['the right token after a wrong one', { ...HELD, ...acked('other:32Gi') }, /refused.*old:32Gi/],
  ])('names %s in its Event', (_, given, message) => {
    expect(decide(given).notices.at(-1).message).toMatch(message);
  });
});

describe('decideScan', () => {
  const listing = (names, rest) => ({ ...CLEAN, blockers: [...names].map(blocker), ...rest });
  const GAP = ['pods cannot be listed'];

  // Each letter is a blocker. `want` is left out where nothing is written.
  // prettier-ignore
  it.each([
    { does: 'records a first clean scan', want: CLEAN },
    { does: 'writes nothing when the record is the same', scan: listing('a'), found: 'a' },
    { does: 'writes an unreadable record anew', scan: '{', want: CLEAN },
    { does: 'records changed settings', scan: CLEAN, settings: { limit: '64Gi', request: '1Mi' }, want: { ...CLEAN, limit: '64Gi', request: '1Mi' } },
    { does: 'lists five blockers and counts the rest', found: 'abcdefg', want: listing('abcde', { more: 2 }) },
    { does: 'does not call a partial scan clean', gaps: GAP },
    { does: 'records what a partial scan found', gaps: GAP, found: 'a', want: listing('a') },
    { does: 'copies the acknowledgement that it has seen', ...HELD, ack: TOKEN, want: { ...CLEAN, ack: TOKEN } },
    { does: 'does not ripen an acknowledgement by a partial scan', ...HELD, ack: TOKEN, gaps: GAP },
    { does: "ignores the other identity's acknowledgement", ...HELD, cozyAck: TOKEN },
    { does: 'keeps a vanished blocker until there is a hold', scan: listing('a') },
    { does: 'keeps it while the default may stand', ...HELD, scan: listing('a'), defaultMayStand: true },
    { does: 'keeps it until the acknowledgement that met it is judged', ...HELD, ...acked(TOKEN, listing('a')) },
    { does: 'keeps it across a change of limit', scan: listing('a'), settings: { limit: '64Gi' }, want: listing('a', { limit: '64Gi' }) },
    { does: 'keeps the count of those that it did not list', scan: listing('abcde', { more: 2 }) },
    { does: 'lists kept blockers after found ones, each once', scan: listing('ab'), found: 'bc', want: listing('bca') },
    { does: 'forgets a blocker once the namespace is held', ...HELD, scan: listing('a'), want: CLEAN },
    { does: 'forgets it once the namespace is foreign', status: 'foreign', scan: listing('a'), want: CLEAN },
    { does: 'forgets it once the namespace is invalid', status: 'invalid', scan: listing('a'), want: CLEAN },
    { does: 'forgets nothing by a partial scan', ...HELD, scan: listing('a'), gaps: GAP },
  ].map((row) => [row.does, row]))('%s', (_, { found = '', gaps = [], defaultMayStand = false, settings, want, ...keys }) => {
    const findings = { blockers: [...found].map((name) => ({ ...blocker(name), request: 0n, pods: [] })), gaps };
    const record = decideScan({ namespace: namespaceWith(keys), settings: parseSettings(settings), findings, defaultMayStand });
    if (want === undefined) return expect(record).toBeUndefined();
    const { limit, request } = record;
    expect({ ...record, limit: formatQuantity(limit), request: formatQuantity(request) }).toMatchObject({ more: 0, ack: undefined, ...want });
  });
});

describe('decideCleanup', () => {
  const removed = { status: null, limit: null, scan: null };

  // prettier-ignore
  it.each([
    ['finds nothing to do in an untouched namespace', {}, undefined],
    ['removes the default, the labels and the scan', PROTECTED, { ...removed, deletes: true }],
    ['leaves a hold and its acknowledgement', { ...HELD, ack: TOKEN }, removed],
    ['finds nothing to do where only the state is left', { state: HOLD }, undefined],
    ['records the limit that it removes', { ours: OURS }, { state: { lastLimit: '32Gi' }, deletes: true }],
    ['never lowers lastLimit', { ours: OURS, state: { lastLimit: '64Gi' } }, { deletes: true }],
    ['leaves an unreadable state, and still removes the default', { ours: OURS, state: '{' }, { deletes: true }],
    ["does not hide the other identity's hold behind a new state", { ours: OURS, cozyState: HOLD }, { state: newHold('InheritedHold'), deletes: true }],
    ['does not delete a LimitRange twice', { ours: GOING }, undefined],
    ['purges the state and the acknowledgement', { ...HELD, ack: TOKEN, purge: true }, { ...removed, state: null, ack: null }],
    ['purges without recording the limit', { ours: OURS, purge: true }, { deletes: true }],
    ["purges its own identity's keys only", { state: HOLD, cozyState: HOLD, identity: cozystack, purge: true }, { cozyState: null }],
  ])('%s', (_, { ours, identity = headroom, purge = false, ...keys }, want) => {
    const plan = decideCleanup({ namespace: namespaceWith(keys), identity, ours, purge, newHoldId: 'new' });
    expect(plan && { ...written(plan.patch), deletes: plan.deletesLimitRange || undefined }).toEqual(want);
  });
});
