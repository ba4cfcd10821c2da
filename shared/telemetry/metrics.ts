import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { type Kind, resourceOf } from '../core/kube/kinds.js';
import { ClusterGauges } from './cluster-gauges.js';

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

/** No label takes its value from an event. The only open sets are names that the API server gave. */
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

  readonly cluster = new ClusterGauges(this.registry);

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
