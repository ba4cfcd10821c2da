import { Pipeline } from '../../shared/reconcile/pipeline.js';
import { MAIN_FUNCTIONS } from '../../functions/registry.js';
import { parseSettings } from '../../shared/core/settings/settings.js';
import { createContext } from '../../shared/reconcile/context.js';
import { SILENT } from '../../shared/telemetry/log.js';
import { clusterSettings } from '../../shared/reconcile/settings-source.js';

/** One process running the real functions. Each of its API calls waits in `history.calls` until it is let through. */
export function startReplica(history, serves, limit) {
  const { store } = history;
  const replica = { serves, limit, isAlive: true, unanswered: 0 };
  const gated = (verb, kind, perform, target) =>
    new Promise((resolve, reject) => {
      if (replica.isAlive) history.calls.push({ replica, verb, kind, target, perform, resolve, reject });
    });
  const cluster = {
    async *list(kind, query) {
      yield await gated('list', kind, () => ({
        items: store.peek(kind, query),
        first: true,
        remaining: 0,
        resourceVersion: '',
      }));
    },
  };
  for (const verb of ['get', 'create', 'patch', 'delete']) {
    cluster[verb] = (kind, ...rest) => gated(verb, kind, () => store[verb](kind, ...rest), rest[0]);
  }
  const context = {
    ...createContext(cluster, clusterSettings(cluster, parseSettings({ limit })), SILENT),
    newId: history.newId,
    now: history.now,
    pause: () => Promise.resolve(),
    waitInBackground: (milliseconds) => history.waitInBackground(replica, milliseconds),
  };
  const { handle } = new Pipeline(
    context,
    MAIN_FUNCTIONS.filter(({ name }) => serves.includes(name)),
  );
  replica.receive = (event) => {
    replica.unanswered++;
    void handle(event).then(() => replica.unanswered--);
  };
  return replica;
}
