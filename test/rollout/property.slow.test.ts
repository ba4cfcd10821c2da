// The command's own run, over generated clusters in memory. This file plays their controllers and kubelets.
import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Planner } from '../../cli/rollout/planner.js';
import { Run } from '../../cli/rollout/run.js';
import { MemoryCluster } from '../../shared/cluster/memory-cluster.js';
import { parseSettings } from '../../shared/core/index.js';
import { container, namespace, ownedBy, workload } from '../support/objects.js';
import { node, ours, running } from './scenes.js';

const NODES = ['n0', 'n1', 'n2'];
const mostly = (usual, ...others) =>
  fc.oneof({ weight: 4, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: fc.constantFrom(...others) });

const workloads = fc.record({
  kind: fc.constantFrom('Deployment', 'Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'),
  pods: fc.array(fc.record({ node: fc.constantFrom(...NODES), state: mostly('ready', 'unready', 'crashing') }), {
    minLength: 1,
    maxLength: 3,
  }),
  request: mostly(undefined, '64Mi'),
  hasProbe: fc.boolean(),
  hasData: mostly(false, true),
  strategy: mostly('RollingUpdate', 'OnDelete', 'Recreate'),
  successor: mostly('ready', 'never ready', 'never created', 'ready, then crashes'),
});
const clusters = fc.record({
  workloads: fc.array(workloads, { minLength: 1, maxLength: 4 }),
  nodes: fc.tuple(...NODES.map(() => mostly('True', 'False', 'Unknown'))),
  hasBudget: fc.boolean(),
  /** What befalls the cluster as each step ends. */
  blows: fc.array(mostly(undefined, ...NODES, 'a pod'), { maxLength: 6 }),
  include: fc.subarray(['Unhealthy', 'NoQuorumGuard', 'OptedOut', 'NoRoom', 'BudgetBlocked']),
});

const limited = (spec) => ({
  ...spec,
  containers: spec.containers.map((each) => ({
    ...each,
    resources: { requests: { memory: '64Mi' }, limits: { memory: '32Gi' } },
  })),
});

class Simulation {
  cluster = new MemoryCluster();
  /** What the rollout must never do. */
  harms = [];
  actions = { resize: 0, evict: 0, restart: 0, undo: 0 };
  #apps = new Map();
  #made = 0;

  constructor({ workloads, nodes, hasBudget, blows }) {
    this.blows = [...blows];
    this.load(namespace('sys', { 'headroom.dev/system': 'true' }), ours());
    NODES.forEach((name, index) => this.report(name, nodes[index]));
    const budget = { kind: 'PodDisruptionBudget', metadata: { namespace: 'sys', name: 'all' }, spec: { selector: {} } };
    if (hasBudget) this.load(budget);
    workloads.forEach((app, index) => this.deploy(`app${index}`, app));
  }

  load = (...objects) => objects.forEach((object) => this.cluster.load(object.kind, object));
  report = (name, status) => this.load(node(name, undefined, { conditions: [{ type: 'Ready', status }] }));
  podsOf = (app) => this.cluster.peek('Pod').filter(({ metadata }) => metadata.ownerReferences[0].name === app);
  podAt = ({ name }) => this.cluster.peek('Pod').find(({ metadata }) => metadata.name === name);
  appOf = (pod) => this.#apps.get(pod.metadata.ownerReferences[0].name);

  isLive = ({ spec, status }) =>
    status.conditions[0].status === 'True' &&
    this.cluster.peek('Node').find(({ metadata }) => metadata.name === spec.nodeName).status.conditions[0].status ===
      'True';

  deploy(name, app) {
    const { kind, pods, request, hasProbe, hasData, strategy } = app;
    const volumeMounts = [{ name: 'files', mountPath: hasData ? '/data' : '/tmp' }];
    const spec = {
      containers: [container('app', { request, volumeMounts, ...(hasProbe && { readinessProbe: {} }) })],
      volumes: [{ name: 'files', emptyDir: {} }],
    };
    const field = kind === 'Deployment' ? 'strategy' : 'updateStrategy';
    const type = strategy === (kind === 'Deployment' ? 'OnDelete' : 'Recreate') ? 'RollingUpdate' : strategy;
    const owner = workload(kind, 'sys', name, spec, { replicas: pods.length, [field]: { type } });
    this.#apps.set(name, { ...app, name, spec, owner });
    this.load(owner);
    for (const { node, state } of pods) this.start(this.#apps.get(name), spec, node, state);
  }

  start({ name, owner }, spec, nodeName, state) {
    const pod = running(
      `${name}-${this.#made++}`,
      spec,
      ownedBy(owner),
      state === 'ready' ? 'True' : 'False',
      nodeName,
    );
    if (state === 'crashing')
      Object.assign(pod.status.containerStatuses[0], { restartCount: 3, state: { waiting: {} } });
    this.load(pod);
    return pod;
  }

  startSuccessor(app, nodeName) {
    if (app.successor === 'never created') return undefined;
    const pod = this.start(app, limited(app.spec), nodeName, app.successor === 'never ready' ? 'unready' : 'ready');
    if (app.successor === 'ready, then crashes') this.doomed = pod;
    return pod;
  }

  takeAway(pod) {
    const { name, hasData } = this.appOf(pod);
    if (hasData) this.harms.push(`${name} lost its data`);
    if (this.isLive(pod) && this.podsOf(name).filter(this.isLive).length === 1) this.harms.push(`${name} went down`);
    return this.cluster.delete('Pod', pod.metadata, {});
  }

  /** A failure that comes after a step's last look cannot be told from one that comes after the step, so all come here. */
  strike() {
    const [blow, pods] = [this.blows.shift(), this.cluster.peek('Pod')];
    if (NODES.includes(blow)) this.report(blow, 'Unknown');
    for (const pod of [this.doomed ?? [], blow === 'a pod' ? pods[this.#made % pods.length] : []].flat())
      if (pod && this.podAt(pod.metadata))
        this.load({ ...pod, status: { ...pod.status, conditions: [{ type: 'Ready', status: 'False' }] } });
    this.doomed = undefined;
  }

  podActions = {
    isAllowed: async () => true,
    tryCreate: async (_, pod) => ({ metadata: { name: 'trial' }, spec: limited(pod.spec) }),
    markDefaulted: async () => undefined,
    markResized: async () => undefined,
    markRestartUndone: async () => undefined,
    resize: async (ref, _, { dryRun } = {}) => {
      const pod = this.podAt(ref);
      const spec = limited(pod.spec);
      if (dryRun) return { ...pod, spec, status: {} };
      this.actions.resize++;
      const [status] = pod.status.containerStatuses;
      if (!status.state.running) this.harms.push(`${ref.name} was resized in back-off`);
      const containerStatuses = [{ ...status, resources: spec.containers[0].resources }];
      return this.cluster.load('Pod', { ...pod, spec, status: { ...pod.status, containerStatuses } });
    },
    evict: async (ref) => {
      this.actions.evict++;
      const pod = this.podAt(ref);
      await this.takeAway(pod);
      this.startSuccessor(this.appOf(pod), pod.spec.nodeName);
    },
    setRestartedAt: async ({ name }, value) => {
      const [old, surplus] = this.podsOf(name).sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
      this.actions[value === undefined ? 'undo' : 'restart']++;
      if (value === undefined) return surplus && this.cluster.delete('Pod', surplus.metadata, {});
      const home = this.cluster.peek('Node').find(({ status }) => status.conditions[0].status === 'True');
      const next = this.startSuccessor(this.appOf(old), home.metadata.name);
      if (next?.status.conditions[0].status === 'True') await this.takeAway(old);
    },
  };
}

it('leaves no workload without the live pod or the data that it had, and none half-rolled', async () => {
  const quiet = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => quiet.mockRestore());
  const taken = { resize: 0, evict: 0, restart: 0, undo: 0 };
  await fc.assert(
    fc.asyncProperty(clusters, async (generated) => {
      const world = new Simulation(generated);
      const clients = { cluster: world.cluster, actions: world.podActions };
      const planner = new Planner(clients, async () => parseSettings({}), { names: [], include: generated.include });
      const judgeAgain = (...args) => (world.strike(), planner.judgeAgain(...args));
      // A second run is what an operator does after a failure.
      for (let run = 0; run < 2; run++) {
        world.cluster.load('Namespace', namespace('kube-system'));
        const bounds = { max: Infinity, pause: 0, timeout: 0 };
        const { steps } = await planner.plan();
        const outcomes = await new Run(clients, { judgeAgain }, bounds, new AbortController().signal).takeAll(steps);
        expect(outcomes.map(({ note = '' }) => note).join()).not.toMatch(/Error|cannot/);
      }
      expect(world.harms).toEqual([]);
      generated.workloads.forEach(({ pods }, index) =>
        expect(world.podsOf(`app${index}`).length).toBeLessThanOrEqual(pods.length),
      );
      for (const action of Object.keys(taken)) taken[action] += world.actions[action];
    }),
    { numRuns: 200 },
  );
  // Doing nothing would keep the promise too.
  expect(Math.min(...Object.values(taken)), JSON.stringify(taken)).toBeGreaterThan(0);
});
