import { isRecord, parseWith } from '../base/json.js';
import type { Node } from '../kube/node.js';
import { controllerOf, metadataSchema } from '../kube/objects.js';
import type { PodSpec } from '../kube/pod.js';
import { isWorkloadKind, parseResources } from '../kube/workload.js';
import type { Settings } from '../settings/settings.js';
import type { Placed } from './cluster-index.js';
import type { Kill } from './kill.js';
import { findKills } from './kills.js';
import { type EventTrace, eventTraceSchema, mayHaveTrace, type PodTrace, podTraceSchema } from './traces.js';

const HOUR_MS = 3_600_000;
/** A SIGKILL is put down to memory only while the Events that could explain it otherwise still exist. */
const UNCERTAIN_MS = 0.8 * HOUR_MS;
export const KILLS_KEPT_MS = 24 * HOUR_MS;

const NO_SPEC: PodSpec = { containers: [], resources: { requests: {}, limits: {} } };
const controllerSchema = metadataSchema.pick({ name: true, ownerReferences: true });

/** Picks the traces of kills out of what a resync reads anyway. Of a controller it keeps only the name and the owner. */
export class KillCollector {
  private readonly sources = new Map<string, Placed>();
  private readonly podTraces = new Map<string, PodTrace>();
  private readonly eventTraces: EventTrace[] = [];

  add(namespace: string, kind: string, object: Readonly<Record<string, unknown>>): void {
    if (kind === 'Event') this.addEvent(object);
    else if (kind === 'Pod') this.addPod(namespace, object);
    else if (isWorkloadKind(kind) && isRecord(object.metadata)) {
      const { name, ...owners } = controllerSchema.safeParse(object.metadata).data ?? { ownerReferences: [] };
      const rest = {
        uid: undefined,
        controller: controllerOf(owners),
        pod: NO_SPEC,
        stored: NO_SPEC,
        ended: undefined,
      };
      if (name !== undefined) this.sources.set(`${namespace}/${kind}/${name}`, { namespace, kind, name, ...rest });
    }
  }

  /** Those of the last day that have a time. Tenants' pods are out of sight, so none can clear an unsafe Talos of a SIGKILL. */
  kills(settings: Settings, nodes: readonly Node[], now: number): Kill[] {
    const { kills } = findKills({
      settings,
      nodes,
      sources: [...this.sources.values()],
      podTraces: [...this.podTraces.values()],
      eventTraces: this.eventTraces,
      forecasts: [],
      limitRanges: [],
      usage: [],
    });
    return kills.filter(
      ({ namespace, time, certain }) =>
        namespace !== '' && now - Date.parse(time) < (certain ? KILLS_KEPT_MS : UNCERTAIN_MS),
    );
  }

  private addEvent(object: unknown): void {
    const event = eventTraceSchema.safeParse(object).data;
    if (event?.meaning === 'eviction' || event?.meaning === 'restart') this.eventTraces.push(event);
  }

  private addPod(namespace: string, object: Readonly<Record<string, unknown>>): void {
    if (!mayHaveTrace(object)) return;
    const [pod, trace] = [parseResources('Pod', object), parseWith(podTraceSchema, object)];
    if (!pod.ok || !trace.ok) return;
    const key = `${namespace}/Pod/${pod.value.name}`;
    this.sources.set(key, { ...pod.value, namespace });
    this.podTraces.set(key, trace.value);
  }
}
