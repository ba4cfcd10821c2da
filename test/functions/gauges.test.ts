import { expect, it } from 'vitest';
import { limited, node, podOn } from '../audit/support.js';
import { PING, post } from '../release/support.js';
import { startServer } from '../support/cli.js';
import { BARE, OVERSIZED, ownedBy, warning, workload } from '../support/objects.js';
import { describeOnServer } from '../support/world.js';

describeOnServer('the gauges', {}, (world) => {
  async function resyncing(pattern) {
    const { url } = await startServer([], world.env);
    return async () => {
      await post(url, PING);
      return (await (await fetch(`${url}/metrics`)).text()).match(pattern) ?? [];
    };
  }

  it("describe the cluster after a resync's own writes", async () => {
    const [fine, blocked] = [await world.newNamespace(), await world.newNamespace()];
    await world.apply(workload('Deployment', blocked, 'big', OVERSIZED));
    const resync = await resyncing(/^headroom_namespace.* [^0]$/gm);
    expect((await resync()).sort()).toEqual([
      `headroom_namespace_status{namespace="${fine}",status="protected",admit="true"} 1`,
      `headroom_namespace_status{namespace="${blocked}",status="held",admit="true"} 1`,
      'headroom_namespaces{status="held"} 1',
      'headroom_namespaces{status="protected"} 1',
    ]);
  });

  it("show a system pod's kill at the next resync, also once the pod is gone, and never a tenant's", async () => {
    const [name, tenant] = [await world.newNamespace(), await world.newNamespace({ labels: {} })];
    await world.create(node('n'));
    const seconds = Math.floor(Date.now() / 1000) - 60;
    const terminated = { exitCode: 137, reason: 'OOMKilled', finishedAt: new Date(seconds * 1000).toISOString() };
    const resync = await resyncing(/^headroom_last_kill.*/gm);
    expect(await resync()).toEqual([]);

    const victims = [];
    for (const home of [name, tenant]) {
      const deployment = await world.create(workload('Deployment', home, 'dns'));
      const set = workload('ReplicaSet', home, 'dns-5d8f7c6b9d');
      const owner = await world.create({ ...set, metadata: { ...set.metadata, ...ownedBy(deployment) } });
      const victim = await world.create(podOn('n', home, 'dns-5d8f7c6b9d-x2k4q', BARE, ownedBy(owner)));
      const status = { name: 'app', image: 'i', imageID: '', ready: true, restartCount: 1, lastState: { terminated } };
      await world.patch(victim, { status: { containerStatuses: [status] } }, '/status');
      victims.push(victim);
    }
    const gauge = [
      `headroom_last_kill_timestamp_seconds{namespace="${name}",workload="Deployment/dns",by="kernel"} ${seconds}`,
    ];
    expect(await resync()).toEqual(gauge);
    await world.admin.must('DELETE', `${await world.pathOf(victims[0])}?gracePeriodSeconds=0`);
    expect(await resync()).toEqual(gauge);
  });

  it('show a likely kill by Talos, but no restart that the kubelet explains, also while Nodes cannot be read', async () => {
    const name = await world.newNamespace();
    await world.create(node('old', 'Talos (v1.13.3)'));
    const resync = await resyncing(new RegExp(`^headroom_(unsafe_talos|last_kill.*"${name}").*`, 'gm'));
    await resync();
    const finishedAt = new Date(Date.now() - 60_000).toISOString();
    const lastState = { terminated: { exitCode: 137, reason: 'Error', finishedAt } };
    const containerStatuses = [{ name: 'app', image: 'i', imageID: '', ready: true, restartCount: 1, lastState }];
    for (const each of ['killed', 'changed'])
      await world.patch(await world.create(podOn('old', name, each)), { status: { containerStatuses } }, '/status');
    const involvedObject = { kind: 'Pod', namespace: name, name: 'changed' };
    const fields = { type: 'Normal', reason: 'Killing', involvedObject, lastTimestamp: finishedAt };
    await world.create(warning(name, 'e', 'Container app definition changed, will be restarted', fields));
    world.tap.fail(/nodes/, 403);
    expect(await resync()).toEqual([
      'headroom_unsafe_talos{node="old"} 1',
      expect.stringContaining('workload="Pod/killed",by="talos"'),
    ]);
  });

  it('show the kill of a pod with a limit, on a Talos that kills any cgroup', async () => {
    const name = await world.newNamespace();
    await world.create(node('unsafe', 'Talos (v1.13.3)'));
    const terminated = { exitCode: 137, reason: 'Error', finishedAt: new Date(Date.now() - 60_000).toISOString() };
    const status = { name: 'app', image: 'i', imageID: '', ready: true, restartCount: 1, lastState: { terminated } };
    const victim = await world.create(podOn('unsafe', name, 'p', limited('1Gi')));
    await world.patch(victim, { status: { containerStatuses: [status] } }, '/status');
    const resync = await resyncing(new RegExp(`^headroom_last_kill.*"${name}".*`, 'gm'));
    expect(await resync()).toEqual([expect.stringContaining('workload="Pod/p",by="talos"')]);
  });
});
