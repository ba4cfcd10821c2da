import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { follow } from '../../shared/cluster/follow.js';
import { deliver, sinkReceiver } from '../../shared/runtime/deliver.js';
import { changeEvent, resyncEvent } from '../../shared/runtime/wire.js';
import { ofKind, runPod, tokenOf } from './chart.js';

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
    for (const { kind } of spec.resources) {
      await new Promise((onSync, onError) => {
        const onChange = async (change) =>
          void ((await sees(change.object)) && (await send(spec.sink, changeEvent('https://api', kind, change))));
        watches.add(follow(cluster, kind, { changesOnly: true, onSync, onChange, onError }, stop.signal));
      });
    }
  }
  await Promise.all(ofKind(objects, 'ApiServerSource').map(startSource));

  return {
    problems,
    async ping() {
      for (const { spec } of ofKind(objects, 'PingSource')) await send(spec.sink, resyncEvent());
    },
    async stop() {
      stop.abort();
      await Promise.all([...watches, ...pods.map((pod) => pod.stop())]);
      for (const client of clients) client.close();
    },
  };
}
