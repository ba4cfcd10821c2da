// Keeps a large report short: repeats become one entry, and the worst nodes come first.
import type { AuditedNode, AuditReport, Finding } from '../../../shared/core/audit/index.js';
import { groupBy } from '../../../shared/core/base/group-by.js';

/** Findings of one rule with the same fix, but for their names and figures. */
export interface Repeats {
  readonly first: Finding;
  readonly others: readonly Other[];
}

/** One more finding, with only what the first does not say for it. */
export interface Other {
  readonly finding: Finding;
  /** Its message and its fix, as far as they differ. */
  readonly message: string | undefined;
  readonly command: string | undefined;
}

export function repeatsIn(findings: readonly Finding[]): Repeats[] {
  const groups = groupBy(findings, (each) => [each.rule, outline(each.mend, each).replace(/\d[\d.]*\w*/g, '')].join());
  return [...groups.values()].map(([first, ...rest]) => ({
    first,
    others: rest.map((finding) => {
      const parts = (['message', 'mend'] as const).filter(
        (part) => outline(finding[part], finding) !== outline(first[part], first),
      );
      // How many pods predate the default is in the table of workloads.
      const own = finding.rule === 'predates-default' ? [] : parts.map((part) => finding[part]);
      const swap = swapIn(first.command, finding.command);
      return {
        finding,
        message: [...own, ...(swap ? [swap] : [])].join(' ') || undefined,
        command: swap || finding.command === first.command ? undefined : finding.command,
      };
    }),
  }));
}

const LONG_COMMAND = 200;

/** A long command is not repeated for each node, where one word tells the two apart. */
function swapIn(first = '', other = ''): string | undefined {
  const [words, others] = [first.split(' '), other.split(' ')];
  const [at, another] = [...words.keys()].filter((index) => words[index] !== others[index]);
  if (first.length < LONG_COMMAND || words.length !== others.length || at === undefined || another) return undefined;
  return `Run the command with ${others[at]} in place of ${words[at]}.`;
}

/** A text without the names of the finding's own object. */
function outline(text: string, { kind, namespace, name, container, path }: Finding): string {
  const own = new Set([kind, namespace, name, container, path]);
  return text.replace(/[^\s(),:;]*[^\s(),:;.]/g, (word) => (own.has(word) ? '' : word));
}

/** The most dangerous first: where Talos kills any cgroup, then by what would die first, then by how many could. */
function worstFirst({ nodes, namespaces }: AuditReport): AuditedNode[] {
  const targeted = new Set(namespaces.map(({ name }) => name));
  const score = ({ killsAnyCgroup, victimsNow, victimsAfter, controlPlane, killers }: AuditedNode): number[] => {
    const system = (victims: AuditedNode['victimsNow']): number =>
      victims.filter((victim) => victim.static || targeted.has(victim.namespace)).length;
    const danger = [undefined, 'after', 'now'].indexOf(killsAnyCgroup);
    return [
      danger,
      Number(controlPlane === true && system(victimsNow) > 0),
      system(victimsAfter),
      system(victimsNow),
      [killers.eviction[0], killers.kernel[0]].filter((first) => first && targeted.has(first.namespace)).length,
      victimsNow.length,
    ];
  };
  return nodes
    .map((node) => ({ node, score: score(node) }))
    .sort((a, b) => b.score.map((each, index) => each - (a.score[index] ?? 0)).find(Boolean) ?? 0)
    .map(({ node }) => node);
}

/** The worst few and every node of the control plane, and then the rest. */
export function splitNodes(report: AuditReport, few: number): { shown: AuditedNode[]; rest: AuditedNode[] } {
  const nodes = worstFirst(report);
  // The control plane takes none of the last two places, so that the worst workers are always in sight.
  const workers = nodes.filter(({ controlPlane }) => !controlPlane);
  const chosen = new Set(workers.slice(0, Math.max(2, few - (nodes.length - workers.length))));
  const isShown = (node: AuditedNode): boolean => node.controlPlane === true || chosen.has(node);
  return { shown: nodes.filter(isShown), rest: nodes.filter((node) => !isShown(node)) };
}
