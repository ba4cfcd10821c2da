import * as z from 'zod';
import type { Finding, Rule } from './findings/rules.js';
import type { AuditReport, BaselineEntry } from './report.js';

const entrySchema = z.object({
  rule: z.string(),
  namespace: z.string(),
  kind: z.string(),
  name: z.string(),
  container: z.string().optional(),
  path: z.string().optional(),
});

/** A person may add fields to an entry, such as the reason for accepting it. */
export const baselineSchema = z.object({ version: z.literal(1), accepted: z.array(entrySchema.loose()) });
export type Baseline = z.infer<typeof baselineSchema>;

/** What Kubernetes, a CronJob or the audit adds to the name of a pod or of its maker. */
const GENERATED = /(?:(?:-[bcdfghjklmnpqrstvwxz2456789]{5,10}|-\d{8,})+|-?\(line \d+\))$/;

/** What stays the same when lines move, list items change places and pods are replaced. */
function entryOf({ rule, namespace, kind, name, container, path }: BaselineEntry): BaselineEntry {
  const stable = ['Pod', 'ReplicaSet', 'Job'].includes(kind) ? name.replace(GENERATED, '-*') : name;
  return { rule, namespace, kind, name: stable, container, path: path?.replace(/\[\d+\]/g, '[*]') };
}

/** A finding's one identity, in a baseline and in SARIF. */
export function findingKey(each: BaselineEntry): string {
  return JSON.stringify(entryOf(each));
}

/** Accepts these findings. An entry that `earlier` has too keeps what was added to it, and one of an ignored rule stays. */
export function baselineOf(
  findings: readonly Finding[],
  earlier: Baseline | undefined,
  ignored: readonly string[],
): Baseline {
  const kept = new Map(earlier?.accepted.map((each) => [findingKey(each), each]));
  const entries = new Map(
    findings.map((each) => [findingKey(each), kept.get(findingKey(each)) ?? { ...entryOf(each) }]),
  );
  const unseen = [...kept.values()].filter(({ rule }) => ignored.includes(rule));
  return { version: 1, accepted: [...entries.values(), ...unseen] };
}

export function withoutRules(report: AuditReport, ignored: readonly Rule[]): AuditReport {
  return { ...report, findings: report.findings.filter(({ rule }) => !ignored.includes(rule)) };
}

/** An entry of an ignored rule is not gone, since nobody looked. */
export function withBaseline(report: AuditReport, { accepted }: Baseline, ignored: readonly string[]): AuditReport {
  const [known, found] = [new Set(accepted.map(findingKey)), new Set(report.findings.map(findingKey))];
  return {
    ...report,
    findings: report.findings.filter((each) => !known.has(findingKey(each))),
    baseline: {
      accepted: report.findings.filter((each) => known.has(findingKey(each))),
      gone: accepted.filter((each) => !found.has(findingKey(each)) && !ignored.includes(each.rule)),
    },
  };
}
