import { entriesOf, raisesIn, requestsFor, type Scalers } from '../protect/requests.js';
import type { Forecast } from '../analysis/forecast.js';
import type { PodSource } from '../analysis/pod-source.js';
import { groupWorkloads, successorOf, type WorkloadGroup } from '../analysis/workload-group.js';
import type { ReadError } from '../base/errors.js';
import type { Node } from '../kube/node.js';
import type { LocalObjectRef } from '../kube/owners.js';
import {
  type Container,
  memoryRequestOf,
  type PodSpec,
  type Requests,
  withMemoryDefaults,
  withRequests,
} from '../kube/pod.js';
import { ceilDiv, formatQuantity, formatUse, max, Mi, min, type Quantity } from '../kube/quantity.js';
import { type Settings, settingsIn } from '../settings/settings.js';
import { obstacleTo } from './obstacles.js';
import { type Measurements, Peaks } from './peaks.js';
import { Room } from './room.js';
import { formatTime } from '../base/text.js';
import type { Defaults } from '../kube/defaults.js';

export interface SizeInput extends Measurements, Scalers {
  readonly settings: Settings;
  /** One for each namespace to size. */
  readonly forecasts: readonly Forecast[];
  /** These two cover all namespaces. */
  readonly sources: readonly PodSource[];
  readonly nodes: readonly Node[];
}

/** One entry of `headroom size -o json`. What does not apply is an empty string. */
export interface SizedContainer {
  readonly namespace: string;
  readonly workload: LocalObjectRef;
  readonly container: string;
  /** The smallest among its running pods and its next one. */
  readonly request: string;
  readonly peak: string;
  /** The same as `request` where that is enough. */
  readonly proposed: string;
  readonly uncertain: boolean;
  /** A reason, a colon and a clause. */
  readonly skipped: string;
  /** Why it is uncertain, or why it stops short of the peak. */
  readonly note: string;
}

export interface SizeReport {
  readonly source: 'prometheus' | 'metrics';
  readonly since: string;
  readonly gaps: readonly ReadError[];
  readonly containers: readonly SizedContainer[];
}

const MARGIN_PERCENT = 15n;
const STEP = 16n * Mi;

function requestCovering(peak: Quantity): Quantity {
  return ceilDiv(peak * (100n + MARGIN_PERCENT), 100n * STEP) * STEP;
}

/** For each container of these namespaces, a request that covers its peak. */
export function sizeRequests(input: SizeInput): SizeReport {
  const { history } = input;
  const groups = groupWorkloads(input.sources);
  const peaks = peaksIn(groups, input);
  return {
    source: history === undefined ? 'metrics' : 'prometheus',
    since: history === undefined ? '' : formatTime(history.since),
    gaps: peaks.gaps,
    containers: sizeContainers(groups, peaks, input),
  };
}

export function peaksIn(groups: readonly WorkloadGroup[], input: SizeInput): Peaks {
  const names = new Set(input.forecasts.map(({ namespace }) => namespace.name));
  const history = input.history && {
    ...input.history,
    containers: input.history.containers.filter(({ namespace }) => names.has(namespace)),
  };
  return new Peaks(
    groups.filter(({ namespace }) => names.has(namespace)),
    { ...input, history },
  );
}

/** In the order of `groups`. The room goes to the pods of the highest priority first. */
export function sizeContainers(groups: readonly WorkloadGroup[], peaks: Peaks, input: SizeInput): SizedContainer[] {
  const forecasts = new Map(input.forecasts.map((each) => [each.namespace.name, each]));
  const room = new Room(input.nodes, groups, input.settings.requests);
  const priorityOf = ({ pods }: WorkloadGroup): number => pods[0]?.priority ?? 0;
  const sized = new Map(
    groups
      .toSorted((a, b) => priorityOf(b) - priorityOf(a))
      .map((group) => {
        const forecast = forecasts.get(group.namespace);
        return [group, forecast ? sizeWorkload(group, forecast, { input, peaks, room }) : []];
      }),
  );
  return groups.flatMap((group) => sized.get(group) ?? []);
}

interface Facts {
  readonly input: SizeInput;
  readonly peaks: Peaks;
  readonly room: Room;
}

function sizeWorkload(group: WorkloadGroup, forecast: Forecast, { input, peaks, room }: Facts): SizedContainer[] {
  const { namespace, kind, name } = group;
  const settings = settingsIn(input.settings, namespace);
  const { limit } = settings;
  const entries = requestsFor(entriesOf(settings, namespace), group);
  const pod = leanestPod(group, entries, settings);
  const wantedFor = ({ name }: Container): Quantity =>
    max(requestCovering(peaks.of(group, name)?.memory ?? 0n), entries.get(name));
  const raises = raisesIn(pod, new Map(pod.containers.map((each) => [each.name, wantedFor(each)])), limit);

  return pod.containers.map((container) => {
    const [request, peak] = [memoryRequestOf(container), peaks.of(group, container.name)?.memory];
    const proposed = raises.get(container.name) ?? request;
    const obstacle =
      obstacleTo(group, container, forecast, input) ?? (peak ? undefined : 'Unmeasured: it has no sample');
    const missing =
      obstacle === undefined && proposed > request ? room.take(group, container.name, proposed) : undefined;
    const skipped = obstacle ?? (missing && `NoRoom: it needs ${formatQuantity(proposed)}, for which ${missing}`);
    const uncertainty =
      peaks.uncertaintyOf(group, container.name) ??
      (room.knows(group) ? undefined : 'the size of its node is not known');
    const notes = [uncertainty, proposed < wantedFor(container) && 'its limit allows no more'];
    const row = {
      namespace,
      workload: { kind, name },
      container: container.name,
      request: formatQuantity(request),
      peak: peak === undefined ? '' : formatUse(peak),
      uncertain: uncertainty !== undefined,
    };
    return skipped === undefined
      ? { ...row, proposed: formatQuantity(proposed), skipped: '', note: notes.filter(Boolean).join('; ') }
      : { ...row, proposed: '', skipped, note: '' };
  });
}

/** The workload's next pod with every container that is injected, each at the lowest request that it or a running pod has. */
function leanestPod(group: WorkloadGroup, entries: Requests, defaults: Defaults): PodSpec {
  const widest = group.pods.reduce(
    (a, b) => (b.stored.containers.length > a.stored.containers.length ? b : a),
    group.pods[0] ?? group.model,
  );
  const lowest = new Map<string, Quantity>();
  for (const { stored, allocated } of group.pods)
    for (const each of withRequests(stored, allocated).containers)
      lowest.set(each.name, min(memoryRequestOf(each), lowest.get(each.name)));
  const next = successorOf(group, widest);
  for (const each of withMemoryDefaults(next, defaults).containers)
    if (lowest.has(each.name))
      lowest.set(each.name, min(max(memoryRequestOf(each), entries.get(each.name)), lowest.get(each.name)));
  return withRequests(next, lowest);
}
