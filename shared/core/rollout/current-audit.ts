import { audit, type AuditInput } from '../audit/audit.js';
import type { Rule } from '../audit/findings/rules.js';
import { groupBy } from '../base/group-by.js';
import { defaultsOf } from '../kube/limit-range.js';
import { unseenNode } from '../kube/node.js';
import type { RolloutInput, RolloutNamespace } from './input.js';

/** The other warnings about a workload. They are listed the other way round so that a new rule errs towards a skip. */
const NO_SIDE_EFFECTS: readonly Rule[] = [
  'zero-limit',
  'empty-pod-resources',
  'resize-pending',
  'no-pods',
  // These hold with or without the default.
  'evicted-first',
  'killed-first',
];

/** What a rollout takes from the audit. Each namespace is judged under its current default. */
export function auditCurrentState(
  namespaces: readonly RolloutNamespace[],
  input: AuditInput,
): Pick<RolloutInput, 'sideEffects' | 'nodes'> {
  const current = namespaces.flatMap(({ namespace: { name }, ours, otherDefault }) => {
    const defaults = otherDefault?.value.ok ? otherDefault.value.value : defaultsOf(ours);
    return defaults ? { name, defaults } : [];
  });
  const reports = [...groupBy(current, ({ defaults }) => `${defaults.limit}/${defaults.request}`).values()].map(
    (alike, index) => {
      const names = new Set(alike.map(({ name }) => name));
      return audit({
        ...input,
        // NoRoom judges this for each pod's own node.
        skipsFit: true,
        settings: { ...input.settings, ...alike[0].defaults, namespaceLimits: [] },
        forecasts: input.forecasts.filter(({ namespace }) => names.has(namespace.name)),
        // The first report also ranks each node's victims, for which it needs every pod.
        sources: input.sources.filter(({ namespace }) => index === 0 || names.has(namespace)),
      });
    },
  );
  const nodes = new Map(input.nodes.map((node) => [node.name, node]));
  return {
    sideEffects: reports
      .flatMap(({ findings }) => findings)
      .filter(({ severity, rule }) => severity === 'warning' && !NO_SIDE_EFFECTS.includes(rule)),
    nodes: (reports[0] ?? audit(input)).nodes.map(({ name, victimsNow }) => ({
      ...(nodes.get(name) ?? unseenNode(name)),
      victims: victimsNow,
    })),
  };
}
