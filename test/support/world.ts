import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, inject } from 'vitest';
import { Pipeline } from '../../shared/reconcile/pipeline.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { createContext } from '../../shared/reconcile/context.js';
import { clusterSettings } from '../../shared/reconcile/settings-source.js';
import { ControlPlane } from '../../tools/control-plane/control-plane.js';
import { readManifests } from '../../tools/manifests.js';
import { headroom } from './cli.js';
import { namespace, pod } from './objects.js';
import { startTap } from './tap.js';

export const binaries = inject('binaries');

/** The server's timestamps count whole seconds. */
export const nextSecond = () => sleep(1010 - (Date.now() % 1000));

/**
 * A suite with a control plane of its own. `crds` lists files or folders to install; `skip` skips the suite; other
 * options go to the control plane. Headroom reaches the server through `world.tap`, and the test past it.
 */
export function describeOnServer(title, { crds = [], skip = false, ...options }, define) {
  describe.skipIf(!binaries || skip)(title, () => {
    const world = new World();
    beforeAll(() => world.start(crds, options));
    beforeEach(() => world.reset());
    afterAll(() => world.stop());
    define(world);
  });
}

class World {
  logs = [];
  #names = 0;

  async start(crds, options) {
    this.plane = await ControlPlane.start(binaries, { etcdFlags: ['--unsafe-no-fsync'], ...options });
    this.admin = this.plane.admin;
    this.tap = await startTap(this.plane);
    this.cluster = new ApiCluster({ files: [this.tap.kubeconfig], context: undefined });
    await this.installCrds(...crds);
  }

  reset() {
    this.tap.reset();
    this.logs = [];
  }

  async stop() {
    this.cluster?.close();
    this.tap?.stop();
    await this.plane?.stop();
  }

  async installCrds(...paths) {
    const crds = await readManifests(...paths);
    await this.apply(...crds);
    for (const { spec } of crds) {
      const { name } = spec.versions.find(({ storage }) => storage);
      await this.admin.collectionOf({ apiVersion: `${spec.group}/${name}`, kind: spec.names.kind, metadata: {} });
    }
  }

  apply = (...objects) => this.admin.apply(...objects);
  get = (path) => this.admin.must('GET', path);
  pathOf = async (object) => `${await this.admin.collectionOf(object)}/${object.metadata.name}`;
  create = async (object) => this.admin.must('POST', await this.admin.collectionOf(object), object);
  patch = async (object, patch, subresource = '') =>
    this.admin.must('PATCH', (await this.pathOf(object)) + subresource, patch);
  remove = async (object) => this.admin.must('DELETE', `${await this.pathOf(object)}?propagationPolicy=Background`);
  annotate = (name, annotations) => this.patch(namespace(name), { metadata: { annotations } });
  label = (name, labels) => this.patch(namespace(name), { metadata: { labels } });

  /** A new namespace, by default with the label that targets it. */
  async newNamespace({ labels = { 'headroom.dev/system': 'true' }, annotations = {}, prefix = 'ns' } = {}) {
    const name = `${prefix}-${++this.#names}`;
    await this.create(namespace(name, labels, annotations));
    return name;
  }

  /** What the server holds for a namespace, in Headroom's terms. */
  async stored(name, limitRangeName = 'headroom-system-defaults') {
    const { metadata } = await this.get(`/api/v1/namespaces/${name}`);
    const { labels = {}, annotations = {} } = metadata;
    const { items } = await this.get(`/api/v1/namespaces/${name}/limitranges`);
    const limitRange = items.find((item) => item.metadata.name === limitRangeName);
    const json = (key) => {
      try {
        return JSON.parse(annotations[key]);
      } catch {
        return annotations[key];
      }
    };
    const state = json('headroom.dev/state');
    return {
      labels,
      annotations,
      state,
      limitRange,
      version: metadata.resourceVersion,
      status: labels['headroom.dev/status'],
      limit: labels['headroom.dev/limit'],
      scan: json('headroom.dev/scan'),
      ack: annotations['headroom.dev/ack'],
      token: state?.hold && `${state.hold}:${state.target}`,
      default: limitRange?.spec.limits[0].default?.memory,
    };
  }

  /** The Kubernetes Events that Headroom recorded in a namespace, oldest first. */
  async events(name) {
    const { items } = await this.get(`/api/v1/namespaces/${name}/events?fieldSelector=source=headroom`);
    return items.sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
  }

  /** The server's answer to a pod that is not stored. */
  tryPod = (name, spec, metadata) =>
    this.admin.send('POST', `/api/v1/namespaces/${name}/pods?dryRun=All`, pod(name, 'trial', spec, metadata));

  context(settings = {}) {
    const keep = (fields, message) => this.logs.push({ ...fields, message });
    return createContext(this.cluster, clusterSettings(this.cluster, parseSettings(settings)), {
      debug: () => undefined,
      info: keep,
      warn: keep,
      error: keep,
    });
  }

  /** Some of the functions, in this process. */
  pipeline(names = ['scan', 'apply', 'cleanup'], settings = {}) {
    return new Pipeline(
      this.context(settings),
      MAIN_FUNCTIONS.filter(({ name }) => names.includes(name)),
    );
  }

  /** Tells these functions that a namespace changed. */
  trigger(names, name, settings) {
    const event = {
      type: 'dev.knative.apiserver.ref.update',
      apiversion: 'v1',
      kind: 'Namespace',
      name,
      namespace: '',
    };
    return this.pipeline(names, settings).handle(event);
  }

  /** Runs all three functions on a namespace, and gives what is then stored. */
  async settle(name, settings) {
    const { failures } = await this.trigger(undefined, name, settings);
    if (failures.length > 0) throw new Error(JSON.stringify(failures));
    return this.stored(name);
  }

  get env() {
    return { KUBECONFIG: this.tap.kubeconfig };
  }

  headroom = (args, { env, ...options } = {}) => headroom(args, { env: { ...this.env, ...env }, ...options });
}
