import fc from 'fast-check';
import { expect, it } from 'vitest';
import { coverageOf } from '../../shared/core/kube/coverage.js';
import { parseWorkload } from '../../shared/core/kube/workload.js';
import { Evidence } from '../../shared/core/protect/evidence.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { limited, mirror, node, podOn, usage } from '../audit/support.js';
import { PING, post } from '../release/support.js';
import { startServer } from '../support/cli.js';
import { BARE, container, pod } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';
import { serveCustomKinds } from '../support/custom-resources.js';

it("a scan's quick look counts a pod as the whole pod model does", () => {
  const limit = fc.constantFrom(undefined, '0', '1Gi', '1Gi', '1Gi');
  const part = fc.record({ limit, applied: fc.option(limit), restartPolicy: fc.constantFrom(undefined, 'Always') });
  const shapes = fc.record({
    apps: fc.array(part, { minLength: 1, maxLength: 2 }),
    inits: fc.array(part, { maxLength: 2 }),
    phase: fc.constantFrom('Running', 'Running', 'Pending', 'Succeeded', 'Failed'),
    metadata: fc.constantFrom({}, {}, {}, mirror()),
  });
  const specs = (parts, prefix) =>
    parts.map(({ limit, restartPolicy }, index) =>
      container(prefix + index, { limit, ...(prefix === 'i' && { restartPolicy }) }),
    );
  const statuses = (parts, prefix) =>
    parts.map(({ applied }, index) =>
      applied === null ? { name: prefix + index } : container(prefix + index, { limit: applied }),
    );
  const property = fc.property(shapes, ({ apps, inits, phase, metadata }) => {
    const object = {
      ...pod('system', 'one', { containers: specs(apps, 'a'), initContainers: specs(inits, 'i') }, metadata),
      status: { phase, containerStatuses: statuses(apps, 'a'), initContainerStatuses: statuses(inits, 'i') },
    };
    const evidence = new Evidence([parseSettings()]);
    for (let times = 0; times < 2; times++) evidence.add('Pod', object);
    expect(evidence.coverage).toEqual(coverageOf([parseWorkload('Pod', object).value]));
  });
  fc.assert(property, { numRuns: 3000 });
});

describeOnServer('coverage', {}, (world) => {
  it('is the same in status, the audit and the metrics, and does not follow from "protected"', async () => {
    const name = await world.newNamespace();
    await world.apply(pod(name, 'old'), pod(name, 'own', limited()));
    const { stdout } = await world.headroom(['reconcile']);
    expect(stdout).toMatch(/1 protected\.\n1 of 2 running pods have a memory limit\. "headroom rollout/);
    await expect
      .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources.limits)
      .toBeDefined();
    await world.apply(pod(name, 'new'));

    const coverage = { pods: 3, covered: 2 };
    for (const command of ['status', 'audit']) {
      expect((await world.headroom([command, '-o', 'json'])).json()).toMatchObject({
        coverage,
        namespaces: [{ coverage }],
      });
      // The first line is the audit's conclusion, or what status finds exposed.
      expect((await world.headroom([command])).stdout.split('\n')[1]).toMatch(
        /^2 of 3 running pods have a memory limit/,
      );
    }
    const server = await startServer([], world.env);
    const gauges = async () => {
      await post(server.url, PING);
      return (await (await fetch(`${server.url}/metrics`)).text()).match(/^headroom_(pods|namespaces)\{.* [^0]$/gm);
    };
    expect(await gauges()).toEqual([
      `headroom_pods{namespace="${name}",covered="true"} 2`,
      `headroom_pods{namespace="${name}",covered="false"} 1`,
      'headroom_namespaces{status="protected"} 1',
    ]);

    // Pods that cannot be read are not counted as none, and status needs no more rights than it did.
    world.tap.fail(/pods/, 403);
    const blind = await world.headroom(['status', '-o', 'json']);
    expect([blind.code, blind.json().coverage, blind.json().namespaces[0].coverage]).toEqual([0, undefined, undefined]);
    expect((await world.headroom(['audit', '-o', 'json'])).json().coverage).toBeUndefined();
    expect(await gauges()).toEqual(['headroom_namespaces{status="protected"} 1']);
  });
});

describeOnServer('exposure', {}, (world) => {
  it('is the same in status, the audit and the metrics', async () => {
    const name = await world.newNamespace();
    for (const each of [node('talos'), node('ubuntu', 'Ubuntu 24.04 LTS')]) await world.create(each);
    const critical = { ...limited(), priorityClassName: 'system-cluster-critical' };
    critical.containers[0].resources.requests = { memory: '32Mi' };
    await world.apply(
      podOn('talos', name, 'bare'),
      podOn('ubuntu', name, 'elsewhere'),
      podOn('talos', name, 'critical', critical),
      podOn('talos', name, 'within', limited()),
      podOn('talos', name, 'static', BARE, mirror()),
    );
    await serveCustomKinds(world);
    await world.apply(...['elsewhere', 'critical', 'within'].map((each) => usage(name, each, '100Mi')));
    const exposed = { talos: 2, eviction: 1, kernel: 2, unmeasured: 2 };
    for (const command of ['status', 'audit'])
      expect((await world.headroom([command, '-o', 'json'])).json().exposed).toEqual(exposed);
    const server = await startServer([], world.env);
    await post(server.url, PING);
    expect((await (await fetch(`${server.url}/metrics`)).text()).match(/^headroom_pods_exposed.*/gm)).toEqual(
      Object.entries(exposed).map(
        ([killer, pods]) => `headroom_pods_exposed{namespace="${name}",killer="${killer}"} ${pods}`,
      ),
    );
  });
});
