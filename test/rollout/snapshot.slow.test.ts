import { expect, it, onTestFinished } from 'vitest';
import { StandInKubelet } from '../../tools/control-plane/kubelet.js';
import { hasReference } from '../support/reference.js';
import { loadSnapshot, SNAPSHOT_CRDS, snapshotFacts } from '../support/snapshot.js';
import { describeOnServer } from '../support/world.js';

const OPTIONS = { controllers: true, crds: SNAPSHOT_CRDS, skip: !hasReference };

/** Stricter than the kubelet's rule, and shares no code with the product's. */
const isLimited = ({ spec, status }) =>
  spec.resources?.limits?.memory !== undefined ||
  [...(status.initContainerStatuses ?? []), ...status.containerStatuses].every(
    ({ resources }) => resources?.limits?.memory,
  );

describeOnServer('rollout on the Cozystack snapshot', OPTIONS, (world) => {
  const list = async (path) => (await world.get(path)).items;
  async function workloadsNotUp() {
    const lacking = async (path, isFull) => (await list(`/apis/${path}`)).filter((each) => !isFull(each));
    const hasReplicas = ({ spec, status }) => (status.readyReplicas ?? 0) === spec.replicas;
    const all = await Promise.all([
      lacking('apps/v1/deployments', hasReplicas),
      lacking('apps/v1/statefulsets', hasReplicas),
      lacking('apps/v1/daemonsets', ({ status }) => status.numberReady === 3),
      lacking('batch/v1/jobs', ({ status }) => status.ready === 1),
    ]);
    return all.flat().map(({ metadata }) => metadata.name);
  }

  it('leaves no pod uncovered without a stated reason', { timeout: 900_000 }, async ({ annotate }) => {
    const kubelet = await StandInKubelet.start(world.plane, { nodes: ['n1', 'n2', 'n3'] });
    onTestFinished(() => kubelet.stop());
    // KubeVirt's operator would create it.
    const metadata = { name: 'kubevirt-cluster-critical' };
    await world.apply({ apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata, value: 1e9 });
    await loadSnapshot(world);
    await expect.poll(workloadsNotUp, { timeout: 120_000, interval: 2000 }).toEqual([]);
    expect((await world.headroom(['reconcile'])).code).toBe(0);

    const result = await world.headroom(['rollout', '--yes', '-o', 'json', '--pause', '0']);
    expect(result.code, result.stderr).toBe(0);
    const { coverage, steps } = result.json();
    const tally = {};
    for (const { action, reason } of steps) {
      const key = action === 'skip' ? reason : action;
      tally[key] = (tally[key] ?? 0) + 1;
    }
    await annotate(JSON.stringify({ coverage, tally }));

    const { systemNamespaces } = snapshotFacts();
    const pods = (await list('/api/v1/pods')).filter(({ metadata }) => systemNamespaces.includes(metadata.namespace));
    const uncovered = pods
      .filter((pod) => !isLimited(pod))
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
    const skips = steps.filter(({ action, reason, message }) => action === 'skip' && reason && message);
    expect(uncovered.sort()).toEqual(skips.map(({ namespace, pod }) => `${namespace}/${pod}`).sort());
    expect(coverage.after).toEqual({ pods: pods.length, covered: pods.length - uncovered.length });
    expect(coverage.after.covered).toBeGreaterThanOrEqual(148);
    await expect.poll(workloadsNotUp).toEqual([]);

    const again = await world.headroom(['rollout', '--yes', '-o', 'json']);
    expect(again.json().steps.filter(({ action }) => action !== 'skip')).toEqual([]);
  });
});
