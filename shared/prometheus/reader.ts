import pMap from 'p-map';
import { InputError, quote, type ReadError } from '../core/base/errors.js';
import type { Prometheus, Sample } from './server.js';

export const DAY_MS = 86_400_000;

/** Both ends are in milliseconds since the epoch. */
export interface Period {
  readonly since: number;
  readonly until: number;
}

export interface Question {
  /** The query, given a function that writes a selector for a metric, and the length of the period. */
  readonly expression: (select: (metric: string, ...matchers: string[]) => string, length: string) => string;
  readonly period: Period;
  readonly take: (sample: Sample) => void;
}

const PARALLEL_QUERIES = 4;

/** Asks every server each question. An expression must keep the label `cluster`, so that a mixed store is noticed. */
export async function ask(
  servers: readonly Prometheus[],
  questions: readonly Question[],
  progress?: (done: number, total: number) => void,
): Promise<ReadError[]> {
  const warnings = new Set<string>();
  const clusters = new Map(servers.map((server) => [server, new Set<string>()]));
  const all = servers.flatMap((server) => questions.map((question) => ({ server, ...question })));
  let done = 0;
  const askOne = async ({ server, expression, period, take }: (typeof all)[number]): Promise<void> => {
    const seconds = Math.ceil((period.until - period.since) / 1000);
    const query = expression((metric, ...own) => `${metric}{${[...own, ...server.matchers].join(',')}}`, `${seconds}s`);
    const answer = await server.query(query, period.until);
    for (const warning of answer.warnings) warnings.add(`${server.title} warns: ${warning}`);
    for (const sample of answer.samples) {
      if (sample.labels.cluster) clusters.get(server)?.add(sample.labels.cluster);
      take(sample);
    }
    refuseMixed(server, [...(clusters.get(server) ?? [])].sort());
    progress?.(++done, all.length);
  };
  await pMap(all, askOne, { concurrency: PARALLEL_QUERIES }).catch((error: unknown) => {
    for (const server of servers) server.close();
    throw error;
  });
  return [...warnings].map((message) => ({ message }));
}

function refuseMixed({ title }: Prometheus, clusters: readonly string[]): void {
  if (clusters.length < 2) return;
  throw new InputError(
    `${title} holds several clusters (${clusters.slice(0, 5).map(quote).join(', ')}); ` +
      `choose yours with --prometheus-selector cluster=NAME`,
  );
}

/** The latest first. A day at a time keeps a query within a store's limits, and shows where the history is missing. */
export function daysOf({ since, until }: Period): Period[] {
  // The moment between reading --since and now makes no day of its own.
  const length = Math.max(1, Math.ceil((until - since) / DAY_MS - 0.01));
  return Array.from({ length }, (_, index) => ({
    since: index === length - 1 ? since : until - (index + 1) * DAY_MS,
    until: until - index * DAY_MS,
  }));
}
