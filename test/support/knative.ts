import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { listAndWatch } from '../../shared/cluster/list-and-watch.js';
import { deliver, sinkReceiver } from '../../shared/events/deliver.js';
import { changeEvent, resyncEvent } from '../../shared/events/wire.js';
import { ofKind, runPod, tokenOf } from './chart.js';
import { startSink } from './sink.js';

/**
 * Stands in for Knative, going by the rendered objects alone: runs each Service, and delivers what each source and
 * Trigger would. Like the real adapter it watches with the source's own account, replays nothing, and sees a namespace
 * only while the selector matches it.
 */
export async function runKnative(world, objects) {
  const stop = new AbortController();
  const services = new Map();
  const pods = [];
  const problems = [];
  const watches = new Set();
  for (const service of ofKind(objects, 'Service', 'serving')) {
    const pod = await runPod(world, service);
    pods.push(pod);
    services.set(service.metadata.name, sinkReceiver(`http://127.0.0.1:${await pod.port()}`));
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
    const { status, body } = await deliver(services.get(ref.name), event, stop.signal);
    if (status !== 200 && status !== 204 && !stop.signal.aborted) problems.push(`${ref.name}: ${status} ${body}`);
  }

  const clients = [];
  async function startSource({ metadata, spec }) {
    const files = [world.plane.writeKubeconfig({ token: await tokenOf(world, spec.serviceAccountName) })];
    const cluster = new ApiCluster({ files, context: undefined });
    clients.push(cluster);
    const sees = async ({ metadata: { namespace } }) => {
      if (namespace === undefined) return true;
      if (spec.namespaceSelector === undefined) return namespace === metadata.namespace;
      const { labels } = await world.stored(namespace);
      return (spec.namespaceSelector.matchExpressions ?? []).every(
        ({ key, operator }) => operator === 'Exists' && key in labels,
      );
    };
    for (const { kind, selector } of spec.resources) {
      const labelSelector = selector?.matchExpressions
        .map(({ key, operator, values }) => `${key} ${operator.toLowerCase()} (${values})`)
        .join();
      await new Promise((onSync, onError) => {
        const onChange = async (change) =>
          void ((await sees(change.object)) && (await send(spec.sink, changeEvent('https://api', kind, change))));
        watches.add(
          listAndWatch(
            cluster,
            kind,
            { query: { labelSelector }, changesOnly: true, onSync, onChange, onError },
            stop.signal,
          ),
        );
      });
    }
  }
  await Promise.all(ofKind(objects, 'ApiServerSource').map(startSource));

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
    get problems() {
      return [...problems, ...sources.flatMap(({ output }) => output.match(/.*("level":"error"|Forbidden).*/g) ?? [])];
    },
    async ping() {
      for (const { spec } of ofKind(objects, 'PingSource')) await send(spec.sink, resyncEvent());
    },
    async stop() {
      stop.abort();
      await Promise.all([...watches, ...[...sources, ...pods].map((pod) => pod.stop())]);
      for (const client of clients) client.close();
    },
  };
}
