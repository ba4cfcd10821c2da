import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { type Kind, resourceOf } from '../core/kube/kinds.js';
import { type Status, STATUSES } from '../core/kube/identity.js';
import { EXPOSURES, type Exposed } from '../core/kube/exposure.js';
import { type Coverage } from '../core/kube/coverage.js';

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

/** What a resync has found. */
export interface ResyncSummary {
  readonly namespaces: readonly {
    readonly name: string;
    readonly status: Status;
    /** These two are undefined where the scan was partial. */
    readonly coverage: Coverage | undefined;
    readonly exposed: Exposed | undefined;
  }[];
  readonly hasUnsafeTalos: boolean;
}

/** No label takes its value from an event. The only open set is the targeted namespaces, as the API server names them. */
export class Metrics {
  readonly registry = new Registry();

  private readonly events = this.counter('headroom_events_total', 'Events received, by outcome.', ['outcome']);
  private readonly eventSeconds = this.histogram('headroom_event_duration_seconds', 'Time to handle an event.', [
    'outcome',
  ]);
  private readonly requests = this.counter(
    'headroom_api_requests_total',
    'Kubernetes API requests; code 0 is no answer.',
    ['verb', 'resource', 'code'],
  );
  private readonly requestSeconds = this.histogram(
    'headroom_api_request_duration_seconds',
    'Time for a Kubernetes API request, watches aside.',
    ['verb'],
  );
  private readonly admissions = this.counter('headroom_admissions_total', 'Admission reviews, by outcome.', [
    'outcome',
  ]);
  private readonly resyncs = this.counter('headroom_resyncs_total', 'Resyncs, whatever their outcome.', []);
  private readonly resyncFailed = new Gauge({
    name: 'headroom_resync_failed',
    help: '1 when the latest resync of this process failed, else 0.',
    registers: [this.registry],
  });

  private readonly watchUp = new Gauge({
    name: 'headroom_watch_up',
    help: '1 while this process watches the resource, and 0 while that fails.',
    labelNames: ['resource'],
    registers: [this.registry],
  });

  private readonly pods = new Gauge({
    name: 'headroom_pods',
    help: 'Running pods of targeted namespaces at the latest resync, by whether their cgroup has a memory limit.',
    labelNames: ['namespace', 'covered'],
    registers: [this.registry],
  });

  private readonly exposed = new Gauge({
    name: 'headroom_pods_exposed',
    help: "Running pods of targeted namespaces that a killer could take for another pod's excess, or that are unmeasured.",
    labelNames: ['namespace', 'killer'],
    registers: [this.registry],
  });

  private readonly namespaces = new Gauge({
    name: 'headroom_namespaces',
    help: 'Targeted namespaces at the start of the latest resync, by status.',
    labelNames: ['status'],
    registers: [this.registry],
  });

  private readonly unsafeTalos = new Gauge({
    name: 'headroom_unsafe_talos',
    help: '1 while a node runs a Talos that kills any cgroup once every pod has a limit, unless that is acknowledged.',
    registers: [this.registry],
  });

  readonly onResync = ({ namespaces, hasUnsafeTalos }: ResyncSummary): void => {
    this.unsafeTalos.set(Number(hasUnsafeTalos));
    for (const gauge of [this.pods, this.exposed]) gauge.reset();
    for (const status of STATUSES) this.namespaces.set({ status }, 0);
    for (const { name: namespace, status, coverage, exposed } of namespaces) {
      this.namespaces.inc({ status });
      if (coverage === undefined || exposed === undefined) continue;
      this.pods.set({ namespace, covered: 'true' }, coverage.covered);
      this.pods.set({ namespace, covered: 'false' }, coverage.pods - coverage.covered);
      for (const killer of EXPOSURES) this.exposed.set({ namespace, killer }, exposed[killer]);
    }
  };

  setWatchUp(kind: Kind, isUp: boolean): void {
    this.watchUp.set({ resource: resourceOf(kind) }, Number(isUp));
  }

  countEvent(outcome: string, seconds: number): void {
    this.events.inc({ outcome });
    this.eventSeconds.observe({ outcome }, seconds);
  }

  countResync(failed: boolean): void {
    this.resyncs.inc();
    this.resyncFailed.set(Number(failed));
  }

  countAdmission(outcome: 'patched' | 'unchanged' | 'error' | 'malformed'): void {
    this.admissions.inc({ outcome });
  }

  countRequest(verb: string, resource: string, code: number, seconds: number): void {
    this.requests.inc({ verb, resource, code });
    if (verb !== 'watch') this.requestSeconds.observe({ verb }, seconds);
  }

  private counter(name: string, help: string, labelNames: readonly string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  private histogram(name: string, help: string, labelNames: readonly string[]): Histogram {
    return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [this.registry] });
  }
}
