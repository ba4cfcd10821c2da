import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Call } from '../cluster/api-error.js';
import { resourceOf } from '../cluster/kinds.js';
import type { Verdict } from './outcome.js';

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

/** Every label has a closed set of values: nothing from an event becomes one. */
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

  countEvent(outcome: Verdict | 'malformed', seconds: number): void {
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

  readonly countRequest = ({ verb, kind }: Call, code: number, seconds: number): void => {
    this.requests.inc({ verb, resource: resourceOf(kind), code });
    if (verb !== 'watch') this.requestSeconds.observe({ verb }, seconds);
  };

  private counter(name: string, help: string, labelNames: readonly string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  private histogram(name: string, help: string, labelNames: readonly string[]): Histogram {
    return new Histogram({ name, help, labelNames, buckets: BUCKETS, registers: [this.registry] });
  }
}
