import { expect, it } from 'vitest';
import { simulate } from './bundle.js';

// Each search starts at a seed that is known to catch the fault. If the simulation changes, it only takes longer.
it.each([
  [
    'a Namespace write without its version',
    'shared/cluster/write.ts',
    '{ resourceVersion, ...patch }',
    '{ ...patch }',
    /hold|lastLimit|state|foreign/,
    5,
  ],
  [
    'a delete without preconditions',
    'shared/cluster/write.ts',
    '{ uid, resourceVersion });',
    '{});',
    /something foreign was changed/,
    96,
  ],
  [
    'the name alone making a LimitRange ours',
    'shared/core/kube/limit-range.ts',
    ' && metadata.labels[MANAGED_BY_LABEL] === identity.managedBy',
    '',
    /something foreign was changed/,
    1,
  ],
  [
    'any token releasing a hold',
    'shared/core/protect/hold.ts',
    '!acknowledges(ack, hold)',
    'false',
    /without its token/,
    638,
  ],
  [
    'an acknowledgement judged before its scan',
    'shared/core/protect/apply.ts',
    'scan?.ack === ack',
    'true',
    /older than its acknowledgement/,
    256,
  ],
  [
    'a lowering that ends a hold with another cause',
    'shared/core/protect/ack-entry.ts',
    'soleLowering(state) !== undefined',
    'true',
    /without its token/,
    3,
  ],
  [
    'a lowering from any limit',
    'shared/core/protect/ack-entry.ts',
    'lowering.from === lastLimit',
    'lastLimit > limit',
    /without its token|lastLimit fell/,
    12,
  ],
  [
    'lastLimit following the limit',
    'shared/core/protect/hold.ts',
    'max(scan.limit, state.lastLimit)',
    'scan.limit',
    /lastLimit fell/,
    3,
  ],
  [
    'a hold that withdraws nothing',
    'shared/core/protect/apply.ts',
    "status: 'held', default: 'withdraw'",
    "status: 'held', default: 'leave'",
    /beside a (hold|blocker)|would be refused/,
    12,
  ],
  [
    "a pod judged with LimitRanger's limit",
    'shared/core/kube/workload.ts',
    'asWritten(applied, annotations)',
    'applied',
    /would be refused|older than its acknowledgement/,
    1426,
  ],
  [
    'a default that waits for a refused Namespace write',
    'shared/core/protect/scan-steps.ts',
    'patching(patch, orElse)',
    'patching(patch)',
    /would be refused|beside a blocker/,
    2355,
  ],
  [
    'a refused LimitRange under the label protected',
    'shared/reconcile/execute.ts',
    'patch === undefined ||',
    'true ||',
    /called protected|would be refused|beside a blocker|settled cluster was written to/,
    2,
  ],
  [
    'admit hearing only of the first five blockers',
    'shared/core/protect/scan.ts',
    'blockedAmong([...findings.blockers,',
    'blockedAmong([...blockers,',
    /blocked workload keeps getting/,
    25,
  ],
  [
    'a blocker that costs its whole namespace',
    'shared/core/protect/hold.ts',
    "blocksAll(blockedIn(scan, ''))",
    "blockedIn(scan, '').length > 0",
    /costs a harmless workload/,
    5,
  ],
  [
    'a scan that always writes',
    'shared/core/protect/scan.ts',
    'text(previous) === text(record)',
    'false',
    /settled cluster was written to|did not die out/,
    28,
  ],
  [
    'a timestamp in the scan',
    'shared/core/protect/scan.ts',
    'more: more > 0',
    'at: (globalThis.tick = (globalThis.tick ?? 0) + 1), more: more > 0',
    /did not die out/,
    1,
  ],
])('catches %s, and its seed replays the failure', { timeout: 600_000 }, async (_, file, from, to, promise, seed) => {
  const { code, stdout, run } = await simulate({ file, from, to, seed });
  const verdict = stdout.trim().split('\n').at(-1);
  expect({ code, verdict }).toEqual({ code: 1, verdict: expect.stringMatching(promise) });
  expect((await run(...verdict.split(' -- ')[1].split(' '))).stdout).toContain(verdict);
});
