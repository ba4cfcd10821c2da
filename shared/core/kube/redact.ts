import { isRecord } from '../base/json.js';
import { heapSettingsIn } from './heap.js';

/** Kubernetes's `env`, and its like in custom resources and in a chart's values. */
const VARIABLES = /^(env|environment)$|[eE]nvs?(Vars)?$/;

/** A copy without the values of variables, but for the words that size a heap. */
export function withoutVariables(value: unknown, key = ''): unknown {
  if (VARIABLES.test(key)) return redacted(value);
  if (Array.isArray(value)) return value.map((each) => withoutVariables(each));
  if (!isRecord(value)) return value;
  // kubectl and others keep a copy of the whole manifest in an annotation.
  const isCopy = (each: unknown): boolean =>
    key === 'annotations' && typeof each === 'string' && /\benv\\?"? ?:/.test(each);
  const kept = Object.entries(value).filter(([, each]) => !isCopy(each));
  return Object.fromEntries(
    kept.map(([name, each]) => [name, withoutVariables(each, key === 'labels' || key === 'matchLabels' ? '' : name)]),
  );
}

function redacted(variables: unknown): unknown {
  if (isRecord(variables))
    return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, heapWordsIn(value, name)]));
  if (!Array.isArray(variables)) return variables;
  return variables.map((each: unknown) => {
    if (!isRecord(each)) return heapWordsIn(each, '');
    return 'value' in each ? { ...each, value: heapWordsIn(each.value, String(each.name)) } : each;
  });
}

function heapWordsIn(value: unknown, variable: string): string {
  const words = typeof value === 'string' ? value.split(/[\s"',;]+/) : [];
  return words.filter((word) => heapSettingsIn(word, variable).length > 0).join(' ');
}
