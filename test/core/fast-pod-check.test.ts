import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseWorkload, runningSpec } from '../../shared/core/kube/workload.js';
import { Evidence } from '../../shared/core/protect/evidence.js';
import { checkPodFast } from '../../shared/core/protect/fast-pod-check.js';
import { isProbed } from '../../shared/core/protect/probe.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { killerFactsOf } from '../../shared/core/kube/exposure.js';

const defaults = [parseSettings()];
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const memory = some({ memory: fc.constantFrom('0', '32Mi', '1Gi', '1Gi', '32Gi', '32Gi', '40Gi') });
const resources = some({ requests: memory, limits: memory });
const named = (prefix, fields, minLength) =>
  fc.array(fields, { minLength, maxLength: 2 }).map((all) => all.map((each, at) => ({ name: prefix + at, ...each })));
const container = fc.record({ resources, args: fc.constantFrom([], [], [], ['-Xmx48g']) });
const sidecar = fc.record({ resources, restartPolicy: fc.constantFrom(undefined, 'Always') });
const pods = fc.record({
  metadata: fc.record({
    name: fc.constant('p'),
    ownerReferences: fc.constantFrom([], [{ kind: 'ReplicaSet', name: 'r', controller: true }]),
    annotations: some({
      'headroom.dev/defaulted': fc.constant('app0'),
      'headroom.dev/resized': fc.constant('true'),
      'kubernetes.io/limit-ranger': fc.constant('LimitRanger plugin set: memory limit for container app0'),
    }),
  }),
  spec: fc.record({
    nodeName: fc.constant('n'),
    priorityClassName: fc.constantFrom(undefined, 'system-cluster-critical', 'system-node-critical'),
    containers: named('app', container, 1),
    initContainers: named('init', sidecar, 0),
  }),
  status: fc.record({ phase: fc.constant('Running'), containerStatuses: named('app', some({ resources }), 0) }),
});

it('agrees with the whole pod model wherever it gives an answer', () => {
  const answered = fc.sample(pods, 20_000).filter((pod) => checkPodFast(pod, defaults) !== undefined);
  expect(answered.length).toBeGreaterThan(500);
  for (const pod of answered) {
    const [fast, workload] = [checkPodFast(pod, defaults), parseWorkload('Pod', pod).value];
    const evidence = new Evidence(defaults);
    evidence.addWorkload(workload);
    // The fast check may ask for a probe that finds nothing to try, but must not miss one.
    const whole = {
      facts: killerFactsOf(workload, runningSpec(workload)),
      isHarmless: evidence.isHarmless,
      isProbed: isProbed(workload, []) || fast.isProbed,
    };
    expect({ ...fast, isHarmless: true }, JSON.stringify(pod)).toEqual(whole);
  }
});
