import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from 'vitest';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { StandInKubelet } from '../../tools/control-plane/kubelet.js';
import { Background } from '../../tools/processes.js';
import { BIN, cleanEnvironment } from '../support/cli.js';
import { BARE } from '../support/objects.js';

export const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
export const results = ({ steps }) =>
  steps.map(({ action, reason, result }) => `${action === 'skip' ? reason : action} ${result}`);

/** Stand-in kubelets for a suite on a real control plane, and the ways to run and watch a rollout there. */
export function rolloutRig(world, options) {
  // A test changes these, and the stand-in asks them.
  const usual = { becomesReady: () => true, appliesResize: () => true, findsInfeasible: () => false };
  const kubelet = { ...usual };
  let standIn;
  beforeAll(async () => {
    standIn = await StandInKubelet.start(world.plane, { delayMs: 100, ...options });
    for (const hook of Object.keys(usual)) standIn[hook] = (pod) => kubelet[hook](pod);
  });
  beforeEach(async () => {
    Object.assign(kubelet, usual);
    // The run that a test has killed leaves it behind.
    await world.admin.send('DELETE', '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/headroom-rollout');
  });
  afterAll(() => standIn?.stop());

  const podsIn = async (name) => (await world.get(`/api/v1/namespaces/${name}/pods`)).items;
  return {
    kubelet,
    podsIn,
    uidsIn: async (name) => (await podsIn(name)).map(({ metadata }) => metadata.uid),
    rollout: (name, ...args) => world.headroom(['rollout', name, '--yes', '-o', 'json', '--pause', '0', ...args]),
    changes: () => world.tap.writes().filter(({ url }) => !/dryRun=All|accessreviews|\/leases/.test(url)),

    /** A namespace whose pods run, and which gets its default afterwards. */
    async scene(pods, objectsIn) {
      const name = await world.newNamespace();
      await world.apply(...objectsIn(name));
      await expect.poll(async () => (await podsIn(name)).filter(isReady).length).toBe(pods);
      await world.settle(name);
      await expect
        .poll(async () => (await world.tryPod(name, BARE)).body.spec.containers[0].resources.limits)
        .toBeDefined();
      world.tap.reset();
      return name;
    },

    /** Sees every change, so that no moment with too few Ready pods can slip by. */
    async watchReady(namespace, labelSelector) {
      const [stop, ready, counts] = [new AbortController(), new Set(), []];
      const note = (pod, isGone) => ready[isGone || !isReady(pod) ? 'delete' : 'add'](pod.metadata.uid);
      onTestFinished(() => stop.abort());
      await new Promise((onWatching, onError) => {
        const onSync = (pods) => (pods.forEach((pod) => note(pod)), counts.push(ready.size));
        const onChange = ({ type, object }) => (note(object, type === 'DELETED'), counts.push(ready.size));
        const query = { namespace, labelSelector };
        listAndWatch(world.cluster, 'Pod', { query, onSync, onChange, onError, onWatching }, stop.signal);
      });
      return () => Math.min(...counts);
    },

    start(name, ...args) {
      const words = [BIN, 'rollout', name, '--yes', '--pause', '0', ...args];
      const running = new Background(process.execPath, words, { env: cleanEnvironment(world.env) });
      onTestFinished(() => running.stop());
      return running;
    },
  };
}
