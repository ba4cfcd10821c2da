import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { knownKind } from '../../shared/core/kube/kinds.js';
import { deliver, sinkHandler } from '../../shared/server/deliver.js';
import { changeEvent, resyncEvent } from '../../shared/server/wire.js';
import { ofKind, runPod, tokenOf } from './chart.js';
import { startSink } from './sink.js';

/** A real adapter's pod takes seconds to start, in which the old one works on. Here the old one ends after this lull. */
const LULL_MS = 200;

/** What Knative puts into an adapter's Deployment: no resources, whatever the source says. */
export const adapterPod = ({ metadata: { name, namespace }, spec }) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace, name: `apiserversource-${name}`, labels: { 'eventing.knative.dev/sourceName': name } },
  spec: {
    serviceAccountName: spec.serviceAccountName,
    containers: [{ name: 'receive-adapter', image: 'example.invalid/adapter' }],
  },
});

/**
 * Stands in for Knative, going by the rendered objects alone: runs each Service, and delivers what each source and
 * Trigger would. Like the real adapter it watches with the source's own account, replays nothing, and is replaced
 * whenever the list of namespaces that its selector matches changes.
 */
export async function runKnative(world, objects) {
  const stop = new AbortController();
  const services = new Map();
  const pods = [];
  const problems = [];
  const deliveries = [];
  const traffic = { open: 0, endedAt: 0 };
  for (const service of ofKind(objects, 'Service', 'serving')) {
    const pod = await runPod(world, service);
    pods.push(pod);
    services.set(service.metadata.name, sinkHandler(`http://127.0.0.1:${await pod.port()}`));
  }

  const passes = (filter, headers) =>
    filter.any?.some((each) => passes(each, headers)) ??
    Object.entries(filter.exact).every(([name, value]) => headers[`ce-${name}`] === value);
  async function send({ ref }, event) {
    if (ref.kind === 'Broker') {
      const triggers = ofKind(objects, 'Trigger').filter(
        ({ spec }) => spec.broker === ref.name && spec.filters.every((each) => passes(each, event.headers)),
      );
      return void (await Promise.all(triggers.map(({ spec }) => send(spec.subscriber, event))));
    }
    deliveries.push({ to: ref.name, kind: event.headers['ce-kind'], name: event.headers['ce-name'] });
    traffic.open++;
    const { status, body } = await deliver(services.get(ref.name), event, stop.signal);
    Object.assign(traffic, { open: traffic.open - 1, endedAt: Date.now() });
    if (status !== 200 && status !== 204 && !stop.signal.aborted) problems.push(`${ref.name}: ${status} ${body}`);
  }

  async function lull() {
    do await sleep(LULL_MS);
    while (traffic.open > 0 || Date.now() - traffic.endedAt < LULL_MS);
  }

  async function namespacesOf({ metadata, spec: { namespaceSelector } }) {
    if (namespaceSelector === undefined) return [metadata.namespace];
    const { items } = await world.get('/api/v1/namespaces');
    const matches = ({ metadata: { labels } }) =>
      (namespaceSelector.matchExpressions ?? []).every(({ key, operator }) => operator === 'Exists' && key in labels);
    return items.filter(matches).map(({ metadata }) => metadata.name);
  }

  /** Resolves once every kind has a version to watch from. */
  async function watch(files, kinds, onChange) {
    const cluster = new ApiCluster({ files, context: undefined });
    const ended = new AbortController();
    const watches = [];
    const start = (kind) =>
      new Promise((onSync, onError) => {
        const handlers = { changesOnly: true, onSync, onError, onChange: (change) => onChange(kind, change) };
        watches.push(listAndWatch(cluster, kind, handlers, ended.signal));
      });
    await Promise.all(kinds.map(start));
    return async () => {
      ended.abort();
      await Promise.all(watches);
      cluster.close();
    };
  }

  const adapters = new Map();
  let restarts = 0;
  async function startAdapter(source) {
    const { metadata, spec } = source;
    const { ref } = spec.sink;
    const home = objects.find((each) => each.kind === ref.kind && each.metadata.name === ref.name).metadata.namespace;
    if (home !== (ref.namespace ?? metadata.namespace)) throw new Error(`the sink of ${metadata.name} is not found`);
    const namespaces = await namespacesOf(source);
    const seesAll = JSON.stringify(spec.namespaceSelector) === '{}';
    const token = await tokenOf(world, spec.serviceAccountName, metadata.namespace);
    const kinds = spec.resources.map(({ kind, apiVersion }) => knownKind(kind, apiVersion));
    const end = await watch([world.plane.writeKubeconfig({ token })], kinds, async (kind, change) => {
      const { namespace } = change.object.metadata;
      if (seesAll || namespace === undefined || namespaces.includes(namespace))
        await send(spec.sink, changeEvent('https://api', kind, change));
    });
    adapters.set(source, { namespaces, end });
  }
  async function outdatedSources() {
    const lists = await Promise.all([...adapters.keys()].map(namespacesOf));
    return [...adapters].filter(([, { namespaces }], index) => `${namespaces}` !== `${lists[index]}`);
  }
  async function replaceAdapters() {
    if ((await outdatedSources()).length === 0) return;
    await lull();
    const replace = async ([source, { end }]) => {
      await end();
      restarts++;
      await startAdapter(source);
    };
    await Promise.all((await outdatedSources()).map(replace));
  }
  await Promise.all(ofKind(objects, 'ApiServerSource').map(startAdapter));
  const endController = await watch([world.plane.kubeconfig], ['Namespace'], replaceAdapters);

  // As a SinkBinding and the cluster's DNS would, with one server for every address.
  const gateway = await startSink(async ({ to, ...event }) => {
    const [kind, name] = to.split('/');
    await send({ ref: { kind, name } }, event);
    return 202;
  });
  const sources = [];
  for (const source of ofKind(objects, 'ContainerSource')) {
    const { kind, name } = source.spec.sink.ref;
    const resolve = (value) => value.replace(/^http:\/\/([\w-]+)\.headroom\.svc$/, `${gateway.url}/Service/$1`);
    const rewriteEnv = (variables) => ({
      ...Object.fromEntries(Object.entries(variables).map(([key, value]) => [key, resolve(value)])),
      K_SINK: `${gateway.url}/${kind}/${name}`,
      K_CE_OVERRIDES: '',
    });
    const pod = await runPod(world, source, { rewriteEnv });
    await pod.until('its watches', () => pod.output.includes('"watching"'));
    sources.push(pod);
  }

  return {
    gateway,
    deliveries,
    lull,
    get restarts() {
      return restarts;
    },
    /** Until no adapter is being replaced. What changes during a replacement is lost. */
    adaptersAreUp: () => expect.poll(async () => (await outdatedSources()).length).toBe(0),
    get problems() {
      return [...problems, ...sources.flatMap(({ output }) => output.match(/.*("level":"error"|Forbidden).*/g) ?? [])];
    },
    async ping() {
      for (const { spec } of ofKind(objects, 'PingSource')) await send(spec.sink, resyncEvent());
    },
    async stop() {
      stop.abort();
      await endController();
      await Promise.all([...adapters.values()].map(({ end }) => end()));
      await Promise.all([...sources, ...pods].map((pod) => pod.stop()));
    },
  };
}
